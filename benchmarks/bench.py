"""Measure whole processes, once each: a measurement that is in the work folder is not taken again."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from asrcore.corpus.read import read_transcripts
from asrcore.scoring.errors import score_transcripts

Argument = str | int | float | Path

# For both sides: one thread, OpenBLAS's own choice of kernel, and Python's bytecode kept, as pip installs it.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("OPENBLAS_", "PYTHONDONTWRITEBYTECODE"))}
ENVIRONMENT |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, of a process and its children
    wall: float
    megabytes: float  # the peak of the largest of them
    taken: float  # when
    error: float | None = None  # word error rate in %

    @classmethod
    def read(cls, path: Path) -> "Cost":
        """From GNU time's "%U %S %e %M"."""
        user, system, wall, kilobytes = map(float, path.read_text().splitlines()[-1].split())
        return cls(user + system, wall, kilobytes / 1024, path.stat().st_mtime)

    def __add__(self, other: "Cost") -> "Cost":
        """One step after another."""
        megabytes, taken = max(self.megabytes, other.megabytes), min(self.taken, other.taken)
        return Cost(self.cpu + other.cpu, self.wall + other.wall, megabytes, taken)

    def scoring(self, error: float | None) -> "Cost":
        return replace(self, error=error)


@dataclass(frozen=True)
class Bench:
    corpora: Path
    peer: Path
    work: Path

    def wav(self, split: str) -> Path:
        """The WAV copy of a split, such as "an4/train", that both sides read."""
        folder = self.work / "wav" / split
        with locked(folder):
            if not (folder / "utt2spk").exists():
                subprocess.run([sys.executable, self.peer / "to_wav.py", self.corpora / split, folder], check=True)
        return folder

    def measure(self, name: str, *command: Argument, environment: Mapping[str, str] = {}) -> Cost:
        """Run a command in the new folder `work/name`, which keeps its output, its log and its cost."""
        folder = self.work / name
        with locked(folder):
            if not (folder / "cost").exists():
                print(f"{time.strftime('%X')} {name}", file=sys.stderr, flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                _run(folder, list(map(str, command)), ENVIRONMENT | dict(environment))
        return Cost.read(folder / "cost")


def _run(folder: Path, command: list[str], environment: dict[str, str]) -> None:
    with (folder / "output").open("w") as output, (folder / "log").open("w") as log:
        timed = ["/usr/bin/time", "-f", "%U %S %e %M", "-o", "partial", *command]
        status = subprocess.run(timed, cwd=folder, env=environment, stdout=output, stderr=log).returncode
    if status:
        raise RuntimeError(f"{folder / 'log'} ends:\n{(folder / 'log').read_text(errors='replace')[-1500:]}")
    (folder / "partial").rename(folder / "cost")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Parts that run side by side wait for a step that they share."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def error_rate(split: Path, hypotheses: Path) -> float:
    return 100 * score_transcripts(read_transcripts(split / "text"), read_transcripts(hypotheses)).rate
