"""The arguments that several verbs share. Each may be a path, or the object itself."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asrcore.corpus.audio import duration
from asrcore.corpus.entries import ids_from_paths
from asrcore.corpus.model import Corpus, Utterance, report_problems
from asrcore.corpus.pauses import cut_at_pauses
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.features.batches import Speech, extract_speech
from asrcore.files import PathLike
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.language.names import NameList, read_names
from asrcore.language.ngram import NGramModel
from asrcore.parallel import map_batches
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.new_words import with_new_words
from asrcore.recognizer.storage import load_model
from asrcore.resources import DATA

ModelSource = Model | PathLike
NamesSource = NameList | PathLike | None
LmSource = NGramModel | PathLike | None
LexiconSource = Lexicon | PathLike | None

LONGEST_UTTERANCE = 40.0  # seconds; anything longer is a recording to be cut


class Pieces(NamedTuple):
    """A corpus that is ready for recognition, and where it came from."""

    corpus: Corpus  # of the pieces and of the utterances that were left whole
    whole: Corpus  # as it was read
    cut: dict[str, list[Utterance]]  # the pieces of each long utterance, in time order; none if it is all silence


def open_model(model: ModelSource) -> Model:
    """A model, its file, or the name of one in the package. A file of the user's own goes before such a name."""
    if isinstance(model, Model):
        return model
    bundled = {path.stem: path for path in (DATA / "models").glob("*.model")}
    return load_model(model if Path(model).is_file() else bundled.get(str(model), model))


def open_lexicon(lexicon: Lexicon | PathLike) -> Lexicon:
    return lexicon if isinstance(lexicon, Lexicon) else read_lexicon(lexicon)


def open_grammar(names: NamesSource, lm: LmSource) -> Grammar | None:
    if names is not None and lm is not None:
        raise UserError("there is both a name list and a language model", "Give --names or --lm, not both.")
    if names is not None:
        return names if isinstance(names, NameList) else read_names(names)
    if lm is None or isinstance(lm, NGramModel):
        return lm
    from asrcore.language.arpa import read_arpa

    return read_arpa(lm)


def open_recognizer(
    model: ModelSource, names: NamesSource = None, lm: LmSource = None, lexicon: LexiconSource = None
) -> Recognizer:
    """A model that is ready to decode, by default with its own grammar. A lexicon adds to the model's own."""
    return Recognizer(*open_with_grammar(model, names, lm, lexicon))


def open_with_grammar(
    model: ModelSource, names: NamesSource, lm: LmSource, lexicon: LexiconSource
) -> tuple[Model, Grammar | None]:
    model, grammar = with_lexicon(open_model(model), lexicon), open_grammar(names, lm)
    if isinstance(grammar, NameList):
        model = with_new_words(model, grammar.unknown_words(model.lexicon))
    return model, grammar


def with_lexicon(model: Model, lexicon: LexiconSource) -> Model:
    if lexicon is None:
        return model
    extra = open_lexicon(lexicon)
    extra.check_phones(model.tree.phones.index)
    return replace(model, lexicon=model.lexicon.extended(extra))


def read_speech(model: Model, corpus: Corpus) -> Speech:
    """The corpus's features for this model. Utterances that cannot be read are reported."""
    speech = extract_speech(corpus, model.front_end.settings)
    report_problems(speech.problems, len(corpus))
    return speech


def read_pieces(
    source: CorpusSource,
    *,
    channel: int | None = None,
    allow_pipes: bool = False,
    keep_transcribed: bool = False,
    text: bool = True,
) -> Pieces:
    """Read a corpus, and cut its long recordings at their pauses.

    Pieces have no text, so `keep_transcribed` leaves whole whatever has some. The pieces of one recording have one
    speaker, and so share a cepstral mean and a transform.
    """
    whole = _with_recordings(read_corpus(source, channel=channel, allow_pipes=allow_pipes, text=text))
    long = [each for each in whole if not (keep_transcribed and each.text is not None) and _is_long(each)]
    found = zip(long, map_batches(_cut, long, "Finding pauses" if long else ""), strict=True)
    cut = {utterance.id: pieces for utterance, pieces in found if pieces is not None}
    return Pieces(Corpus(piece for each in whole for piece in cut.get(each.id, [each])), whole, cut)


def _with_recordings(corpus: Corpus) -> Corpus:
    """A recording without a name takes that of its utterance if it is just the one, or else that of its file."""
    uses = Counter(each.audio for each in corpus if each.recording is None)
    stems = dict(zip(uses, ids_from_paths(list(uses)), strict=True))

    def name(each: Utterance) -> str:
        return each.id if uses[each.audio] == 1 and each.start == 0 and each.end is None else stems[each.audio]

    return Corpus(each if each.recording else replace(each, recording=name(each)) for each in corpus)


def _is_long(utterance: Utterance) -> bool:
    try:
        return duration(utterance) > LONGEST_UTTERANCE
    except UserError:  # it is reported when its features are computed
        return False


def _cut(utterance: Utterance) -> list[Utterance] | None:
    try:
        return cut_at_pauses(replace(utterance, speaker=utterance.speaker or utterance.id))
    except UserError:  # likewise
        return None
