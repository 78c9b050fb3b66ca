"""A selector that cheats, to show in a simulation what perfect confidences would be worth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from asrcore.recognizer.results import Result
from asrcore.selection.coverage import Coverage
from asrcore.selection.rivals import Demand

ORACLE = "oracle"


@dataclass(frozen=True, eq=False, kw_only=True)
class Oracle(Coverage):
    """The default selector, doubting exactly the words that are wrong, or that follow a missing one."""

    truth: Mapping[str, Sequence[str]]

    def missed_names(self, demand: Demand, result: Result) -> Iterable[tuple[int, float]]:
        said, heard = (demand.names.name_of(words) for words in (self.truth[result.id], result.hypotheses[0].words))
        return [] if said in (None, heard) else [(said, 1.0)]

    def word_doubts(self, result: Result) -> list[float]:
        guess = result.hypotheses[0].words
        wrong = {min(edit.src_pos, len(guess) - 1) for edit in Levenshtein.editops(guess, self.truth[result.id])}
        return [float(place in wrong) for place in range(len(guess))]
