"""The default adapter: learn from the human labels, label the rest of the pool with what was learnt, and repeat."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrcore.acoustic.gaussians import Gaussians
from asrcore.adaptation.grammar import Guesses, adapted_names, adapted_ngram, name_likelihoods, with_grammar
from asrcore.adaptation.passes import Aligned, Evidence, adapt_gaussians, align_labels
from asrcore.adaptation.pool import Label, Labels, Pool
from asrcore.adaptation.published import shared_tree
from asrcore.estimation.map import map_covariances, map_means, map_weights, with_variances
from asrcore.estimation.structural import shrunk_mllr, shrunk_shifts, variance_scales
from asrcore.features.batches import Speech
from asrcore.language.names import NameList
from asrcore.recognizer.model import Model
from asrcore.recognizer.new_words import with_new_words
from asrcore.recognizer.results import Result
from asrcore.recognizer.speakers import with_transforms

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SelfTraining:
    rounds: int = 2
    cross: bool = True
    power: float = 2.0
    machine_weight: float = 0.5
    language: bool = True
    transforms: bool = False
    leaves: tuple[int, ...] = (1, 8)
    t_mllr: float = 1000.0
    t_shift: tuple[float, ...] = (100.0, 100.0, 50.0)
    t_map: float = 20.0
    t_scale: float = 0.0
    t_var: float = 0.0
    t_weights: float = 0.0
    full: bool = False

    def __call__(self, pool: Pool, labels: Labels, per_speaker: bool = False) -> Model:
        human = {id: label for id, label in labels.items() if label.human}
        start = with_new_words(pool.model, {word for label in human.values() for word in label.words})
        run = _Run(self, pool, start, human, per_speaker)
        rest = [id for id in pool.ids if id not in human]
        run.fit()
        for _ in range(self.rounds if rest else 0):
            for half in (rest[::2], rest[1::2]) if self.cross else (rest,):
                run.relabel(half)
        run.fit(final=True)
        return run.finished()

    def update(self, model: Model, final: bool, evidence: Evidence) -> Gaussians:
        g, st = evidence.prior, evidence.statistics
        for leaves in self.leaves:
            tree = shared_tree(evidence.unadapted, leaves)
            g = shrunk_mllr(g, st, [tree.members[leaf] for leaf in tree.leaves], self.t_mllr)
        phone = model.tree.phone_of_state[g.state_of]
        classes = (
            phone,
            model.tree.root_of_state[g.state_of] if hasattr(model.tree, "root_of_state") else phone,
            g.state_of,
        )
        for class_of, tau in zip(classes, self.t_shift):
            if tau:
                g = shrunk_shifts(g, st, class_of, tau)
        if self.t_scale:
            g = g.changed(covariances=with_variances(g, g.variances * variance_scales(g, st, phone, self.t_scale)))
        fields = {"means": map_means(g, st, self.t_map)}
        if self.t_var:
            fields["covariances"] = map_covariances(g, st, fields["means"], self.t_var)
        if self.t_weights:
            fields["weights"] = map_weights(g, st, self.t_weights)
        return g.changed(**fields)


class _Run:
    def __init__(self, settings: SelfTraining, pool: Pool, start: Model, human: Labels, per_speaker: bool) -> None:
        self.settings, self.pool, self.start, self.human, self.per_speaker = settings, pool, start, human, per_speaker
        self.model, self.speech = start, pool.speech
        self.machine: dict[str, Label] = {}
        self.guesses: dict[str, Guesses] = {}

    def fit(self, final: bool = False) -> None:
        aligned = align_labels(self.model, self.speech, {**self.machine, **self.human})
        update = partial(self.settings.update, self.start, final)
        self.model = adapt_gaussians(
            self.start, self.model, aligned, update, self.per_speaker, self.settings.full and final
        )

    def relabel(self, ids: list[str]) -> None:
        s = self.settings
        if s.transforms and len(self.machine) >= 2 * len(ids) - 1:
            aligned = align_labels(self.model, self.speech, {**self.machine, **self.human})
            self.speech = replace(
                self.speech, batches=tuple(with_transforms(self.model, a.batch, a.states) for a in aligned)
            )
        if s.cross:
            for id in ids:
                self.machine.pop(id, None)
        self.fit()
        teacher = replace(self.model, lexicon=self.pool.model.lexicon)
        grammar = self.pool.grammar
        if s.language and isinstance(grammar, NameList) and self.guesses:
            teacher = with_grammar(teacher, grammar, adapted_names(grammar, self.human, self.guesses))
        pool = self.pool.heard_by(teacher, self.speech)
        results = pool.decode(set(ids))
        self.machine |= {id: self._weighted(result) for id, result in results.items()}
        if isinstance(names := pool.grammar, NameList):
            priors, scale = names.priors, teacher.decoding.posterior_scale
            self.guesses |= {id: name_likelihoods(result, names, priors, scale) for id, result in results.items()}

    def _weighted(self, result: Result) -> Label:
        weights = tuple((word.confidence or 0.0) ** self.settings.power for word in result.words)
        return Label(result.hypotheses[0].words, False, self.settings.machine_weight * bool(weights), weights)

    def finished(self) -> Model:
        grammar, model = self.pool.grammar, replace(self.model, lexicon=self.pool.model.lexicon)
        if not self.settings.language:
            return model
        if isinstance(grammar, NameList):
            return with_grammar(model, grammar, adapted_names(grammar, self.human, self.guesses))
        return with_grammar(self.model, grammar, adapted_ngram(grammar, {**self.machine, **self.human}, self.model))
