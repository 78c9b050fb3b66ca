"""The adapters on the synthetic voice-search corpus, whose task is spoken by other voices over another channel."""

from dataclasses import replace

import numpy as np
import pytest

import asrcore
from asrcore.adaptation.methods import find_adapter
from asrcore.adaptation.passes import align_labels, gather
from asrcore.adaptation.pool import Label, Pool
from asrcore.adaptation.published import Map, MllrMap
from asrcore.adaptation.self_training import ABLATIONS, SelfTraining
from asrcore.language.kneser_ney import estimate
from asrcore.recognizer.decoder import Recognizer
from asrcore.scoring.significance import paired_sentence_interval
from asrcore.workflow.inputs import read_speech


def change(task, baseline, model):
    return paired_sentence_interval(baseline, task.score(model))


@pytest.mark.parametrize("name", ["mllr-map", "mllr", "map", "self-training"])
def test_true_labels_lower_the_error(task, baseline, name):
    adapted = find_adapter(name)(task.pool, task.truth, False)
    assert change(task, baseline, adapted).high < 0
    for before, after in zip(adapted.base, adapted.gaussian_sets(), strict=True):
        assert not np.allclose(before.means, after.means)


def test_a_plain_model_adapts_too(task, plain_model, make_task, demo):
    plain = make_task(plain_model, asrcore.read_corpus(demo / "pool")[:300], task.test)
    before = plain.score(plain_model)
    for adapter in (MllrMap(), Map(variances=True, weights=True, passes=2), SelfTraining()):
        assert change(plain, before, adapter(plain.pool, plain.truth, False)).high < 0


def test_the_likelihood_rises_with_each_step(task):
    pool, labels = task.pool, task.truth
    aligned = align_labels(pool.model, pool.speech, labels)
    models = [pool.model, *(each(pool, labels) for each in (MllrMap(1, None), MllrMap(149, None), MllrMap()))]
    likelihoods = [gather(model, aligned)[0].log_likelihood for model in models]
    assert likelihoods == sorted(set(likelihoods))


def test_machine_labels_add_to_a_few_human_ones(task, baseline):
    labels = task.labels(every=30)
    alone, both = (
        task.score(SelfTraining(machine_labels=each, language=False)(task.pool, labels)) for each in (False, True)
    )
    assert both.sentence_error < alone.sentence_error
    assert paired_sentence_interval(baseline, both).high < 0


def test_only_doubtful_utterances_are_decoded_again(task, monkeypatch):
    labels, decode, asked = task.labels(every=30), Pool.decode, set()
    doubtful = {id for id, result in task.pool.results.items() if result.confidence < 0.9 or not result.words}
    monkeypatch.setattr(Pool, "decode", lambda pool, ids: asked.update(ids) or decode(pool, ids))
    SelfTraining(rounds=1)(task.pool, labels)
    assert asked == doubtful - labels.keys() != set(task.pool.ids) - labels.keys()


def test_a_speakers_model_comes_from_their_labels_alone(task):
    first, second = sorted({utterance.speaker for utterance in task.pool.corpus})[:2]
    speaker_of = {utterance.id: utterance.speaker for utterance in task.pool.corpus}
    both = Map()(task.pool, {id: x for id, x in task.truth.items() if speaker_of[id] in (first, second)}, True)
    alone = Map()(task.pool, {id: x for id, x in task.truth.items() if speaker_of[id] == second}, False)
    assert list(both.adapted) == [first, second]
    assert both.gaussian_sets("a stranger") is both.base
    for own, expected in zip(both.gaussian_sets(second), alone.gaussian_sets(), strict=True):
        assert own.means == pytest.approx(expected.means, abs=1e-4)


def test_weights_scale_the_frames_of_a_label_and_of_its_words(task):
    pool, (id, label) = task.pool, next((id, x) for id, x in task.truth.items() if len(x.words) == 2)
    weighted = label._replace(weight=0.5, word_weights=(1.0, 0.2))
    spans = pool.align({id: label.words})[id].word_spans()
    first, second = spans.ends - spans.starts
    expected = 0.5 * (first + 0.2 * second + 0.6 * (pool.frame_counts[id] - first - second))
    for statistics in gather(pool.model, align_labels(pool.model, pool.speech, {id: weighted})):
        assert statistics.occupancy.sum() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["mllr-map", "self-training"])
