import itertools

import numpy as np
import pytest
import python_speech_features

from asrcore.features.context import add_differences, project, splice

OFFSETS = np.array([0, 1, 1, 4, 30])
FRAMES = np.random.default_rng(0).normal(size=(30, 5)).astype(np.float32)
UTTERANCES = [FRAMES[first:last] for first, last in itertools.pairwise(OFFSETS) if first < last]


def test_differences_match_python_speech_features_within_each_utterance():
    expected = []
    for frames in UTTERANCES:
        first = python_speech_features.delta(np.pad(frames[:, :3], ((4, 4), (0, 0)), mode="edge"), 2)
        expected.append(np.hstack([frames, first[4:-4], python_speech_features.delta(first, 2)[4:-4]]))
    np.testing.assert_allclose(add_differences(FRAMES, OFFSETS, 3), np.vstack(expected), atol=1e-6)


def test_splicing_repeats_each_utterances_own_ends():
    expected = [
        frames[np.clip(np.arange(t - 2, t + 3), 0, len(frames) - 1)].ravel()
        for frames in UTTERANCES
        for t in range(len(frames))
    ]
    np.testing.assert_array_equal(splice(FRAMES, OFFSETS, 2), expected)


@pytest.mark.parametrize("offsets", [[0, 0], [0, 2], [0, 2047, 2047, 2050, 4500]])
def test_projecting_in_chunks_is_splicing_and_multiplying(offsets):
    rng, offsets = np.random.default_rng(1), np.array(offsets)
    frames, matrix = rng.normal(size=(offsets[-1], 5)), rng.normal(size=(3, 25)).astype(np.float32)
    np.testing.assert_allclose(project(frames, offsets, matrix), splice(frames, offsets, 2) @ matrix.T, atol=1e-5)


@pytest.mark.parametrize("offsets", [[0, 31], [1, 30], [0, 40, 30]])
def test_offsets_outside_the_frames_never_reach_a_kernel(offsets):
    with pytest.raises(ValueError, match="offsets"):
        splice(FRAMES, np.array(offsets), 1)
