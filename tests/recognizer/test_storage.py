"""The model file. docs/inputs.md tells how to run the tests of damage at length, with bounds checks."""

import json
import pickle
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from asrcore import NameList, UserError, decode, load_model, read_corpus, save_model
from asrcore.acoustic.gaussians import Gaussians
from asrcore.language.kneser_ney import estimate
from asrcore.recognizer import storage
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import EVERYONE, GaussianSets

NAMES = ["airport", "ashby", "ashdon market"]
SAMPLES = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32) * np.sin(np.arange(32_000) / 900)


def moved(sets):
    return GaussianSets(*(each and each.changed(means=each.means + 0.1) for each in sets))


@pytest.fixture(scope="module")
def small_model(plain_model):
    """Tiny, yet with every part that a model may have."""
    rng, states = np.random.default_rng(0), plain_model.tree.state_count
    covariances = np.tile(np.eye(3) + 0.2, (2 * states, 1, 1))
    gaussians = Gaussians(2 * np.arange(states + 1), [0.5] * 2 * states, rng.normal(size=(2 * states, 3)), covariances)
    projection = rng.normal(0, 0.03, (3, 3 * plain_model.front_end.settings.columns)).astype(np.float32)
    sets = GaussianSets(gaussians, gaussians.changed(means=gaussians.means / 2))
    return replace(
        plain_model,
        front_end=replace(plain_model.front_end, projection=projection),
        base=sets,
        adapted={EVERYONE: moved(sets), "ann": moved(moved(sets))},
        lexicon=plain_model.lexicon.subset(" ".join(NAMES).split()),
        pauses={"": 0.2},
        grammar=NameList(NAMES, [1, 2, 3]),
        adapted_grammar=estimate([name.split() for name in NAMES]),
    )


@pytest.mark.parametrize("kind", ["plain_model", "demo_model", "small_model"])
@pytest.mark.parametrize("adapted", [False, True])
def test_a_saved_model_is_the_same_model(request, tmp_path, kind, adapted):
    model = request.getfixturevalue(kind)
    model = replace(model, adapted={"李 ann/1": moved(model.base)}) if adapted else model
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.lexicon.entries == model.lexicon.entries and loaded.history == model.history
    for speaker in (None, "ann", "李 ann/1"):
        for ours, theirs in zip(model.gaussian_sets(speaker), loaded.gaussian_sets(speaker), strict=True):
            assert ours is theirs is None or np.array_equal(ours.natural, theirs.natural)
    assert Recognizer(loaded)(SAMPLES, 3) == Recognizer(model)(SAMPLES, 3)


def test_a_format_1_model_opens_whole_and_gives_the_same_words():
    folder = Path(__file__).parents[1] / "fixtures" / "model-v1"
    model, speech = load_model(folder / "tiny.model"), read_corpus(folder / "speech.csv")
    every = [*model.base, *model.adapted["ann"]]
    assert [abs(each.means).mean() for each in every] == pytest.approx([1.12136, 1.16918, 0.97607, 1.09482], abs=1e-4)
    assert {each.covariances.shape for each in every} == {(243, 12, 12)}
    assert model.grammar.weights.tolist() == list(range(1, 38)) and model.adapted_grammar.order == 2
    assert model.pauses["cheap"] == 0.391 and model.history[-1]["method"] == "map"
    for each in (model, model.unadapted()):
        assert {id: result.text for id, result in decode(each, speech, jobs=1).items()} == speech.transcripts()


def write(path, header, arrays, version=storage.FORMAT_VERSION):
    metadata = {"asrcore": str(version), "header": header, "checksum": storage._checksum(header, arrays)}
    path.write_bytes(safetensors.numpy.save(arrays, metadata))
    return path


