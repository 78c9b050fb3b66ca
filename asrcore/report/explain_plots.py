"""Pictures of one utterance. They all put a given time at the same place, so that they line up."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from rich.cells import cell_len

from asrcore.features.pitch import track_pitch
from asrcore.features.settings import FeatureSettings
from asrcore.features.spectrum import band_energies, power_spectrum
from asrcore.phones import POSITIONS
from asrcore.recognizer.description import state_names
from asrcore.report.explanation import Hearing
from asrcore.report.model_plots import state_phones
from asrcore.report.style import BLUE, COLOURS, FAINT, GREY, INK, ORANGE, RED, new_figure, styled
from asrcore.search.alignment import Spans, unit_spans
from asrcore.search.graph import JUNCTION
from asrcore.search.trellis import trace_back

LEFT, RIGHT = 0.75, 0.15  # margins, in inches
_INCHES_A_SECOND = 4.0  # room for the name of a short phone, on its side
_INCHES_A_LETTER = 0.075
_MOST_LANES = 7
_PALE = "#cfe6f5"


def page_width(seconds: float) -> float:
    return max(10.0, LEFT + RIGHT + _INCHES_A_SECOND * seconds)


def _panel(seconds: float, height: float, label: str = "") -> tuple[Figure, Axes]:
    width, whole = page_width(seconds), height + 0.35
    figure = new_figure(width, whole)
    figure.set_layout_engine("none")
    axes = figure.add_axes((LEFT / width, 0.27 / whole, 1 - (LEFT + RIGHT) / width, height / whole), ylabel=label)
    axes.set_xticks(np.arange(0, seconds, 0.1 if seconds < 1.5 else 0.5 if seconds < 10 else 1))
    axes.xaxis.set_major_formatter("{x:g} s")
    axes.set_xlim(0, seconds)
    return figure, axes


def _image(
    values: np.ndarray, shift: float, height: float, label: str, span: tuple[float, float], **look: object
) -> tuple[Figure, Axes]:
    """Of (T, N) values, whose columns cover `span` from the bottom up."""
    figure, axes = _panel(len(values) * shift, height, label)
    extent = (0, len(values) * shift, *span)
    axes.imshow(values.T, aspect="auto", origin="lower", extent=extent, interpolation="none", **look)  # type: ignore[arg-type]
    return figure, axes


def _times(count: int, shift: float) -> np.ndarray:
    return (np.arange(count) + 0.5) * shift


@styled()
def plot_waveform(samples: np.ndarray, settings: FeatureSettings) -> Figure:
    seconds = settings.frame_count(len(samples)) * settings.frame_shift
    figure, axes = _panel(seconds, 1.0, "amplitude")
    starts = np.arange(0, len(samples), max(round(len(samples) / page_width(seconds) / 100), 1))
    low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    times = (starts - (settings.frame_samples - settings.shift_samples) / 2) / settings.sample_rate  # frames' centres
    axes.fill_between(times, low, high, color=BLUE, linewidth=0.4)
    return figure


@styled()
def plot_spectrogram(samples: np.ndarray, settings: FeatureSettings) -> Figure:
    return _decibels(power_spectrum(samples, settings), settings, 2.0, "kHz", (0, settings.sample_rate / 2000))


@styled()
def plot_bands(samples: np.ndarray, settings: FeatureSettings) -> Figure:
    return _decibels(band_energies(samples, settings)[0], settings, 1.4, "mel band", (0.5, settings.bands + 0.5))


def _decibels(power: np.ndarray, settings: FeatureSettings, height: float, label: str, span: tuple) -> Figure:
    level = 10 * np.log10(power + 1e-10)
    floor = max(level.max() - 70, np.quantile(level, 0.1))
    return _image(level, settings.frame_shift, height, label, span, cmap="magma_r", vmin=floor)[0]


@styled()
def plot_features(values: np.ndarray, shift: float, label: str) -> Figure:
    """(T, D) values, each column on its own scale."""
    standard, span = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6), (-0.5, values.shape[1] - 0.5)
    return _image(standard, shift, 1.4, label, span, cmap="RdBu_r", vmin=-3, vmax=3)[0]


@styled()
def plot_pitch(samples: np.ndarray, settings: FeatureSettings) -> Figure:
    hertz, correlation = track_pitch(samples, settings)
    figure, axes = _panel(len(hertz) * settings.frame_shift, 1.0, "Hz")
    times = _times(len(hertz), settings.frame_shift)
    axes.plot(times, hertz, color=FAINT)
    axes.scatter(times, hertz, 12, BLUE, alpha=correlation.clip(0, 1) ** 3, linewidths=0, zorder=3, rasterized=True)
    axes.set_ylim(0.8 * hertz.min(), 1.2 * hertz.max())
    return figure


def _shift(heard: Hearing) -> float:
    return heard.model.front_end.settings.frame_shift


def _panel_for(heard: Hearing, height: float, label: str = "") -> tuple[Figure, Axes]:
    return _panel(len(heard.frames) * _shift(heard), height, label)


@styled()
def plot_scores(heard: Hearing) -> Figure:
    """A row for each HMM state of each phone, scored by the best of its tied states."""
    tree, path = heard.model.tree, heard.alignment.states
    names, root = state_names(tree), tree.root_of_state
    best = np.column_stack([heard.scores[:, root == row].max(axis=1) for row in range(len(names))])
    firsts = [row for row, name in enumerate(names) if name.endswith(".1")]
    below, span = best - best.max(axis=1, keepdims=True), (-0.5, len(names) - 0.5)
    look = {"cmap": "Blues", "vmin": np.quantile(below, 0.75) - 1, "vmax": 0}
    figure, axes = _image(below, _shift(heard), 0.035 * len(names) + 0.5, "", span, **look)
    axes.set_yticks(np.add(firsts, 1), [names[row].rpartition(".")[0] for row in firsts], size=7)
    axes.scatter(
        _times(len(path), _shift(heard)), root[path], 16, RED, edgecolors="white", linewidths=0.4, rasterized=True
    )
    axes.invert_yaxis()
    return figure


@styled()
def plot_trellis(heard: Hearing) -> Figure:
    """How many tokens lie how far behind each frame's best one, and where the path that won lay."""
    tokens, census, beam = heard.survey.tokens, heard.census, heard.model.decoding.beam
    winner = tokens[trace_back(tokens)][heard.survey.best_path()["state"] != JUNCTION]
    highest = max(beam / census.step, np.flatnonzero(census.counts.any(axis=0)).max(initial=0))
    crowd = census.counts[:, : round(1.15 * highest)]
    look = {"cmap": "Blues", "norm": LogNorm(0.4, 2 * crowd.max() + 1)}
    figure, axes = _image(crowd, _shift(heard), 2.0, "cost above the best", (0, crowd.shape[1] * census.step), **look)
    axes.plot((winner["frame"] + 0.5) * _shift(heard), winner["cost"], color=RED, clip_on=False)
    axes.axhline(beam, color=INK, linestyle="--", linewidth=0.8)
    axes.annotate("beam", (0, beam), (4, 3), textcoords="offset points")
    return figure


