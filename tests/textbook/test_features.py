import numpy as np

from asrcore import FeatureSettings
from asrcore.features.extract import static_features
from asrcore.textbook.features import mfcc


def test_the_front_end_gives_the_plain_mfcc():
    samples = np.random.default_rng(0).normal(0, 0.1, 8000) + 0.3 * np.sin(np.arange(8000) / 9)
    np.testing.assert_allclose(static_features(samples, FeatureSettings()), mfcc(samples), atol=2e-3)