def test_two_seconds_do_no_harm(task, baseline, make_task, demo, name, caplog):
    tiny = make_task(task.pool.model, asrcore.read_corpus(demo / "pool")[:2], task.test)
    assert change(task, baseline, find_adapter(name)(tiny.pool, tiny.truth, False)).estimate <= 0.02
    assert ("no transform" in caplog.text) == (name == "mllr-map")


def test_a_tenth_of_wrong_labels_does_little_harm(task, baseline):
    labels = task.labels(every=5)
    ids = list(labels)
    wrong = {id: next(x for x in labels.values() if x != labels[id]) for id in ids[::10]}
    assert change(task, baseline, SelfTraining()(task.pool, labels | wrong)).high < 0


def test_speech_that_already_fits_does_no_harm(task, make_task, demo):
    fitted = SelfTraining(language=False)(task.pool, task.truth)
    again = make_task(fitted, asrcore.read_corpus(demo / "pool")[300:450], task.test)
    assert change(again, again.score(fitted), SelfTraining(language=False)(again.pool, again.labels(10))).low <= 0


def test_every_ablation_gives_another_model(task, make_task, demo):
    small = make_task(task.pool.model, asrcore.read_corpus(demo / "pool")[:40], task.test)

    def summary(adapter):
        model = adapter(small.pool, small.labels(every=8), False)
        return model.gaussian_sets().normalised.fingerprint, model.adapted_grammar is None

    ablations = [adapter for adapter in ABLATIONS.values() if adapter.cross_validation]  # too few labels for that
    assert len({summary(adapter) for adapter in (SelfTraining(), *ablations)}) == 1 + len(ablations)


def test_a_new_word_can_be_recognised_after_adapting(task, make_task, demo):
    corpus, model = asrcore.read_corpus(demo / "pool")[:60], task.pool.model
    word = task.truth[corpus[0].id].words[-1]
    lexicon = model.lexicon.subset(key for key in model.lexicon.entries if key != word)
    general = estimate([label.words for label in task.truth.values() if word not in label.words])
    ignorant = make_task(replace(model, lexicon=lexicon, grammar=general), corpus, task.test)
    adapted = SelfTraining()(ignorant.pool, ignorant.truth)
    assert word not in ignorant.pool.results[corpus[0].id].hypotheses[0].words
    assert word in asrcore.decode(adapted, corpus, lm=general, jobs=1)[corpus[0].id].hypotheses[0].words


def test_a_label_that_is_no_name_leaves_the_list_alone(task):
    labels = task.truth | {task.pool.ids[0]: Label(("xyzzy", "42"), True), task.pool.ids[1]: Label((), True)}
    adapted = SelfTraining()(task.pool, labels)
    assert adapted.adapted_grammar.names == task.pool.grammar.names
    assert adapted.lexicon is task.pool.model.lexicon


def test_a_pool_is_decoded_once_and_holds_no_transcripts(task, monkeypatch):
    pool = task.pool
    expected = pool.recognizer.decode(read_speech(pool.model, pool.corpus), nbest=10)
    assert {id: result.text for id, result in pool.results.items()} == {id: x.text for id, x in expected.items()}
    monkeypatch.delattr(Recognizer, "decode_batch")
    monkeypatch.delattr(Recognizer, "normalise_batch")
    assert Pool(pool.recognizer, pool.corpus, read_speech(pool.model, pool.corpus)).results == pool.results
    assert not pool.corpus.transcripts()


def test_a_method_can_be_plugged_in():
    assert find_adapter("asrcore.adaptation.published:Map") is Map
    for name in ("mlr", "no.such:thing", "os:nothing", ":"):
        with pytest.raises(asrcore.UserError, match="mllr-map"):
            find_adapter(name)


def test_a_speaker_with_one_label_learns_from_the_others(task):
    own = [each.id for each in task.pool.corpus if each.speaker == task.pool.corpus[0].speaker]
    speaker, labels = task.pool.corpus[0].speaker, {id: x for id, x in task.truth.items() if id not in own[1:]}
    adapter = SelfTraining(machine_labels=False, cross_validation=False)
    together, alone = (adapter(task.pool, some, True) for some in (labels, {own[0]: task.truth[own[0]]}))
    assert together.gaussian_sets("a stranger") is together.base

    def fit(model):
        unheard = align_labels(model, task.pool.speech, {id: task.truth[id] for id in own[1:]})
        return sum(np.nansum(part.log_likelihoods) for part in unheard)

    assert speaker in together.adapted
    assert fit(together) > fit(alone) > fit(task.pool.model)
