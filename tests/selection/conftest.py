import pytest

import asrcore
from asrcore.adaptation.pool import Pool
from asrcore.workflow.inputs import read_speech


def few_speakers(folder, count):
    corpus = asrcore.read_corpus(folder)
    speakers = sorted({each.speaker for each in corpus})[:count]
    return asrcore.Corpus(each for each in corpus if each.speaker in speakers)


@pytest.fixture(scope="session")
def small_pool(demo):
    return few_speakers(demo / "pool", 3)


@pytest.fixture(scope="session")
def small_test(demo):
    return few_speakers(demo / "test", 2)


@pytest.fixture(scope="session")
def pool(plain_model, small_pool):
    return Pool(asrcore.open_recognizer(plain_model), small_pool, read_speech(plain_model, small_pool))


@pytest.fixture(scope="session")
def sentence_pool(plain_model, small_pool, demo):
    """The same speech, heard through a bigram of the names."""
    bigram = asrcore.lm(demo / "names.txt", order=2)
    return Pool(asrcore.open_recognizer(plain_model, lm=bigram), small_pool, read_speech(plain_model, small_pool))


@pytest.fixture(scope="session")
def truth(pool, small_pool):
    return pool.human_labels(small_pool.transcripts())