def test_truncated_foreign_and_newer_files_are_refused(small_model, tmp_path):
    path = tmp_path / "model"
    save_model(small_model, path)
    whole = path.read_bytes()
    foreign = [pickle.dumps({"a": 1}), safetensors.numpy.save({"a": np.zeros(3)}), b"<TransitionModel>"]
    for content in (*(whole[:size] for size in (0, 7, 100, len(whole) // 2, len(whole) - 1)), *foreign):
        path.write_bytes(content)
        with pytest.raises(UserError, match="not an asrcore model"):
            load_model(path)
    with pytest.raises(UserError, match="newer"):
        load_model(write(path, *storage.to_arrays(small_model), storage.FORMAT_VERSION + 1))
    for missing in (tmp_path, tmp_path / "nothing"):
        with pytest.raises(UserError, match="no such model"):
            load_model(missing)


def test_one_flipped_bit_in_the_arrays_is_noticed(small_model, tmp_path):
    save_model(small_model, tmp_path / "model")
    whole = (tmp_path / "model").read_bytes()
    for place in np.random.default_rng(0).integers(8 + int.from_bytes(whole[:8], "little"), len(whole), 30):
        (tmp_path / "model").write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(UserError, match="damaged"):
            load_model(tmp_path / "model")


def test_only_a_model_is_overwritten(small_model, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UserError, match="not a model"):
        save_model(small_model, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def damages(array, rng):
    yield from (array[:-1], array[:0], array[..., :-1], array[::-1], array[None], array.ravel(), array.ravel()[0])
    yield from (np.concatenate([array, array]), array.astype(np.float64), array.astype(np.int64), array * 0)
    wild = {"f": [np.nan, np.inf, -1, 0, 1e-30, 9e5, 3e38], "i": [-2, -1, 0, 1, 7, 2**31 - 1], "u": [0, 10, 32, 255]}
    for value in wild.get(array.dtype.kind, [True]):
        changed = array.copy()
        changed.flat[rng.integers(array.size)] = value
        yield changed


def is_refused(path):
    """A model that is not refused must decode."""
    try:
        model = load_model(path)
        for each in (model, model.unadapted()):
            assert 0 <= Recognizer(each)(SAMPLES, 2, "ann").confidence <= 1
    except UserError:
        return True
    return False


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damaged_arrays_with_a_correct_checksum_are_refused_or_harmless(small_model, tmp_path):
    rng, (header, arrays), refused = np.random.default_rng(0), storage.to_arrays(small_model), []
    for name, array in arrays.items():
        refused.append(is_refused(write(tmp_path / "model", header, {k: v for k, v in arrays.items() if k != name})))
        for number, damaged in enumerate(damages(array, rng)):
            print(name, number)  # shown if it fails
            refused.append(is_refused(write(tmp_path / "model", header, arrays | {name: np.array(damaged, order="C")})))
    assert 0.5 < np.mean(refused) < 1


def test_damaged_headers_with_a_correct_checksum_are_refused_or_harmless(small_model, tmp_path):
    text, arrays = storage.to_arrays(small_model)
    header, refused = json.loads(text), []
    for value in (None, -1, 0, 3, 1e-40, 1e30, "names", [], ["<sil>"], {"": 2}, [{}]):
        changes = [{key: value} for key in header]
        changes += [{part: header[part] | {key: value}} for part in ("features", "decoding") for key in header[part]]
        for change in changes:
            print(change)
            refused.append(is_refused(write(tmp_path / "model", json.dumps(header | change), arrays)))
    assert 0.5 < np.mean(refused) < 1


def nudged(value, generator):
    """A value of the same type, so that most pass the header's own checks and reach the search."""
    if isinstance(value, dict):
        return {key: nudged(each, generator) if generator.random() < 0.15 else each for key, each in value.items()}
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return type(value)(value * generator.choice([0, -1, 0.01, 0.3, 0.5, 2, 4, 100]) + generator.choice([0, 0, 1]))
    return [nudged(each, generator) for each in value] if isinstance(value, list) else value


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_models_damaged_in_several_places_are_refused_or_harmless(small_model, tmp_path, effort):
    generator, (text, whole), refused = random.Random(0), storage.to_arrays(small_model), []
    for number in range(40 * effort):
        header, arrays = json.loads(text), dict(whole)
        header |= {part: nudged(header[part], generator) for part in ("features", "decoding", "pauses")}
        for name in generator.sample(sorted(arrays), generator.randrange(3)):
            flat = (array := arrays[name].copy()).reshape(-1)
            one, other = generator.randrange(flat.size), generator.randrange(flat.size)
            flat[[one, other]] = flat[[other, one]]
            flat.view(np.uint8)[generator.randrange(flat.nbytes)] ^= generator.choice([0, 1, 64, 128])
            arrays[name] = array
        print(number, header)
        refused.append(is_refused(write(tmp_path / "model", json.dumps(header), arrays)))
    assert 0 < np.mean(refused) < 1
