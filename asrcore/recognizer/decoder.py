"""Recognition. A speaker-adaptive model takes three passes over the speech, and any other only the last.

1. A quick search with the plain Gaussians gives each speaker an fMLLR transform.
2. A quick search of the transformed frames gives a better one, and moves the means to the speaker's accent.
3. The full search makes the lattices.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from asrcore.errors import UserError
from asrcore.features.batches import Batch, Frames, Speech
from asrcore.language.names import NameList
from asrcore.parallel import map_batches
from asrcore.recognizer.graphs import decoding_graph
from asrcore.recognizer.groups import Group, hear
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.results import Result, read_lattice
from asrcore.recognizer.silence import is_steady, silent_lattice
from asrcore.recognizer.speakers import FEWEST_FRAMES, with_accent, with_transforms
from asrcore.search.alignment import Alignment
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import check_count
from asrcore.search.viterbi import Search


class _Effort(NamedTuple):
    """Shares of the full search's limits."""

    beam: float
    max_active: float


_FIRST_PASS, _SECOND_PASS = _Effort(0.65, 0.15), _Effort(0.85, 0.4)


class Recognizer:
    """A model with the graph of a grammar, by default its own. It is safe to use from several threads."""

    def __init__(self, model: Model, grammar: Grammar | None = None) -> None:
        if grammar is None or (model.grammar is not None and grammar.fingerprint == model.grammar.fingerprint):
            grammar = model.adapted_grammar or model.grammar
        if grammar is None:
            raise UserError("the model carries no grammar", "Give one with --names or --lm.")
        self.model, self.grammar = model, grammar
        self.graph = decoding_graph(model, grammar)

    def __call__(self, samples: np.ndarray, nbest: int = 1, speaker: str | None = None) -> Result:
        """Recognise one utterance: (N,) samples in [-1, 1], at the model's rate."""
        results = self.decode_batch(Batch.from_samples(samples, self.model.front_end.settings, speaker), nbest)
        if not results:
            raise UserError("the audio is shorter than one frame")
        return results[0]

    def decode(self, speech: Speech, nbest: int = 1, lattices: bool = False) -> dict[str, Result]:
        """The result for each utterance that could be read, in the order of their ids."""
        work = partial(self.decode_batch, nbest=nbest, lattices=lattices)
        results = [result for some in map_batches(work, speech.batches, "Decoding") for result in some]
        return {result.id: result for result in sorted(results, key=lambda result: result.id)}

    def normalise(self, speech: Speech) -> Speech:
        """The speech with its speakers' transforms, which later passes over it then keep."""
        return replace(speech, batches=tuple(map_batches(self.normalise_batch, speech.batches, "Fitting speakers")))

    def decode_batch(
        self, batch: Batch, nbest: int = 1, lattices: bool = False, only: Container[str] | None = None
    ) -> list[Result]:
        check_count(nbest)
        plain, static, settings, results = self.model.front_end(batch), batch.static(), self.model.decoding, []
        if isinstance(self.grammar, NameList):  # Its lattices are small, and confidence needs every rival.
            settings = msgspec.structs.replace(settings, lattice_beam=settings.beam)
        for group in self.fitted_groups(batch, plain):
            search = Search(group.acoustics, settings)
            for index, frames in group.utterances():
                if only is not None and batch.utterances[index].id not in only:
                    continue
                if is_steady(static.of(index)):
                    lattice, complete = silent_lattice(len(frames), self.graph.words), True
                else:
                    trellis = search.run(self.graph, frames)
                    lattice, complete = Lattice.of(trellis, settings), trellis.complete
                id = batch.utterances[index].id
                result = read_lattice(id, lattice, complete, self.model, self.grammar, nbest)
                results.append(replace(result, lattice=lattice) if lattices else result)
        return results

    def normalise_batch(self, batch: Batch, plain: Frames | None = None) -> Batch:
        """The first pass."""
        if not self.model.is_speaker_adaptive or batch.transforms is not None:
            return batch
        plain = self.model.front_end(batch) if plain is None else plain
        states = self._guess_states(batch, plain, _FIRST_PASS)
        return with_transforms(self.model, with_transforms(self.model, batch, states, plain), states, plain)

    def fitted_groups(self, batch: Batch, plain: Frames) -> Iterator[Group]:
        """The frames and Gaussians for the full search, after the first two passes. `plain` is the front end's frames.

        Names do without the second: no sentence around them corrects a wrong guess, so it would be learnt.
        """
        batch = self.normalise_batch(batch, plain)
        is_wanted = self.model.decoding.second_pass and not isinstance(self.grammar, NameList)
        if not is_wanted or all(each is None for each in batch.transforms or ()):
            return hear(self.model, batch, plain)
        states = self._guess_states(batch, plain, _SECOND_PASS)
        groups = hear(self.model, with_transforms(self.model, batch, states, plain), plain)
        return (with_accent(group, states[group.rows]) for group in groups)

    def _guess_states(self, batch: Batch, plain: Frames, effort: _Effort) -> np.ndarray:
        """(T,) each frame's tied state by a quick search with diagonal covariances; -1 in a group too short to fit."""
        settings = self.model.decoding
        beam, max_active = effort.beam * settings.beam, math.ceil(effort.max_active * settings.max_active)
        quick = msgspec.structs.replace(settings, beam=beam, max_active=max_active, lattice_beam=0.0)
        states = np.full(len(plain.values), -1, np.int16)
        for group in hear(self.model, batch, plain):
            if group.rows.stop - group.rows.start >= FEWEST_FRAMES:
                search = Search(replace(group.acoustics, gaussians=group.acoustics.gaussians.diagonal), quick)
                for index, frames in group.utterances():
                    found = Alignment.of(search.run(self.graph, frames, insist=False)).states
                    states[plain.offsets[index] :][: len(found)] = found
        return states
