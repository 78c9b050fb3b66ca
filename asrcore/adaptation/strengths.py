"""The default adapter's update of the Gaussians, and how cross-validation sets the strength of its priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.acoustic.tree import Tree
from asrcore.adaptation.passes import Aligned, Evidence, adapt_gaussians, align_labels
from asrcore.adaptation.pool import Labels, Pool
from asrcore.adaptation.published import shared_tree
from asrcore.estimation.map import map_covariances, map_means, map_weights, scatter_about
from asrcore.estimation.structural import shrunk_mllr, shrunk_shifts, shrunk_stretches
from asrcore.recognizer.groups import hear
from asrcore.recognizer.model import Model

# Each prior, in frames, at a caution of 1.
_TRANSFORM, _SHIFT, _STRETCH = 2000.0, 200.0, 2000.0
_MEAN, _COVARIANCE, _WEIGHT = 25.0, 120.0, 3.0
_LEAVES = (1, 8)

_CAUTIONS = (1.0, 3.0, 9.0)
_FOLDS = 4
_FRAMES = (4000, 100_000)  # of human labels: the fewest to cross-validate on, and about as many as are worth the time
_MOST_JUDGED = 6000  # frames
_ACOUSTIC_SCALE = 0.3


@dataclass(frozen=True)
class Update:
    """Means, covariances and weights, from coarse to fine. `caution` multiplies the weight of every prior."""

    caution: float = 1.0
    structure: bool = True  # without it, each Gaussian learns from its own frames alone
    covariances: bool = True

    def __call__(self, tree: Tree, evidence: Evidence) -> Gaussians:
        prior = self._moved(tree, evidence) if self.structure else evidence.prior
        means = map_means(prior, evidence.statistics, self.caution * _MEAN)
        fields = {"means": means, "weights": map_weights(prior, evidence.statistics, self.caution * _WEIGHT)}
        if self.covariances:
            fields["covariances"] = self._covariances(tree, evidence, means)
        return prior.changed(**fields)

    def _moved(self, tree: Tree, evidence: Evidence) -> Gaussians:
        """A transform for all, then for each regression class; a shift for each phone, then for its HMM states."""
        gaussians, statistics = evidence.prior, evidence.statistics
        for leaves in _LEAVES:
            classes = shared_tree(evidence.unadapted, leaves)
            members = [classes.members[leaf] for leaf in classes.leaves]
            gaussians = shrunk_mllr(gaussians, statistics, members, self.caution * _TRANSFORM)
        for class_of_state in (tree.phone_of_state, tree.root_of_state):
            gaussians = shrunk_shifts(gaussians, statistics, class_of_state[gaussians.state_of], self.caution * _SHIFT)
        return gaussians

    def _covariances(self, tree: Tree, evidence: Evidence, means: np.ndarray) -> np.ndarray:
        """A stretch for all, then for each HMM state of each phone, and then MAP."""
        scatter, counts = scatter_about(means, evidence.statistics), evidence.statistics.occupancy
        covariances, roots = evidence.prior.covariances, tree.root_of_state[evidence.prior.state_of]
        for class_of in (np.zeros_like(roots), roots) if self.structure else ():
            covariances = shrunk_stretches(covariances, scatter, counts, class_of, self.caution * _STRETCH)
        return map_covariances(covariances, scatter, counts, self.caution * _COVARIANCE)

    def fit(self, start: Model, aligner: Model, aligned: Sequence[Aligned], per_speaker: bool) -> Model:
        return adapt_gaussians(start, aligner, aligned, partial(self, start.tree), per_speaker, self.covariances)


def usual_caution(per_speaker: bool) -> float:
    """A model for the task will hear other voices than it learnt from, so it must trust its labels less."""
    return _CAUTIONS[0 if per_speaker else 1]


def cross_validated(update: Update, start: Model, pool: Pool, human: Labels, per_speaker: bool) -> Update:
    """The update with the caution under which some of the human labels predict the others best."""
    ids = _sample(pool, human, per_speaker)
    if sum(pool.frame_counts[id] for id in ids) < _FRAMES[0] or len(ids) < _FOLDS:
        return update
    held_out = _held_out(pool, ids, per_speaker)
    taught = align_labels(start, pool.speech, {id: human[id] for id in ids if id not in held_out})
    judged = align_labels(start, pool.speech, {id: human[id] for id in held_out})
    candidates = [replace(update, caution=caution) for caution in _CAUTIONS]
    return max(candidates, key=lambda each: state_log_posterior(each.fit(start, start, taught, per_speaker), judged))


def _sample(pool: Pool, human: Labels, per_speaker: bool) -> list[str]:
    """Enough of the labels, speaker by speaker. Of those who each get a model, two will do."""
    ids = sorted((pool.corpus.by_id[id].speaker or "", id) for id in pool.ids if id in human)
    speakers = set(sorted({speaker for speaker, _ in ids})[: 2 if per_speaker else None])
    wanted = [id for speaker, id in ids if speaker in speakers]
    return wanted[:: 1 + sum(pool.frame_counts[id] for id in wanted) // _FRAMES[1]]


def _held_out(pool: Pool, ids: list[str], per_speaker: bool) -> set[str]:
    """A quarter of the speakers if the model is for everyone and there are several, or else of the utterances."""
    speaker_of = {id: pool.corpus.by_id[id].speaker or id for id in ids}
    speakers = list(dict.fromkeys(speaker_of.values()))
    if per_speaker or len(speakers) < _FOLDS:
        return set(ids[1::_FOLDS])
    chosen = set(speakers[1::_FOLDS])
    return {id for id in ids if speaker_of[id] in chosen}


def state_log_posterior(model: Model, aligned: Sequence[Aligned]) -> float:
    """The sum of  log (p(x | s)^k / sum_s' p(x | s')^k)  over a sample of the frames of speech, with s their states.

    Unlike the likelihood, it does not reward a model for being broad.
    """
    total, stride = 0.0, 1 + sum(int((part.states >= 0).sum()) for part in aligned) // _MOST_JUDGED
    for part in aligned:
        for group in hear(model, part.batch):
            states = part.states[group.rows]
            rows = np.flatnonzero(model.tree.speech_only(states) >= 0)[::stride]
            if len(rows):
                scores = log_likelihoods(group.acoustics.gaussians, group.frames.values[group.rows][rows])
                scores = _ACOUSTIC_SCALE * (scores - scores.max(axis=1, keepdims=True))
                total += float((scores[np.arange(len(rows)), states[rows]] - np.log(np.exp(scores).sum(axis=1))).sum())
    return total
