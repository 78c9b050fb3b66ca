"""Select, label, adapt and score, with the pool's own transcripts in place of a person."""

import logging
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from asrcore.adaptation.methods import DEFAULT_ADAPTER, find_adapter
from asrcore.adaptation.pool import Adapter, Label, Labels, Pool
from asrcore.adaptation.self_training import SelfTraining
from asrcore.cache import fingerprint
from asrcore.corpus.model import Corpus, some_of, warn_of_problems
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.features.batches import Speech
from asrcore.files import PathLike, write_text
from asrcore.recognizer.model import Model
from asrcore.recognizer.storage import model_key
from asrcore.scoring.errors import score_transcripts
from asrcore.scoring.significance import paired_interval
from asrcore.selection.budget import Budget, BudgetLike
from asrcore.selection.evidence import Evidence, require_speakers
from asrcore.selection.methods import DEFAULT_SELECTOR, checked_choice, find_selector
from asrcore.selection.oracle import ORACLE, Oracle
from asrcore.selection.selector import Selector
from asrcore.workflow.experiments.memory import audio_digests, method_key, remembered, speech_key
from asrcore.workflow.experiments.outcome import Outcome
from asrcore.workflow.experiments.results_folder import write_results
from asrcore.workflow.inputs import LexiconSource, LmSource, ModelSource, NamesSource, open_recognizer, read_speech
from asrcore.workflow.learning import completed, learn, without_misfits

log = logging.getLogger(__name__)

BASELINE = "baseline"
MEMORY = "memory"  # the folder of what has been worked out


