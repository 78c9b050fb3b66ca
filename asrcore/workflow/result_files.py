"""The files that `decode` writes."""

import json
from collections.abc import Mapping
from pathlib import Path

from asrcore.corpus.model import Corpus
from asrcore.corpus.nist import write_ctm
from asrcore.corpus.subtitles import write_srt
from asrcore.files import write_text
from asrcore.recognizer.results import Result
from asrcore.workflow.outputs import by_track, track_files


def as_text(results: Mapping[str, Result]) -> str:
    return "".join(f"{id} {result.text}".rstrip() + "\n" for id, result in results.items())


def write_result_files(folder: Path, results: Mapping[str, Result], corpus: Corpus, srt: bool) -> None:
    write_text(folder / "text", as_text(results))
    write_text(folder / "results.jsonl", "".join(_json_line(result) for result in results.values()))
    words = by_track(corpus, {id: result.words for id, result in results.items()})
    write_ctm(folder / "words.ctm", words)
    for track, path in track_files(folder / "subtitles", words if srt else (), ".srt").items():
        write_srt(path, words[track])


def _json_line(result: Result) -> str:
    record = {
        "id": result.id,
        "text": result.text,
        "confidence": round(result.confidence, 4),
        "complete": result.complete,
        "nbest": [{"text": each.text, "posterior": int(each.posterior * 1e6) / 1e6} for each in result.hypotheses],
        "words": [
            {"word": word, "start": start, "end": end, "confidence": round(confidence or 0.0, 4)}
            for word, start, end, confidence in result.words
        ],
    }
    if result.listed is not None:
        record["listed"] = round(result.listed, 4)
    return json.dumps(record, ensure_ascii=False) + "\n"
