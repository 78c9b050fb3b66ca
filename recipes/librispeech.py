"""LibriSpeech: read English books. Train, tune the decoding weights on the development set, and test."""

import asrcore

Settings = asrcore.RecipeSettings


def run(study: asrcore.Study, settings: Settings) -> None:
    train, dev, test = study.find("train"), study.look_for("dev"), asrcore.read_corpus(study.find("test"))
    dev, test = split_by_speaker(test) if dev in (None, train) else (dev, test)
    model = study.recogniser(study.find("lexicon"), lm=study.find("lm"))
    model = study.tune("tuned", model, dev)
    study.test("test", model, test)
    study.update_report()
    study.test("dev", model, dev)


def split_by_speaker(corpus: asrcore.Corpus) -> tuple[asrcore.Corpus, asrcore.Corpus]:
    """With no development set to spare, every fourth speaker leaves the test set to make one."""
    speakers = set(sorted({each.speaker or each.id for each in corpus})[::4])
    dev = corpus.subset(each.id for each in corpus if (each.speaker or each.id) in speakers)
    return dev, corpus.subset(corpus.by_id.keys() - dev.by_id.keys())
