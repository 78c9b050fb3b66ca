import os
from pathlib import Path

import pytest

CORPORA = Path(os.environ.get("ASRCORE_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))


@pytest.fixture(scope="session")
def corpora():
    """The folder of real speech. Tests that ask for it are skipped where it is absent."""
    if not CORPORA.is_dir():
        pytest.skip("the benchmark corpora are not here; set ASRCORE_CORPORA")
    return CORPORA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASRCORE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
