"""The decision tree that ties HMM states: a phone in context goes in, a tied state comes out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asrcore.cache import fingerprint
from asrcore.jit import inner
from asrcore.phones import GARBAGE, MOST_STATES, PhoneSet, base_of

# What a node asks about, and the columns of `Tree.nodes`.
LEFT, CENTRE, RIGHT, POSITION = range(4)
LEAF = -1
ASKS, QUESTION, YES, NO = range(4)
STATE = QUESTION  # a leaf has a tied state in place of a question


@dataclass(frozen=True, eq=False)
class Tree:
    """One tree for each HMM state of each phone; phones that differ only in stress or tone may share theirs.

    roots: (P, MOST_STATES) the root node for each state of each phone, and -1 past the phone's last state.
    nodes: (N, 4) columns ASKS, QUESTION, YES and NO. Children come after their parent.
    questions: (Q, max(P, 4)) the phones, or positions, for which each question's answer is yes.
    """

    phones: PhoneSet
    roots: np.ndarray
    nodes: np.ndarray
    questions: np.ndarray

    @classmethod
    def monophones(cls, phones: PhoneSet, state_counts: list[int], share_marks: bool = True) -> "Tree":
        """No questions: one tied state for each state of each phone or, with `share_marks`, of each base phone."""
        numbers: dict[tuple[str, int, int], int] = {}
        roots = np.full((len(phones), MOST_STATES), -1, np.int32)
        for phone, (name, count) in enumerate(zip(phones.names, state_counts, strict=True)):
            owner = base_of(name) if share_marks else name
            roots[phone, :count] = [numbers.setdefault((owner, count, k), len(numbers)) for k in range(count)]
        nodes = np.array([(LEAF, state, -1, -1) for state in range(len(numbers))], np.int32)
        return cls(phones, roots, nodes, np.zeros((0, max(len(phones), 4)), bool))

    @property
    def state_count(self) -> int:
        return int((self.nodes[:, ASKS] == LEAF).sum())

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.phones.names, self.roots, self.nodes, self.questions)

    @cached_property
    def root_of_state(self) -> np.ndarray:
        """(S,) the root above each tied state. Roots are the first nodes, and are numbered as monophone states are."""
        root = np.arange(len(self.nodes))
        for node in np.flatnonzero(self.nodes[:, ASKS] != LEAF):
            root[self.nodes[node, [YES, NO]]] = root[node]
        leaves = np.flatnonzero(self.nodes[:, ASKS] == LEAF)
        return root[leaves[np.argsort(self.nodes[leaves, STATE])]]

    @cached_property
    def phone_of_state(self) -> np.ndarray:
        """(S,) the first of the phones that share each tied state's root."""
        _, first_use = np.unique(self.roots[self.roots >= 0], return_index=True)
        return np.nonzero(self.roots >= 0)[0][first_use][self.root_of_state].astype(np.int32)

    @cached_property
    def is_speech(self) -> np.ndarray:
        """(S,) whether each tied state is a real phone's, and not silence's or garbage's."""
        return self.phone_of_state > GARBAGE

    def speech_only(self, states: np.ndarray) -> np.ndarray:
        """(T,) tied states with -1 for every frame that is not speech. A negative state stays so."""
        return np.where(self.is_speech[states], states, -1)


@inner
def tied_state(nodes: np.ndarray, questions: np.ndarray, root: int, context: tuple[int, int, int, int]) -> int:
    """Walk down from `root`, given the left phone, the phone itself, the right phone and the position in the word."""
    node = root
    while nodes[node, ASKS] != LEAF:
        answer = questions[nodes[node, QUESTION], context[nodes[node, ASKS]]]
        node = nodes[node, YES] if answer else nodes[node, NO]
    return nodes[node, STATE]
