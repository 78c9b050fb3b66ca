"""Voice search, after Wu, He and Lv: An Active Learning Approach to Task Adaptation. Each query is one name."""

from dataclasses import replace
from typing import Literal, get_args

import asrcore

Condition = Literal["clean", "channel"]
Part = Literal["paper", "ours", "gains", "stages", "adapters", "alpha", "selectors", "ablation", "recogniser"]


class Settings(asrcore.TrialSettings, frozen=True, kw_only=True):
    parts: dict[Condition, list[Part]]
    held_out: int
    alphas: list[float]
    kl: asrcore.KL
    adapter: asrcore.MllrMap
    channel: asrcore.Channel


def run(study: asrcore.Study, settings: Settings) -> None:
    pool, test = asrcore.read_corpus(study.find("pool")), asrcore.read_corpus(study.find("test"))
    model = study.recogniser(study.look_for("lexicon"), names=study.find("names"))
    trials = {}
    for part in get_args(Part):  # the most important first
        for condition in (condition for condition, parts in settings.parts.items() if part in parts):
            if condition not in trials:
                trials[condition] = begin(study, settings, condition, model, pool, test)
            run_part(study, settings, trials[condition], part)
            study.update_report()


def begin(study, settings, condition, model, pool, test) -> asrcore.Trial:
    """Fit the confidences to the condition, on a development set or else on some of the pool's speakers."""
    dev = asrcore.read_corpus(study.find("dev")) if study.look_for("dev") else some_speakers(pool, settings.held_out)
    if condition == "channel":
        pool, test, dev = (settings.channel.transmit(each, study.out / "channel") for each in (pool, test, dev))
    trial = study.trial(condition, study.tune(f"calibrated-{condition}", model, dev), pool, test)
    trial.examine_confidence(settings.kl, dev)
    return trial


def some_speakers(pool: asrcore.Corpus, utterances: int) -> asrcore.Corpus:
    """Evenly spaced speakers who have about that many utterances between them, and at most about half of the pool."""
    speakers = sorted({each.speaker or each.id for each in pool})
    step = max(len(pool) // max(utterances, 1), 2)
    if len(speakers) == 1:
        return pool[::step]
    wanted = set(speakers[::step])
    return pool.subset(each.id for each in pool if (each.speaker or each.id) in wanted)


def run_part(study: asrcore.Study, settings: Settings, trial: asrcore.Trial, part: Part) -> None:
    kl, adapter, budget = settings.kl, settings.adapter, settings.budget
    match part:
        case "paper":
            papers_table(settings, trial)
        case "ours":
            supervised = trial.supervised("bounds", "supervised", adapter)
            trial.default_method(settings.our_budgets, against={"the paper's, all labels": supervised})
        case "gains":
            trial.gains_apart(budget)
        case "stages":
            first, second = replace(kl, stage_two="all"), replace(kl, stage_one="random")
            both = {"both stages": trial.measure(part, "both stages", kl, budget, adapter)}
            trial.measure(part, "stage 1 alone", first, budget, adapter, against=both)
            trial.measure(part, "stage 2 alone", second, budget, adapter, seeds=settings.seeds, against=both)
        case "adapters":
            both = {"MLLR and MAP": trial.measure(part, "MLLR and MAP", kl, budget, adapter)}
            trial.measure(part, "MLLR alone", kl, budget, replace(adapter, prior_weight=None), against=both)
            trial.measure(part, "MAP alone", kl, budget, asrcore.Map(adapter.prior_weight), against=both)
        case "alpha":
            usual = {f"alpha {kl.alpha:g}": trial.measure(part, f"alpha {kl.alpha:g}", kl, budget, adapter)}
            for alpha in settings.alphas:
                trial.measure(part, f"alpha {alpha:g}", replace(kl, alpha=alpha), budget, adapter, against=usual)
        case "selectors":
            trial.selectors_alone(settings.selectors)
        case "ablation":
            trial.ablation(budget, settings.ablations)
        case "recogniser":
            inputs = study.find("train"), study.look_for("lexicon")
            model = study.train("wu-he-lv", *inputs, "wu-he-lv", names=study.find("names"))
            trial.evaluate(part, "Wu, He and Lv", model)


def papers_table(settings: Settings, trial: asrcore.Trial) -> None:
    """The baselines choose among the doubtful utterances, and add every confident one with its machine label."""
    kl, adapter = settings.kl, settings.adapter
    random, lowest = (replace(kl, stage_one=order, stage_two="all") for order in ("random", "confidence"))
    trial.supervised("bounds", "supervised", adapter)
    trial.measure("bounds", "confident only", lowest, 0, adapter)
    trial.examine_matching(kl, settings.budget)
    for budget in settings.budgets:
        others = {"random": trial.measure("paper", "random", random, budget, adapter, seeds=settings.seeds)}
        doubtful = trial.measure("paper", "lowest confidence", lowest, budget, adapter, against=others)
        trial.measure("paper", "two-stage KL", kl, budget, adapter, against=others | {"lowest confidence": doubtful})
