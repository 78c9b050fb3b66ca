"""Estimate, mix, prune and measure an n-gram language model."""

import logging
import sys
from collections.abc import Container, Iterable
from pathlib import Path

from asrcore.artefacts import refuse_artefact
from asrcore.errors import UserError
from asrcore.files import PathLike, read_lines
from asrcore.language.arpa import read_arpa, write_arpa
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.language.mixing import held_out_weight, interpolate
from asrcore.language.ngram import NGramModel
from asrcore.language.perplexity import Perplexity, measure_perplexity
from asrcore.language.pruning import prune
from asrcore.text import split_words

logger = logging.getLogger(__name__)

Text = PathLike | Iterable[str]  # a file of sentences, a transcribed corpus's folder, or the sentences themselves


def lm(
    text: Text,
    out: PathLike | None = None,
    *,
    order: int = 3,
    lexicon: Lexicon | PathLike | None = None,
    max_words: int | None = None,
    max_ngrams: int | None = None,
    mix: NGramModel | PathLike | None = None,
    weight: float | None = None,
) -> NGramModel:
    """A modified Kneser-Ney model of `text`, written to `out` as an ARPA file.

    A `lexicon` limits the words and divides unspaced Chinese. With `mix`, the result is interpolated with that model:
    the text's own has `weight`, by default the best one for sentences held out of the text.
    """
    if weight is not None and mix is None:
        raise UserError("there is a weight but no model to mix with", "Name that model with --mix.")
    known = lexicon if lexicon is None or isinstance(lexicon, Lexicon) else read_lexicon(lexicon)
    other = mix if mix is None or isinstance(mix, NGramModel) else read_arpa(mix)
    if out is not None:
        _check_replaceable(Path(out), mix)
    sentences = read_sentences(text, known.entries if known else other.ids if other else ())
    model = estimate(sentences, order, known=known, max_words=max_words)
    if other is not None:
        if weight is None:
            weight = held_out_weight(other, sentences, order)
            logger.info("the text's model has weight %.3f in the mixture", weight)
        model = interpolate(other, model, weight)
    if max_ngrams is not None:
        model = prune(model, max_ngrams)
    if out is not None:
        write_arpa(model, out)
    return model


def perplexity(model: NGramModel | PathLike, text: Text) -> Perplexity:
    """The perplexity of a text that the model was not estimated from."""
    model = model if isinstance(model, NGramModel) else read_arpa(model)
    return measure_perplexity(model, read_sentences(text, model.ids))


def read_sentences(text: Text, vocabulary: Container[str]) -> list[list[str]]:
    sentences = [words for line in _lines(text) if (words := list(map(sys.intern, split_words(line, vocabulary))))]
    if not sentences:
        path = text if isinstance(text, str | Path) else None
        raise UserError("the text has no words", "Write one sentence a line.", path)
    return sentences


def _lines(text: Text) -> Iterable[str]:
    if isinstance(text, Iterable) and not isinstance(text, str):
        return text
    path = Path(text)
    if not (path / "text").is_file():
        refuse_artefact(path, "sentences", accept="the output of `decode`")
    if path.is_dir() or (path.name == "text" and path.with_name("wav.scp").exists()):  # its ids are not words
        from asrcore.corpus.read import read_transcripts

        return read_transcripts(path).values()
    return (line for _, line in read_lines(path))


def _check_replaceable(out: Path, mix: NGramModel | PathLike | None) -> None:
    """An earlier model may be replaced, but not the one being mixed, and no other kind of file."""
    if not out.is_file() or not out.stat().st_size:
        return
    if mix is not None and not isinstance(mix, NGramModel) and out.samefile(mix):
        raise UserError("this is the model to mix with", "Give --out another name.", out)
    if not any(line.lower() == "\\data\\" for _, line in read_lines(out)):
        raise UserError("this file exists and is not a language model", "Give --out another name.", out)
