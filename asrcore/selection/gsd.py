"""Selection by model change, after Wu, Ng, Saz Torralba and Hain: Analysing Acoustic Model Changes for Active Learning
in Automatic Speech Recognition."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.adaptation.pool import Pool
from asrcore.adaptation.published import Map
from asrcore.recognizer.model import Model
from asrcore.selection.budget import Budget
from asrcore.selection.evidence import Evidence
from asrcore.selection.greedy import Bags
from asrcore.selection.selector import Selector

_OCCUPANCY_BANDS = 10


class ModelChange(NamedTuple):
    """How far MAP on the top hypotheses moves each tied state, and what that means for each segment."""

    ids: tuple[str, ...]  # (U,)
    gsd: np.ndarray  # (S,)
    occupancy: np.ndarray  # (S,) in frames
    segment_gsd: np.ndarray  # (U,) sGSD: the mean of GSD over a segment's frames
    silence_share: np.ndarray  # (U,)


def supervector_distances(before: Gaussians, after: Gaussians) -> np.ndarray:
    """(S,) GSD(s) = sqrt(sum over the Gaussians g of state s of |after.means[g] - before.means[g]|^2)."""
    return np.sqrt(before.sum_by_state(np.square(after.means - before.means, dtype=np.float64).sum(axis=1)))


def frame_means(frames: Bags, values: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
    """(U,) the mean of (S,) values over each segment's frames, or over those in the states that are `counted`."""
    counted = np.ones(len(values)) if counted is None else counted
    return frames.dot(values * counted) / np.maximum(frames.dot(counted), 1)


def model_change(evidence: Evidence) -> ModelChange:
    """For one speaker's evidence, or for the whole pool's."""
    before, after = evidence.model, _self_adapted(evidence.pool, evidence.speaker is not None)
    gsd = supervector_distances(*(m.acoustics(evidence.speaker, normalised=True).gaussians for m in (before, after)))
    frames = evidence.state_frames
    silence = frame_means(frames, ~evidence.model.tree.is_speech)
    return ModelChange(evidence.ids, gsd, frames.total(len(gsd)), frame_means(frames, gsd), silence)


def model_changes(evidence: Evidence) -> dict[str, ModelChange]:
    """By speaker, or under "" if the evidence is not per speaker."""
    return {part.speaker or "": model_change(part) for part in evidence.parts}


@lru_cache(maxsize=1)
def _self_adapted(pool: Pool, per_speaker: bool) -> Model:
    return Map()(pool, pool.machine_labels(), per_speaker)


def lowest_states(gsd: np.ndarray, share: float, groups: list[np.ndarray]) -> np.ndarray:
    """(S,) whether each state is among that share of its group which has the lowest GSD."""
    is_marked = np.zeros(len(gsd), bool)
    for states in groups:
        is_marked[states[np.argsort(gsd[states], kind="stable")[: round(share * len(states))]]] = True
    return is_marked


@dataclass(frozen=True)
class GSD(Selector):
    """First the segments with the largest share of frames in the states that machine labels moved least."""

    share: float = 0.4  # of the states
    adapter: str | None = "map"

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        gsd = model_change(evidence).gsd
        is_marked = lowest_states(gsd, self.share, [np.arange(len(gsd))])
        return evidence.highest_first(frame_means(evidence.state_frames, is_marked))


@dataclass(frozen=True)
class CorrectedGSD(GSD):
    """MAP hardly moves a state that it rarely sees, so a low GSD mostly means rare, and pauses dilute the count.

    Here a state is compared only with states that were seen about as often, and only frames of speech are counted.
    """

    def rank(self, evidence: Evidence, budget: Budget) -> np.ndarray:
        change, is_speech = model_change(evidence), evidence.model.tree.is_speech
        seen = np.flatnonzero(is_speech & (change.occupancy > 0))
        bands = np.array_split(seen[np.argsort(change.occupancy[seen], kind="stable")], _OCCUPANCY_BANDS)
        is_marked = lowest_states(change.gsd, self.share, bands)
        return evidence.highest_first(frame_means(evidence.state_frames, is_marked, is_speech))
