"""A waterfall from the average prediction to that of one row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from lineal.presentation import canvas
from lineal.presentation.canvas import BLUE, GREY, INK, ORANGE
from lineal.presentation.fit_plots import name_rows
from lineal.presentation.lettering import with_installed_fonts
from lineal.presentation.wording import number, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from lineal.record.record import Record

_MOST_BARS = 12


def explanation_figure(model: Record, row: Mapping[str, float]) -> Figure:
    """`row` is one row of `explain`: the baseline, and then the moves."""
    (_, baseline), *moves = row.items()
    moves.sort(key=lambda move: -abs(move[1]))
    if len(moves) > _MOST_BARS:
        rest = moves[_MOST_BARS - 1 :]
        moves[_MOST_BARS - 1 :] = [(f"{len(rest):,} others", sum(size for _, size in rest))]
    sizes = np.array([size for _, size in moves])
    with canvas.drawing():
        target = printable(model.design.target)
        figure, axes = canvas.panel("What moved this prediction", target, "")
        _draw_steps(axes, np.cumsum([baseline, *sizes]), sizes)
        name_rows(axes, ["baseline", *(name for name, _ in moves), "prediction"])
        return with_installed_fonts(figure)


def _draw_steps(axes: Axes, totals: np.ndarray, sizes: np.ndarray) -> None:
    places = np.arange(len(sizes) + 2)
    colours = np.where(sizes < 0, ORANGE, BLUE).tolist()
    axes.use_sticky_edges = False  # which would put the start of a bar on the frame
    axes.barh(places[1:-1], sizes, 0.62, totals[:-1], color=colours, zorder=3)
    axes.vlines(totals, places[:-1], places[1:], GREY, linewidth=0.8)
    axes.scatter(totals[[0, -1]], places[[0, -1]], s=28, c=INK, zorder=3)
    axes.grid(axis="y", visible=False)
    signed = ("+" * int(size > 0) + number(size, 4) for size in sizes)
    for place, text in enumerate([number(totals[0], 4), *signed, number(totals[-1], 4)]):
        axes.annotate(
            text.replace("-", "−"),
            (1, place),
            (5, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            fontsize=9,
            fontweight="bold" if place in (0, places[-1]) else "normal",
        )
