"""The page that `asrcore explain` writes."""

import base64
import io
from difflib import SequenceMatcher

import numpy as np
import soundfile
from matplotlib.figure import Figure

from asrcore.acoustic.likelihood import some_log_likelihoods
from asrcore.features.extract import static_features
from asrcore.files import PathLike
from asrcore.report import explain_plots as plots
from asrcore.report.explanation import Explanation, Hearing
from asrcore.report.model_plots import plot_gsd, plot_state, state_changes
from asrcore.report.page import write_page
from asrcore.report.style import svg


def write_explanation(path: PathLike, explanation: Explanation) -> None:
    heard, settings = explanation.heard, explanation.heard.model.front_end.settings
    figures = _sound_figures(explanation) | _search_figures(heard)
    if explanation.adapted is not None:
        figures |= _change_figures(heard, explanation.adapted, explanation.utterance.speaker)
    seconds = len(heard.frames) * settings.frame_shift
    write_page(
        path,
        "explain.html",
        title=f"How {explanation.utterance.id} was recognised",
        said=explanation.utterance.text,
        heard=heard,
        adapted=explanation.adapted,
        settings=settings,
        seconds=seconds,
        compared=_compared,
        layout={"width": plots.page_width(seconds), "left": plots.LEFT, "right": plots.RIGHT},
        audio=_wav(explanation.samples, settings.sample_rate),
        figures={name: svg(figure) for name, figure in figures.items()},
    )


def _sound_figures(explanation: Explanation) -> dict[str, Figure]:
    samples, settings = explanation.samples, explanation.heard.model.front_end.settings
    return {
        "waveform": plots.plot_waveform(samples, settings),
        "spectrogram": plots.plot_spectrogram(samples, settings),
        "bands": plots.plot_bands(samples, settings),
        "cepstra": plots.plot_features(static_features(samples, settings), settings.frame_shift, "coefficient"),
        "pitch": plots.plot_pitch(samples, settings),
        "frames": plots.plot_features(explanation.heard.frames, settings.frame_shift, "dimension"),
    }


def _search_figures(heard: Hearing) -> dict[str, Figure]:
    return {
        "scores": plots.plot_scores(heard),
        "trellis": plots.plot_trellis(heard),
        "tokens": plots.plot_tokens(heard),
        "posteriors": plots.plot_posteriors(heard),
        "alignment": plots.plot_alignment(heard),
        "lattice": plots.plot_lattice(heard),
    }


def _change_figures(before: Hearing, after: Hearing, speaker: str | None) -> dict[str, Figure]:
    """Both models score the same frames along the adapted model's path, so that only the Gaussians differ."""
    path, normalised = after.alignment.states, after.is_normalised
    versions, times = (each.model.acoustics(speaker, normalised) for each in (before, after)), np.arange(len(path))
    old, new = (some_log_likelihoods(each.gaussians, after.frames, times, path) for each in versions)
    gsd = state_changes(before.model, after.model, speaker, normalised)
    moved_most = max(path, key=(gsd * after.model.tree.is_speech).item, default=0)
    return {
        "adapted_alignment": plots.plot_alignment(after),
        "gain": plots.plot_gain(after, new - old),
        "gsd": plot_gsd(before.model, gsd, np.unique(path)),
        "state": plot_state(before.model, moved_most, after.model, speaker, normalised),
    }


def _compared(text: str, answer: str) -> list[tuple[str, bool]]:
    """Each word of a hypothesis, and whether it differs from the answer."""
    blocks = SequenceMatcher(None, text.split(), answer.split(), autojunk=False).get_matching_blocks()
    same = {start + step for start, _, size in blocks for step in range(size)}
    return [(word, place not in same) for place, word in enumerate(text.split())]


def _wav(samples: np.ndarray, rate: int) -> str:
    file = io.BytesIO()
    soundfile.write(file, 0.9 * samples / max(abs(samples).max(), 1e-3), rate, format="WAV", subtype="PCM_16")
    return base64.b64encode(file.getvalue()).decode()
