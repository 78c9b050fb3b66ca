from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import numpy as np
import pytest

import asrcore
from asrcore.acoustic.likelihood import log_likelihoods
from asrcore.corpus.audio import read_audio
from asrcore.features.batches import Batch
from asrcore.recognizer import decoder
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import GaussianSets
from asrcore.search.alignment import Alignment
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.textbook.search import beam_search, posteriors
from asrcore.workflow.inputs import read_speech


@pytest.fixture(scope="module")
def queries(demo):
    """Those of two voices."""
    return asrcore.Corpus(each for each in asrcore.read_corpus(demo / "test") if each.id < "test03")


@pytest.fixture(scope="module")
def samples(queries):
    return read_audio(queries.by_id["test01_05"], 16_000)


def test_results_are_sound_and_do_not_depend_on_jobs(demo_model, queries):
    results = asrcore.decode(demo_model, queries, nbest=5, jobs=1)
    assert results == asrcore.decode(demo_model, queries, nbest=5, jobs=3)
    right = np.array([result.text == queries.by_id[id].text for id, result in results.items()])
    confidences = np.array([result.confidence for result in results.values()])
    assert right.mean() > 0.4 and confidences[right].mean() > np.append(confidences[~right], 0).mean()
    for result in results.values():
        shares = [hypothesis.posterior for hypothesis in result.hypotheses]
        assert len({hypothesis.text for hypothesis in result.hypotheses}) == len(shares) <= 5
        assert shares == sorted(shares, reverse=True) and sum(shares) <= 1 + 1e-9
        times = [time for word in result.words for time in (word.start, word.end)]
        assert times == sorted(times) and " ".join(word.label for word in result.words) == result.text


def test_posteriors_of_names_are_the_textbooks(plain_model, samples):
    exact = {"beam": 1e3, "lattice_beam": 1e3, "word_penalty": 0.0, "lm_weight": 60.0, "posterior_scale": 0.5}
    model = replace(plain_model, decoding=msgspec.structs.replace(plain_model.decoding, **exact))
    recognizer = Recognizer(
        model, asrcore.NameList(["south beach", "ashdon", "ashdon market", "airport"], [1, 2, 3, 4])
    )
    frames = model.front_end(Batch.from_samples(samples, model.front_end.settings)).values
    costs = beam_search(recognizer.graph, model.stay, log_likelihoods(model.base.plain, frames), 60.0)
    found = {each.words: each.posterior for each in recognizer(samples, 10).hypotheses}
    assert found == pytest.approx(posteriors(costs, 0.5), abs=1e-3)


def test_full_covariances_without_correlations_decode_as_diagonal_ones_in_a_part_of_the_graph(
    plain_model, queries, monkeypatch
):
    monkeypatch.setattr(decoder, "_FEW_GAUSSIANS", 0)
    base, wide = plain_model.base.plain, msgspec.structs.replace(plain_model.decoding, beam=30.0)
    full = GaussianSets(replace(base, covariances=base.covariances[:, None] * np.eye(base.dimension)))
    whole, narrowed = (Recognizer(replace(plain_model, base=each, decoding=wide)) for each in (plain_model.base, full))
    speech = read_speech(plain_model, queries[:30])
    _, graphs = next(narrowed.before_last_pass(speech.batches[0]))
    assert max(len(graph.nodes) for graph in graphs.values()) < len(whole.graph.nodes)
    for expected, found in zip(whole.decode(speech).values(), narrowed.decode(speech).values(), strict=True):
        assert found.text == expected.text and found.confidence == pytest.approx(expected.confidence, abs=0.01)


def test_the_gain_of_the_audio_changes_nothing(demo_model, samples):
    loud, faint = (Recognizer(demo_model)(samples * gain) for gain in (1.0, 1e-3))
    assert loud.text == faint.text and loud.confidence == pytest.approx(faint.confidence, abs=0.01)


def test_audio_too_short_for_any_name_is_flagged_with_no_confidence(demo_model, samples):
    result = Recognizer(demo_model, asrcore.NameList(["ashdon market " * 10]))(samples)
    assert not result.complete and result.confidence == 0
    with pytest.raises(asrcore.UserError, match="shorter than one frame"):
        Recognizer(demo_model)(samples[:100])


def test_samples_may_be_a_list_but_not_several_channels(demo_model, samples):
    recognizer = Recognizer(demo_model)
    assert recognizer(np.pad(samples, 800).tolist()).text == recognizer(samples).text
    with pytest.raises(asrcore.UserError, match="one channel"):
        recognizer(np.column_stack([samples, samples]))


def test_a_speaker_gets_their_own_gaussians_and_a_stranger_the_base(plain_model, samples):
    base = plain_model.base.plain
    model = replace(plain_model, adapted={"ann": GaussianSets(base.changed(means=base.means[::-1]))})
    assert Recognizer(model)(samples, 3, "bob") == Recognizer(plain_model)(samples, 3)
    assert Recognizer(model)(samples, 3, "ann") != Recognizer(plain_model)(samples, 3)


def test_normalising_first_gives_the_same_results(demo_model, queries):
    recognizer, speech = Recognizer(demo_model), read_speech(demo_model, queries)
    normalised = recognizer.normalise(speech)
    assert all(transform is not None for batch in normalised.batches for transform in batch.transforms)
    assert recognizer.decode(normalised) == recognizer.decode(speech)


def test_a_beam_below_the_cost_of_a_name_still_lets_names_in(plain_model, demo):
    """Each of N names costs ln N, which the opening silence does not."""
    said = asrcore.read_corpus(demo / "train").by_id["train01_02"]
    words = said.text.split()
    names = asrcore.NameList([" ".join([first, *words[1:]]) for first in plain_model.lexicon.entries])
    frames = plain_model.front_end(Batch.from_samples(read_audio(said, 16_000), plain_model.front_end.settings)).values
    narrow = SearchSettings(lm_weight=40.0, beam=np.log(len(names)) / 2)
    trellis = Search(plain_model.acoustics(), narrow).run(Recognizer(plain_model, names).graph, frames, insist=False)
    assert trellis.complete and Alignment.of(trellis).words[1:] == tuple(words[1:])


def test_threads_can_share_a_recognizer(demo_model, queries):
    recognizer, sounds = Recognizer(demo_model), [read_audio(each, 16_000) for each in queries[:12]]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(recognizer, sounds)) == list(map(recognizer, sounds))


def test_no_hypotheses_cannot_be_asked_for(plain_model, samples):
    with pytest.raises(asrcore.UserError, match="the 0 best"):
        Recognizer(plain_model)(samples, nbest=0)
