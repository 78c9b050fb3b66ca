"""Look inside an experiment's pool, with its true transcripts at hand. Each function gives plain data for a report."""

from collections.abc import Container
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from asrcore.phones import POSITIONS, SILENCE
from asrcore.scoring.calibration import expected_calibration_error, reliability_bins, roc_area
from asrcore.search.alignment import Alignment
from asrcore.selection.budget import BudgetLike
from asrcore.selection.gsd import model_changes
from asrcore.selection.kl import KL
from asrcore.workflow.experiments.experiment import Experiment


def calibration(experiment: Experiment, selector: KL, fitted_on: Container[str]) -> dict[str, Any]:
    """How far the unadapted recogniser's confidence in a name holds, on the utterances that it was not fitted on.

    There are two: the one that `decode` gives, and the paper's, which is a share of only the few best hypotheses.
    """
    evidence = experiment.evidence()
    is_unseen = np.array([id not in fitted_on for id in evidence.ids])
    is_right = np.array([each.hypotheses[0].words == experiment.truth[each.id] for each in evidence.results])[is_unseen]
    decoded, papers = evidence.confidences[is_unseen], selector.confidences(evidence)[is_unseen]
    is_confident = papers > selector.threshold
    return {
        "utterances": is_unseen.sum(),
        "decode": _reliability(decoded, is_right),
        "paper": _reliability(papers, is_right),
        "confident": is_confident.mean(),
        "confident_right": is_right[is_confident].mean() if is_confident.any() else None,
    }


def _reliability(confidences: np.ndarray, is_right: np.ndarray) -> dict[str, Any]:
    return {
        "bins": reliability_bins(confidences, is_right),
        "error": expected_calibration_error(confidences, is_right),
        "roc_area": roc_area(confidences, is_right),
    }


def matching(experiment: Experiment, selector: KL, budget: BudgetLike) -> dict[str, Any]:
    """The distributions of KL selection, with the task's commonest names first, and its objective by step."""
    trace = selector.trace(experiment.evidence(), budget, experiment.truth)
    order = np.argsort(-trace.task, kind="stable")
    shares = {key: getattr(trace, key)[order].round(7) for key in ("task", "after_stage_one", "after_stage_two")}
    names = [trace.units[unit] for unit in order]
    return {"names": names, **shares, "objective": trace.objective.round(5), "human_steps": trace.human_steps}


def model_change(experiment: Experiment) -> dict[str, dict[str, Any]]:
    """For each speaker: GSD by state, and the phone error rate in each fifth of the segments in order of sGSD."""
    errors, speakers = _phone_errors(experiment), {}
    for speaker, change in model_changes(experiment.evidence()).items():
        rows = [row for row in np.argsort(change.segment_gsd, kind="stable") if change.ids[row] in errors]
        fifths = [fifth for fifth in np.array_split([errors[change.ids[row]] for row in rows], 5) if len(fifth)]
        speakers[speaker] = {
            "phone_error": [wrong / max(said, 1) for wrong, said in (fifth.sum(axis=0) for fifth in fifths)],
            "gsd": change.gsd.round(4),
            "occupancy": change.occupancy,
            "with_frames": _rank_correlation(change.gsd, change.occupancy),
            "with_silence": _rank_correlation(change.segment_gsd, change.silence_share),
        }
    return speakers


def _phone_errors(experiment: Experiment) -> dict[str, tuple[int, int]]:
    """The errors and the phones said, for each utterance whose transcript can be aligned."""
    pool = experiment.pool
    guesses = {id: label.words for id, label in pool.machine_labels().items()}
    said, heard = (
        {id: _phones(each) for id, each in pool.align(words).items()} for words in (experiment.truth, guesses)
    )
    return {id: (Levenshtein.distance(phones, heard[id]), len(phones)) for id, phones in said.items() if id in heard}


def _phones(alignment: Alignment) -> list[int]:
    phones = alignment.unit_spans().labels // POSITIONS
    return phones[phones != SILENCE].tolist()


def _rank_correlation(a: np.ndarray, b: np.ndarray) -> float | None:
    from scipy.stats import spearmanr

    return spearmanr(a, b).statistic if np.ptp(a) and np.ptp(b) else None
