import pytest

from asrcore.cache import fingerprint
from asrcore.recognizer.storage import to_arrays


@pytest.fixture(scope="session")
def content():
    """A hash of everything in a model."""

    def of(model):
        header, arrays = to_arrays(model)
        return fingerprint(header, *(arrays[name] for name in sorted(arrays)))

    return of
