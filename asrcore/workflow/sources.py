"""Where a selection's later steps find the recogniser and the corpus that it was made with."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from asrcore.cache import fingerprint
from asrcore.corpus.model import Corpus
from asrcore.corpus.read import CorpusSource
from asrcore.files import write_text
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.storage import model_key, save_model
from asrcore.workflow.inputs import (
    ModelSource,
)


def recognizer_sources(out: Path, recognizer: Recognizer, model: ModelSource, **grammar: Any) -> dict[str, Any]:
    """The paths of a recogniser's files. One that exists only in memory is saved in the selection's folder."""
    if all(each is None or isinstance(each, str | os.PathLike) for each in (model, *grammar.values())):
        paths = {"model": model, **grammar}  # a name that is no file is that of a model in the package
        return {
            key: each and str(Path(each).absolute() if Path(each).is_file() else each) for key, each in paths.items()
        }
    whole = recognizer.model
    if recognizer.grammar is not whole.adapted_grammar:
        whole = replace(whole, grammar=recognizer.grammar, adapted_grammar=None)
    path = out / f"recognizer-{model_key(whole)[:8]}.model"
    save_model(whole, path)
    return {"model": str(path), **dict.fromkeys(grammar)}


def corpus_sources(out: Path, source: CorpusSource, corpus: Corpus) -> list[str]:
    """Likewise for the corpus, which is saved as a manifest."""
    if not isinstance(source, Corpus):
        return [str(Path(each).absolute()) for each in ([source] if isinstance(source, str | os.PathLike) else source)]
    text = "".join(json.dumps(vars(each) | {"audio": str(each.audio.absolute())}) + "\n" for each in corpus)
    path = out / f"pool-{fingerprint(text)[:8]}.jsonl"
    write_text(path, text)
    return [str(path)]
