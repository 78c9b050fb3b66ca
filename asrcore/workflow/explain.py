"""Recognise one utterance, and keep what every stage made of it."""

from collections.abc import Container, Iterator

import msgspec
import numpy as np

from asrcore.acoustic.model import AcousticModel
from asrcore.corpus.audio import duration, read_audio
from asrcore.corpus.model import Corpus, Utterance, some_of
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.estimation.statistics import Posteriors
from asrcore.features.batches import Batch
from asrcore.features.gaps import without_gaps
from asrcore.files import PathLike
from asrcore.parallel import workers
from asrcore.recognizer.decoder import Graphs, Recognizer
from asrcore.recognizer.groups import Group
from asrcore.report.explain import write_explanation
from asrcore.report.explanation import Census, Explanation, Hearing
from asrcore.report.model_plots import check_versions
from asrcore.search.forward_backward import state_posteriors
from asrcore.search.graph import JUNCTION
from asrcore.search.trellis import Trellis
from asrcore.search.viterbi import Search, SearchSettings
from asrcore.workflow.inputs import LexiconSource, LmSource, ModelSource, NamesSource, open_with_grammar, read_speech

LONGEST_SECONDS = 40  # The pictures are then sixteen screens wide.
_NBEST = 10


def explain(
    model: ModelSource,
    audio: CorpusSource,
    *,
    out: PathLike | None = None,
    id: str | None = None,
    adapted: ModelSource | None = None,
    names: NamesSource = None,
    lm: LmSource = None,
    lexicon: LexiconSource = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> Explanation:
    """Follow an audio file, or the utterance `id` of a corpus, through the recogniser. `out` gets a page of it.

    As in `decode`, the speaker's other utterances help to estimate the cepstral mean and the fMLLR transform.
    """
    corpus = read_corpus(audio, channel=channel, allow_pipes=allow_pipes)
    utterance = _chosen(corpus, id)
    with workers(jobs):
        models = [model] if adapted is None else [model, adapted]
        recognizers = [_Observed(*open_with_grammar(each, names, lm, lexicon)) for each in models]
        check_versions(recognizers[0].model, recognizers[-1].model)
        samples = _samples(utterance, recognizers[0])
        speaker = Corpus(each for each in corpus if each == utterance or each.speaker == (utterance.speaker or ""))
        batches = read_speech(recognizers[0].model, speaker).batches
        batch = next(batch for batch in batches if any(each.id == utterance.id for each in batch.utterances))
        explanation = Explanation(utterance, samples, *(_hearing(each, batch, utterance.id) for each in recognizers))
        if out is not None:
            write_explanation(out, explanation)
    return explanation


def _chosen(corpus: Corpus, id: str | None) -> Utterance:
    if id is None and len(corpus) == 1:
        return corpus[0]
    if id is None or id not in corpus.by_id:
        cause = f"there are {len(corpus):,} utterances" if id is None else f"there is no utterance {id!r}"
        raise UserError(cause, f"Choose one with --id: {some_of(list(corpus.by_id), 5)}")
    return corpus.by_id[id]


def _samples(utterance: Utterance, recognizer: Recognizer) -> np.ndarray:
    settings = recognizer.model.front_end.settings
    if duration(utterance) > LONGEST_SECONDS:
        remedy = "Cut it with `asrcore segment`, and choose a piece with --id."
        raise UserError(f"over {LONGEST_SECONDS} seconds is too long to explain", remedy, utterance.audio)
    samples = read_audio(utterance, settings.sample_rate)
    if not settings.frame_count(len(samples)):
        raise UserError("the audio is shorter than one frame", path=utterance.audio)
    return without_gaps(samples, settings)[0]  # as the model hears them


class _Observed(Recognizer):
    """A recogniser that keeps what its last pass began from, so that the earlier ones need not be run again."""

    def before_last_pass(self, batch: Batch, only: Container[str] | None = None) -> Iterator[tuple[Group, Graphs]]:
        self.last_pass = list(super().before_last_pass(batch, only))
        return iter(self.last_pass)


def _hearing(recognizer: _Observed, batch: Batch, id: str) -> Hearing:
    (result,) = recognizer.decode_batch(batch, _NBEST, lattices=True, only={id})
    ((group, graphs),) = recognizer.last_pass
    ((index, graph),) = graphs.items()
    model, frames = recognizer.model, group.frames.of(index)
    census = Census(recognizer.graph, len(frames), model.decoding.beam)
    survey = Search(group.acoustics, model.decoding, census.add).run(recognizer.graph, frames)
    trellis = Search(group.acoustics, model.decoding).run(graph, frames)
    posteriors = _posteriors(trellis, group.acoustics, frames, model.decoding) if trellis.complete else None
    return Hearing(
        model, frames, group.is_normalised, group.acoustics.gaussians, census, survey, trellis, posteriors, result
    )


def _posteriors(trellis: Trellis, model: AcousticModel, frames: np.ndarray, settings: SearchSettings) -> Posteriors:
    """Forward-backward needs every token, so it searches again, and only where the trellis went."""
    graph = trellis.visited()
    # It also needs the word penalty to be in the arcs.
    entered = graph.nodes[graph.arcs["target"]]
    graph.arcs["cost"] += settings.word_penalty * ((entered["state"] == JUNCTION) & (entered["label"] >= 0))
    settings = msgspec.structs.replace(settings, word_penalty=0.0)
    return state_posteriors(Search(model, settings).run(graph, frames, keep_all=True))
