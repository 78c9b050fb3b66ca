"""What `train` builds."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from asrcore.features.front_end import MeanScope
from asrcore.phones import MOST_STATES
from asrcore.search.graph import MOST_TIED_STATES

Stage = Literal["monophone", "triphone", "lda", "sat", "full", "mmi"]
STAGES: tuple[Stage, ...] = get_args(Stage)  # in their order
_StateCount = Annotated[int, Meta(ge=2, le=MOST_STATES)]
_Speed = Annotated[float, Meta(ge=0.5, le=2)]


class TrainSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """docs/training.md explains each setting. None means a value that follows from the data."""

    last_stage: Stage = "full"
    algorithm: Literal["viterbi", "baum-welch"] = "viterbi"
    mean_scope: MeanScope = "speaker"
    context: Literal["triphones", "right-initials"] = "triphones"
    phone_states: _StateCount = 3
    toned_phone_states: _StateCount = 5
    silence_states: _StateCount = 3
    tied_states: Annotated[int, Meta(ge=1, le=MOST_TIED_STATES)] | None = None
    gaussians: Annotated[int, Meta(ge=1, le=2_000_000)] | None = None
    gaussian_factor: Annotated[float, Meta(ge=0.1, le=10)] = 1.0
    splice: Annotated[int, Meta(ge=1, le=10)] = 3
    dimension: Annotated[int, Meta(ge=2, le=100)] = 40
    speeds: Annotated[tuple[_Speed, ...], Meta(min_length=1)] = (1.0,)

    @property
    def has_full_covariances(self) -> bool:
        return self.last_stage in ("full", "mmi")
