"""Beam search over a graph, for decoding and for alignment alike."""

import threading
from collections.abc import Callable
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from asrcore.acoustic.likelihood import Scorer
from asrcore.acoustic.model import AcousticModel
from asrcore.search import token_passing
from asrcore.search.graph import MOST_LEVELS, Graph
from asrcore.search.many import search_each, write_path
from asrcore.search.token_passing import Arena, Costs, Limits, close_trellis, pass_tokens
from asrcore.search.trellis import RIVAL, TOKEN, Trellis, prune

_Positive = Annotated[float, msgspec.Meta(ge=1e-3, le=1e6)]
_MOST_CANDIDATES = 1 << 17
_FIRST_TOKENS = 1 << 21

_thread = threading.local()


class SearchSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A path costs  -log p(speech | words) / lm_weight - log p(words) + word_penalty * words.  Beams are costs."""

    lm_weight: _Positive = 16.0
    word_penalty: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.5
    beam: _Positive = 14.0
    max_active: Annotated[int, msgspec.Meta(gt=0, le=1 << 30)] = 4000
    lattice_beam: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 6.0
    look_ahead: ClassVar[float] = 0.0  # see `token_passing`


class Search:
    """Searches with one model and one set of settings. It holds scratch space, so each thread needs its own."""

    def __init__(
        self, model: AcousticModel, settings: SearchSettings, watch: Callable[[np.ndarray], None] = lambda tokens: None
    ) -> None:
        """`watch` is shown every token once, some whole frames at a time, before the useless ones are dropped."""
        self._watch = watch
        self._scorer = Scorer.of(model.gaussians)
        self._dimension = model.gaussians.dimension
        self._settings = settings
        scale = np.float32(1 / settings.lm_weight)
        stay, leave = (-scale * np.log(p, dtype=np.float32) for p in (model.stay, 1 - model.stay))
        self._costs = Costs(scale, stay, leave - stay, np.float32(settings.word_penalty))

    def run(
        self, graph: Graph, frames: np.ndarray, start: int = 0, *, keep_all: bool = False, insist: bool = True
    ) -> Trellis:
        """Search (T, D) frames from `graph.starts[start]`, and with `insist` again, wider, if no path reaches the end.

        The trellis holds the paths within the lattice beam or, with `keep_all`, every token that the search made.
        """
        frames = self._checked(frames)
        for widening in (1, 2, 4) if insist else (1,):
            trellis = self._run_once(graph, frames, start, self._limits(widening), keep_all)
            if trellis.complete:
                break
        return trellis

    def run_many(
        self, graph: Graph, frames: np.ndarray, offsets: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best path that `run` finds for each `frames[offsets[u]:offsets[u + 1]]` from `starts[u]`, unless -1.

        Returns each frame's tied state and step, (T, 2), and each utterance's cost, (U,). With no path, -1 and NaN.
        """
        frames = self._checked(frames)
        paths, costs = np.full((len(frames), 2), -1, np.int32), np.full(len(starts), np.nan)
        first_nodes = np.where((starts >= 0) & (np.diff(offsets) > 0), graph.starts[starts], -1)
        searching = self._scorer, self._costs, self._limits(1), _arena(len(graph.nodes))
        search_each(graph.nodes, graph.arcs, frames, offsets, first_nodes, *searching, paths, costs)
        for u in np.flatnonzero((first_nodes >= 0) & np.isnan(costs)):  # it needs more room, or a wider beam
            trellis = self.run(graph, frames[offsets[u] : offsets[u + 1]], starts[u])
            if trellis.complete:
                write_path(graph.nodes, trellis.tokens, paths[offsets[u] :])
                costs[u] = trellis.cost
        return paths, costs

    def _checked(self, frames: np.ndarray) -> np.ndarray:
        if frames.shape[1:] != (self._dimension,) or not np.isfinite(frames).all():
            raise ValueError(f"frames must be finite and of shape (T, {self._dimension})")
        return np.ascontiguousarray(frames, np.float32)

    def _limits(self, widening: int) -> Limits:
        settings = self._settings
        beam, lattice_beam = np.float32(settings.beam * widening), np.float32(settings.lattice_beam)
        return Limits(beam, settings.max_active * widening, lattice_beam, np.float32(settings.look_ahead))

    def _run_once(self, graph: Graph, frames: np.ndarray, start: int, limits: Limits, keep_all: bool) -> Trellis:
        arena = _arena(len(graph.nodes))
        arena.tokens[0] = (graph.starts[start], 0, -1, 0.0, 0.0)
        arena.progress[0] = (0, 0, 1, 0, 0.0, np.inf)
        progress, shown = arena.progress[0], 0
        while not pass_tokens(graph.nodes, graph.arcs, frames, self._scorer, self._costs, limits, arena):
            self._watch(arena.tokens[shown : progress["tokens"]])
            if not keep_all:
                _compact(arena, progress["first_token"], limits)
            shown = progress["tokens"]
            if max(progress["tokens"], progress["rivals"]) > len(arena.tokens) // 2:
                tokens, rivals = (np.resize(array, 2 * len(array)) for array in (arena.tokens, arena.rivals))
                arena = arena._replace(tokens=tokens, rivals=rivals)
        self._watch(arena.tokens[shown : progress["tokens"]])
        complete = close_trellis(graph.nodes, len(frames), arena)
        if not keep_all:
            _compact(arena, progress["tokens"] - 1, limits)
        tokens, rivals = arena.tokens[: progress["tokens"]].copy(), arena.rivals[: progress["rivals"]].copy()
        return Trellis(
            graph, tokens, rivals, self._costs.leave, float(progress["offset"] + tokens[-1]["cost"]), complete
        )


def _compact(arena: Arena, first_live: int, limits: Limits) -> None:
    """Drop what leads to none of the tokens from `first_live` on."""
    progress = arena.progress[0]
    tokens, rivals = arena.tokens[: progress["tokens"]], arena.rivals[: progress["rivals"]]
    live = np.arange(first_live, len(tokens))
    progress["tokens"], progress["rivals"] = prune(tokens, rivals, live, limits.lattice_beam)  # type: ignore[arg-type]
    progress["first_token"] = live[0]


def _arena(node_count: int) -> Arena:
    """This thread's arena. It is kept between searches, because fresh memory is slow to touch."""
    if not hasattr(_thread, "arena") or len(_thread.arena.slots) < node_count:
        _thread.arena = Arena(
            slots=np.zeros(2 * node_count, np.uint32),
            candidates=np.empty(_MOST_CANDIDATES, token_passing.CANDIDATE),
            to_states=np.empty(_MOST_CANDIDATES, token_passing.MOVE),
            to_junctions=np.empty(_MOST_CANDIDATES, token_passing.MOVE),
            waiting=np.empty(_MOST_CANDIDATES, token_passing.WAITING),
            arrivals=np.empty(_MOST_CANDIDATES, token_passing.ARRIVAL),
            levels=np.full(MOST_LEVELS, -1, np.int32),
            histogram=np.empty(token_passing.BINS + 1, np.int32),
            tokens=np.empty(_FIRST_TOKENS, TOKEN),
            rivals=np.empty(_FIRST_TOKENS, RIVAL),
            progress=np.zeros(1, token_passing.PROGRESS),
        )
    return _thread.arena
