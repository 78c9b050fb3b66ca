"""What the lessons share: the demo corpus, which is synthetic speech, and a simple model trained on it."""

import inspect
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from asrcore.adaptation.pool import Pool
from asrcore.corpus.model import Corpus
from asrcore.corpus.read import read_corpus
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import Model
from asrcore.resources import DATA
from asrcore.search.alignment import Alignment
from asrcore.workflow.inputs import read_speech
from asrcore.workflow.train import train

DEMO = DATA / "demo"


def show(*functions: Callable) -> None:
    """Print their code."""
    print("\n".join(inspect.getsource(function) for function in functions))


def agree(library: ArrayLike, plain: ArrayLike, within: float) -> None:
    """Check that the library's numbers are the plain version's, and say how nearly."""
    np.testing.assert_allclose(np.asarray(library), np.asarray(plain), rtol=0, atol=within)
    difference = np.abs(np.subtract(library, plain))
    print(f"largest difference from the library: {difference.max():.1g} (numbers compared: {difference.size:,})")


@cache
def demo_corpus(split: str) -> Corpus:
    """The clean sentences of `train`, or the noisy names of `pool` or `test`."""
    return read_corpus(DEMO / split)


@cache
def demo_model() -> Model:
    """Diagonal triphones on MFCC and their differences. By default so little speech would get no tree."""
    config = {"training": {"last_stage": "triphone", "tied_states": 220}}
    return train(demo_corpus("train"), DEMO / "lexicon.txt", names=DEMO / "names.txt", config=config)


@cache
def demo_pool(split: str) -> Pool:
    """A split as the model hears it, without its transcripts."""
    return Pool(Recognizer(demo_model()), demo_corpus(split), read_speech(demo_model(), demo_corpus(split)))


@cache
def aligned_speech(split: str) -> dict[str, tuple[np.ndarray, Alignment]]:
    """By id, each utterance's (T, 39) frames and their alignment with its true transcript."""
    pool = demo_pool(split)
    frames: dict[str, np.ndarray] = {}
    for batch in pool.speech.batches:
        features = pool.model.front_end(batch)
        frames |= {utterance.id: features.of(index) for index, utterance in enumerate(batch.utterances)}
    words = {id: pool.model.lexicon.split(text) for id, text in demo_corpus(split).transcripts().items()}
    return {id: (frames[id], alignment) for id, alignment in pool.align(words).items()}


def recognised(model: Model) -> dict[str, str]:
    """What a model hears in each utterance of the test split."""
    return {id: result.text for id, result in Recognizer(model).decode(demo_pool("test").speech).items()}


def accuracy(model: Model) -> float:
    """The share of the test split's names that a model gets right."""
    truth = demo_corpus("test").transcripts()
    return float(np.mean([text == truth[id] for id, text in recognised(model).items()]))
