"""How every plot looks, and how it gets into a page."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from cycler import cycler
from markupsafe import Markup
from matplotlib.figure import Figure

INK, GREY, FAINT = "#1f2933", "#6b7683", "#e3e7eb"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # The browser draws the text, and has fonts for every script.
    "svg.hashsalt": "asrcore",
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a user's word is a dollar sign.
    "xtick.color": GREY,
    "ytick.color": GREY,
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw in the project's style, and leave the user's own plots alone. It also serves as a decorator."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class _Figure(Figure):
    def _repr_svg_(self) -> str:
        """A notebook displays it, even without pyplot."""
        return str(svg(self))


def new_figure(width: float = 9.0, height: float = 3.4) -> Figure:
    """Sizes are in inches, and the column of a page is 9 wide."""
    return _Figure((width, height), layout="constrained")


def svg(figure: Figure) -> Markup:
    """The figure as an <svg> element."""
    text = io.StringIO()
    with styled():
        figure.savefig(text, format="svg", dpi=144, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Markup("<svg" + text.getvalue().partition("<svg")[2])
