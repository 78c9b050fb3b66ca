"""Audiobooks, after Wu, Ng, Saz Torralba and Hain: Analysing Acoustic Model Changes for Active Learning in Automatic
Speech Recognition. A recogniser that was trained on other speech is adapted to each reader."""

from itertools import groupby
from typing import Literal, get_args

import asrcore

Part = Literal["bounds", "model-change", "paper", "ours", "gains", "corrected", "selectors", "ablation"]


class Settings(asrcore.TrialSettings, frozen=True, kw_only=True):
    parts: list[Part]
    prior_weight: float


def run(study: asrcore.Study, settings: Settings) -> None:
    pool, test = readers(study)
    find = study.look_for if settings.model else study.find  # A trained model has its own lexicon and grammar.
    model = study.recogniser(find("lexicon"), lm=find("lm"))
    trial = study.trial("clean", model, pool, test, per_speaker=True)
    for part in get_args(Part):  # the most important first
        if part in settings.parts:
            run_part(settings, trial, part)
            study.update_report()


def readers(study: asrcore.Study) -> tuple[asrcore.Corpus, asrcore.Corpus]:
    """The pool and the test set. Of readers who have not been split, every fifth utterance is for the test."""
    if study.look_for("pool"):
        return asrcore.read_corpus(study.find("pool")), asrcore.read_corpus(study.find("test"))
    corpus = asrcore.read_corpus(study.find("readers"))
    by_reader = groupby(sorted(corpus, key=lambda each: each.speaker or ""), lambda each: each.speaker)
    test = asrcore.Corpus(each for _, own in by_reader for each in list(own)[4::5])
    return corpus.subset(corpus.by_id.keys() - test.by_id.keys()), test


def run_part(settings: Settings, trial: asrcore.Trial, part: Part) -> None:
    adapter = asrcore.Map(settings.prior_weight)
    match part:
        case "bounds":
            trial.measure(part, "machine labels", "random", 0, adapter)
            trial.supervised(part, "true labels", adapter)
        case "model-change":
            trial.examine_model_change()
        case "paper" | "corrected":
            method, selector = ("GSD", "gsd") if part == "paper" else ("corrected GSD", "gsd-corrected")
            for budget in settings.budgets:
                others = {"random": trial.measure("paper", "random", "random", budget, adapter, seeds=settings.seeds)}
                doubtful = trial.measure("paper", "lowest confidence", "confidence", budget, adapter, against=others)
                trial.measure(
                    "paper", method, selector, budget, adapter, against=others | {"lowest confidence": doubtful}
                )
        case "ours":
            supervised = trial.supervised("bounds", "true labels", adapter)
            trial.default_method(settings.our_budgets, against={"the paper's, all labels": supervised})
        case "gains":
            trial.gains_apart(settings.budget)
        case "selectors":
            trial.selectors_alone(settings.selectors)
        case "ablation":
            trial.ablation(settings.budget, settings.ablations)
