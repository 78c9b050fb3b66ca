"""Everything that recognition needs, in one immutable bundle."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec
import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.model import AcousticModel
from asrcore.acoustic.tree import Tree
from asrcore.features.front_end import FrontEnd
from asrcore.language.lexicon import Lexicon
from asrcore.language.names import NameList
from asrcore.language.ngram import NGramModel
from asrcore.search.viterbi import SearchSettings

Grammar = NameList | NGramModel

EVERYONE = ""  # the key, among a model's adaptations, of the one that is for no speaker in particular

# What the search derives from Gaussians is far larger than one speaker's means, so only the latest speakers keep it.
_working_copy = lru_cache(maxsize=8)(Gaussians.changed)

_Weight = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]


class DecodeSettings(SearchSettings, frozen=True, forbid_unknown_fields=True):
    """The search's settings, and how its costs become probabilities. For names, `beam` is the lattice beam too."""

    look_ahead: ClassVar[float] = 2.0
    second_pass: bool = True  # fit each speaker a second time; see `decoder`
    posterior_scale: Annotated[float, msgspec.Meta(gt=0, le=100)] = 0.5  # of the costs of names
    minimum_risk: bool = False  # answer with the sentence of fewest expected word errors, not the likeliest
    word_confidence: tuple[_Weight, _Weight] = (-0.7, 0.6)  # the log odds are a + b logit(the word's posterior)
    listed: tuple[_Weight, _Weight, _Weight] = (2.6, 0.2, -0.46)  # likewise a + b logit(a name's) + c misfit


class GaussianSets(NamedTuple):
    """Gaussians for frames as the front end gives them and, after speaker-adaptive training, for frames after fMLLR."""

    plain: Gaussians
    normalised: Gaussians | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A whole recogniser. Training, tuning and adapting each give a new one, and change none."""

    front_end: FrontEnd
    tree: Tree
    stay: np.ndarray  # (S,) each tied state's self-loop probability
    base: GaussianSets  # as trained, which adaptation never changes
    lexicon: Lexicon
    pauses: Mapping[str, float] = field(default_factory=dict)  # the probability of silence after a word
    grammar: Grammar | None = None
    decoding: DecodeSettings = field(default_factory=DecodeSettings)
    adapted: Mapping[str, GaussianSets] = field(default_factory=dict)  # for a speaker, or for EVERYONE
    adapted_grammar: Grammar | None = None  # stands in for `grammar`, also when the user names that one
    history: tuple[dict[str, Any], ...] = ()  # a record of each step of training and adaptation

    def __repr__(self) -> str:
        return f"<Model of {self.tree.state_count:,} states and {len(self.lexicon):,} words>"

    def _repr_html_(self) -> str:
        from asrcore.recognizer.description import describe

        return describe(self)._repr_html_()

    @property
    def is_speaker_adaptive(self) -> bool:
        return self.base.normalised is not None

    def gaussian_sets(self, speaker: str | None = None) -> GaussianSets:
        return self.adapted.get(speaker or EVERYONE) or self.adapted.get(EVERYONE) or self.base

    def acoustics(self, speaker: str | None = None, normalised: bool = False) -> AcousticModel:
        """What to search a speaker's frames with, given whether fMLLR has been applied to them."""
        sets = self.gaussian_sets(speaker)
        gaussians = sets.normalised if normalised and sets.normalised else sets.plain
        return AcousticModel(self.tree, _working_copy(gaussians) if speaker in self.adapted else gaussians, self.stay)

    def unadapted(self) -> "Model":
        return replace(self, adapted={}, adapted_grammar=None)

    def noting(self, **record: Any) -> "Model":
        """The model with one more record in its history."""
        return replace(self, history=(*self.history, record))
