"""From a corpus to training data, refusing what cannot be trained on."""

import logging
from collections import Counter
from dataclasses import replace

from asrcore.corpus.model import Corpus, Problem, report_problems, some_of, stop_if_too_many
from asrcore.errors import UserError
from asrcore.features.batches import extract_speech
from asrcore.features.settings import FeatureSettings
from asrcore.language.lexicon import Lexicon
from asrcore.recognizer.aligner import Transcripts
from asrcore.training.data import Data, Part

log = logging.getLogger(__name__)

_MOST_UNKNOWN = 0.5  # of the transcripts' words
_MOST_PHONES = 1000
_FEWEST_FRAMES = 500
_MOST_HELD_FRAMES = 1_000_000  # a small corpus's passes are so short that opening its features for each would show


def check_words(transcripts: Transcripts, lexicon: Lexicon) -> None:
    words = Counter(word for some in transcripts.values() for word in some)
    if not words:
        raise UserError("the corpus has no transcripts", "Training needs them. `asrcore select` helps to make a few.")
    if len(lexicon.phones) > _MOST_PHONES:
        raise UserError(f"the lexicon has over {_MOST_PHONES:,} phones", "Are its phones separated by spaces?")
    unknown = Counter({word: count for word, count in words.items() if word not in lexicon})
    listed = some_of([f"{word} ({count})" for word, count in unknown.most_common()])
    share = unknown.total() / words.total()
    if share > _MOST_UNKNOWN:
        remedy = "Is it this language's lexicon? `asrcore lexicon` proposes pronunciations."
        raise UserError(f"the lexicon lacks {share:.0%} of the transcripts' words: {listed}", remedy)
    if unknown:
        log.warning("The lexicon lacks %.2g%% of the words, which train the garbage model: %s", 100 * share, listed)


def read_data(
    corpus: Corpus, transcripts: Transcripts, features: FeatureSettings, speeds: tuple[float, ...]
) -> tuple[Data, list[Problem]]:
    """A copy of the transcribed speech at each speed, and the utterances that could not be read."""
    corpus, data = corpus.subset(transcripts), []
    unreadable: dict[str, Problem] = {}
    for speed in speeds:
        speech = extract_speech(corpus, features, speed)
        unreadable |= {problem.id: problem for problem in speech.problems}
        frames = sum(speech.frame_counts.values())
        if frames < _FEWEST_FRAMES:
            report_problems(unreadable.values(), len(corpus))
            raise UserError("there are under 5 seconds of transcribed speech", "Training needs some minutes at least.")
        is_small = frames * len(speeds) <= _MOST_HELD_FRAMES
        for batch in speech.batches:
            if own := {u.id: transcripts[u.id] for u in batch.utterances if u.id in speech.frame_counts}:
                data.append(Part.unaligned(replace(batch, held=batch.static()) if is_small else batch, own))
    problems = list(unreadable.values())
    stop_if_too_many(problems, len(transcripts))
    return data, problems
