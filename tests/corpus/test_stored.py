import shutil

import kaldiio
import numpy as np
import pytest

import asrcore
from asrcore.corpus.stored import read_stored
from asrcore.features.batches import extract_speech

STORED = asrcore.FeatureSettings(kind="stored")


def with_only_features(source, folder, form):
    folder.mkdir()
    for name in ("text", "utt2spk", "segments"):
        shutil.copy(source / name, folder)
    asrcore.features(source, folder / form)
    if form == "htk":
        (folder / "feats.scp").write_text("".join(f"{path.stem} htk/{path.name}\n" for path in folder.glob("htk/*")))
    return folder


def test_training_from_an_archive_and_decoding_htk_files_gives_the_words_that_audio_gives(demo, plain_model, tmp_path):
    train = with_only_features(demo / "train", tmp_path / "train", "feats.ark")
    test = with_only_features(demo / "test", tmp_path / "test", "htk")
    config = {"training": {"last_stage": "triphone"}}
    asrcore.train(train, demo / "lexicon.txt", tmp_path / "model", names=demo / "names.txt", config=config)

    found, wanted = asrcore.decode(tmp_path / "model", test), asrcore.decode(plain_model, demo / "test")
    assert np.mean([found[id].text == result.text for id, result in wanted.items()]) > 0.95
    with pytest.raises(asrcore.UserError, match="cannot hear audio"):
        asrcore.decode(tmp_path / "model", demo / "test")
    with pytest.raises(asrcore.UserError, match="this needs audio"):
        asrcore.decode(plain_model, test)


def test_a_compressed_archive_is_read_from_a_relative_path_and_again_when_it_changes(tmp_path, monkeypatch):
    for seed in (0, 1):
        frames = np.random.default_rng(seed).normal(size=(50, 13)).astype(np.float32)
        monkeypatch.chdir(tmp_path)
        kaldiio.save_ark("raw.ark", {"a": frames, "b": frames[:, :5]}, scp="feats.scp", compression_method=2)
        monkeypatch.chdir(tmp_path.parent)
        speech = extract_speech(asrcore.read_corpus(tmp_path), STORED)
        np.testing.assert_allclose(speech.batches[0].static().values, frames, atol=0.05)
        assert [problem.id for problem in speech.problems] == ["b"]


def test_a_damaged_archive_is_refused_with_a_message(tmp_path, effort):
    archive, random = tmp_path / "a.ark", np.random.default_rng(0)
    refused = 0
    for method in [None, 2, 3] * 100 * effort:
        kaldiio.save_ark(str(archive), {"a": np.ones((9, 3), np.float32)}, compression_method=method)
        data = bytearray(archive.read_bytes())
        data[random.integers(2, 24)] = random.integers(256)
        archive.write_bytes(data[: random.choice([len(data), 20])])
        try:
            assert np.isfinite(read_stored(tmp_path / "a.ark:2").frames).all()
        except asrcore.UserError:
            refused += 1
    assert refused > 100 * effort
