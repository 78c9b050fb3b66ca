"""Share a recording's timed words among the turns of its reference, as sclite does for CTM against STM."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from asrcore.corpus.timed import Timed, Track, Turn

_NOT_SCORED = "ignore_time_segment_in_scoring"


def scored_turns(reference: Mapping[Track, Sequence[Turn]]) -> dict[str, Turn]:
    """The turns that count, by an id made of their recording, channel and times."""
    named = (pair for track, turns in reference.items() for pair in zip(_ids(track, turns), turns, strict=True))
    return {id: turn for id, turn in named if _is_scored(turn)}


def words_by_turn(reference: Mapping[Track, Sequence[Turn]], words: Mapping[Track, Sequence[Timed]]) -> dict[str, str]:
    """The hypothesis of each turn. A track that the reference lacks is kept whole, so that it can be reported."""
    hypotheses = {}
    for track, heard in words.items():
        if turns := reference.get(track):
            shares = zip(_ids(track, turns), turns, _share(turns, heard), strict=True)
            hypotheses.update({id: " ".join(labels) for id, turn, labels in shares if _is_scored(turn)})
        else:
            hypotheses["-".join(track)] = " ".join(word.label for word in heard)
    return hypotheses


def _share(turns: Sequence[Turn], words: Sequence[Timed]) -> list[list[str]]:
    """A word goes to the first turn that ends after its middle, or else to the last."""
    shares: list[list[str]] = [[] for _ in turns]
    index = 0
    for word in words:
        while index < len(turns) - 1 and turns[index].end <= (word.start + word.end) / 2:
            index += 1
        shares[index].append(word.label)
    return shares


def _ids(track: Track, turns: Sequence[Turn]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for turn in turns:
        id = f"{track.recording}-{track.channel}-{turn.start:08.2f}-{turn.end:08.2f}"
        seen[id] += 1
        yield id if seen[id] == 1 else f"{id}-{seen[id]}"


def _is_scored(turn: Turn) -> bool:
    return _NOT_SCORED not in turn.text.lower()
