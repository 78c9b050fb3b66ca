import numpy as np
import pytest

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.model import AcousticModel
from asrcore.acoustic.tree import LEAF, LEFT, Tree
from asrcore.features.batches import Frames
from asrcore.phones import PhoneSet
from asrcore.recognizer.groups import Group
from asrcore.recognizer.speakers import with_accent

SHIFT = np.array([1.0, -2.0])
HEARD, UNHEARD = 4, 6  # two tied states under one root


@pytest.fixture
def acoustics():
    stumps = Tree.monophones(PhoneSet.of("A"), [2, 2, 2])
    nodes = np.array([*stumps.nodes, (LEAF, HEARD, -1, -1), (LEAF, UNHEARD, -1, -1)], np.int32)
    nodes[HEARD] = LEFT, 0, 6, 7
    tree = Tree(stumps.phones, stumps.roots, nodes, np.ones((1, 4), bool))
    means = np.random.default_rng(0).normal(size=(7, 2))
    return AcousticModel(tree, Gaussians(np.arange(8), np.ones(7), means, np.ones((7, 2))), np.full(7, 0.5))


def moved(acoustics, count, is_normalised=True):
    """How far each mean moves after `count` frames of one state, spoken with a shift, and some of unknown state."""
    noise = np.random.default_rng(1).normal(size=(count + 50, 2))
    values = (acoustics.gaussians.means[HEARD] + SHIFT + noise - noise[:count].mean(axis=0)).astype(np.float32)
    frames = Frames(values, np.array([0, len(values)]))
    group = Group(range(1), "ann", frames, frames, is_normalised, acoustics)
    fitted = with_accent(group, np.repeat([HEARD, -1], [count, 50]))
    return fitted.acoustics.gaussians.means - acoustics.gaussians.means


@pytest.mark.parametrize(("count", "share"), [(30, 0.5), (2970, 0.99)])
def test_a_planted_accent_moves_its_whole_root_as_far_as_the_frames_prove_it(acoustics, count, share):
    expected = np.zeros((7, 2))
    expected[[HEARD, UNHEARD]] = share * SHIFT
    np.testing.assert_allclose(moved(acoustics, count), expected, atol=1e-4)


def test_a_speaker_without_a_transform_gets_no_accent(acoustics):
    assert not moved(acoustics, 100, is_normalised=False).any()
