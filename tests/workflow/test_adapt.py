import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import asrcore
from asrcore.adaptation.published import Map
from asrcore.cli import verbs
from asrcore.corpus.labels import Answer
from asrcore.workflow.rounds import adapt_selection, next_round


@pytest.fixture(scope="module")
def corpus(demo):
    return asrcore.read_corpus(demo / "pool")[:200]


@pytest.fixture(scope="module")
def selected(demo, demo_model_file, corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("selection")
    asrcore.select(demo_model_file, corpus, budget=20, hold_out=60, method="gsd-random", out=directory, jobs=1)
    asrcore.import_labels(directory, demo / "pool" / "text")
    return directory


@pytest.fixture
def selection(selected, tmp_path):
    return shutil.copytree(selected, tmp_path / "selection")


def means(model):
    return model.gaussian_sets().normalised.means


def recording(calls):
    def adapter(pool, labels, per_speaker):
        calls.append((set(pool.ids), labels))
        return Map()(pool, labels, per_speaker)

    return adapter


def test_the_proof_has_not_seen_the_held_out_utterances(demo_model, corpus, selection):
    store, calls = asrcore.LabelStore(selection), []
    held_out = {request.id for request in store.requests() if request.held_out}
    unusable = store.requests()[-1].id
    store.record(Answer(unusable, "unusable"))
    result = asrcore.adapt(demo_model, corpus, selection=selection, method=recording(calls), jobs=1)
    *trials, (_, final) = calls
    assert len(trials) == 2 and not any(held_out & (ids | labels.keys()) for ids, labels in trials)
    assert {id for id, label in final.items() if label.human} == store.labels().keys()
    assert final.keys() == corpus.by_id.keys() - {unusable}
    assert set(result.proof.baseline.ids) == held_out


def test_the_proof_leaves_no_graph_in_the_cache(demo_model, corpus, selection, tmp_path, monkeypatch, caplog):
    def adapter(pool, labels, per_speaker):
        return replace(pool.model, adapted_grammar=asrcore.NameList(pool.grammar.names[: len(labels)]))

    monkeypatch.setenv("ASRCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("asrcore.recognizer.graphs._WORTH_A_MESSAGE", 0)
    caplog.set_level("INFO", "asrcore")
    proof = asrcore.adapt(demo_model, corpus, selection=selection, method=adapter, jobs=1).proof
    assert proof.adapted.rate > proof.baseline.rate  # so the shortened list was decoded with
    assert len(list(tmp_path.glob("cache/*/graph-*"))) == 1
    assert caplog.text.count("Compiling the graph") > caplog.text.count("kept for next time") == 1


def test_the_proof_shows_the_gain(demo_model, corpus, selection):
    result = asrcore.adapt(demo_model, corpus, selection=selection, method="self-training", jobs=1)
    assert result.proof.change.high < 0
    assert "On 60 held-out utterances" in str(result) and "is better" in str(result)


def test_the_page_adapts_by_the_selections_method_and_asks_for_more(selection):
    assert adapt_selection(selection).startswith("Adapted by map to 200 utterances, 80 with human labels.")
    assert asrcore.load_model(selection / "adapted.model").history[-1]["human_labels"] == 80
    assert next_round(selection) == 20


def test_a_second_round_counts_nothing_twice(demo_model, corpus):
    first = asrcore.adapt(demo_model, corpus, method="map", jobs=1).model
    renamed = asrcore.Corpus(replace(utterance, id="x" + utterance.id) for utterance in corpus)
    second = asrcore.adapt(first, renamed, method="map", jobs=1).model
    assert np.allclose(means(first), means(second), atol=1e-2) and first.history == second.history


def test_a_corrected_typing_error_leaves_the_lexicon(plain_model, corpus):
    corpus, bigram = corpus[:20], asrcore.lm([each.text for each in corpus], order=2)
    mistyped = corpus.with_text(corpus.transcripts() | {corpus[0].id: corpus[0].text + "t"})
    first = asrcore.adapt(plain_model, mistyped, lm=bigram, jobs=1).model
    assert len(first.lexicon) == len(plain_model.lexicon) + 1
    assert asrcore.adapt(first, corpus, jobs=1).model.lexicon.entries == plain_model.lexicon.entries


def test_another_corpus_builds_on_the_first(demo_model, corpus):
    a, b = corpus[:100], corpus[100:]
    after_a = asrcore.adapt(demo_model, a, method="map", jobs=1).model
    after_both, after_b = (asrcore.adapt(model, b, method="map", jobs=1).model for model in (after_a, demo_model))
    distances = [np.linalg.norm(means(model) - means(after_a)) for model in (after_both, after_b)]
    assert 0 < distances[0] < distances[1]
    with pytest.raises(asrcore.UserError, match="count twice"):
        asrcore.adapt(after_both, b, method="map", jobs=1)


def test_untranscribed_speech_gets_machine_labels(demo_model, corpus):
    calls = []
    asrcore.adapt(
        demo_model, corpus.without_text().with_text(corpus[:5].transcripts()), method=recording(calls), jobs=1
    )
    assert [label.human for _, label in sorted(calls[0][1].items())] == [True] * 5 + [False] * 195


def test_a_label_that_cannot_fit_is_listed_and_left_out(demo_model, corpus, caplog):
    calls, wrong = [], corpus[3].id
    asrcore.adapt(demo_model, corpus.with_text({wrong: (corpus[0].text + " ") * 30}), method=recording(calls), jobs=1)
    assert wrong not in calls[0][1] and wrong in caplog.text


def test_the_papers_methods_list_a_label_that_cannot_be_aligned(demo_model, corpus, caplog):
    wrong = corpus[3].id
    asrcore.adapt(demo_model, corpus[:20].with_text({wrong: (corpus[0].text + " ") * 30}), method="map", jobs=1)
    assert f"are left out: {wrong}\n" in caplog.text


def test_transcripts_and_a_plain_model_need_no_decoding_graph(plain_model, corpus, monkeypatch):
    monkeypatch.delattr("asrcore.recognizer.decoder.decoding_graph")
    assert asrcore.adapt(plain_model, corpus[:40], method="map", jobs=1).model.adapted


def test_a_grammar_that_could_not_be_decoded_with_is_refused_even_so(plain_model, corpus):
    with pytest.raises(asrcore.UserError, match="none of the language model's words"):
        asrcore.adapt(plain_model, corpus[:10], method="map", lm=asrcore.lm(["zzyzx qoph"]), jobs=1)


def test_the_model_keeps_the_grammar_that_it_was_adapted_on(demo_model, corpus, tmp_path):
    names = asrcore.NameList(demo_model.grammar.names[:-1])
    asrcore.adapt(demo_model, corpus, tmp_path / "a.model", names=names, jobs=1)
    model = asrcore.load_model(tmp_path / "a.model")
    assert model.grammar.names == names.names
    assert asrcore.open_recognizer(model, names).grammar.priors.max() > 2 / len(names)


def test_the_number_of_jobs_changes_nothing(demo_model, corpus):
    one, two = (asrcore.adapt(demo_model, corpus, jobs=jobs).model for jobs in (1, 2))
    assert np.array_equal(means(one), means(two))


def test_mistakes_are_refused_with_the_reason(demo, demo_model, corpus, selection):
    anonymous = asrcore.Corpus(replace(utterance, speaker=None) for utterance in corpus)
    with pytest.raises(asrcore.UserError, match="who speaks"):
        asrcore.adapt(demo_model, anonymous, per_speaker=True)
    with pytest.raises(asrcore.UserError, match="corpus that the selection was made from"):
        asrcore.adapt(demo_model, demo / "test", selection=selection)
    with pytest.raises(asrcore.UserError, match="--selection"):
        asrcore.adapt(demo_model, corpus, labels=demo / "pool" / "text")
    with pytest.raises(asrcore.UserError, match="not a model"):
        asrcore.adapt(demo_model, corpus, selection / "to-label.csv")


def test_the_command(demo, demo_model_file, tmp_path):
    arguments = [demo_model_file, demo / "test", "--method", "map", "--per-speaker", "--out", tmp_path / "a.model"]
    result = CliRunner().invoke(verbs, ["adapt", *map(str, arguments), "--jobs", "1"])
    assert result.exit_code == 0 and result.stdout.startswith("Adapted by map")
    speakers = {utterance.speaker for utterance in asrcore.read_corpus(demo / "test")}
    assert asrcore.load_model(tmp_path / "a.model").adapted.keys() == speakers


def test_adapting_for_everyone_is_refused_where_the_speakers_own_models_would_hide_it(demo_model, corpus):
    each_own = asrcore.adapt(demo_model, corpus[::2], method="map", per_speaker=True).model
    with pytest.raises(asrcore.UserError, match="already adapted to each of these speakers"):
        asrcore.adapt(each_own, corpus[1::2], method="map")
