"""Train a model from transcribed speech."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from asrcore.corpus.audio import native_rate
from asrcore.corpus.model import Corpus
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.corpus.stored import holds_features, read_stored
from asrcore.features.settings import FeatureSettings
from asrcore.files import PathLike
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon
from asrcore.language.names import NameList
from asrcore.language.pronounce import pronounce
from asrcore.parallel import workers
from asrcore.phones import PhoneSet
from asrcore.recognizer.model import DecodeSettings, Model
from asrcore.recognizer.new_words import with_new_words
from asrcore.recognizer.storage import save_model
from asrcore.settings import convert, read_config
from asrcore.training.pipeline import train_model
from asrcore.training.settings import TrainSettings
from asrcore.workflow.inputs import LexiconSource, LmSource, NamesSource, open_grammar, open_lexicon
from asrcore.workflow.outputs import check_model_out

_DIAGONAL_LM_WEIGHT = 13.0  # Full covariances give sharper scores, and take the larger default.


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The tables of a settings file."""

    features: FeatureSettings
    training: TrainSettings = TrainSettings()
    decoding: DecodeSettings = DecodeSettings()


def train(
    corpus: CorpusSource,
    lexicon: LexiconSource = None,
    out: PathLike | None = None,
    *,
    config: Mapping[str, Any] | PathLike | None = None,
    names: NamesSource = None,
    lm: LmSource = None,
    channel: int | None = None,
    allow_pipes: bool = False,
    jobs: int | None = None,
) -> Model:
    """Train a model sized to the corpus, and write it to `out`.

    Without a lexicon, words are pronounced as they are spelt, and Chinese by its pinyin. The model carries `names` or
    `lm` as its grammar, or else a trigram of the transcripts. `config` is a name, a TOML file, or the same tables.
    """
    check_model_out(out)
    corpus, grammar = read_corpus(corpus, channel=channel, allow_pipes=allow_pipes), open_grammar(names, lm)
    lexicon = _lexicon_by_rule(corpus) if lexicon is None else open_lexicon(lexicon)
    settings = _settings(config, corpus, lexicon)
    with workers(jobs):
        model = train_model(corpus, lexicon, settings.features, settings.training)
        if grammar is None:
            grammar = estimate([lexicon.split(text) for text in corpus.transcripts().values()], known=lexicon)
        elif isinstance(grammar, NameList):
            model = with_new_words(model, grammar.unknown_words(lexicon))
    model = replace(model, grammar=grammar, decoding=settings.decoding)
    if out is not None:
        save_model(model, out)
    return model


def _lexicon_by_rule(corpus: Corpus) -> Lexicon:
    no_words = Lexicon({}, {})
    return pronounce({word for text in corpus.transcripts().values() for word in no_words.split(text)})


def _settings(config: Mapping[str, Any] | PathLike | None, corpus: Corpus, lexicon: Lexicon) -> Config:
    """Unless the settings say otherwise, the sample rate follows the audio and a tonal lexicon brings tone."""
    source = None if isinstance(config, Mapping) else config
    table = dict(config) if isinstance(config, Mapping) else {} if config is None else read_config(config)
    features = table.get("features", {})
    if isinstance(features, Mapping) and corpus and holds_features(corpus[0].audio):
        frames, shift, _ = read_stored(corpus[0].audio)
        table["features"] = {"kind": "stored", "coefficients": frames.shape[1], "frame_shift": shift, **features}
    elif isinstance(features, Mapping):
        table["features"] = {
            "sample_rate": native_rate(corpus),
            "tone": PhoneSet.of(lexicon.phones).is_tonal,
            **features,
        }
    settings = convert(table, Config, source)
    if settings.training.has_full_covariances:
        return settings
    decoding = convert({"lm_weight": _DIAGONAL_LM_WEIGHT, **table.get("decoding", {})}, DecodeSettings, source)
    return msgspec.structs.replace(settings, decoding=decoding)
