"""Recognition, in passes that go from cheap and wide to costly and narrow. A model takes those that it needs.

1. For a speaker-adaptive model, a quick search with the plain Gaussians gives each speaker an fMLLR transform.
2. A wide search, for which a large model drops its correlations, finds the part of the graph that matters to each
   utterance. That is a few hundred nodes a second, so the later searches cost next to nothing.
3. Its best paths give a better transform, and move the means to the speaker's accent.
4. The last search makes the lattices.
"""

import math
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import msgspec
import numpy as np

from asrcore.acoustic.model import AcousticModel
from asrcore.errors import UserError
from asrcore.features.batches import Batch, Frames, Speech
from asrcore.language.names import NameList
from asrcore.parallel import map_batches
from asrcore.recognizer.graphs import check_words, decoding_graph
from asrcore.recognizer.groups import Group, hear
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.results import Result, read_lattice
from asrcore.recognizer.silence import is_steady, silent_lattice
from asrcore.recognizer.speakers import FEWEST_FRAMES, MOST_FRAMES, with_accent, with_transforms
from asrcore.search.alignment import Alignment
from asrcore.search.graph import Graph
from asrcore.search.lattice import Lattice
from asrcore.search.nbest import check_count
from asrcore.search.trellis import Trellis
from asrcore.search.viterbi import Search

_QUICK_BEAM, _QUICK_ACTIVE = 0.7, 0.15  # shares of the settings' limits
_NAMES_BEAM = 0.85  # likewise: a name has no costly words to get past on its way
_LEEWAY = 5.0  # the cost that a path may make up in the passes after the wide one
_FEW_GAUSSIANS = 2000

Graphs = dict[int, Graph]  # by the index of an utterance in its batch


