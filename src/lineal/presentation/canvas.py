"""Create figures in lineal's style, and save them as bytes.

matplotlib is imported on first use. pyplot, which keeps global state, is never imported.
"""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lineal.errors import needs_extra
from lineal.presentation.lettering import fit_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# People with the common kinds of colour blindness can tell these colours apart.
BLUE, ORANGE, INK, GREY = "#2166ac", "#d95f02", "#1f2933", "#8793a0"
PALETTE = (BLUE, ORANGE, "#1b9e77", "#7b4fa3", "#c9a000", "#56b4e9", "#cc6699", "#6b4f2a")

_LOOK: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#e8ecf0",
    "legend.edgecolor": "none",
    "legend.fontsize": 9,
    "svg.hashsalt": "lineal",  # the same figure gives the same bytes
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "xtick.labelsize": 9,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 9,
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
_SUFFIXES = ((1e15, ""), (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))

_settings_lock = threading.RLock()  # matplotlib's settings are shared by all threads


def require_matplotlib(purpose: str = "Plotting") -> None:
    """Refuse if matplotlib is missing. Call this before any long pass over the data."""
    with needs_extra("plot", purpose):
        import_module("matplotlib")


@contextmanager
def drawing() -> Iterator[None]:
    """Make and save figures inside this. The caller's matplotlib settings return afterwards."""
    require_matplotlib()
    import matplotlib.style

    with _settings_lock, matplotlib.style.context(["default", _LOOK]):
        yield


def blank(title: str, width: float = 5.2) -> Figure:
    from lineal.presentation.notebook import NotebookFigure

    figure = NotebookFigure(figsize=(width, 3.7), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=11.5, fontweight="bold")
    return figure


def panel(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    """A figure of one plot."""
    figure = blank(title)
    return figure, labelled(figure.add_subplot(), across, up)


def labelled(axes: Axes, across: str, up: str) -> Axes:
    axes.set(xlabel=across, ylabel=up)
    axes.locator_params(nbins=6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(partial(_tick, axis))
    return axes


def logarithmic(axes: Axes, which: str) -> None:
    """Make the axis "x" or "y" logarithmic, with labels that need no mathematical typesetting."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(_major_tick)
    axis.set_minor_formatter(partial(_minor_tick, axis))


def _major_tick(value: float, _: object) -> str:
    return _brief(value, 3)


def _minor_tick(axis: Axis, value: float, _: object) -> str:
    low, high = sorted(axis.get_view_interval())
    digits = "2345678" if high < 4 * low else "25" if high < 50 * low else ""
    return _brief(value, 3) if f"{value:e}"[0] in digits else ""


def _tick(axis: Axis, value: float, _: object) -> str:
    """The fewest digits that tell the axis's ticks apart, with no offset hidden in a corner."""
    low, high = sorted(axis.get_view_interval())
    slack = (high - low) * 1e-4
    if abs(value) <= slack:
        return "0"
    digits = next((d for d in range(3, 17) if abs(float(f"{value:.{d}g}") - value) <= slack), 17)
    return _brief(value, digits) if max(-low, high) >= 1e4 else _brief(value, digits, 1e4)


def _brief(value: float, digits: int, plain_below: float = 1e3) -> str:
    if abs(value) < plain_below:
        text = f"{value:.{max(digits, 4)}g}"
    else:
        unit, suffix = next(pair for pair in _SUFFIXES if abs(value) >= pair[0])
        text = f"{value / unit:.{digits}g}{suffix}" if suffix else f"{value:.{digits}g}"
    return text.replace("-", "−")


def figure_bytes(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    options: dict[str, Any] = {"metadata": _UNDATED[kind]} if kind in _UNDATED else {}
    figure.savefig(buffer, format=kind, dpi=160, **options)
    return buffer.getvalue()


def browser_svg(figure: Figure) -> bytes:
    """SVG whose text is left to the reader's fonts, so those missing here do not matter."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return figure_bytes(fit_names(figure), "svg")
