import random
import tracemalloc

import numpy as np
import pytest
import soundfile

from asrcore.corpus import audio
from asrcore.corpus.audio import duration, native_rate, read_audio, read_blocks, read_many
from asrcore.corpus.model import Problem, Utterance, report_problems
from asrcore.errors import UserError

RATE = 16000


def tones(seconds=1.0, rate=RATE):
    """A rising tone, which unlike a steady one shows any shift in time."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 15 * time) * time)).astype(np.float32)


@pytest.fixture
def save(tmp_path):
    def save(name, samples=None, rate=RATE, **form):
        samples = tones() if samples is None else samples
        with soundfile.SoundFile(tmp_path / name, "w", rate, samples[0].size if len(samples) else 1, **form) as file:
            for start in range(0, len(samples), rate):  # the Vorbis encoder overflows its stack on long blocks
                file.write(samples[start : start + rate])
        return tmp_path / name

    return save


def read(path, **fields):
    return read_audio(Utterance("u", path, **fields), RATE)


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


@pytest.mark.parametrize(
    ("name", "form", "error"),
    [
        *[("a.wav", {"subtype": subtype}, 4e-5) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        *[("a.wav", {"subtype": subtype}, 0.01) for subtype in ("PCM_U8", "ULAW", "ALAW")],
        ("a.WAV", {"format": "WAVEX"}, 4e-5),
        ("a.flac", {}, 4e-5),
        ("a.sph", {"format": "NIST"}, 4e-5),
        ("really-flac.wav", {"format": "FLAC"}, 4e-5),
        ("a.ogg", {}, 0.03),
        ("a.opus", {"format": "OGG", "subtype": "OPUS"}, 0.03),
        ("a.mp3", {}, 0.03),
    ],
)
def test_formats_are_read_alike(save, name, form, error):
    samples = read(save(name, **form))
    assert samples.dtype == np.float32
    assert (samples - tones()).std() < error


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1), (0, 1, -1)])
def test_channels_never_cancel_or_dilute_each_other(save, gains):
    np.testing.assert_allclose(read(save("a.wav", np.outer(tones(), gains))), tones(), atol=1e-4)


def test_both_sides_of_a_call_are_heard_unless_one_is_chosen(save):
    sides = np.zeros((RATE, 2))
    sides[:8000, 0], sides[8000:, 1] = tones(0.5), tones(0.5) / 2
    path = save("a.wav", sides)
    np.testing.assert_allclose(abs(read(path)), abs(sides.mean(1)), atol=1e-4)
    np.testing.assert_allclose(read(path, channel=1), sides[:, 1], atol=1e-4)
    with pytest.raises(UserError, match="no channel 2"):
        read(path, channel=2)


@pytest.mark.parametrize("rate", [22050, 44100, 48000])
def test_higher_rates_are_resampled(save, rate):
    samples = read(save("a.wav", tones(2, rate), rate), start=0.5, end=1.5)
    np.testing.assert_allclose(samples[200:-200], tones(2)[8200:23800], atol=1e-3)


def test_narrow_band_audio_is_refused_by_a_wide_band_model_and_sets_the_training_rate(save):
    narrow, wide = (Utterance("u", save(f"{rate}.wav", tones(1, rate), rate)) for rate in (8000, 44100))
    with pytest.raises(UserError, match=r"(?s)8000 Hz.*16000 Hz.*Use a model"):
        read_audio(narrow, RATE)
    assert len(read_audio(narrow, 8000)) == 8000
    assert native_rate([narrow, wide]) == 8000
    assert native_rate([narrow] + [wide] * 30) == 16000  # one stray file does not degrade the rest


@pytest.mark.parametrize("declared", [0, 2000, 32044, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wrong_length_in_a_wav_header_is_ignored(save, declared):
    path = edit(save("a.wav"), lambda data: data[:40] + declared.to_bytes(4, "little") + data[44:])
    np.testing.assert_allclose(read(path), tones(), atol=1e-4)
    assert duration(Utterance("u", path)) == 1


@pytest.mark.parametrize("trailer", [b"LIST\4\0\0\0INFO", b"id3 \x20\0\0\0" + bytes(32), b"TAG" + b"x" * 125])
def test_metadata_after_the_samples_is_not_audio(save, trailer):
    assert len(read(edit(save("a.wav"), lambda data: data + trailer))) == RATE


@pytest.mark.parametrize(
    ("change", "seconds"),
    [
        (lambda data: data[data.index(data[:2], 4) :], 4),
        (lambda data: b"ID3\3\0\0\0\0\1\0" + bytes(128) + data[data.index(data[:2], 4) :], 4),
        (lambda data: data + data, 8),
    ],
    ids=["no length tag", "title but no length tag", "two files joined"],
)
def test_mp3_is_read_to_its_true_end(save, change, seconds):
    loud_then_silent = np.concatenate([np.random.default_rng(0).uniform(-0.5, 0.5, RATE), np.zeros(3 * RATE)])
    path = edit(save("a.mp3", loud_then_silent), change)
    assert len(read(path)) / RATE == duration(Utterance("u", path)) == pytest.approx(seconds, abs=0.3)


@pytest.mark.parametrize(
    ("name", "form", "error"),
    [
        ("a.flac", {}, 0),
        ("a.ogg", {}, 0),
        ("a.mp3", {}, 1e-5),
        ("a.wav", {"subtype": "GSM610"}, 0),
        ("a.opus", {"format": "OGG", "subtype": "OPUS"}, 0.02),
    ],
)
def test_segments_in_any_order_match_one_pass_through_the_file(save, name, form, error, monkeypatch):
    monkeypatch.setattr("asrcore.corpus.recording._DECODE_THROUGH_SECONDS", 5)
    path = save(name, tones(20), **form)
    whole = read(path)
    starts = [0, 0.5, 0.25, 12, 13, 7, 19.5, 1, 15.125, 8, 19.25]
    for utterance, samples in read_many([Utterance("u", path, start, start + 0.5) for start in starts], RATE):
        np.testing.assert_allclose(samples, whole[int(utterance.start * RATE) :][:8000], rtol=0, atol=error)


def test_a_segment_may_overshoot_only_slightly(save):
    path = save("a.wav")
    assert len(read(path, start=0.5, end=1.3)) == len(read(path, start=0.5)) == 8000
    for start, end in [(0.5, 1.6), (2, 2.1), (2, None)]:
        with pytest.raises(UserError, match="ends before"):
            read(path, start=start, end=end)


@pytest.mark.parametrize("level", [0.0, 0.5, 1e-7, 3.0])
def test_silence_constants_and_overload_stay_finite_and_in_range(save, level):
    samples = read(save("a.wav", np.full((800, 2), level), subtype="FLOAT"))
    np.testing.assert_allclose(samples, np.full(800, min(level, 1)), rtol=1e-6)


def test_each_bad_file_is_listed_with_its_reason_and_the_rest_go_on(save, tmp_path):
    def raw(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 3 * RATE)
    sphere = b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    cases = [
        (tmp_path / "absent.wav", "no such file"),
        (raw("nothing.wav", b""), "empty"),
        (save("header.wav", np.zeros(0)), "empty"),
        (raw("page.wav", b"<html>" * 99), "not audio"),
        (raw("page.raw", b"<html>" * 99), "not audio"),
        (save("nan.wav", np.array([0, np.nan]), subtype="FLOAT"), "NaN"),
        (save("scaled.wav", tones() * 32768, subtype="FLOAT"), "samples reach"),
        (raw("a.sph", sphere), "shorten-compressed SPHERE Convert it with `sph2pipe"),
        (raw("a.m4a", b"\0\0\0\x20ftypM4A "), "M4A"),
        (edit(save("joined.ogg"), lambda data: data + save("other.ogg").read_bytes()), "several streams"),
        (edit(save("twice.ogg"), lambda data: data + data), "several streams"),
        (edit(save("twice.opus", format="OGG", subtype="OPUS"), lambda data: data + data), "several streams"),
        *[
            (edit(save(f"cut.{kind}", noise), lambda data: data[:-3000]), "truncated")
            for kind in ("ogg", "flac", "mp3", "aiff", "au", "rf64", "w64")
        ],
        (edit(save("hole.ogg", noise), lambda data: data[:9000] + bytes(9) + data[9009:]), "damaged"),
        (edit(save("two.mp3"), lambda data: data + save("b.mp3", noise, 22050).read_bytes()), "channels change"),
        (edit(save("cut.sph", format="NIST"), lambda data: data[:16000]), "truncated"),
        (edit(save("cut.wav"), lambda data: data[:16000]), "truncated"),
    ]
    paths = [path for path, _ in cases] + [save("good.wav")]
    *problems, good = (result for _, result in read_many([Utterance(path.name, path) for path in paths], RATE))
    assert len(good) == RATE
    for (path, reason), problem in zip(cases, problems, strict=True):
        assert problem.id == path.name
        assert reason in f"{problem.cause} {problem.remedy}".removeprefix(str(path))


def test_a_run_stops_only_past_the_stated_share_of_failures(caplog):
    problems = [Problem(f"u{number}", "broken", "Mend it.") for number in range(21)]
    report_problems(problems[:20], 100)
    assert all(f"{problem.id}: broken" in caplog.text for problem in problems[:20])
    report_problems(problems[:1], 2)
    for count, total in [(21, 100), (1, 1)]:
        with pytest.raises(UserError, match="Mend it"):
            report_problems(problems[:count], total)


def test_an_hour_is_read_in_bounded_memory(save, monkeypatch):
    path = save("hour.wav", rate=8000)
    edit(path, lambda data: data[:40] + b"\xff" * 4)
    with path.open("r+b") as file:
        file.truncate(44 + 3600 * 8000 * 2)
    tracemalloc.start()
    assert len(read_audio(Utterance("u", path, 3000, 3002), 8000)) == 16000
    assert sum(map(len, read_blocks(Utterance("u", path), 8000))) == 3600 * 8000
    monkeypatch.setattr(audio, "MAX_UTTERANCE_SECONDS", 1800)
    with pytest.raises(UserError, match="asrcore segment"):
        read_audio(Utterance("u", path), 8000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the samples take 115 MB


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3", "a.nist", "a.aiff"])
def test_damaged_bytes_give_good_samples_or_a_problem(save, name, effort):
    generator = random.Random(name)
    path = save(name, np.outer(tones(0.3), [1, 0.5]))
    original = path.read_bytes()
    for _ in range(100 * effort):
        data = bytearray(original[: generator.choice([None, None, generator.randrange(1, len(original))])])
        for _ in range(generator.randrange(4)):
            data[generator.randrange(min(len(data), generator.choice([64, 9999])))] = generator.randrange(256)
        path.write_bytes(data)
        for _, result in read_many([Utterance("a", path, 0.1, 0.2), Utterance("b", path)], RATE):
            assert isinstance(result, Problem) or (result.ndim == 1 and (abs(result) <= 1).all())


def test_the_duration_follows_a_file_that_is_written_again(tmp_path):
    for seconds in (1.0, 2.0):
        soundfile.write(tmp_path / "a.wav", tones(seconds), RATE)
        assert duration(Utterance("a", tmp_path / "a.wav")) == seconds
