"""A real scheduler, and two worker processes on loopback."""

import gc
import logging
import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs
from asrcore.parallel import map_batches, workers

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The workers have another current folder and another cache, as they would under a batch system."""
    folder = tmp_path_factory.mktemp("workers")
    options = {"n_workers": 0, "host": "127.0.0.1", "processes": True, "dashboard_address": "127.0.0.1:0"}
    patience = {"distributed.comm.timeouts.connect": "5s"}  # or fetching a dead worker's result takes 30 s to fail
    with dask.config.set(patience), distributed.LocalCluster(**options, silence_logs=logging.CRITICAL) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        environment = os.environ | {"ASRCORE_CACHE": str(folder / "unused")}
        processes = [
            subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            local.wait_for_workers(2, timeout=60)
            yield local.scheduler_address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert not (folder / "unused").exists()


def test_tasks_run_on_the_workers_in_order_and_share_one_copy_of_the_function(cluster):
    def task(large, number):
        large[0] += 1
        return number, os.getpid(), large[0]

    address, processes = cluster
    with asrcore.on_cluster(address), workers(1):
        numbers, pids, counts = zip(*map_batches(partial(task, np.zeros(1 << 20)), range(20)), strict=True)
    assert numbers == tuple(range(20))
    assert set(pids) <= {process.pid for process in processes}
    assert counts.count(1) == len(set(pids))


def test_a_mistake_on_a_worker_is_a_users_error(cluster):
    with pytest.raises(asrcore.UserError, match="cannot be read"), asrcore.on_cluster(cluster[0]):
        list(map_batches(asrcore.read_lexicon, ["absent", "missing"]))


def test_a_wrong_address_is_a_users_error_and_leaves_nothing_that_blocks_the_right_one(cluster, monkeypatch):
    with pytest.raises(asrcore.UserError, match="no scheduler"), asrcore.on_cluster("nonsense://127.0.0.1:1"):
        pass
    run = threading.Thread.run
    monkeypatch.setattr(threading.Thread, "run", lambda thread: (gc.collect(), run(thread)))
    with asrcore.on_cluster(cluster[0]):
        assert list(map_batches(abs, [-1, -2])) == [1, 2]


def test_a_scheduler_that_stops_between_two_passes_is_a_users_error():
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        distributed.LocalCluster(**options, silence_logs=logging.CRITICAL) as local,
        asrcore.on_cluster(local.scheduler_address),
    ):
        local.close()
        with pytest.raises(asrcore.UserError, match="scheduler was lost"):
            list(map_batches(abs, [-1, -2]))


def test_commands_give_what_they_give_on_threads(cluster, demo, plain_model, tmp_path, monkeypatch):
    monkeypatch.chdir(demo)
    asrcore.save_model(plain_model, tmp_path / "model")
    for name, place in (("cluster", ["--scheduler", cluster[0]]), ("local", ["--jobs", "1"])):
        monkeypatch.setenv("ASRCORE_CACHE", str(tmp_path / f"{name}-cache"))
        for command in (
            "features test --out {out}/features.ark",
            "decode {model} test --out {out}",
            "simulate {model} pool test --methods random --budgets 20 --adapters map --out {out}/simulation",
        ):
            arguments = [word.format(out=tmp_path / name, model=tmp_path / "model") for word in command.split()]
            result = CliRunner().invoke(verbs, arguments + place, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    texts = [path.relative_to(tmp_path / "local") for path in (tmp_path / "local").rglob("text")]
    assert len(texts) >= 3
    for path in (Path("features.ark"), Path("results.jsonl"), *texts):
        assert (tmp_path / "cluster" / path).read_bytes() == (tmp_path / "local" / path).read_bytes()


def test_training_gives_the_same_model_though_a_worker_is_killed(cluster, demo, content, caplog):
    address, (victim, _) = cluster
    train = partial(asrcore.train, asrcore.read_corpus(demo / "train")[:65], demo / "lexicon.txt")

    def kill_midway(record):
        if record.getMessage() == "Training: lda":
            victim.send_signal(signal.SIGSTOP)  # so that it dies with tasks in hand
            threading.Timer(0.3, victim.kill).start()
        return True

    caplog.handler.addFilter(kill_midway)
    try:
        with caplog.at_level(logging.INFO, "asrcore"), asrcore.on_cluster(address):
            model = train()
    finally:
        caplog.handler.removeFilter(kill_midway)
    assert victim.wait(timeout=5) == -signal.SIGKILL
    assert content(model) == content(train(jobs=1))