@styled()
def plot_tokens(heard: Hearing) -> Figure:
    counts = heard.census.counts.sum(axis=1)
    figure, axes = _panel_for(heard, 0.7, "tokens")
    axes.fill_between(_times(len(counts), _shift(heard)), counts, color=GREY, alpha=0.5, linewidth=0)
    axes.set_ylim(bottom=0)
    return figure


@styled()
def plot_posteriors(heard: Hearing) -> Figure:
    """Each phone's probability at each frame."""
    names, phone = np.unique(state_phones(heard.model), return_inverse=True)
    mass, times = np.zeros((len(heard.frames), len(names))), _times(len(heard.frames), _shift(heard))
    if heard.posteriors is not None:
        np.add.at(mass, (heard.posteriors.frames, phone[heard.posteriors.states]), heard.posteriors.weights)
    figure, axes = _panel_for(heard, 1.5, "probability")
    for number, column in enumerate(sorted(np.flatnonzero(mass.max(axis=0) > 0.02), key=lambda c: mass[:, c].argmax())):
        curve, colour = mass[:, column], COLOURS[number % len(COLOURS)]
        present = np.convolve(curve > 0.005, np.ones(3))[1:-1] > 0
        axes.fill_between(times, curve, where=present, facecolor=(colour, 0.2), edgecolor=colour)
        for start, end in np.flatnonzero(np.diff(curve > 0.1, prepend=False, append=False)).reshape(-1, 2):
            middle = np.average(times[start:end], weights=curve[start:end])
            _label(axes, middle, curve[start:end].max() + 0.12, names[column], curve[start:end].sum() * _shift(heard))
    axes.set(ylim=(0, 1.25), yticks=[0, 0.5, 1])
    return figure


