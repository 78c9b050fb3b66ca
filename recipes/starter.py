"""The starter model `en`, which is small enough to ship in the package. It is written as models/en.model."""

from dataclasses import replace

import asrcore


class Settings(asrcore.RecipeSettings, frozen=True, kw_only=True):
    words: int
    ngrams: int


def run(study: asrcore.Study, settings: Settings) -> None:
    lexicon, text, dev, test = (study.find(role) for role in ("lexicon", "text", "dev", "test"))
    speech = asrcore.Corpus(utterances(study, "books") + utterances(study, "learners"))
    model = study.train("acoustic", speech, lexicon, settings.recogniser)
    lm = asrcore.lm(text, lexicon=model.lexicon, max_words=settings.words, max_ngrams=settings.ngrams)
    entries = model.lexicon.subset(lm.vocabulary).entries
    lower_case = asrcore.Lexicon(entries, {word: word for word in entries})  # easier to read and to correct
    model = study.tune("tuned", replace(model, grammar=lm, lexicon=lower_case), dev)
    asrcore.save_model(model, study.out / "models" / "en.model")
    study.test("test", model, test)


def utterances(study: asrcore.Study, role: str) -> list[asrcore.Utterance]:
    """Both corpora number their speakers, so the same number must not make two people one."""
    corpus = asrcore.read_corpus(study.find(role))
    return [replace(each, id=f"{role}-{each.id}", speaker=f"{role}-{each.speaker or each.id}") for each in corpus]
