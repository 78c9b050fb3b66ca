"""A GMM-HMM speech recogniser with adaptation and active learning.

The public API is the table below. A name is imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import Any

_PUBLIC = {
    # The verbs, as on the command line
    "demo": "workflow.demo",
    "check": "workflow.check",
    "train": "workflow.train",
    "decode": "workflow.decode",
    "tune": "workflow.tune",
    "select": "workflow.select",
    "label": "labelling.server",
    "adapt": "workflow.adapt",
    "score": "workflow.score",
    "simulate": "workflow.simulate",
    "run": "workflow.run",
    "align": "workflow.align",
    "segment": "workflow.segment",
    "features": "workflow.features",
    "lm": "workflow.lm",
    "lexicon": "workflow.lexicon",
    "explain": "workflow.explain",
    "info": "workflow.info",
    # Models
    "Model": "recognizer.model",
    "load_model": "recognizer.storage",
    "save_model": "recognizer.storage",
    "open_recognizer": "workflow.inputs",
    "FeatureSettings": "features.settings",
    # Speech and its labels
    "Corpus": "corpus.model",
    "Utterance": "corpus.model",
    "read_corpus": "corpus.read",
    "write_kaldi_directory": "corpus.kaldi",
    "LabelStore": "corpus.labels",
    "import_labels": "workflow.labels",
    "export_labels": "workflow.labels",
    # Words
    "Lexicon": "language.lexicon",
    "read_lexicon": "language.lexicon",
    "NameList": "language.names",
    "read_names": "language.names",
    "read_arpa": "language.arpa",
    "perplexity": "workflow.lm",
    # Methods, and experiments with them
    "Selector": "selection.selector",
    "KL": "selection.kl",
    "Map": "adaptation.published",
    "MllrMap": "adaptation.published",
    "Experiment": "workflow.experiments.experiment",
    "mean_change": "workflow.experiments.outcome",
    # Recipes
    "Study": "workflow.experiments.study",
    "Trial": "workflow.experiments.trial",
    "RecipeSettings": "workflow.experiments.recipe_settings",
    "TrialSettings": "workflow.experiments.recipe_settings",
    "Channel": "corpus.channel",
    # Running
    "workers": "parallel",
    "on_cluster": "cluster",
    "UserError": "errors",
}

__all__ = sorted(_PUBLIC)

# `features` is both a verb and a package. Python binds a package to its parent once, on first import, and that would
# hide the verb. So it is imported now, and unbound. `from asrcore.features import ...` does not use the binding.
importlib.import_module("asrcore.features")
del globals()["features"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'asrcore' has no attribute {name!r}")
    return getattr(importlib.import_module(f"asrcore.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
