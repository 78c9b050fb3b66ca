"""What a recipe works with: its data, the models that it keeps, and the results that it publishes."""

import glob
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from asrcore.cache import code_digest, file_digest, fingerprint
from asrcore.corpus.model import Corpus
from asrcore.corpus.read import CorpusSource, read_corpus
from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.recognizer.model import DecodeSettings, Model
from asrcore.recognizer.storage import load_model, model_key, save_model
from asrcore.report.experiments import write_study_report
from asrcore.settings import convert, read_config
from asrcore.workflow.decode import decode
from asrcore.workflow.experiments.experiment import Experiment
from asrcore.workflow.experiments.memory import corpus_key
from asrcore.workflow.experiments.recipe_settings import RecipeSettings, TrainConfig
from asrcore.workflow.experiments.results_folder import claim_folder, write_results
from asrcore.workflow.experiments.trial import Trial
from asrcore.workflow.inputs import open_recognizer
from asrcore.workflow.score import score
from asrcore.workflow.train import train
from asrcore.workflow.tune import tune

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 120  # within a part


class Study:
    """One run of a recipe. Whatever is slow to make is kept in `out` under a hash of its inputs."""

    def __init__(self, recipe: str, data: PathLike, out: PathLike, settings: RecipeSettings) -> None:
        self.recipe, self.data, self.out, self.settings = recipe, Path(data), Path(out), settings
        if not self.data.is_dir():
            raise UserError("there is no such folder", "Give --data the folder that holds the corpus.", data)
        convert(settings.decoding, DecodeSettings)  # so that a slip shows now, and not after training
        claim_folder(self.out, recipe, ("results.json", "report.html", "systems", "models"))
        self._models: dict[str, Model] = {}
        self._tests: dict[str, dict[str, Any]] = {}
        self._trials: dict[str, Trial] = {}
        self._published = time.monotonic()

    def look_for(self, role: str) -> Path | None:
        """The first of the places under `files` that exists. They are glob patterns, and start at the data folder."""
        for pattern in self._places(role):
            if found := sorted(glob.glob(pattern, root_dir=self.data, recursive=True), key=lambda n: (len(n), n)):  # noqa: PTH207
                return self.data / found[0]
        return None

    def find(self, role: str) -> Path:
        if found := self.look_for(role):
            return found
        remedy = f"Give another --data, or set `files.{role}` in a --config file"
        remedy += ", or name a trained `model` there" * (role in ("train", "lexicon", "lm") and not self.settings.model)
        remedy += ", or fetch the corpus with --download." if self.settings.downloads else "."
        raise UserError(f"found no {role} here, at {' or '.join(self._places(role))}", remedy, self.data)

    def _places(self, role: str) -> list[str]:
        places = self.settings.files[role]
        return [places] if isinstance(places, str) else places

    def recogniser(self, lexicon: Path | None, **grammar: Any) -> Model:
        """The recipe's own, carrying `names` or `lm`: the model that the settings give, or one trained on `train`."""
        if self.settings.model is None:
            return self.train("recogniser", self.find("train"), lexicon, self.settings.recogniser, **grammar)
        given = open_recognizer(self.settings.model, lexicon=lexicon, **grammar)
        return self._in_use("recogniser", replace(given.model, grammar=given.grammar, adapted_grammar=None))

    def train(
        self, name: str, corpus: CorpusSource, lexicon: Path | None, config: TrainConfig, **grammar: Any
    ) -> Model:
        corpus, tables = read_corpus(corpus), read_config(config) if isinstance(config, str) else config
        files = {role: path and file_digest(path) for role, path in {"lexicon": lexicon, **grammar}.items()}
        inputs = corpus_key(corpus), files, tables, code_digest("asrcore.workflow.train")
        return self._kept(name, inputs, lambda: train(corpus, lexicon, config=config, **grammar))

    def tune(self, name: str, model: Model, held_out: CorpusSource) -> Model:
        corpus = read_corpus(held_out)
        inputs = model_key(model), corpus_key(corpus), code_digest("asrcore.workflow.tune")
        return self._kept(name, inputs, lambda: tune(model, corpus).model)

    def _kept(self, name: str, inputs: tuple[object, ...], make: Callable[[], Model]) -> Model:
        path = self.out / "models" / f"{name}-{fingerprint(*inputs)[:10]}.model"
        if path.exists():
            log.info("Reusing %s", path)
        else:
            save_model(make(), path)
        return self._in_use(name, load_model(path))

    def _in_use(self, name: str, model: Model) -> Model:
        decoding = convert(msgspec.to_builtins(model.decoding) | self.settings.decoding, DecodeSettings)
        self._models[name] = replace(model, decoding=decoding)
        return self._models[name]

    def test(self, name: str, model: Model, source: CorpusSource) -> None:
        """Decode a test set into systems/NAME, and score it."""
        corpus, folder = read_corpus(source), self.out / "systems" / name
        decode(model, corpus, out=folder)
        scored = score(corpus, folder / "text", names=[name], unit="word").to_dict(by_speaker=True, confusions=15)
        self._tests[name] = scored["systems"][0]

    def trial(self, condition: str, model: Model, pool: Corpus, test: Corpus, per_speaker: bool = False) -> Trial:
        """Begin the experiments on one pool. Systems of any condition but "clean" have its name before their own."""
        prefix = "" if condition == "clean" else f"{condition}-"
        experiment = Experiment(model, pool, test, self.out, per_speaker=per_speaker, prefix=prefix)
        self._trials[condition] = Trial(experiment, partial(self.update_report, _SECONDS_BETWEEN_REPORTS))
        return self._trials[condition]

    def update_report(self, unless_within: float = 10) -> None:
        """Publish, unless that was done a few seconds ago: drawing takes a second or two."""
        if time.monotonic() > self._published + unless_within:
            self.publish()

    def publish(self, finished: bool = False) -> dict[str, Any]:
        """Write results.json and report.html as they stand."""
        content = {
            "recipe": self.recipe,
            "title": self.settings.title,
            "finished": finished,
            "tests": self._tests,
            "conditions": {name: trial.results() for name, trial in self._trials.items()},
            "models": {name: _facts(model) for name, model in self._models.items()},
            "settings": self.settings,
        }
        results = write_results(self.out, content)
        write_study_report(self.out / "report.html", results, self.settings.report)
        self._published = time.monotonic()
        return results


def _facts(model: Model) -> dict[str, Any]:
    return {
        "dimension": model.front_end.dimension,
        "states": model.tree.state_count,
        "gaussians": len(model.base.plain),
        "full_covariances": model.base.plain.is_full,
        "speaker_adaptive": model.is_speaker_adaptive,
        "decoding": model.decoding,
    }
