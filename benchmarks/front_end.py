"""Time the front end beside Kaldi's, and compare its pitch with Praat's.

    KALDI_BIN=ENV/bin python benchmarks/front_end.py CORPUS [SECONDS]

Both sides get the same 16 kHz audio, as whole utterances and cut into half seconds. Ours is timed from samples in
memory. Kaldi's is the CPU time of its program, without dither, less that of a program that only reads the audio.
"""

import functools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import kaldiio
import numpy as np
import parselmouth

from asrcore.corpus.audio import read_audio
from asrcore.corpus.read import read_corpus
from asrcore.features.extract import static_features
from asrcore.features.pitch import track_pitch
from asrcore.features.settings import FeatureSettings
from asrcore.parallel import map_batches, workers

RATE = 16000
KALDI = {
    "mfcc": ["compute-mfcc-feats", "--dither=0", "--use-energy=false"],
    "plp": ["compute-plp-feats", "--dither=0", "--use-energy=false"],
    "pitch": ["compute-and-process-kaldi-pitch-feats"],
}


def sample_of(corpus: str, seconds: float) -> list[np.ndarray]:
    utterances, clips = read_corpus(corpus), []
    for index in np.random.default_rng(0).permutation(len(utterances)):
        clips.append(read_audio(utterances[index], RATE))
        if (seconds := seconds - len(clips[-1]) / RATE) <= 0:
            break
    return clips


def least_time(run: Callable[[], object], clock: Callable[[], float]) -> float:
    times = []
    for _ in range(4):
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def our_time(clips: list[np.ndarray], settings: FeatureSettings, jobs: int, clock: Callable[[], float]) -> float:
    def extract(batch: list[np.ndarray]) -> list[np.ndarray]:
        return [static_features(clip, settings) for clip in batch]

    with workers(jobs):
        return least_time(lambda: list(map_batches(extract, [clips[first::16] for first in range(16)])), clock)


def kaldi_time(command: list[str], archive: Path) -> float:
    arguments = [Path(os.environ["KALDI_BIN"], command[0]), *command[1:], f"ark:{archive}", f"ark:{os.devnull}"]
    run = functools.partial(
        subprocess.run, arguments, check=True, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    return least_time(run, lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def print_speeds(name: str, clips: list[np.ndarray], archive: Path) -> None:
    seconds = sum(map(len, clips)) / RATE
    kaldiio.save_ark(str(archive), {str(n): (RATE, (clip * 32767).astype(np.int16)) for n, clip in enumerate(clips)})
    reading = kaldi_time(["wav-to-duration", "--read-entire-file"], archive)
    for kind, command in KALDI.items():
        timer = functools.partial(our_time, clips, FeatureSettings(kind=kind))
        ours, kaldi = timer(1, time.process_time), kaldi_time(command, archive) - reading
        threads = timer(1, time.perf_counter) / timer(2, time.perf_counter)
        print(
            f"| {kind} | {name} | {seconds / ours:,.0f} | {seconds / kaldi:,.0f} | {kaldi / ours:.1f} | {threads:.2f} |"
        )


def print_pitch_errors(clips: list[np.ndarray]) -> None:
    columns = []
    for clip in clips:
        track = track_pitch(clip, FeatureSettings())
        praat = parselmouth.Sound(clip, RATE).to_pitch_ac(time_step=0.01, pitch_floor=65, pitch_ceiling=550)
        columns.append([*track, [praat.get_value_at_time(0.0125 + 0.01 * t) for t in range(len(track.hertz))]])
    ours, correlation, theirs = np.hstack(columns)
    gross, voiced = np.abs(ours / theirs - 1) > 0.2, theirs > 0
    both = voiced & (correlation > 0.6)
    print(f"Pitch more than 20% from Praat's: {gross[both].mean():.2%} of the frames that both call voiced,")
    print(f"which are {both.sum() / voiced.sum():.0%} of Praat's; {gross[voiced].mean():.2%} of all of Praat's.")


def main(corpus: str, seconds: str = "1200") -> None:
    clips = sample_of(corpus, float(seconds))
    print_pitch_errors(clips)
    if "KALDI_BIN" not in os.environ:
        return
    halves = [clip[at : at + RATE // 2] for clip in clips for at in range(0, len(clip) - RATE // 2, RATE // 2)]
    print(
        "| features | utterances | ours, times real time | Kaldi | ratio | two threads over one |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        print_speeds("whole", clips, Path(folder, "wav.ark"))
        print_speeds("0.5 s", halves, Path(folder, "wav.ark"))


if __name__ == "__main__":
    main(*sys.argv[1:])
