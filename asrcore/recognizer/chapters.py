"""Find which stretches of a long text were read in a long recording.

The recording is recognised with a language model of the text itself, which gets nearly every word that was read and
makes nonsense of other speech. What counts is where the two agree, at length and in order.
"""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrcore.corpus.model import Utterance
from asrcore.corpus.timed import Timed
from asrcore.features.batches import Speech
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import Model

_TEXT_WEIGHT = 30  # as if the text had been seen this often, which leaves a twentieth for departures from it
_ANCHOR = 3  # words
_MOST_PLACES = 50  # of a commoner anchor, only those nearest to where the reading has got to are tried
_LONGEST_SLIP = 6  # words, of a disagreement inside a passage
_SHORTEST_PASSAGE = 8  # words; fewer may agree by chance
_MARGIN = 0.25  # seconds of pause, kept at each end of an utterance

Match = tuple[int, int]  # a word's place among those heard, and in the text


class _Heard(NamedTuple):
    key: str
    piece: Utterance
    start: float  # in the recording, with a margin where there is a pause
    end: float


def book_words(text: str, lexicon: Lexicon) -> list[str]:
    """The keys of a text that may have _italics_, and words bro- ken at the ends of lines."""

    def mended(broken: re.Match[str]) -> str:
        whole = broken[1] + broken[2]
        return whole if all(key in lexicon for key in lexicon.split(whole)) else broken[0]

    return lexicon.split(re.sub(r"\b(\w+)[-\u00ad\u2010]\s+(\w+)", mended, text.replace("_", " ")))


def read_stretches(model: Model, pieces: Sequence[Utterance], speech: Speech, text: Sequence[str]) -> list[Utterance]:
    """An utterance for each run of the text's words that was heard in one of a recording's pieces."""
    if not any(key in model.lexicon for key in text):
        return []
    grammar = estimate([text], weights=[_TEXT_WEIGHT], known=model.lexicon)
    results = Recognizer(replace(model, grammar=grammar, adapted_grammar=None)).decode(speech)
    heard = [
        word
        for piece in pieces
        if (result := results.get(piece.id))
        for word in _heard(piece, result.hypotheses[0].words, result.words)
    ]
    stretches = []
    matches = enumerate(matching_words([word.key for word in heard], text))
    for _, run in itertools.groupby(matches, lambda m: (m[1][0] - m[0], m[1][1] - m[0], heard[m[1][0]].piece.id)):
        words = [heard[place] for _, (place, _) in run]
        if len(words) > 1 or len(results[words[0].piece.id].words) == 1:
            piece, start, end = words[0].piece, round(words[0].start, 2), round(words[-1].end, 2)
            id = f"{piece.id}-{round(100 * (start - piece.start)):04}"
            spelt = " ".join(model.lexicon.spellings[word.key] for word in words)
            stretches.append(replace(piece, id=id, start=start, end=end, text=spelt))
    return stretches


def _heard(piece: Utterance, keys: Sequence[str], words: Sequence[Timed]) -> Iterator[_Heard]:
    """Neighbours share the pause between them."""
    bounds = [0.0, *((a.end + b.start) / 2 for a, b in itertools.pairwise(words)), (piece.end or 0.0) - piece.start]
    for key, word, (earliest, latest) in zip(keys, words, itertools.pairwise(bounds), strict=False):
        start, end = max(word.start - _MARGIN, earliest), min(word.end + _MARGIN, latest)
        yield _Heard(key, piece, piece.start + start, piece.start + end)


def matching_words(heard: Sequence[str], text: Sequence[str]) -> list[Match]:
    """The words of the passages that the two have in common, in the order of both."""
    passages: list[list[Match]] = []
    for match in _anchors(heard, text):
        last = passages[-1][-1] if passages else None
        if last is None or max(match[0] - last[0], match[1] - last[1]) > _LONGEST_SLIP + _ANCHOR:
            passages.append([])
        passages[-1].append(match)
    matches: list[Match] = []
    for passage in passages:
        (first_heard, first_read), (last_heard, last_read) = passage[0], passage[-1]
        found = _agreement(heard, text, (first_heard, first_read), (last_heard + _ANCHOR, last_read + _ANCHOR))
        if len(found) >= min(_SHORTEST_PASSAGE, len(text)):
            reached = matches[-1] if matches else (-1, -1)
            matches += (match for match in found if match[0] > reached[0] and match[1] > reached[1])
    return matches


def _anchors(heard: Sequence[str], text: Sequence[str]) -> list[Match]:
    """The longest common subsequence of the trigrams, as the longest rising chain of places (Hunt and Szymanski)."""
    places = defaultdict(list)
    size = min(_ANCHOR, len(text))
    for place in range(len(text) - size + 1):
        places[tuple(text[place : place + size])].append(place)
    chains: list[tuple] = []  # for each length, the chain that ends earliest in the text: (place, index, the rest)
    for index in range(len(heard)):
        found = places.get(tuple(heard[index : index + size]), [])
        for place in reversed(_nearest(found, chains[-1][0] if chains else 0)):
            length = bisect.bisect_left(chains, place, key=lambda chain: chain[0])
            if length == len(chains) or place < chains[length][0]:
                chains[length : length + 1] = [(place, index, chains[length - 1] if length else ())]
    anchors, chain = [], chains[-1] if chains else ()
    while chain:
        place, index, chain = chain
        anchors.append((index, place))
    return anchors[::-1]


def _nearest(places: list[int], reached: int) -> list[int]:
    first = max(min(bisect.bisect(places, reached) - _MOST_PLACES // 2, len(places) - _MOST_PLACES), 0)
    return places[first : first + _MOST_PLACES]


def _agreement(heard: Sequence[str], text: Sequence[str], start: Match, end: Match) -> list[Match]:
    """The equal words between two places, and as far beyond them as the words stay equal."""
    (a, b), (y, z) = start, end
    while min(a, b) > 0 and heard[a - 1] == text[b - 1]:
        a, b = a - 1, b - 1
    while y < len(heard) and z < len(text) and heard[y] == text[z]:
        y, z = y + 1, z + 1
    blocks = Levenshtein.opcodes(heard[a:y], text[b:z]).as_matching_blocks()
    return [(a + block.a + k, b + block.b + k) for block in blocks for k in range(block.size)]
