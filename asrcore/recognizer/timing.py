"""The times of a transcript's words and phones."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from asrcore.corpus.timed import Timed
from asrcore.features.batches import Batch
from asrcore.features.gaps import Gaps, placed
from asrcore.phones import POSITIONS, SILENCE
from asrcore.recognizer.aligner import Transcripts, align_batch
from asrcore.recognizer.misfit import batch_misfits
from asrcore.recognizer.model import Model
from asrcore.recognizer.speakers import with_transforms
from asrcore.search.alignment import Alignment, Spans


class Timing(NamedTuple):
    """Times count from the start of the utterance. Pauses are the gaps."""

    words: list[Timed]
    phones: list[Timed]
    misfit: float

    def _repr_html_(self) -> str:
        from asrcore.tables import Sheet, as_html

        rows = [
            [word, " ".join(p.label for p in self.phones if start <= p.start < end), f"{start:.2f}", f"{end:.2f}"]
            for word, start, end, _ in self.words
        ]
        return as_html(Sheet(["word", "phones", "start", "end"], rows, "", labels=2))


def time_batch(model: Model, transcripts: Transcripts, rough: Container[str], batch: Batch) -> dict[str, Timing]:
    """For the utterances that can be aligned. A speaker-adaptive model aligns again after fitting the speakers."""
    plain = model.front_end(batch)
    aligned = align_batch(model, batch, transcripts, plain)
    if model.is_speaker_adaptive:
        batch = with_transforms(model, batch, aligned.states, plain)
        aligned = align_batch(model, batch, transcripts, plain)
    misfits = batch_misfits(model, batch, aligned, plain, rough).tolist()
    return {
        utterance.id: _timing(model, alignment, misfits[index], batch.gaps.get(utterance.id, ()))
        for index, utterance in enumerate(batch.utterances)
        if (alignment := aligned.of(index, transcripts[utterance.id]))
    }


def _timing(model: Model, alignment: Alignment, misfit: float, gaps: Gaps) -> Timing:
    shift, names, spellings = model.front_end.settings.frame_shift, model.tree.phones.names, model.lexicon.spellings
    spelt = [spellings.get(key, key) for key in alignment.words]
    units, starts, ends = alignment.unit_spans()
    spoken = units // POSITIONS != SILENCE
    words = _timed(alignment.word_spans(), spelt, shift)
    phones = _timed(Spans(units[spoken] // POSITIONS, starts[spoken], ends[spoken]), names, shift)
    return Timing(placed(words, gaps, words), placed(phones, gaps, words), misfit)


def _timed(spans: Spans, names: Sequence[str], shift: float) -> list[Timed]:
    starts, ends = ((frames * shift).round(3).tolist() for frames in (spans.starts, spans.ends))
    return list(map(Timed, [names[label] for label in spans.labels.tolist()], starts, ends))