def _boxes(
    axes: Axes, row: float, starts: np.ndarray, ends: np.ndarray, labels: Sequence[str], colours: object
) -> None:
    low, high = row - 0.42, row + 0.42
    corners = [[(start, low), (end, low), (end, high), (start, high)] for start, end in zip(starts, ends, strict=True)]
    axes.add_collection(PolyCollection(corners, facecolors=colours, edgecolors="white"), autolim=False)
    for start, end, label in zip(starts, ends, labels, strict=False):
        _label(axes, (start + end) / 2, row, label, end - start)


def _label(axes: Axes, time: float, height: float, text: str, seconds: float) -> None:
    """On its side, if it is wider than `seconds`."""
    inches = seconds / axes.get_xlim()[1] * axes.bbox.width / axes.figure.dpi
    if _INCHES_A_LETTER * max(map(cell_len, text.split("\n"))) <= inches:
        axes.text(time, height, text, ha="center", va="center", size=8)
    else:
        axes.text(time, height, text, ha="center", va="center", size=7, rotation=90)


@styled()
def plot_alignment(heard: Hearing) -> Figure:
    alignment, model = heard.alignment, heard.model
    starts = np.flatnonzero(np.diff(alignment.steps, prepend=-1))
    states, units = Spans(starts, starts, np.append(starts, len(alignment.steps))[1:]), unit_spans(alignment.steps)
    tiers: tuple[tuple[Spans, list[str], object], ...] = (
        (alignment.word_spans(), [model.lexicon.spellings[word] for word in alignment.words], (ORANGE, 0.35)),
        (units, [model.tree.phones.names[unit // POSITIONS] for unit in units.labels], _PALE),
        (states, [], (GREY, 0.35)),
    )
    figure, axes = _panel_for(heard, 1.15)
    for row, (spans, labels, colour) in enumerate(tiers):
        _boxes(axes, row, spans.starts * _shift(heard), spans.ends * _shift(heard), labels, [colour])
    axes.set_yticks(range(3), ["words", "phones", "states"])
    axes.set_ylim(2.5, -0.5)
    return figure


@styled()
def plot_lattice(heard: Hearing) -> Figure:
    """The likeliest words at each time, with their posteriors."""
    lanes = _lanes(_merged_links(heard))
    figure, axes = _panel_for(heard, 0.42 * max(len(lanes), 2), "words")
    for row, lane in enumerate(lanes):
        _, starts, ends, shares = zip(*lane, strict=True)
        labels = [f"{word}\n" + (f"{share:.0%}" if share >= 0.01 else "<1%") for word, _, _, share in lane]
        colours = [(BLUE, 0.08 + 0.42 * min(share, 1)) for share in shares]
        _boxes(axes, row, np.array(starts) * _shift(heard), np.array(ends) * _shift(heard), labels, colours)
    axes.set(ylim=(max(len(lanes), 2) - 0.5, -0.5), yticks=[])
    return figure


_Link = tuple[str, int, int, float]  # a word, its first and last frames, and its posterior


def _merged_links(heard: Hearing) -> list[_Link]:
    """Links of one word at about one time count as the likeliest of them."""
    lattice = heard.result.lattice
    assert lattice is not None
    links, posteriors = lattice.links, lattice.posteriors(lattice.costs(heard.model.decoding))
    times: dict[int, list[tuple[int, int]]] = {}
    mass: Counter[tuple[int, int, int]] = Counter()
    for link in np.argsort(-posteriors)[: (posteriors > 1e-5).sum()]:
        word, span = links["word"][link], tuple(lattice.frames[[links["source"][link], links["target"][link]]])
        if word >= 0:
            known = times.setdefault(word, [])
            known.append(next((each for each in known if each[0] <= sum(span) / 2 < each[1]), span))
            mass[word, *known[-1]] += posteriors[link]
    spellings = heard.model.lexicon.spellings
    return [(spellings[lattice.words[word]], start, end, share) for (word, start, end), share in mass.most_common()]


def _lanes(links: list[_Link]) -> list[list[_Link]]:
    """Each link goes in the first row where it overlaps no other."""
    lanes: list[list[_Link]] = [[] for _ in range(_MOST_LANES)]
    for link in links:
        free = (lane for lane in lanes if all(link[2] <= other[1] or other[2] <= link[1] for other in lane))
        next(free, []).append(link)
    return [lane for lane in lanes if lane]


@styled()
def plot_gain(heard: Hearing, gain: np.ndarray) -> Figure:
    """(T,) how much more likely adaptation made each frame."""
    figure, axes = _panel_for(heard, 1.1, "gain, nats")
    edges = np.arange(len(gain) + 1) * _shift(heard)
    axes.stairs(gain.clip(min=0), edges, fill=True, color=ORANGE)
    axes.stairs(gain.clip(max=0), edges, fill=True, color=BLUE)
    return figure
