import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import asrcore
from asrcore import cache
from asrcore.cli import verbs
from asrcore.corpus import audio
from asrcore.features.batches import extract_speech


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASRCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_in_memory", {})


class Maker:
    calls = 0

    def __call__(self):
        self.calls += 1
        return {"a/b c": np.arange(1000.0)}


def fetch(make, key="key"):
    assert np.array_equal(cache.cached_arrays("test", key, make)["a/b c"], np.arange(1000.0))


@pytest.mark.parametrize("name", ["names", "0.npy"])
def test_an_entry_is_made_once_and_again_if_it_is_damaged(name):
    make = Maker()
    fetch(make), fetch(make)
    assert make.calls == 1
    damaged = cache.cache_directory() / "test-key" / name
    damaged.unlink() if name == "names" else os.truncate(damaged, 500)
    fetch(make), fetch(make)
    assert make.calls == 2


def test_without_a_writable_folder_an_entry_is_still_made_once(tmp_path, caplog):
    (tmp_path / "cache").write_text("a file is in the way")
    make = Maker()
    fetch(make), fetch(make, "other"), fetch(make), fetch(make, "other")
    assert make.calls == 2
    assert caplog.text.count("Set ASRCORE_CACHE") == 1


def test_writers_and_a_cleaner_at_once_never_give_a_wrong_entry():
    def work(number):
        cache.clear_cache() if number % 7 == 0 else fetch(Maker(), str(number % 3))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(200)))


def test_trimming_drops_the_oldest_and_what_a_killed_process_left(monkeypatch):
    (cache.cache_directory() / "partial-left").mkdir(parents=True)
    for key in ("now", "old", "older"):
        fetch(Maker(), key)
    for name, days in (("partial-left", 0.5), ("test-old", 1), ("test-older", 2)):
        os.utime(cache.cache_directory() / name, (time.time() - days * 86400,) * 2)
    for limit, kept in ((20_000, ["test-now", "test-old"]), (0, ["test-now"])):
        monkeypatch.setattr(cache, "MOST_BYTES", limit)
        cache.trim_cache()
        assert sorted(path.name for path in cache.cache_directory().iterdir()) == kept


def test_the_command_clears_the_cache_and_nothing_beside_it(tmp_path):
    cache.store_arrays("test", "key", {"a": np.zeros(3 << 17)})
    (tmp_path / "cache" / "mine.txt").touch()
    assert f"{cache.cache_directory()}: 3 MB" in CliRunner().invoke(verbs, ["cache"]).output
    assert ": 0 MB" in CliRunner().invoke(verbs, ["cache", "--clear"]).output
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["mine.txt"]


def test_a_read_error_that_has_passed_is_not_remembered(demo, monkeypatch):
    corpus, settings, samples = asrcore.read_corpus(demo / "test")[:4], asrcore.FeatureSettings(), audio._samples

    def failing(recording, utterance, rate):
        if utterance.id == corpus[1].id:
            raise asrcore.UserError("the network drive is away")
        return samples(recording, utterance, rate)

    with monkeypatch.context() as patch:
        patch.setattr(audio, "_samples", failing)
        assert [problem.id for problem in extract_speech(corpus, settings).problems] == [corpus[1].id]
    speech = extract_speech(corpus, settings)
    assert not speech.problems
    assert len(speech.frame_counts) == 4


def test_the_digest_of_the_code_follows_imports_and_nothing_else(tmp_path, monkeypatch):
    package = tmp_path / "asrcore"
    shutil.copytree(Path(asrcore.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache, "__file__", str(package / "cache.py"))

    def after_editing(name):
        with (package / name).open("a") as file:
            file.write("# changed\n")
        return cache.code_digest.__wrapped__("asrcore.features.batches")

    first = after_editing("cli/train.py")
    assert after_editing("search/viterbi.py") == first
    assert after_editing("features/spectrum.py") != first


KERNELS = """
import resource, sys
from asrcore.jit import kernel
from callee import STEP, change

@kernel
def calling(x):
    return change(x)

@kernel
def stepping(x):
    return x + STEP

@kernel
def unrelated(x):
    return x

if sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))  # room for numba's index, but not for the code
for each in (calling, stepping, unrelated):
    print(each(10), "cached" if each.stats.cache_hits else "compiled")
"""


def run_kernels(folder, step, *arguments, **environment):
    if not (folder / "kernels.py").exists():
        (folder / "kernels.py").write_text(KERNELS)
    callee = f"from asrcore.jit import inner\nSTEP = {step}\n@inner\ndef change(x):\n    return x * {step}\n"
    (folder / "callee.py").write_text(callee)
    command = [sys.executable, "-B", folder / "kernels.py", *arguments]
    return subprocess.check_output(command, text=True, env=os.environ | environment).splitlines()


def test_a_kernel_is_compiled_again_when_another_file_changes_it_even_on_a_full_disk(tmp_path):
    assert run_kernels(tmp_path, 2) == ["20 compiled", "12 compiled", "10 compiled"]
    assert run_kernels(tmp_path, 3, "full disk") == ["30 compiled", "13 compiled", "10 cached"]
    assert run_kernels(tmp_path, 3) == ["30 compiled", "13 compiled", "10 cached"]


def test_a_kernel_cache_that_is_crossed_cut_or_without_bounds_checks_is_not_used(tmp_path):
    cache = tmp_path / "kernels"
    options = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_BOUNDSCHECK": "0"}
    run_kernels(tmp_path, 2, **options)
    (calling,), (stepping,), (index,) = map(cache.rglob, ("*calling*.nbc", "*stepping*.nbc", "*unrelated*.nbi"))
    calling.write_bytes(stepping.read_bytes())
    index.write_bytes(b"")
    assert run_kernels(tmp_path, 2, **options) == ["20 compiled", "12 cached", "10 compiled"]
    assert run_kernels(tmp_path, 2, **options | {"NUMBA_BOUNDSCHECK": "1"})[1] == "12 compiled"


def test_kernels_run_where_nothing_is_writable(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file in the way stops even root.
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert run_kernels(tmp_path, 2, **places) == ["20 compiled", "12 compiled", "10 compiled"]
