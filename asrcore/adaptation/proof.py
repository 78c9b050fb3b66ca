"""Proof for a user who has no test set: error before and after adapting, on labels that adaptation did not see."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from asrcore.adaptation.pool import Labels, Pool
from asrcore.cache import fingerprint
from asrcore.language.names import NameList
from asrcore.recognizer.model import Model
from asrcore.scoring.errors import Score, score_transcripts
from asrcore.scoring.significance import Interval, paired_interval, paired_sentence_interval

log = logging.getLogger(__name__)

FEWEST_UTTERANCES = 20  # below this a bootstrap interval is too narrow to trust
_FEWEST_LABELS = 10  # to compare with half as many
_WORTHWHILE = 0.01  # of error, for twice the labels


@dataclass(frozen=True)
class Proof:
    """Scores on the held-out utterances. Errors count words or, `by_name`, whole utterances."""

    baseline: Score
    adapted: Score
    with_half: Score | None  # after adapting on half of the human labels
    by_name: bool

    def error(self, score: Score) -> float:
        return score.sentence_error if self.by_name else score.rate

    @property
    def change(self) -> Interval:
        """Of the error, from the baseline to the adapted model."""
        return self._change_from(self.baseline)

    @property
    def last_doubling(self) -> Interval | None:
        """Of the error, from half of the labels to all. Twice as many again tend to bring about as much, or less."""
        return None if self.with_half is None else self._change_from(self.with_half)

    def _change_from(self, before: Score) -> Interval:
        return (paired_sentence_interval if self.by_name else paired_interval)(before, self.adapted)

    def __str__(self) -> str:
        count, kind = len(self.adapted.ids), "wrong names" if self.by_name else "word error"
        errors = f"{self.error(self.baseline):.1%} before and {self.error(self.adapted):.1%} after"
        opening = f"On {count:,} held-out utterance{'s' * (count != 1)}, {kind}: {errors}."
        if count < FEWEST_UTTERANCES:
            return f"{opening}\nThat is too few to judge by: label at least {FEWEST_UTTERANCES} held-out ones."
        return "\n".join([opening, _verdict(self.change), _advice(self.last_doubling)])


def _verdict(change: Interval) -> str:
    if not change.significant:
        return f"The change, {_points(change)}, could be chance."
    return f"The adapted model is {'better' if change.high < 0 else 'WORSE'}: {_points(change)}."


def _advice(doubling: Interval | None) -> str:
    if doubling is None:
        return "There are too few other labels to say whether more would pay."
    if doubling.high < 0:
        advice = "More labels are likely to pay"
    elif doubling.low > -_WORTHWHILE:
        advice = "More labels are unlikely to pay"
    else:
        advice = "More labels may pay, but the sample is too small to be sure"
    return f"{advice}: the second half of yours changed the error by {_points(doubling)}."


def _points(change: Interval) -> str:
    return f"{100 * change.estimate:+.1f} points (95% interval {100 * change.low:+.1f} to {100 * change.high:+.1f})"


def prove(pool: Pool, labels: Labels, held_out: Mapping[str, str], adapt: Callable[[Pool, Labels], Model]) -> Proof:
    """Adapt without the held-out utterances, under any label, and score on their texts."""

    def score(listener: Pool) -> Score:
        return score_transcripts(held_out, {id: result.text for id, result in listener.decode(held_out).items()})

    def score_after(ids: list[str]) -> Score:
        log.info("To measure the gain, learning from %d labels and none of the held-out ones.", len(ids))
        return score(pool.heard_by(adapt(pool.without(held_out), {id: labels[id] for id in ids})))

    shuffled = sorted(labels.keys() - held_out.keys(), key=fingerprint)
    is_enough = len(shuffled) >= _FEWEST_LABELS and len(held_out) >= FEWEST_UTTERANCES
    with_half = score_after(shuffled[::2]) if is_enough else None
    return Proof(score(pool), score_after(shuffled), with_half, isinstance(pool.grammar, NameList))
