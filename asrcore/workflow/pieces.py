"""Cut a corpus's long recordings for recognition, and join their results again."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from asrcore.corpus.audio import duration
from asrcore.corpus.model import Corpus, Utterance
from asrcore.corpus.paths import ids_from_paths
from asrcore.corpus.pauses import cut_at_pauses
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.parallel import map_batches
from asrcore.recognizer.results import Result, joined

LONGEST_UTTERANCE = 40.0  # seconds; anything longer is a recording to be cut


class Pieces(NamedTuple):
    """A corpus that is ready for recognition, and where it came from."""

    corpus: Corpus  # of the pieces and of the utterances that were left whole
    whole: Corpus  # as it was read
    cut: dict[str, list[Utterance]]  # the pieces of each long utterance, in time order; none if it is all silence

    def rejoined(self, found: Mapping[str, Result]) -> dict[str, Result]:
        """The results for `whole`, from those for `corpus`."""
        results = {}
        for whole in self.whole:
            if whole.id in self.cut:
                parts = [
                    (piece.start - whole.start, found[piece.id]) for piece in self.cut[whole.id] if piece.id in found
                ]
                if parts or not self.cut[whole.id]:
                    results[whole.id] = joined(whole.id, parts)
            elif whole.id in found:
                results[whole.id] = found[whole.id]
        return results


def read_pieces(
    source: CorpusSource,
    *,
    channel: int | None = None,
    allow_pipes: bool = False,
    keep_transcribed: bool = False,
    text: bool = True,
) -> Pieces:
    """Read a corpus, and cut its long recordings at their pauses.

    Pieces have no text, so `keep_transcribed` leaves whole whatever has some. The pieces of one recording have one
    speaker, and so share a cepstral mean and a transform.
    """
    whole = _with_recordings(read_corpus(source, channel=channel, allow_pipes=allow_pipes, text=text))
    long = [each for each in whole if not (keep_transcribed and each.text is not None) and _is_long(each)]
    found = zip(long, map_batches(_cut, long, "Finding pauses" if long else ""), strict=True)
    cut = {utterance.id: pieces for utterance, pieces in found if pieces is not None}
    return Pieces(Corpus(piece for each in whole for piece in cut.get(each.id, [each])), whole, cut)


def _with_recordings(corpus: Corpus) -> Corpus:
    """A recording without a name takes that of its utterance if it is just the one, or else that of its file."""
    uses = Counter(each.audio for each in corpus if each.recording is None)
    stems = dict(zip(uses, ids_from_paths(list(uses)), strict=True))

    def name(each: Utterance) -> str:
        return each.id if uses[each.audio] == 1 and each.start == 0 and each.end is None else stems[each.audio]

    return Corpus(each if each.recording else replace(each, recording=name(each)) for each in corpus)


def _is_long(utterance: Utterance) -> bool:
    try:
        return duration(utterance) > LONGEST_UTTERANCE
    except UserError:  # it is reported when its features are computed
        return False


def _cut(utterance: Utterance) -> list[Utterance] | None:
    try:
        return cut_at_pauses(replace(utterance, speaker=utterance.speaker or utterance.id))
    except UserError:  # likewise
        return None
