"""Recognition: one pass over the speech or, with a speaker-adaptive model, a quick pass for fMLLR and then a full one."""

import os
from collections.abc import Container
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from asrcore.errors import UserError
from asrcore.features.batches import Batch, Frames, Speech
from asrcore.parallel import map_batches
from asrcore.recognizer.graphs import decoding_graph
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.results import Result, read_lattice
from asrcore.recognizer.silence import is_steady, silent_lattice
from asrcore.recognizer.speakers import FEWEST_FRAMES, with_transforms
from asrcore.search.alignment import Alignment
from asrcore.search.lattice import Lattice
from asrcore.search.viterbi import Search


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
        plain, settings, results = self.model.front_end(batch), self.model.decoding, []
        static = batch.static()
        for group in hear(self.model, self.normalise_batch(batch, plain), plain):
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
        if not self.model.is_speaker_adaptive or batch.transforms is not None:
            return batch
        plain = self.model.front_end(batch) if plain is None else plain
        settings = self.model.decoding
        quick = msgspec.structs.replace(
            settings,
            beam=float(os.environ.get("X_FB", 0.75)) * settings.beam,
            max_active=settings.max_active // 5 + 1,
            lattice_beam=0.0,
        )
        states = np.full(len(plain.values), -1, np.int16)
        for _ in range(int(os.environ.get("X_PASSES", 1))):
            for group in hear(self.model, batch, plain):
                if group.rows.stop - group.rows.start < FEWEST_FRAMES:
                    continue
                search = Search(group.acoustics, quick)
                for index, frames in group.utterances():
                    found = Alignment.of(search.run(self.graph, frames)).states
                    states[plain.offsets[index] :][: len(found)] = found
            batch = with_transforms(self.model, batch, states, plain)
        for _ in range(int(os.environ.get("X_RE", 1))):
            batch = with_transforms(self.model, batch, states, plain)
        return batch
