import os
from pathlib import Path

import pytest

import asrcore
from asrcore.resources import DATA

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


@pytest.fixture(scope="session")
def effort():
    """How many times their usual rounds the tests of damaged input run."""
    return int(os.environ.get("ASRCORE_FUZZ", "1"))


@pytest.fixture(scope="session")
def demo():
    """The synthetic voice-search corpus."""
    return DATA / "demo"


@pytest.fixture(scope="session")
def demo_model(demo, private_cache):
    """What `train` gives by default: speaker-adaptive, with full covariances."""
    return asrcore.train(demo / "train", demo / "lexicon.txt", names=demo / "names.txt")


@pytest.fixture(scope="session")
def plain_model(demo, private_cache):
    """Diagonal triphones on differences."""
    config = {"training": {"last_stage": "triphone"}}
    return asrcore.train(demo / "train", demo / "lexicon.txt", names=demo / "names.txt", config=config)


@pytest.fixture(scope="session")
def demo_model_file(demo_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "demo.model"
    asrcore.save_model(demo_model, path)
    return path