class Experiment:
    """Systems that start from one model, learn from one pool and are scored on one test set.

    Use it inside `asrcore.workers`. Each system's hypotheses go to `out`/systems/NAME/text. They are also
    remembered by the labels and the adapter that gave them, so no system is run twice, under any name or seed.
    """

    def __init__(
        self,
        model: ModelSource,
        pool: CorpusSource,
        test: CorpusSource,
        out: PathLike,
        *,
        names: NamesSource = None,
        lm: LmSource = None,
        lexicon: LexiconSource = None,
        per_speaker: bool = False,
        prefix: str = "",  # of every system's name, where several experiments share a folder
    ) -> None:
        self.out, self.per_speaker, self._prefix = Path(out), per_speaker, prefix
        transcribed, self.test = _transcribed(pool, "pool"), _transcribed(test, "test set")
        if per_speaker:
            require_speakers(transcribed)
            require_speakers(self.test)
        _require_apart(transcribed, self.test)
        recognizer = open_recognizer(model, names, lm, lexicon)
        speech = read_speech(recognizer.model, transcribed)
        self.pool = Pool(recognizer, transcribed, speech)
        self.reference = self.test.transcripts()
        self.speakers = {each.id: each.speaker for each in self.test if each.speaker}
        self._labels = self.pool.human_labels(transcribed.transcripts())
        self._test_speech = read_speech(recognizer.model, self.test)
        self._test_key = fingerprint(recognizer.grammar.fingerprint, speech_key(self._test_speech))
        self._key = fingerprint(model_key(recognizer.model), speech_key(speech), per_speaker, self._test_key)
        self._outcomes: dict[str, Outcome] = {}

    @property
    def outcomes(self) -> list[Outcome]:
        """The baseline, and then the others in the order in which they were run."""
        return [self.baseline(), *self._outcomes.values()]

    @cached_property
    def truth(self) -> dict[str, tuple[str, ...]]:
        """The pool's true words, by id."""
        return {id: label.words for id, label in self._labels.items()}

    def evidence(self, seed: int = 0) -> Evidence:
        return Evidence(self.pool, self.per_speaker, seed)

    def baseline(self) -> Outcome:
        return self._baseline

    def run(
        self,
        selector: str | Selector = DEFAULT_SELECTOR,
        budget: BudgetLike = 0,
        seed: int = 0,
        adapter: str | Adapter | None = None,
        name: str | None = None,
        rounds: int = 1,
    ) -> Outcome:
        """One system. The adapter is by default the selector's own. Each of several `rounds` gets an equal share of
        the budget, and sees the pool as the model adapted to the earlier ones hears it."""
        method, budget = self.selector(selector), Budget.parse(budget)
        named = [_name_of(selector), budget, adapter and _name_of(adapter), rounds > 1 and f"{rounds}rounds"]
        adapter = adapter or method.adapter or DEFAULT_ADAPTER
        chosen = self._choose(method, budget, seed, find_adapter(adapter), rounds)
        name = name or "_".join([*map(str, filter(None, named)), f"seed{seed}"])
        about = {"selector": _name_of(selector), "budget": str(budget), "seed": seed, "rounds": rounds}
        return self._adapted(name, adapter, method, chosen, **about)

    def supervised(self, adapter: str | Adapter | None = None, name: str = "supervised") -> Outcome:
        """With the true label of every utterance."""
        return self._adapted(name, adapter or DEFAULT_ADAPTER, Selector(), self.pool.ids)

    def evaluate(self, name: str, model: Model) -> Outcome:
        """Any model of your own, with the experiment's grammar."""
        return self._system(name, fingerprint(model_key(model), self._test_key), lambda: model)

    def selector(self, selector: str | Selector) -> Selector:
        """Only here is there an oracle."""
        return Oracle(truth=self.truth) if selector == ORACLE else find_selector(selector)

    def results(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return {
            "task": "names" if self.evidence().has_names else "sentences",
            "per_speaker": self.per_speaker,
            "pool": self._size(self.pool.frame_counts.values()),
            "test": self._size(self._test_speech.frame_counts.values()),
            "systems": [each.to_dict() for each in self.outcomes],
        }

    def write_results(self) -> None:
        write_results(self.out, self.results())

    def _size(self, frame_counts: Iterable[int]) -> dict[str, float]:
        counts = list(frame_counts)
        return {"utterances": len(counts), "seconds": sum(counts) * self.pool.model.front_end.settings.frame_shift}

    def _answers(self, ids: Iterable[str]) -> dict[str, Label]:
        return {id: self._labels[id] for id in ids}

    def _choose(self, selector: Selector, budget: Budget, seed: int, adapter: Adapter, rounds: int) -> list[str]:
        first = self.evidence(seed)
        budget = budget.within(first.seconds)
        costs = dict(zip(first.ids, budget.costs(first.seconds), strict=True))
        chosen: list[str] = []
        for round in range(1, rounds + 1):
            share = replace(budget, amount=budget.amount * round / rounds - sum(costs[id] for id in chosen))
            if chosen:
                chosen += self._again(selector, share, first, chosen, adapter)
            else:
                chosen = checked_choice(selector, first, share)
        return chosen

    def _again(self, selector: Selector, budget: Budget, first: Evidence, chosen: list[str], adapter: Adapter) -> Any:
        def choose() -> list[str]:
            model = self._learn(adapter, selector, answers, first.seed)
            evidence = replace(first, pool=self.pool.heard_by(model), labels=answers, asked=frozenset(chosen))
            return checked_choice(selector, evidence, budget)

        answers = self._answers(chosen)
        labels = completed(adapter, selector, first, answers)
        key = fingerprint(self._adaptation_key(adapter, labels), method_key(selector), budget, first.seed)
        return remembered(self.out / MEMORY, key, choose)

    def _learn(self, adapter: Adapter, selector: Selector, human: Labels, seed: int) -> Model:
        """As `asrcore adapt` would, except that one unlucky draw of bad labels does not stop the other systems."""
        pool, human, problems = without_misfits(adapter, self.pool, human)
        warn_of_problems(problems, len(human) + len(problems))
        return learn(adapter, selector, self.per_speaker, pool, human, seed)

    def _adaptation_key(self, adapter: Adapter, labels: Labels) -> str:
        return fingerprint(self._key, method_key(adapter), sorted(labels.items()))

    def _adapted(
        self, name: str, adapter: str | Adapter, method: Selector, chosen: Iterable[str], **about: Any
    ) -> Outcome:
        adapt, evidence, chosen = find_adapter(adapter), self.evidence(about.get("seed", 0)), tuple(chosen)
        seconds = dict(zip(evidence.ids, evidence.seconds.tolist(), strict=True))
        labelled = sum(seconds[id] for id in chosen)
        labels = completed(adapt, method, evidence, human := self._answers(chosen))
        used = self.pool.ids if isinstance(adapt, SelfTraining) and adapt.machine_labels else labels
        about |= {"adapter": _name_of(adapter), "chosen": chosen, "machine_labels": len(used) - len(chosen)}
        about |= {"labelled_seconds": labelled, "labelled_share": labelled / sum(seconds.values())}
        key = self._adaptation_key(adapt, labels)
        return self._system(name, key, lambda: self._learn(adapt, method, human, evidence.seed), **about)

    def _system(self, name: str, key: str, make: Callable[[], Model], **about: Any) -> Outcome:
        baseline, name = self.baseline(), re.sub(r"[^\w.+=-]+|^\.", "-", name.replace("%", "pct"))
        if name == BASELINE:
            raise UserError(f"the name {BASELINE!r} is taken", "Give the system another.")
        outcome = self._scored(name, key, make)
        self._outcomes[name] = replace(outcome, change=paired_interval(baseline.score, outcome.score), **about)
        return self._outcomes[name]

    @cached_property
    def _baseline(self) -> Outcome:
        return self._scored(BASELINE, fingerprint(model_key(self.pool.model), self._test_key), lambda: self.pool.model)

    def _scored(self, name: str, key: str, make: Callable[[], Model]) -> Outcome:
        name = self._prefix + name
        run = remembered(self.out / MEMORY, key, lambda: self._decode(make))
        text = "".join(f"{id} {words}".rstrip() + "\n" for id, words in run["hypotheses"].items())
        write_text(self.out / "systems" / name / "text", text)
        score = score_transcripts(self.reference, run["hypotheses"])
        log.info("%s: %.2f%% word error", name, 100 * score.rate)
        speakers = {speaker: part.rate for speaker, part in score.by_speaker(self.speakers).items()}
        return Outcome(name, score, None, speakers, run["cpu_seconds"])

    def _decode(self, make: Callable[[], Model]) -> dict[str, Any]:
        """Just as `asrcore decode` would, with a first pass of its own."""
        start, model = time.process_time(), make()
        results = self.pool.recognizer_with(model).decode(self._speech_for(model))
        hypotheses = {id: result.text for id, result in results.items()}
        return {"hypotheses": hypotheses, "cpu_seconds": round(time.process_time() - start, 2)}

    def _speech_for(self, model: Model) -> Speech:
        is_same = model.front_end.settings == self.pool.model.front_end.settings
        return self._test_speech if is_same else read_speech(model, self.test)


def _transcribed(source: CorpusSource, what: str) -> Corpus:
    corpus = read_corpus(source)
    if missing := [each.id for each in corpus if each.text is None]:
        remedy = "A simulation needs them all. For speech without transcripts, use `asrcore select`."
        raise UserError(f"the {what} has no transcript for {some_of(missing, 3)}", remedy)
    return corpus


def _require_apart(pool: Corpus, test: Corpus) -> None:
    """Audio is compared by content, so that a copy or a link is found too."""
    digests = audio_digests([*pool, *test])
    places = {(digests[each.audio] or each.audio, each.start, each.channel) for each in pool}
    if shared := [each.id for each in test if (digests[each.audio] or each.audio, each.start, each.channel) in places]:
        cause = f"the test utterances {some_of(shared, 3)} are in the pool too, so the gain would be overstated"
        raise UserError(cause, "Take them out of one of the two.")


def _name_of(method: Any) -> str:
    """An object is named by its class and a hash of its settings."""
    if isinstance(method, str):
        return method
    return getattr(method, "__name__", None) or f"{type(method).__name__}-{fingerprint(method)[:4]}"
