"""A model in words: what it is made of, how it was made, and what its tree asks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from asrcore.acoustic.tree import CENTRE, LEAF, POSITION, Tree
from asrcore.corpus.model import some_of
from asrcore.errors import UserError
from asrcore.language.names import NameList
from asrcore.phones import POSITION_NAMES, POSITIONS, base_of, mark_of
from asrcore.recognizer.model import EVERYONE, Grammar, Model
from asrcore.tables import Sheet, as_html

_SUBJECTS = ("left phone", "phone", "right phone", "position in the word")


@dataclass(frozen=True, repr=False)
class Description:
    """It prints as text, and shows as a table in a notebook."""

    facts: dict[str, str]

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        return "\n".join(f"{name:{width}}  {text}" for name, text in self.facts.items())

    def _repr_html_(self) -> str:
        return as_html(Sheet(["model", ""], [list(fact) for fact in self.facts.items()], "", labels=2))


def describe(model: Model) -> Description:
    gaussians, settings = model.base.plain, msgspec.structs.asdict(model.decoding)
    speakers = [speaker if speaker != EVERYONE else "the task" for speaker in model.adapted]
    facts = {
        "features": _features(model),
        "phones": f"{len(model.tree.phones):,}, with silence and garbage",
        "tied states": f"{model.tree.state_count:,}",
        "Gaussians": f"{len(gaussians):,}, with {'full' if gaussians.is_full else 'diagonal'} covariances",
        "speakers": "normalised by fMLLR after a first pass" if model.is_speaker_adaptive else "not normalised",
        "lexicon": f"{len(model.lexicon):,} words",
        "grammar": _grammar(model.adapted_grammar or model.grammar) + (", adapted" if model.adapted_grammar else ""),
        "decoding": _listed(settings),
        "adapted to": some_of(speakers) if speakers else "nothing",
    }
    for number, record in enumerate(model.history, 1):
        facts[f"step {number}"] = f"{record.get('step', '')}: {_listed(record)}".removesuffix(": ")
    return Description(facts)


def _features(model: Model) -> str:
    front_end, settings = model.front_end, model.front_end.settings
    static = f"{settings.spectral_columns} {settings.kind.upper()}" + " and tone" * settings.has_tone
    context = "differences" if front_end.projection is None else "splicing, LDA and MLLT"
    steps = f"{static} at {settings.sample_rate / 1000:g} kHz; the {front_end.mean_scope}'s mean subtracted; {context}"
    return f"{steps}; {front_end.dimension} dimensions"


def _grammar(grammar: Grammar | None) -> str:
    if grammar is None:
        return "none"
    if isinstance(grammar, NameList):
        return f"{len(grammar):,} names"
    return f"{grammar.order}-gram of {len(grammar.vocabulary):,} words, with {len(grammar):,} n-grams"


def _listed(record: dict[str, Any]) -> str:
    shown = ((key, value) for key, value in record.items() if key not in ("step", "sample"))  # a sample is hashes
    return ", ".join(f"{key.replace('_', ' ')} {_short(key, value)}" for key, value in shown)


def _short(key: str, value: Any) -> str:
    if isinstance(value, list | tuple) and value and all(isinstance(each, float) for each in value):
        return f"{value[0]:g} to {value[-1]:g}" if key == "log_likelihoods" else " ".join(map(str, value))
    if isinstance(value, list | tuple | dict):
        return str(len(value))
    return f"{value:g}" if isinstance(value, float) else str(value)


class Branch(NamedTuple):
    """A tying tree, to read: a question with its branches for yes and for no, or a tied state with none."""

    text: str
    branches: tuple["Branch", ...] = ()

    def lines(self) -> Iterator[str]:
        yield self.text
        for branch, start, indent in zip(self.branches, ("├─ yes: ", "└─ no: "), ("│  ", "   "), strict=False):
            yield from ((indent if row else start) + line for row, line in enumerate(branch.lines()))


def tying_trees(tree: Tree, phone: str) -> list[Branch]:
    """One for each of a phone's HMM states. Its stress or tone digit may be left out."""
    names = tree.phones.names
    found = [number for number, name in enumerate(names) if phone in (name, base_of(name))]
    if not found:
        raise UserError(f"the model has no phone {phone!r}", f"Its phones are: {' '.join(names)}")
    roots = tree.roots[found[0]]
    possible = np.tile(np.arange(tree.questions.shape[1]) < len(names), (4, 1))
    possible[CENTRE, : len(names)] = tree.roots[:, 0] == roots[0]
    possible[POSITION] = np.arange(possible.shape[1]) < POSITIONS
    return [_branch(tree, root, possible) for root in roots[roots >= 0]]


def _branch(tree: Tree, node: int, possible: np.ndarray) -> Branch:
    """possible: (4, P) what the answers so far leave open. A question names the shorter side of what is left."""
    asks, question, *children = tree.nodes[node].tolist()
    if asks == LEAF:
        return Branch(f"state {question}")
    yes, no = possible.copy(), possible.copy()
    yes[asks] &= tree.questions[question]
    no[asks] &= ~tree.questions[question]
    names = POSITION_NAMES if asks == POSITION else tree.phones.names
    sides = [
        (_members(names, side[asks], possible[asks]), child, side)
        for side, child in zip((yes, no), children, strict=True)
    ]
    sides.sort(key=lambda side: len(side[0]))
    return Branch(f"{_SUBJECTS[asks]} is {sides[0][0]}?", tuple(_branch(tree, *side[1:]) for side in sides))


def _members(names: tuple[str, ...], wanted: np.ndarray, possible: np.ndarray) -> str:
    """A phone goes without its digit if it is in the set with every digit."""
    inside, outside = ([names[index] for index in np.flatnonzero(some)] for some in (wanted, possible & ~wanted))
    marks, split = {mark_of(name) for name in inside}, {base_of(name) for name in outside}
    if marks and "" not in marks and marks.isdisjoint(map(mark_of, outside)):
        return f"marked {' or '.join(sorted(marks))}"
    listed = dict.fromkeys(name if base_of(name) in split else base_of(name) for name in inside)
    return "one of " * (len(listed) > 1) + " ".join(listed)


def state_names(tree: Tree) -> list[str]:
    """For each root of the tree, its phone and which of the phone's HMM states it is: "AE.2"."""
    owners: dict[int, list[str]] = {}
    places = {}
    for phone, index in np.argwhere(tree.roots >= 0).tolist():
        owners.setdefault(tree.roots[phone, index], []).append(tree.phones.names[phone])
        places[tree.roots[phone, index]] = index + 1
    return [f"{base_of(own[0]) if len(own) > 1 else own[0]}.{places[root]}" for root, own in sorted(owners.items())]
