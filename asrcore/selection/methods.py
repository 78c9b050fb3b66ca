"""The selectors by name."""

from asrcore.adaptation.methods import look_up
from asrcore.errors import UserError
from asrcore.selection.budget import ROUNDING, Budget
from asrcore.selection.coverage import Coverage
from asrcore.selection.evidence import Evidence
from asrcore.selection.gsd import GSD, CorrectedGSD
from asrcore.selection.kl import KL
from asrcore.selection.selector import LowestConfidence, Random, Selector

DEFAULT_SELECTOR = "coverage"
SELECTORS: dict[str, Selector] = {
    DEFAULT_SELECTOR: Coverage(),
    "random": Random(),
    "confidence": LowestConfidence(),
    "kl": KL(),
    "kl-stage1": KL(stage_two="all"),
    "kl-stage2": KL(stage_one="random"),
    "kl-random": KL(stage_one="random", stage_two="all"),
    "kl-confidence": KL(stage_one="confidence", stage_two="all"),
    "gsd": GSD(),
    "gsd-corrected": CorrectedGSD(),
    "gsd-random": Random(adapter="map"),
    "gsd-confidence": LowestConfidence(adapter="map"),
}


def find_selector(method: str | Selector | None = None) -> Selector:
    """By name, or as `module:name` for a Selector or its class."""
    found = look_up(method or DEFAULT_SELECTOR, SELECTORS, "selector")
    selector = found() if isinstance(found, type) and issubclass(found, Selector) else found
    if not isinstance(selector, Selector):
        raise UserError(f"{method} is not a selector", "Derive it from asrcore.Selector, and give it a `rank` method.")
    return selector


def checked_choice(selector: Selector, evidence: Evidence, budget: Budget) -> list[str]:
    """`selector.choose`, held to the rules, as it may be someone's own."""
    chosen = list(selector.choose(evidence, budget))
    rows = {evidence.ids[row]: row for row in evidence.candidates}
    if len(set(chosen)) < len(chosen) or not rows.keys() >= set(chosen):
        raise UserError(f"{type(selector).__name__} chose an utterance twice, or one that is not a candidate")
    spent = budget.costs(evidence.seconds)[[rows[id] for id in chosen]].sum()
    if spent > budget.within(evidence.seconds).amount + 2 * ROUNDING:
        raise UserError(f"{type(selector).__name__} chose more than the budget of {budget}")
    return chosen
