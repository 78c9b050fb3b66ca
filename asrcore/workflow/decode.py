"""Recognise a corpus or audio files."""

import contextlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from asrcore.artefacts import DECODE_FILES
from asrcore.corpus.folders import is_audio
from asrcore.corpus.model import Corpus, some_of
from asrcore.corpus.read import CorpusSource
from asrcore.errors import UserError
from asrcore.features.batches import Batch
from asrcore.features.gaps import recording_times
from asrcore.files import PathLike, write_text
from asrcore.language.names import NameList
from asrcore.language.ngram import NGramModel
from asrcore.parallel import map_batches, workers
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import DecodeSettings, Model
from asrcore.recognizer.rejection import with_rejections
from asrcore.recognizer.results import Result, read_lattice
from asrcore.recognizer.slf import slf_text
from asrcore.search.nbest import check_count
from asrcore.search.rescoring import Rescorer
from asrcore.settings import convert
from asrcore.workflow.inputs import (
    LexiconSource,
    LmSource,
    ModelSource,
    NamesSource,
    open_grammar,
    open_model,
    open_recognizer,
    read_speech,
)
from asrcore.workflow.outputs import file_names, output_folder
from asrcore.workflow.pieces import read_pieces
from asrcore.workflow.result_files import write_result_files

log = logging.getLogger(__name__)


def decode(
    model: ModelSource,
    corpus: CorpusSource,
    *,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    nbest: int = 1,
    out: PathLike | None = None,
    srt: bool = False,
    lattices: bool = False,
    rescore: LmSource = None,
    reject: bool = False,
    minimum_risk: bool | None = None,
    beam: float | None = None,
    max_active: int | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> dict[str, Result]:
    """The result for each utterance, by id. A long recording is cut at its pauses, and its words are joined again.

    The folder `out` gets `text`, `results.jsonl` and `words.ctm`, and on request subtitles and lattices. `rescore` is
    an n-gram model that replaces the search's in its lattices; `reject` gives no name to a query that seems unlisted.
    """
    if out is None and (srt or lattices):
        raise UserError("subtitles and lattices are files", "Give a folder for them with --out.")
    check_count(nbest)
    weights = {"lm_weight": lm_weight, "word_penalty": word_penalty}
    model = _with_settings(open_model(model), beam=beam, max_active=max_active, minimum_risk=minimum_risk, **weights)
    with workers(jobs), contextlib.ExitStack() as stack:
        pieces = read_pieces(corpus, channel=channel, allow_pipes=allow_pipes, text=False)
        folder = None if out is None else stack.enter_context(_output_folder(Path(out), pieces.whole))
        batches = read_speech(model, pieces.corpus).batches  # first, as a graph may take long to compile
        recognizer = open_recognizer(model, names, lm, lexicon)
        if reject and not isinstance(recognizer.grammar, NameList):
            raise UserError("only a name list can reject a query", "Give one with --names, or leave out --reject.")
        files = _lattice_files(folder, pieces.corpus) if folder and lattices else {}
        work = _Decoding(recognizer, nbest, open_rescorer(recognizer, rescore), reject, files)
        results = pieces.rejoined({each.id: each for some in map_batches(work, batches, "Decoding") for each in some})
        if folder:
            write_result_files(folder, results, pieces.whole, srt)
    if partial := [id for id, result in results.items() if not result.complete]:
        log.warning("No path reached the end of the grammar, so these words are partial: %s", some_of(partial))
    return results


def _with_settings(model: Model, **changes: float | None) -> Model:
    table = msgspec.structs.asdict(model.decoding) | {key: value for key, value in changes.items() if value is not None}
    return replace(model, decoding=convert(table, DecodeSettings))


def _output_folder(out: Path, corpus: Corpus) -> contextlib.AbstractContextManager[Path]:
    above = {parent for folder in {each.audio.parent for each in corpus} for parent in folder.resolve().parents}
    if out.is_dir() and (out.resolve() in above or any(map(is_audio, out.iterdir()))):
        cause = "this folder holds audio, and a `text` beside it would pass for its transcripts"
        raise UserError(cause, "Give --out a folder of its own.", out)
    return output_folder(out, "decode", DECODE_FILES)


def _lattice_files(folder: Path, corpus: Corpus) -> dict[str, Path]:
    return {id: folder / "lattices" / f"{name}.slf" for id, name in file_names(corpus.by_id).items()}


def open_rescorer(recognizer: Recognizer, lm: LmSource) -> Rescorer | None:
    if lm is not None and not isinstance(recognizer.grammar, NGramModel):
        raise UserError("a name list cannot be rescored", "Decode with --lm, or leave out --rescore.")
    if (larger := open_grammar(None, lm)) is None:
        return None
    old, new = recognizer.grammar.word_graph(recognizer.model.lexicon), larger.word_graph(set(recognizer.graph.words))
    if not new.words:
        raise UserError("the two language models have no word in common", "Rescore with one of the same language.")
    if lacking := len(old.words) - len(new.words):
        log.warning("The model for rescoring lacks %d of %d words, which keep their costs.", lacking, len(old.words))
    return Rescorer(old, new)


@dataclass(frozen=True)
class _Decoding:
    """All that is done to one batch. Its lattices go no further, so they do not add up in memory."""

    recognizer: Recognizer
    nbest: int
    rescorer: Rescorer | None
    reject: bool
    lattice_files: Mapping[str, Path]

    def __call__(self, batch: Batch) -> list[Result]:
        if self.reject:
            batch = self.recognizer.normalise_batch(batch)
        results = self.recognizer.decode_batch(batch, self.nbest, lattices=bool(self.rescorer or self.lattice_files))
        results = [self._after_search(result) for result in results]
        return with_rejections(self.recognizer.model, batch, results) if self.reject else results

    def _after_search(self, result: Result) -> Result:
        model, lattice, gaps = self.recognizer.model, result.lattice, result.gaps
        if lattice is None:
            return result
        if self.rescorer:
            lattice = self.rescorer(lattice, model.decoding)
            result = read_lattice(result.id, lattice, result.complete, model, self.recognizer.grammar, self.nbest)
            result = result.with_gaps(gaps)
        if self.lattice_files:
            shift = model.front_end.settings.frame_shift
            lattice = replace(lattice, frames=(recording_times(lattice.frames * shift, gaps) / shift).round())
            write_text(self.lattice_files[result.id], slf_text(result.id, lattice, model))
        return replace(result, lattice=None)
