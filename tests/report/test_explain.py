import base64
import io
import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import EVERYONE, GaussianSets
from asrcore.report import explain_plots as plots
from asrcore.report.explanation import Census
from asrcore.search.forward_backward import state_posteriors
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.workflow.explain import LONGEST_SECONDS

ID = "test01_02"
HOSTILE = "<img/src=x/onerror=alert(1)>$x^$"


@pytest.fixture(scope="module")
def speaker(demo):
    return asrcore.Corpus(each for each in asrcore.read_corpus(demo / "test") if each.speaker == "test01")


@pytest.fixture(scope="module")
def explanation(demo_model, demo, tmp_path_factory):
    moved = GaussianSets(*(each.changed(means=each.means + 0.05) for each in demo_model.base))
    out = tmp_path_factory.mktemp("explain") / "page.html"
    adapted = replace(demo_model, adapted={EVERYONE: moved})
    return asrcore.explain(demo_model, demo / "test", id=ID, adapted=adapted, out=out, jobs=1), out.read_text("utf-8")


def test_it_explains_the_very_result_that_decode_gives(explanation, demo_model, speaker):
    heard, result = explanation[0].heard, asrcore.decode(demo_model, speaker, nbest=10, jobs=1)[ID]
    assert heard.result.hypotheses == result.hypotheses and heard.alignment.words == result.hypotheses[0].words
    assert heard.is_normalised
    np.testing.assert_allclose(np.bincount(heard.posteriors.frames, heard.posteriors.weights), 1, atol=0.01)


def test_the_census_and_the_posteriors_are_those_of_a_search_that_keeps_everything(plain_model, speaker):
    decoding = msgspec.structs.replace(plain_model.decoding, word_penalty=0.0, lattice_beam=12.0)
    heard = asrcore.explain(replace(plain_model, decoding=decoding), speaker, id=ID, jobs=1).heard
    graph, shape = heard.trellis.graph, heard.scores.shape
    whole = Search(plain_model.acoustics(), decoding).run(graph, heard.frames, keep_all=True)
    emitting = whole.tokens[graph.nodes["state"][whole.tokens["node"]] >= 0]
    assert heard.census.counts.sum(axis=1).tolist() == np.bincount(emitting["frame"]).tolist()
    assert len(heard.trellis.tokens) < len(whole.tokens) / 4
    found, wanted = np.zeros(shape), np.zeros(shape)
    for dense, sparse in ((found, heard.posteriors), (wanted, state_posteriors(whole))):
        dense[sparse.frames, sparse.states] = sparse.weights
    np.testing.assert_allclose(found, wanted, atol=0.02)


def test_a_census_counts_each_token_once_though_the_search_drops_some(explanation):
    heard = explanation[0].heard
    graph, frames = Recognizer(heard.model).graph, np.tile(heard.frames, (8, 1))
    census, shown = Census(graph, len(frames), 1e4), []
    unpruned = SearchSettings(beam=1e4, max_active=10**6)
    model = heard.model.acoustics(normalised=True)
    Search(model, unpruned, lambda tokens: shown.append(census.add(tokens))).run(graph, frames)
    assert len(shown) > 1
    assert set(census.counts[100:].sum(axis=1)) == {(graph.nodes["state"] >= 0).sum()}


def test_the_page_is_whole_offline_and_holds_the_audio(explanation):
    found, page = explanation
    assert page.count('class="timeline"') == 14 and page.count("<svg") == 16 and found.heard.result.text in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    played, rate = soundfile.read(io.BytesIO(base64.b64decode(re.search('audio/wav;base64,([^"]+)', page)[1])))
    assert rate == 16_000 and np.corrcoef(played, found.samples)[0, 1] > 0.999


def test_the_pictures_share_a_time_axis_and_draw_the_true_path(explanation):
    found, heard = explanation[0], explanation[0].heard
    settings = heard.model.front_end.settings
    figures = [plots.plot_trellis(heard), plots.plot_alignment(heard), plots.plot_waveform(found.samples, settings)]
    assert len({round(figure.axes[0].transData.transform((0.5, 0))[0], 3) for figure in figures}) == 1
    winner = figures[0].axes[0].lines[0].get_ydata()
    assert len(winner) == len(heard.frames) and 0 == winner.min() <= winner.max() <= 4 * heard.model.decoding.beam
    assert [text.get_text() for text in figures[1].axes[0].texts][:2] == list(heard.alignment.words)


@pytest.mark.parametrize("samples", [np.zeros(8000), np.random.default_rng(0).normal(0, 0.1, 400)], ids=len)
def test_silence_and_a_single_frame_get_a_page(demo_model_file, tmp_path, samples):
    soundfile.write(tmp_path / "odd.wav", samples, 16_000)
    arguments = ["explain", demo_model_file, tmp_path / "odd.wav", "--out", tmp_path / "odd.html", "--jobs", 1]
    run = CliRunner().invoke(verbs, list(map(str, arguments)), catch_exceptions=False)
    page = (tmp_path / "odd.html").read_text("utf-8")
    assert run.exit_code == 0 and ("No path reached" in page) == (len(samples) == 400)


def test_users_text_stays_text(plain_model, speaker, tmp_path):
    spellings = {key: HOSTILE + word for key, word in plain_model.lexicon.spellings.items()}
    model = replace(plain_model, lexicon=asrcore.Lexicon(plain_model.lexicon.entries, spellings))
    corpus = asrcore.Corpus([replace(speaker.by_id[ID], id=HOSTILE, text=HOSTILE)])
    found = asrcore.explain(model, corpus, out=tmp_path / "page.html", jobs=1)
    assert "<img" not in (tmp_path / "page.html").read_text("utf-8") + found.heard.result._repr_html_()


def test_mistakes_are_refused_with_a_remedy(demo_model, plain_model, speaker, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(16_000 * (LONGEST_SECONDS + 1)), 16_000)
    soundfile.write(tmp_path / "short.wav", np.zeros(100), 16_000)
    mistakes = {
        "--id": {"audio": speaker},
        "no utterance 'x'": {"audio": speaker, "id": "x"},
        "asrcore segment": {"audio": tmp_path / "long.wav"},
        "shorter than": {"audio": tmp_path / "short.wav"},
        "not adapted from": {"audio": speaker, "id": ID, "adapted": demo_model},
        "not a page": {"audio": speaker, "id": ID, "out": tmp_path / "long.wav"},
    }
    for message, arguments in mistakes.items():
        with pytest.raises(asrcore.UserError, match=message):
            asrcore.explain(plain_model, **arguments, jobs=1)


def test_an_alignment_displays_its_words_and_their_phones(plain_model, speaker):
    timing = asrcore.align(plain_model, speaker.subset([ID]), jobs=1).timings[ID]
    assert re.search(">market</td><td[^>]*>M AA R K IH T</td>", timing._repr_html_())
