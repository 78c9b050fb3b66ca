"""Audio that a wav.scp makes with shell commands. Nothing here runs unless the user has asked."""

import logging
import subprocess
from pathlib import Path

from asrcore.cache import cache_directory, fingerprint
from asrcore.files import atomic_path
from asrcore.parallel import map_batches

log = logging.getLogger(__name__)


def run_pipes(commands: dict[str, str], listing: Path) -> dict[str, Path]:
    """Run each command in the current folder, as Kaldi does, and keep its output in the cache as an audio file.

    Commands run again on every reading, because nothing shows whether their inputs have changed.
    """
    if not commands:
        return {}
    folder = cache_directory() / f"piped-{fingerprint(listing, Path.cwd())}"
    paths = {id: folder / f"{fingerprint(id, command)}.wav" for id, command in commands.items()}
    for _ in map_batches(lambda id: _run(id, commands[id], paths[id]), list(commands), "Running wav.scp"):
        pass
    return paths


def _run(id: str, command: str, path: Path) -> None:
    """A failed command leaves an empty file, so that its utterances are listed with the other problems."""
    with atomic_path(path) as temporary, temporary.open("wb") as output:
        result = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
        if result.returncode:
            output.truncate(0)
            log.warning("The command for %s failed: %s", id, result.stderr[-300:].decode(errors="replace").strip())
