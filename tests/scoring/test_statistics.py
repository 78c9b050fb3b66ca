import math

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from asrcore.errors import UserError
from asrcore.scoring.calibration import expected_calibration_error, reliability_bins, roc_area
from asrcore.scoring.errors import score_transcripts
from asrcore.scoring.significance import paired_interval, paired_sentence_interval


def scored(lengths, errors):
    reference = {f"{i:04}": "yes " * length for i, length in enumerate(lengths)}
    hypotheses = {id: text.replace("yes", "no", e) for (id, text), e in zip(reference.items(), errors, strict=True)}
    return score_transcripts(reference, hypotheses)


def test_intervals_are_those_of_scipys_paired_bootstrap():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 12, 300)
    first = random.binomial(lengths, 0.3)
    second = random.binomial(first, 0.8) + random.binomial(lengths - first, 0.03)
    a, b = scored(lengths, first), scored(lengths, second)
    for interval, samples in [
        (paired_interval(a, b), (second - first, lengths)),
        (paired_sentence_interval(a, b), (np.sign(second) - np.sign(first), np.ones(300))),
    ]:
        expected = stats.bootstrap(
            samples, lambda d, n, axis: d.sum(axis) / n.sum(axis), paired=True, method="percentile", random_state=1
        ).confidence_interval
        assert (interval.low, interval.high) == pytest.approx(expected, abs=0.1 * (expected.high - expected.low))
    assert paired_interval(a, b).estimate == pytest.approx(b.rate - a.rate)
    assert paired_interval(a, b).significant


def test_a_system_does_not_differ_from_itself():
    score = scored([3, 4, 5], [0, 1, 2])
    assert paired_interval(score, score) == (0, 0, 0)
    assert not paired_interval(score, score).significant


def test_scores_on_different_references_are_refused():
    with pytest.raises(UserError):
        paired_interval(scored([3, 4], [0, 1]), scored([3, 5], [0, 1]))


def test_roc_area_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    confidences = random.random(500).round(1)
    correct = random.random(500) < confidences
    assert roc_area(confidences, correct) == pytest.approx(roc_auc_score(correct, confidences))


def test_reliability_bins_are_scikit_learns():
    random = np.random.default_rng(0)
    confidences = np.append(random.uniform(0.3, 1, 500), 1.0)
    correct = random.random(501) < confidences**2
    accuracy, confidence = calibration_curve(correct, confidences, n_bins=10)
    bins = reliability_bins(confidences, correct)
    np.testing.assert_allclose([point[:2] for point in bins], np.column_stack([confidence, accuracy]))
    assert sum(point.size for point in bins) == 501


def test_calibration_error_weighs_each_bin_by_its_size():
    error = expected_calibration_error([0.95, 0.95, 0.95, 0.25], [True, True, False, False])
    assert error == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.25)


def test_what_is_undefined_is_nan():
    assert math.isnan(roc_area([0.2, 0.9], [True, True]))
    assert math.isnan(expected_calibration_error([], []))
