"""AN4: spelt names, addresses and numbers. Train, and decode the test set under a word loop. Nothing is tuned."""

import asrcore

Settings = asrcore.RecipeSettings


def run(study: asrcore.Study, settings: Settings) -> None:
    test = study.find("test")
    model = study.recogniser(study.find("lexicon"), lm=study.find("lm"))
    study.test("test", model, test)