class Recognizer:
    """A model with the graph of a grammar, by default its own. It is safe to use from several threads."""

    def __init__(self, model: Model, grammar: Grammar | None = None, *, lazy: bool = False) -> None:
        if grammar is None or (model.grammar is not None and grammar.fingerprint == model.grammar.fingerprint):
            grammar = model.adapted_grammar or model.grammar
        if grammar is None:
            raise UserError("the model carries no grammar", "Give one with --names or --lm.")
        check_words(model, grammar)
        self.model, self.grammar, self.settings = model, grammar, model.decoding
        if isinstance(grammar, NameList):
            # Confidence needs many rivals. And no sentence around a name corrects a wrong guess, so it would be learnt.
            self.settings = msgspec.structs.replace(model.decoding, lattice_beam=model.decoding.beam, second_pass=False)
        if not lazy:  # as it should be for whoever will decode: several threads would each compile the graph
            _ = self.graph

    @cached_property
    def graph(self) -> Graph:
        return decoding_graph(self.model, self.grammar)

    def __call__(self, samples: np.ndarray, nbest: int = 1, speaker: str | None = None) -> Result:
        """Recognise one utterance: (N,) samples in [-1, 1], at the model's rate."""
        if (samples := np.asarray(samples)).ndim != 1:
            raise UserError(f"the samples have the shape {samples.shape}", "Give one channel, such as samples[:, 0].")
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
        static, results = batch.static(), []
        for group, graphs in self.before_last_pass(batch, only):
            search = self._search(group.acoustics)
            for index, graph in graphs.items():
                frames, id = group.frames.of(index), batch.utterances[index].id
                if is_steady(static.of(index)):
                    lattice, complete = silent_lattice(len(frames), graph.words), True
                else:
                    trellis = search.run(graph, frames)
                    lattice, complete = Lattice.of(trellis, self.settings), trellis.complete
                result = read_lattice(id, lattice, complete, self.model, self.grammar, nbest)
                result = result.with_gaps(batch.gaps.get(id, ()))
                results.append(replace(result, lattice=lattice) if lattices else result)
        return results

    def normalise_batch(self, batch: Batch, plain: Frames | None = None) -> Batch:
        """The first pass. `plain` is the front end's frames."""
        if not self.model.is_speaker_adaptive or batch.transforms is not None:
            return batch
        plain = self.model.front_end(batch) if plain is None else plain
        groups = [each for each in hear(self.model, batch, plain) if each.frame_count >= FEWEST_FRAMES]
        if not groups:
            return replace(batch, transforms=(None,) * len(batch.groups))
        beam, max_active = _QUICK_BEAM * self.settings.beam, math.ceil(_QUICK_ACTIVE * self.settings.max_active)
        states = np.full(len(plain.values), -1, np.int16)
        for group in groups:
            search = self._search(group.acoustics.diagonal, beam=beam, max_active=max_active, lattice_beam=0.0)
            for index, frames in list(group.utterances())[:: max(group.frame_count // MOST_FRAMES, 1)]:
                _mark(states[plain.offsets[index] :], search.run(self.graph, frames, insist=False))
        return with_transforms(self.model, with_transforms(self.model, batch, states, plain), states, plain)

    def before_last_pass(self, batch: Batch, only: Container[str] | None = None) -> Iterator[tuple[Group, Graphs]]:
        """Each group as the last search hears it, with what is left of the graph for `only` those utterances."""
        plain = self.model.front_end(batch)
        batch = self.normalise_batch(batch, plain)
        wanted = {index for index, each in enumerate(batch.utterances) if only is None or each.id in only}
        groups: Iterable[Group] = hear(self.model, batch, plain)
        narrowed: Graphs = {}
        if self.settings.second_pass and any(each is not None for each in batch.transforms or ()):
            groups, narrowed = self._refitted(batch, plain, wanted)
        for group in groups:
            if indices := [index for index, _ in group.utterances() if index in wanted]:
                if indices[0] not in narrowed and _is_costly(group.acoustics):
                    narrowed |= self._narrowed(group, indices)
                yield group, {index: narrowed.get(index, self.graph) for index in indices}

    def _narrowed(self, group: Group, indices: list[int]) -> Graphs:
        """The second pass."""
        beam = self.settings.beam * (_NAMES_BEAM if isinstance(self.grammar, NameList) else 1)
        acoustics = group.acoustics.diagonal if _is_costly(group.acoustics) else group.acoustics
        search = self._search(acoustics, beam=beam, lattice_beam=self.settings.lattice_beam + _LEEWAY)
        return {index: search.run(self.graph, group.frames.of(index)).visited() for index in indices}

    def _refitted(self, batch: Batch, plain: Frames, wanted: set[int]) -> tuple[Iterable[Group], Graphs]:
        """The third pass, for the groups that have a transform and a wanted member."""
        states = np.full(len(plain.values), -1, np.int16)
        narrowed: Graphs = {}
        for group in hear(self.model, batch, plain):
            if not group.is_normalised or wanted.isdisjoint(group.members):
                continue
            narrowed |= self._narrowed(group, [index for index, _ in group.utterances()])
            search = self._search(group.acoustics, lattice_beam=0.0)
            for index, frames in group.utterances():
                _mark(states[plain.offsets[index] :], search.run(narrowed[index], frames))
        groups = hear(self.model, with_transforms(self.model, batch, states, plain), plain)
        return (with_accent(group, states[group.rows]) for group in groups), narrowed

    def _search(self, acoustics: AcousticModel, **changes: float) -> Search:
        return Search(acoustics, msgspec.structs.replace(self.settings, **changes))


def _is_costly(acoustics: AcousticModel) -> bool:
    """A small model is quick to score whole, and leans too much on its correlations to do without them."""
    return acoustics.gaussians.is_full and len(acoustics.gaussians) > _FEW_GAUSSIANS


def _mark(states: np.ndarray, trellis: Trellis) -> None:
    """Write the best path's tied states at the start of `states`."""
    found = Alignment.of(trellis).states
    states[: len(found)] = found
