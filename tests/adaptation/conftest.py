from typing import NamedTuple

import pytest

import asrcore
from asrcore.adaptation.pool import Pool
from asrcore.parallel import workers
from asrcore.scoring.errors import score_transcripts
from asrcore.workflow.inputs import read_speech


class Task(NamedTuple):
    """A pool with its truth, and other speech to test on."""

    pool: Pool
    truth: dict
    test: asrcore.Corpus

    @classmethod
    def of(cls, model, corpus, test):
        pool = Pool(asrcore.open_recognizer(model), corpus, read_speech(model, corpus))
        return cls(pool, pool.human_labels(corpus.transcripts()), test)

    def labels(self, every):
        return {id: self.truth[id] for id in self.pool.ids[::every]}

    def score(self, model):
        results = asrcore.decode(model, self.test, jobs=1)
        return score_transcripts(self.test.transcripts(), {id: result.text for id, result in results.items()})


@pytest.fixture(autouse=True)
def one_thread():
    """As every verb does. BLAS threads that wait for each other are very slow on a busy machine."""
    with workers(1):
        yield


@pytest.fixture(scope="session")
def make_task():
    return Task.of


@pytest.fixture(scope="session")
def task(demo, demo_model):
    return Task.of(demo_model, asrcore.read_corpus(demo / "pool")[:300], asrcore.read_corpus(demo / "test")[:120])


@pytest.fixture(scope="session")
def baseline(task):
    return task.score(task.pool.model)
