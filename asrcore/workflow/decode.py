"""Recognise a corpus or audio files."""

import json
from collections.abc import Mapping
from pathlib import Path

from asrcore.corpus.model import Corpus
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.corpus.timed import Timed, write_ctm
from asrcore.files import PathLike, write_text
from asrcore.parallel import workers
from asrcore.recognizer.results import Result
from asrcore.workflow.inputs import LexiconSource, LmSource, ModelSource, NamesSource, open_recognizer, read_speech


def decode(
    model: ModelSource,
    corpus: CorpusSource,
    *,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    nbest: int = 1,
    out: PathLike | None = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> dict[str, Result]:
    """The result for each utterance, by id. The folder `out` gets `text`, `results.jsonl` and `words.ctm`."""
    corpus = read_corpus(corpus, channel=channel, allow_pipes=allow_pipes)
    with workers(jobs):
        recognizer = open_recognizer(model, names, lm, lexicon)
        results = recognizer.decode(read_speech(recognizer.model, corpus), nbest)
    if out is not None:
        _write(Path(out), results, corpus)
    return results


def as_text(results: Mapping[str, Result]) -> str:
    return "".join(f"{id} {result.text}".rstrip() + "\n" for id, result in results.items())


def _write(out: Path, results: Mapping[str, Result], corpus: Corpus) -> None:
    write_text(out / "text", as_text(results))
    write_text(out / "results.jsonl", "".join(_json_line(result) for result in results.values()))
    words: dict[str, list[Timed]] = {id: list(result.words) for id, result in results.items()}
    write_ctm(out / "words.ctm", words)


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
    return json.dumps(record, ensure_ascii=False) + "\n"
