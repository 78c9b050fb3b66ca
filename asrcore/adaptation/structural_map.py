"""The default adapter's update of the Gaussians: each finer estimate takes the coarser one as its prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.tree import Tree
from asrcore.adaptation.passes import Aligned, Observed, adapt_gaussians, by_speaker
from asrcore.adaptation.published import shared_tree
from asrcore.estimation.map import map_covariances, map_means, map_weights, scatter_about
from asrcore.estimation.structural import shrunk_mllr, shrunk_shifts, shrunk_stretches, with_volume_of
from asrcore.recognizer.model import Model

# Each prior, in frames, at a caution of 1.
_TRANSFORM, _SHIFT, _STRETCH = 2000.0, 200.0, 2000.0
_MEAN, _COVARIANCE, _WEIGHT = 12.0, 80.0, 3.0
_LEAVES = (1, 8)


@dataclass(frozen=True)
class StructuralMap:
    """Means, covariances and weights, from coarse to fine. `caution` multiplies the weight of every prior."""

    caution: float = 1.0
    structure: bool = True  # without it, each Gaussian learns from its own frames alone
    covariances: bool = True

    def __call__(self, tree: Tree, observed: Observed) -> Gaussians:
        prior = self._moved(tree, observed) if self.structure else observed.prior
        means = map_means(prior, observed.statistics, self.caution * _MEAN)
        new = prior.changed(means=means, weights=map_weights(prior, observed.statistics, self.caution * _WEIGHT))
        if not self.covariances:
            return new
        speech_counts = observed.statistics.occupancy * tree.is_speech[prior.state_of]
        return with_volume_of(prior, new.changed(covariances=self._covariances(tree, observed, means)), speech_counts)

    def _moved(self, tree: Tree, observed: Observed) -> Gaussians:
        """A transform for all, then for each regression class; a shift for each phone, then for its HMM states."""
        gaussians, statistics = observed.prior, observed.statistics
        for leaves in _LEAVES:
            classes = shared_tree(observed.unadapted, leaves)
            members = [classes.members[leaf] for leaf in classes.leaves]
            gaussians = shrunk_mllr(gaussians, statistics, members, self.caution * _TRANSFORM)
        for class_of_state in (tree.phone_of_state, tree.root_of_state):
            gaussians = shrunk_shifts(gaussians, statistics, class_of_state[gaussians.state_of], self.caution * _SHIFT)
        return gaussians

    def _covariances(self, tree: Tree, observed: Observed, means: np.ndarray) -> np.ndarray:
        """A stretch for all, then for each HMM state of each phone, and then MAP."""
        scatter, counts = scatter_about(means, observed.statistics), observed.statistics.occupancy
        covariances, roots = observed.prior.covariances, tree.root_of_state[observed.prior.state_of]
        for class_of in (np.zeros_like(roots), roots) if self.structure else ():
            covariances = shrunk_stretches(covariances, scatter, counts, class_of, self.caution * _STRETCH)
        return map_covariances(covariances, scatter, counts, self.caution * _COVARIANCE)

    def fit(self, start: Model, aligner: Model, aligned: Sequence[Aligned], per_speaker: bool) -> Model:
        """Speakers of one corpus have much in common, so a model of them all is the prior of each."""
        adapt = partial(
            adapt_gaussians, aligner=aligner, aligned=aligned, update=partial(self, start.tree), full=self.covariances
        )
        speakers = by_speaker(aligned, per_speaker)
        if len(speakers) < 2 or not self.structure:
            return adapt(start, per_speaker=per_speaker)
        own = adapt(adapt(start, per_speaker=False), per_speaker=True).adapted
        return replace(start, adapted={**start.adapted, **{speaker: own[speaker] for speaker in speakers}})
