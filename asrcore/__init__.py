"""A GMM-HMM speech recogniser with adaptation and active learning.

The public API is the table below. A name is imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import Any

_PUBLIC = {
    "Lexicon": "language.lexicon",
    "NGramModel": "language.ngram",
    "NameList": "language.names",
    "lexicon": "workflow.lexicon",
    "lm": "workflow.lm",
    "perplexity": "workflow.lm",
    "read_arpa": "language.arpa",
    "read_lexicon": "language.lexicon",
    "read_names": "language.names",
    "UserError": "errors",
    "on_cluster": "cluster",
    "FeatureSettings": "features.settings",
    "segment": "workflow.segment",
    "write_features": "workflow.features",
    "LabelStore": "corpus.labels",
    "export_labels": "workflow.labels",
    "import_labels": "workflow.labels",
    "score": "workflow.score",
    "Corpus": "corpus.model",
    "Utterance": "corpus.model",
    "read_corpus": "corpus.read",
    "write_kaldi_directory": "corpus.kaldi",
    "Model": "recognizer.model",
    "load_model": "recognizer.storage",
    "save_model": "recognizer.storage",
    "open_recognizer": "workflow.inputs",
    "train": "workflow.train",
    "decode": "workflow.decode",
    "align": "workflow.align",
    "tune": "workflow.tune",
    "adapt": "workflow.adapt",
    "check": "workflow.check",
    "demo": "workflow.demo",
    "run": "workflow.run",
    "RecipeSettings": "workflow.recipe_settings",
    "Study": "workflow.study",
    "Trial": "workflow.trial",
    "TrialSettings": "workflow.recipe_settings",
    "Channel": "corpus.channel",
    "KL": "selection.kl",
    "Map": "adaptation.published",
    "MllrMap": "adaptation.published",
    "explain": "workflow.explain",
    "info": "workflow.info",
    "select": "workflow.select",
    "simulate": "workflow.simulate",
    "Experiment": "workflow.experiment",
    "mean_change": "workflow.outcome",
    "Selector": "selection.selector",
}

__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'asrcore' has no attribute {name!r}")
    return getattr(importlib.import_module(f"asrcore.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
