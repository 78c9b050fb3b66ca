"""The acoustic model: what the search needs to know about sound."""

from dataclasses import dataclass, replace

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.tree import Tree


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """Left-to-right HMMs without skips. `stay`, (S,), is the probability of each tied state's self-loop."""

    tree: Tree
    gaussians: Gaussians
    stay: np.ndarray

    @property
    def diagonal(self) -> "AcousticModel":
        return replace(self, gaussians=self.gaussians.diagonal)
