"""The arguments that several verbs share. Each may be a path, or the object itself."""

from dataclasses import replace
from pathlib import Path

from asrcore.artefacts import refuse_artefact
from asrcore.corpus.model import Corpus, report_problems
from asrcore.errors import UserError
from asrcore.features.batches import Speech, extract_speech
from asrcore.files import PathLike
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.language.names import NameList, read_names
from asrcore.language.ngram import NGramModel
from asrcore.recognizer.decoder import Recognizer
from asrcore.recognizer.model import Grammar, Model
from asrcore.recognizer.new_words import with_new_words
from asrcore.recognizer.storage import load_model
from asrcore.resources import DATA

ModelSource = Model | PathLike
NamesSource = NameList | PathLike | None
LmSource = NGramModel | PathLike | None
LexiconSource = Lexicon | PathLike | None


def open_model(model: ModelSource) -> Model:
    """A model, its file, or the name of one in the package. A file of the user's own goes before such a name."""
    if isinstance(model, Model):
        return model
    bundled = {path.stem: path for path in (DATA / "models").glob("*.model")}
    path = model if Path(model).is_file() else bundled.get(str(model), model)
    refuse_artefact(path, "a model")
    return load_model(path)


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
