import json
import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.corpus.audio import read_audio
from asrcore.errors import UserError
from asrcore.language.kneser_ney import estimate
from asrcore.scoring.calibration import fit_logistic, logistic, roc_area
from asrcore.scoring.errors import score_transcripts
from asrcore.workflow.outputs import file_names

RATE = 16000


@pytest.fixture(scope="module")
def queries(demo):
    return asrcore.read_corpus(demo / "test")[:50]


@pytest.fixture(scope="module")
def sentences(demo):
    return asrcore.read_corpus(demo / "train")[:26]


def model_of(corpus, order=2):
    return estimate([text.split() for text in corpus.transcripts().values()], order)


def error(corpus, results):
    return score_transcripts(corpus.transcripts(), {id: result.text for id, result in results.items()}).rate


def test_a_long_recording_is_one_result_with_times_in_the_recording(plain_model, sentences, tmp_path):
    parts = [np.pad(read_audio(each, RATE), (0, RATE // 2)) for each in sentences]
    soundfile.write(tmp_path / "talk.wav", np.concatenate(parts), RATE)
    ends = np.cumsum([0, *map(len, parts)]) / RATE
    assert ends[-1] > 60
    turns = (f"talk 1 voice {ends[n]} {ends[n + 1]} {each.text}\n" for n, each in enumerate(sentences))
    (tmp_path / "talk.stm").write_text("".join(turns))
    out = tmp_path / "out"
    results = asrcore.decode(plain_model, tmp_path / "talk.wav", lm=model_of(sentences), out=out, srt=True)
    assert list(results) == ["talk"]
    assert results["talk"].text.split() == [word.label for word in results["talk"].words]
    assert asrcore.score(tmp_path / "talk.stm", out / "words.ctm").systems[0].words.rate < 0.05
    assert sentences[0].text[:20] in (out / "subtitles" / "talk.srt").read_text().split("\n\n")[0]


def test_segments_are_scored_against_the_stm_of_their_recordings(plain_model, queries, tmp_path):
    (tmp_path / "wav.scp").write_text(f"call-7 {queries[0].audio}\n")
    (tmp_path / "segments").write_text("".join(f"{u.id} call-7 {u.start} {u.end}\n" for u in queries))
    (tmp_path / "ref.stm").write_text("".join(f"call-7 A voice {u.start} {u.end} {u.text}\n" for u in queries))
    results = asrcore.decode(plain_model, tmp_path, out=tmp_path / "out")
    timed = asrcore.score(tmp_path / "ref.stm", tmp_path / "out" / "words.ctm").systems[0].words
    assert timed.rate == error(queries, results) < 0.5


@pytest.mark.parametrize("seconds", [0.5, 3, 41])
def test_silence_and_noise_give_no_words(demo_model, sentences, tmp_path, seconds):
    rng, time = np.random.default_rng(0), np.arange(int(seconds * RATE)) / RATE
    sounds = {
        "zeros": 0 * time,
        "constant": 0 * time + 0.3,
        "hiss": rng.normal(0, 0.1, len(time)),
        "faint": rng.normal(0, 1e-4, len(time)),
        "rumble": np.convolve(rng.normal(0, 0.02, len(time)), np.hanning(40), "same"),
        "tone": 0.2 * np.sin(2 * np.pi * 440 * time),
    }
    for name, samples in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)
    for lm in (None, model_of(sentences)):
        results = asrcore.decode(demo_model, tmp_path, lm=lm)
        assert {id: result.text for id, result in results.items()} == dict.fromkeys(sounds, "")
    assert asrcore.decode(demo_model, tmp_path / "zeros.wav")["zeros"].words == ()


def test_only_what_decode_wrote_is_replaced(plain_model, queries, tmp_path):
    (tmp_path / "notes").write_text("mine")
    asrcore.decode(plain_model, queries[:3], out=tmp_path, lattices=True)
    asrcore.decode(plain_model, queries[:2], out=tmp_path)
    assert len((tmp_path / "text").read_text().splitlines()) == 2
    assert not list(tmp_path.rglob("*.slf"))
    (tmp_path / "text").write_text("test01_01 corrected by a person\n")
    with pytest.raises(UserError, match="not as asrcore left it"):
        asrcore.decode(plain_model, queries[:2], out=tmp_path)
    assert "corrected" in (tmp_path / "text").read_text()
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("name", ["text", "wav.scp", "words.ctm", "talk.wav"])
def test_a_folder_of_the_users_is_refused(plain_model, queries, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="folder of its own"):
        asrcore.decode(plain_model, queries[:1], out=tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_results_never_become_the_transcripts_of_a_folder_of_audio(plain_model, tmp_path):
    (tmp_path / "anna").mkdir()
    soundfile.write(tmp_path / "anna" / "one.wav", np.zeros(RATE), RATE)
    with pytest.raises(UserError, match="holds audio"):
        asrcore.decode(plain_model, tmp_path, out=tmp_path)


def test_any_id_gets_a_file_name_of_its_own():
    names = file_names(["a", "A", "../a", "a/b", "a%2Fb", ".", "北京", "x" * 300, "x" * 301])
    assert len({name.casefold() for name in names.values()}) == len(names)
    assert all("/" not in name and name[0] != "." and len(name) < 100 for name in names.values())
    assert names["北京"] == "北京"


def test_an_slf_file_keeps_the_rules_of_htk_and_its_best_path_is_the_answer(plain_model, queries, tmp_path):
    results = asrcore.decode(plain_model, queries[:10], out=tmp_path, lattices=True, lm_weight=11, word_penalty=1)
    for id, result in results.items():
        lines = (tmp_path / "lattices" / f"{id}.slf").read_text().splitlines()
        rows = [dict(field.split("=") for field in line.split()) for line in lines]
        header, best = rows[2] | rows[3], {0: (0.0, [])}
        links = [row for row in rows if "J" in row]
        assert (header["lmscale"], header["wdpenalty"], header["L"]) == ("11", "-11", str(len(links)))
        sources, targets = ({link[end] for link in links} for end in "SE")
        assert len(sources) == len(targets) == int(header["N"]) - 1  # one start and one end
        assert len({(link["E"], link["W"]) for link in links}) == len(targets)  # one word a node
        for link in links:
            (score, words), new = best[int(link["S"])], [link["W"]] * (link["W"] != "!NULL")
            path = score + float(link["a"]) + 11 * float(link["l"]) - 11 * len(new), words + new
            best[int(link["E"])] = max(best.get(int(link["E"]), (-math.inf, [])), path)
        assert " ".join(best[int(header["N"]) - 1][1]) == result.text


def test_rescoring_with_a_better_model_mends_errors(plain_model, demo):
    corpus = asrcore.read_corpus(demo / "test")[:100]
    loop, better = estimate([name.split() for name in plain_model.grammar.names], 1), model_of(corpus, 3)
    first = asrcore.decode(plain_model, corpus, lm=loop)
    assert error(corpus, asrcore.decode(plain_model, corpus, lm=loop, rescore=loop)) == error(corpus, first)
    assert error(corpus, asrcore.decode(plain_model, corpus, lm=loop, rescore=better)) < error(corpus, first)


def test_minimum_risk_gives_its_words_in_order_and_first_among_distinct_hypotheses(plain_model, queries):
    loop = estimate([name.split() for name in plain_model.grammar.names], 1)
    likeliest, safest = (
        asrcore.decode(plain_model, queries, lm=loop, nbest=5, lm_weight=40, minimum_risk=choice)
        for choice in (False, True)
    )
    assert any(safest[id].text != result.text for id, result in likeliest.items())
    for result in safest.values():
        times = [time for word in result.words for time in (word.start, word.end)]
        assert times == sorted(times)
        assert result.text.split() == [word.label for word in result.words]
        assert len({each.words for each in result.hypotheses}) == len(result.hypotheses)
        assert sum(each.posterior for each in result.hypotheses) <= 1 + 1e-9


def test_tuning_mends_bad_weights_and_confidences(plain_model, demo, tmp_path):
    corpus = asrcore.read_corpus(demo / "pool")[:100]
    loop = estimate([name.split() for name in plain_model.grammar.names], 1)
    bad = msgspec.structs.replace(plain_model.decoding, word_penalty=-4.0, word_confidence=(3.0, 1.0))
    tuning = asrcore.tune(replace(plain_model, decoding=bad), corpus, lm=loop, out=tmp_path / "tuned.model")
    assert tuning.oracle_error < tuning.after.error < tuning.before.error
    assert tuning.after.calibration_error < tuning.before.calibration_error / 2
    assert asrcore.load_model(tmp_path / "tuned.model").decoding.word_penalty > -4
    heard = asrcore.decode(tmp_path / "tuned.model", corpus, lm=loop)
    assert asrcore.score(corpus, heard).systems[0].words.rate == tuning.after.error


def test_a_tuned_model_is_better_calibrated_and_rejects_on_other_utterances(demo_model_file, demo, tmp_path):
    asrcore.write_kaldi_directory(asrcore.read_corpus(demo / "pool")[::2], dev := tmp_path / "dev")
    ran = CliRunner().invoke(verbs, ["tune", str(demo_model_file), str(dev), "--out", str(tmp_path / "m")])
    assert "ROC area" in ran.stdout
    model, test = asrcore.load_model(tmp_path / "m"), asrcore.read_corpus(demo / "pool")[1::2]

    def overconfidence(some_model):
        results = asrcore.decode(some_model, test)
        return np.mean([results[each.id].confidence - (results[each.id].text == each.text) for each in test])

    assert abs(overconfidence(model)) < 0.75 * overconfidence(demo_model_file)
    removed = set(sorted({each.text for each in test})[::3])
    names = asrcore.NameList([name for name in model.grammar.names if name not in removed])
    results = asrcore.decode(model, test, names=names, reject=True, out=tmp_path / "out")
    # Rejection is weak here, but two standard errors better than chance.
    assert roc_area([results[each.id].listed for each in test], [each.text not in removed for each in test]) > 0.57
    assert any(result.text == "" for result in results.values())
    for line in (tmp_path / "out" / "results.jsonl").read_text().splitlines():
        record = json.loads(line)
        assert (record["listed"] < 0.5) == (record["words"] == [])
        assert sum(each["posterior"] for each in record["nbest"]) <= 1


def test_the_logistic_fit_finds_the_weights_that_made_the_data():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(2, 20000))
    right = rng.random(20000) < 1 / (1 + np.exp(-(0.5 + 2 * evidence[0] - evidence[1])))
    weights = fit_logistic((0.0, 0.0, 0.0), right, *evidence)
    assert weights == pytest.approx((0.5, 2, -1), abs=0.08)
    assert logistic(weights, *evidence).mean() == pytest.approx(right.mean(), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--beam", "-1"], "beam"),
        (["--lm-weight", "nan"], "lm_weight"),
        (["--srt"], "--out"),
        (["--rescore", "x"], "name"),
    ],
)
def test_mistakes_get_a_message(demo_model_file, demo, options, message):
    ran = CliRunner().invoke(verbs, ["decode", str(demo_model_file), str(demo / "test"), *options])
    assert ran.exit_code == 2
    assert message in ran.stderr
