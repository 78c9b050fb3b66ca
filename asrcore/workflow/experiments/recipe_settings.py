"""The settings that recipes share."""

from typing import Any, Literal

import msgspec

from asrcore.adaptation.methods import find_adapter
from asrcore.selection.budget import Budget
from asrcore.selection.methods import find_selector
from asrcore.selection.oracle import ORACLE
from asrcore.workflow.experiments.downloads import Download
from asrcore.workflow.experiments.trial import Contest, Count, ablations

TrainConfig = str | dict[str, Any]  # as for `train`: a name, a file, or the tables


class RecipeSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What every recipe can be told. The values are in conf/recipes, and docs/recipes.md explains them."""

    title: str
    files: dict[str, str | list[str]]  # for each input, where to look for it
    report: Literal["study", "voice-search", "audiobook"] = "study"
    recogniser: TrainConfig = {}
    model: str | None = None  # a trained model to use instead
    decoding: dict[str, Any] = {}
    downloads: list[Download] = []


class TrialSettings(RecipeSettings, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """For a recipe that selects and adapts."""

    budgets: list[int | str]
    seeds: Count
    budget: int | str
    our_budgets: list[int | str]
    selectors: Contest
    ablations: list[str] | None = None

    def __post_init__(self) -> None:
        """Look everything up now, so that a slip does not show hours later."""
        for budget in (self.budget, *self.budgets, *self.our_budgets, *self.selectors.budgets):
            Budget.parse(budget)
        for rival in set(self.selectors.rivals) - {ORACLE}:
            find_selector(rival)
        find_adapter(self.selectors.adapter)
        if self.ablations and not set(self.ablations) <= ablations().keys():
            raise ValueError(f"the ablations are: {'; '.join(ablations())}")
