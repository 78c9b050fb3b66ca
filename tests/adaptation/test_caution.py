"""Cross-validation, and the promise that speech which a model already fits does it no harm."""

import numpy as np
import pytest
from scipy.special import log_softmax

import asrcore
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.adaptation.caution import _split, state_log_posterior
from asrcore.adaptation.passes import align_labels, gather
from asrcore.adaptation.self_training import SelfTraining
from asrcore.recognizer.groups import hear
from asrcore.scoring.significance import paired_interval


@pytest.fixture(scope="module")
def an4(corpora):
    """A model, and the speech of others like those whom it was trained on: a pool, and a test set."""
    folder, etc = corpora / "an4", corpora / "an4" / "original" / "etc"
    whole = asrcore.read_corpus(folder / "train")
    strangers = set(sorted({each.speaker for each in whole})[::4])
    pool = whole.subset(each.id for each in whole if each.speaker in strangers)
    model = asrcore.train(whole.subset(whole.by_id.keys() - pool.by_id.keys()), etc / "an4.dic", lm=etc / "an4.lm")
    return model, pool, asrcore.read_corpus(folder / "test")


def test_real_speech_that_fits_leaves_the_gaussians_alone(an4):
    model, pool, _ = an4
    unlabelled, labelled = (asrcore.adapt(model, each, jobs=1) for each in (pool.without_text(), pool))
    assert unlabelled.model.adapted == labelled.model.adapted == {}
    assert "acoustic model is unchanged" in str(unlabelled)
    assert labelled.model.adapted_grammar is not None
    assert asrcore.adapt(model, pool, method=SelfTraining(cross_validation=False), jobs=1).model.adapted


def test_the_same_speech_through_a_telephone_changes_them(an4, make_task, tmp_path):
    model, pool, test = an4[0], *(asrcore.Channel().transmit(each, tmp_path) for each in an4[1:])
    result, task = asrcore.adapt(model, pool.without_text(), jobs=1), make_task(model, pool, test)
    assert "unchanged" not in str(result)
    assert paired_interval(task.score(model), task.score(result.model)).high < 0


def test_a_part_of_the_alignments_counts_as_those_labels_would_alone(task):
    pool, some = task.pool, task.labels(every=7)
    part = [each.only(some) for each in align_labels(pool.model, pool.speech, task.truth)]
    assert {each.id for aligned in part for each in aligned.labelled} == some.keys()
    expected = gather(pool.model, align_labels(pool.model, pool.speech, some))[0]
    assert gather(pool.model, part)[0].occupancy == pytest.approx(expected.occupancy, abs=1e-3)


@pytest.mark.parametrize("per_speaker", [False, True])
def test_nothing_that_judges_is_learnt_from(task, per_speaker):
    corpus = task.pool.corpus
    taught, new, known = _split(list(corpus), per_speaker)
    assert sorted([*taught, *new, *known]) == sorted(corpus.by_id)
    voices = [{corpus.by_id[id].speaker for id in ids} for ids in (taught, new, known)]
    assert bool(new) != per_speaker
    assert not voices[0] & voices[1]
    assert voices[0] >= voices[2] != set()


def test_the_measure_is_the_states_posterior_at_its_best_scale(task):
    model = task.pool.model
    aligned = align_labels(model, task.pool.speech, task.labels(every=20))
    rows = []
    for part in aligned:
        for group in hear(model, part.batch):
            scores, states = log_likelihoods(group.acoustics.gaussians, group.frames.values), part.states
            frames = [t for t in range(len(states))[group.rows] if states[t] >= 0 and model.tree.is_speech[states[t]]]
            rows += [np.roll(scores[t], -states[t]) for t in frames]
    expected = max(log_softmax(scale * np.array(rows), axis=1)[:, 0].mean() for scale in (0.3, 0.4, 0.5, 0.6, 0.75))
    assert state_log_posterior(model, aligned) == pytest.approx(expected, abs=1e-3)
    assert np.isnan(state_log_posterior(model, []))
