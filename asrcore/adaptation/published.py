"""The two papers' adapters. They learn from exactly the labels that they are given, human or not."""

import logging
from dataclasses import dataclass
from functools import lru_cache, partial

from asrcore.acoustic.gaussians import Gaussians
from asrcore.adaptation.passes import Observed, adapt_gaussians, align_labels, report_unaligned
from asrcore.adaptation.pool import Labels, Pool
from asrcore.estimation.map import map_update
from asrcore.estimation.mllr import FEWEST_FRAMES, tree_mllr
from asrcore.estimation.regression_tree import regression_tree
from asrcore.recognizer.model import Model

log = logging.getLogger(__name__)

shared_tree = lru_cache(maxsize=8)(regression_tree)


@dataclass(frozen=True)
class MllrMap:
    """Wu, He and Lv: one global transform; then, from that model, a tree of transforms followed by MAP."""

    leaves: int = 149
    prior_weight: float | None = 12.0  # None leaves MAP out
    fewest_frames: float = FEWEST_FRAMES

    def __call__(self, pool: Pool, labels: Labels, per_speaker: bool = False) -> Model:
        model = pool.model
        for update in (partial(self._transformed, leaves=1), self._refined):
            aligned = align_labels(model, pool.speech, labels)
            model = adapt_gaussians(model, model, aligned, update, per_speaker)
        report_unaligned(aligned, labels)
        return model

    def _refined(self, observed: Observed) -> Gaussians:
        moved = self._transformed(observed, self.leaves)
        return moved if self.prior_weight is None else map_update(moved, observed.statistics, self.prior_weight)

    def _transformed(self, observed: Observed, leaves: int) -> Gaussians:
        tree = shared_tree(observed.unadapted, leaves)
        update = tree_mllr(observed.prior, observed.statistics, tree, self.fewest_frames)
        whose = observed.speaker or "the task"
        if leaves > 1 and not update.transforms:
            log.warning("There is too little speech, or too little variety, for MLLR: %s gets no transform.", whose)
        log.debug("MLLR for %s: %d transforms; %d classes backed off.", whose, update.transforms, update.backed_off)
        return update.gaussians


@dataclass(frozen=True)
class Map:
    """Wu, Ng, Saz and Hain: MAP of the means. A further pass aligns with the last one's model, and keeps the prior."""

    prior_weight: float = 10.0
    variances: bool = False
    weights: bool = False
    passes: int = 1

    def __call__(self, pool: Pool, labels: Labels, per_speaker: bool = False) -> Model:
        model = pool.model
        for _ in range(self.passes):
            aligned = align_labels(model, pool.speech, labels)
            model = adapt_gaussians(pool.model, model, aligned, self._updated, per_speaker, full=self.variances)
        report_unaligned(aligned, labels)
        return model

    def _updated(self, observed: Observed) -> Gaussians:
        return map_update(observed.prior, observed.statistics, self.prior_weight, self.variances, self.weights)
