"""Cross-validation, and the promise that speech which a model already fits does it no harm."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

import asrcore
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.adaptation.caution import _split, _voices, state_log_posterior
from asrcore.adaptation.passes import align_labels, gather
from asrcore.adaptation.self_training import SelfTraining
from asrcore.recognizer.groups import hear
from asrcore.scoring.significance import paired_interval
from asrcore.selection.evidence import Evidence


@pytest.fixture(scope="module")
def an4(corpora):
    """A model, and the speech of others like those whom it was trained on: a pool, and a test set."""
    folder, etc = corpora / "an4", corpora / "an4" / "original" / "etc"
    whole = asrcore.read_corpus(folder / "train")
    strangers = set(sorted({each.speaker for each in whole})[::8])
    pool = whole.subset(each.id for each in whole if each.speaker in strangers)
    model = asrcore.train(whole.subset(whole.by_id.keys() - pool.by_id.keys()), etc / "an4.dic", lm=etc / "an4.lm")
    return model, pool, asrcore.read_corpus(folder / "test")[::2]


def test_real_speech_that_fits_leaves_the_gaussians_alone(an4, make_task):
    model, pool, _ = an4
    unlabelled, labelled = (asrcore.adapt(model, each, jobs=1) for each in (pool.without_text(), pool))
    assert unlabelled.model.adapted == labelled.model.adapted == {}
    assert "acoustic model is unchanged" in str(unlabelled)
    assert labelled.model.adapted_grammar is not None
    assert asrcore.adapt(model, pool, method=SelfTraining(cross_validation=False), jobs=1).model.adapted
    evidence = Evidence(make_task(unlabelled.model, pool, None).pool)
    assert evidence.after_self_training() is evidence


def test_so_does_that_speech_without_the_speakers_names(an4):
    model, pool, _ = an4
    assert asrcore.adapt(model, asrcore.Corpus(replace(each, speaker=None) for each in pool), jobs=1).kept_gaussians


def test_the_same_speech_through_a_telephone_changes_them(an4, make_task, tmp_path):
    model, pool, test = an4[0], *(asrcore.Channel().transmit(each, tmp_path) for each in an4[1:])
    result, task = asrcore.adapt(model, pool, jobs=1), make_task(model, pool, test)
    assert "unchanged" not in str(result)
    assert paired_interval(task.score(model), task.score(result.model)).high < 0


def test_one_new_voice_is_adapted_to(task, demo_model):
    own = [each for each in task.pool.corpus if each.speaker == task.pool.corpus[0].speaker]
    assert sum(task.pool.frame_counts[each.id] for each in own) > 4000
    assert not asrcore.adapt(demo_model, asrcore.Corpus(own), jobs=1).kept_gaussians


def test_transcripts_that_are_mostly_empty_are_refused(task, demo_model):
    corpus = asrcore.Corpus(replace(each, text="") for each in task.pool.corpus[:20])
    with pytest.raises(asrcore.UserError, match="20 of 20 transcripts are empty"):
        asrcore.adapt(demo_model, corpus, jobs=1)


def test_a_part_of_the_alignments_counts_as_those_labels_would_alone(task):
    pool, some = task.pool, task.labels(every=7)
    part = [each.only(some) for each in align_labels(pool.model, pool.speech, task.truth)]
    assert {each.id for aligned in part for each in aligned.labelled} == some.keys()
    expected = gather(pool.model, align_labels(pool.model, pool.speech, some))[0]
    assert gather(pool.model, part)[0].occupancy == pytest.approx(expected.occupancy, abs=1e-3)


@pytest.mark.parametrize("per_speaker", [False, True])
def test_nothing_that_judges_is_learnt_from(task, per_speaker):
    pool, corpus = task.pool, task.pool.corpus
    everyone = _voices(pool, align_labels(pool.model, pool.speech, task.truth), per_speaker=False)
    taught, new, known = _split(pool, everyone, per_speaker)
    assert sorted([*taught, *new, *known]) == sorted(corpus.by_id)
    voices = [{corpus.by_id[id].speaker for id in ids} for ids in (taught, new, known)]
    assert bool(new) != per_speaker
    assert not voices[0] & voices[1]
    assert voices[0] >= voices[2] != set()


def test_a_copy_cannot_judge_its_original(task, make_task, demo):
    once = asrcore.read_corpus(demo / "pool")[:10]
    twice = make_task(task.pool.model, asrcore.Corpus([*once, *(replace(u, id=f"{u.id}-copy") for u in once)]), None)
    voices = _voices(twice.pool, align_labels(twice.pool.model, twice.pool.speech, twice.truth), per_speaker=False)
    assert sorted(id.removesuffix("-copy") for own in voices for id in own) == sorted(once.by_id)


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
    assert state_log_posterior(model, []) == 0
