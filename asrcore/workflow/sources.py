"""Where a selection's later steps find the recogniser and the corpus that it was made with."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from asrcore.cache import fingerprint
from asrcore.corpus.context import SelectionContext
from asrcore.corpus.model import Corpus
from asrcore.corpus.read import CorpusSource
from asrcore.files import write_text
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.storage import model_key, save_model
from asrcore.workflow.inputs import LexiconSource, LmSource, ModelSource, NamesSource


def recognizer_sources(
    out: Path, recognizer: Recognizer, model: ModelSource, names: NamesSource, lm: LmSource, lexicon: LexiconSource
) -> SelectionContext:
    """A context with the paths of a recogniser's files. One that exists only in memory is saved in the folder `out`."""
    if all(each is None or isinstance(each, str | os.PathLike) for each in (model, names, lm, lexicon)):
        names_file, lm, lexicon = (None if each is None else _located(each) for each in (names, lm, lexicon))
        return SelectionContext(model=_located(model), names_file=names_file, lm=lm, lexicon=lexicon)
    whole = recognizer.model
    if recognizer.grammar is not whole.adapted_grammar:
        whole = replace(whole, grammar=recognizer.grammar, adapted_grammar=None)
    path = out / f"recognizer-{model_key(whole)[:8]}.model"
    save_model(whole, path)
    return SelectionContext(model=str(path))


def _located(source: Any) -> str:
    """A name that is no file is that of a model in the package."""
    return str(Path(source).absolute() if Path(source).is_file() else source)


def corpus_sources(out: Path, source: CorpusSource, corpus: Corpus) -> list[str]:
    """The paths of a corpus. One that exists only in memory is saved in the folder `out`, as a manifest."""
    if not isinstance(source, Corpus):
        return [str(Path(each).absolute()) for each in ([source] if isinstance(source, str | os.PathLike) else source)]
    text = "".join(json.dumps(vars(each) | {"audio": str(each.audio.absolute())}) + "\n" for each in corpus)
    path = out / f"pool-{fingerprint(text)[:8]}.jsonl"
    write_text(path, text)
    return [str(path)]
