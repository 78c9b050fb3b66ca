"""Any selector and any adapter go with a model of any stage."""

from typing import get_args

import pytest

import asrcore
from asrcore.adaptation.methods import ADAPTERS
from asrcore.adaptation.passes import align_labels
from asrcore.adaptation.pool import Pool
from asrcore.parallel import workers
from asrcore.selection.budget import Budget
from asrcore.selection.evidence import Evidence
from asrcore.selection.methods import SELECTORS, checked_choice
from asrcore.training.settings import Stage
from asrcore.workflow.inputs import read_speech


@pytest.fixture(scope="module", params=get_args(Stage))
def heard(request, demo, small_pool):
    config = {"training": {"last_stage": request.param}}
    sentences, queries = asrcore.read_corpus(demo / "train")[:52], small_pool[:30]
    with workers(1):
        model = asrcore.train(sentences, demo / "lexicon.txt", names=demo / "names.txt", config=config)
        pool = Pool(asrcore.open_recognizer(model), queries, read_speech(model, queries))
        yield pool, pool.human_labels(queries.transcripts())


def test_every_selector_chooses_and_keeps_the_human_labels(heard):
    pool, truth = heard
    for name, selector in SELECTORS.items():
        chosen = checked_choice(selector, Evidence(pool), Budget(3))
        labels = selector.complete(Evidence(pool), {id: truth[id] for id in chosen})
        assert len(chosen) == 3 and {id for id, label in labels.items() if label.human} == set(chosen), name


def test_every_adapter_fits_the_labels_better_and_gives_a_sound_model(heard, tmp_path):
    def fit(model):
        return sum(part.log_likelihoods.sum() for part in align_labels(model, pool.speech, truth))

    pool, truth = heard
    for name, adapter in ADAPTERS.items():
        asrcore.save_model(adapter(pool, truth, False), tmp_path / name)
        assert fit(asrcore.load_model(tmp_path / name)) > fit(pool.model), name
