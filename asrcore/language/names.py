"""A list of names, of which each utterance says one."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cached_property

import numpy as np

from asrcore.artefacts import refuse_artefact
from asrcore.cache import fingerprint
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.language.names_file import weighted_names
from asrcore.language.stored import pack_strings, require, stored_strings, stored_vector
from asrcore.language.word_graph import WordGraph, first_arcs
from asrcore.text import split_words, word_key

_SPACE_BY_IDEOGRAPH = re.compile(r" (?=[\u2e80-\u9fff])|(?<=[\u2e80-\u9fff]) ")


class NameList:
    """Names as they were written, each with a prior weight. `weights`, (N,), need not sum to 1."""

    def __init__(self, names: Sequence[str], weights: Sequence[float] | np.ndarray | None = None) -> None:
        self.names = tuple(" ".join(name.split()) for name in names)
        self.weights = np.ones(len(names)) if weights is None else np.array(weights, np.float64)
        self.weights.flags.writeable = False
        if not self.names:
            raise UserError("the list has no names", "Write one name a line.")
        if self.weights.shape != (len(names),) or not (np.isfinite(self.weights) & (self.weights > 0)).all():
            raise UserError("the names' weights are not one positive number each")

    def __len__(self) -> int:
        return len(self.names)

    def with_weights(self, weights: Sequence[float] | np.ndarray) -> "NameList":
        return NameList(self.names, weights)

    @property
    def priors(self) -> np.ndarray:
        """The weights as probabilities."""
        scaled = np.maximum(self.weights / self.weights.max(), 1e-30)
        return scaled / scaled.sum()

    def unknown_words(self, known: Container[str]) -> tuple[str, ...]:
        """The words that need a pronunciation before `word_graph(known)` can be built."""
        return tuple(dict.fromkeys(key for name in self.names for key in split_words(name, known) if key not in known))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint("\n".join(self.names), self.weights)

    def name_of(self, words: Sequence[str]) -> int | None:
        """The index of the name that these decoded or typed words say, if it is on the list."""
        text = " ".join(words)
        exact = self._by_key.get(word_key(text))
        return self._by_wording.get(_wording(text)) if exact is None else exact

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {word_key(self.names[index]): index for index in reversed(range(len(self)))}

    @cached_property
    def _by_wording(self) -> dict[str, int]:
        return {_wording(self.names[index]): index for index in reversed(range(len(self)))}

    def word_graph(self, known: Container[str]) -> WordGraph:
        """A tree of words. Each arc costs -ln of the share of its state's prior that lies beyond it."""
        wordings = self._pronounceable(known)
        ids = {key: index for index, key in enumerate(dict.fromkeys(key for keys in wordings for key in keys))}
        children: dict[tuple[int, int], int] = {}
        passing: dict[int, float] = defaultdict(float, {0: 1.0})
        ending: dict[int, float] = defaultdict(float)
        for keys, prior in zip(wordings, self.priors.tolist(), strict=True):
            state = 0
            for key in keys:
                state = children.setdefault((state, ids[key]), len(children) + 1)
                passing[state] += prior
            ending[state] += prior
        source, word, target = np.array(sorted((*arc, child) for arc, child in children.items()), np.int32).T.copy()
        mass = np.array([passing[state] for state in range(len(passing))])
        final_cost = np.full(len(mass), np.inf, np.float32)
        final_cost[list(ending)] = np.log(mass[list(ending)] / list(ending.values()))
        cost = np.log(mass[source] / mass[target]).clip(0).astype(np.float32)
        return WordGraph.without_backoff(tuple(ids), first_arcs(source, len(mass)), word, target, cost, final_cost)

    def _pronounceable(self, known: Container[str]) -> list[list[str]]:
        wordings = [split_words(name, known) for name in self.names]
        failed = [
            f"{name} ({' '.join(key for key in keys if key not in known) or 'no words'})"
            for name, keys in zip(self.names, wordings, strict=True)
            if not keys or any(key not in known for key in keys)
        ]
        if failed:
            raise UserError(
                f"{len(failed)} of {len(self)} names cannot be pronounced, for lack of the words in brackets: "
                + ", ".join(failed[:20])
                + (", ..." if len(failed) > 20 else ""),
                "Add these words to the lexicon (`asrcore lexicon` proposes entries), and write numbers in words.",
            )
        return wordings

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"names": pack_strings(self.names), "weights": self.weights.copy()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "NameList":
        names, weights = stored_strings(arrays, "names"), stored_vector(arrays, "weights", "f")
        require(len(names) == len(weights) and (weights > 0).all(), "weights")
        return cls(names, weights)


def _wording(text: str) -> str:
    """What is left of a name whichever lexicon splits it."""
    return _SPACE_BY_IDEOGRAPH.sub("", " ".join(split_words(text)))


def read_names(path: PathLike) -> NameList:
    refuse_artefact(path, "a name list")
    return NameList(*weighted_names(path))
