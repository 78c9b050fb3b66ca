import pytest

import asrcore
from asrcore.cache import fingerprint
from asrcore.recognizer.storage import to_arrays


@pytest.fixture(scope="session")
def content():
    """A hash of everything in a model."""

    def of(model):
        header, arrays = to_arrays(model)
        return fingerprint(header, *(arrays[name] for name in sorted(arrays)))

    return of


@pytest.fixture(scope="session")
def train_demo(demo):
    """Trains what the fixture `demo_model` holds."""
    return lambda **options: asrcore.train(demo / "train", demo / "lexicon.txt", names=demo / "names.txt", **options)
