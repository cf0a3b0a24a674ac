"""Plots of a digest of the rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats
from lineal.presentation.canvas import BLUE, GREY, INK, panel
from lineal.presentation.digest import Digest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMED_ROWS = 3


def actual_predicted(digest: Digest, target: str) -> Figure:
    figure, axes = panel("Actual against predicted", f"Predicted {target}", f"Actual {target}")
    fitted = digest.figures["fitted"]
    _scatter(axes, digest, fitted, digest.figures["actual"])
    _diagonal(axes, float(fitted[0]))
    _legend(axes)
    return figure


def residuals(digest: Digest, target: str) -> Figure:
    figure, axes = panel("Residuals", f"Predicted {target}", "Actual − predicted")
    fitted, residual = digest.figures["fitted"], digest.figures["residual"]
    _scatter(axes, digest, fitted, residual)
    axes.axhline(0, color=INK, linewidth=0.8, linestyle="--")
    sampled = digest.sampled()
    across, up = _trend(fitted[sampled], residual[sampled])
    if len(across) > 2:
        axes.plot(across, up, color=INK, linewidth=1.8, label="local mean")
    _legend(axes)
    return figure


def qq(digest: Digest) -> Figure:
    studentised = "studentized" in digest.figures
    up = "Studentised residual" if studentised else "Standardised residual"
    figure, axes = panel("Normal Q-Q", "Normal quantile", up)
    scores, values = digest.residuals.against_normal()
    if not studentised and len(values):
        # A quantile fit's residuals do not average zero, and would lie beside the line.
        values = digest.residuals.standardised(values)
    axes.scatter(scores, values, s=12, color=BLUE, linewidths=0)
    _diagonal(axes, 0)
    return figure


def leverage(digest: Digest) -> Figure:
    figure, axes = panel("Leverage and influence", "Leverage", "Studentised residual")
    across, up = digest.figures["leverage"], digest.figures["studentized"]
    _scatter(axes, digest, across, up)
    axes.axhline(0, color=INK, linewidth=0.8, linestyle="--")
    named = [p for p in digest.most_influential(_NAMED_ROWS) if np.isfinite(up[p])]
    if named:
        label = "largest Cook's distance"
        axes.scatter(across[named], up[named], s=80, c="none", edgecolors=INK, label=label)
    _legend(axes)
    return figure


def _scatter(axes: Axes, digest: Digest, across: Floats, up: Floats) -> None:
    """The outline gets its own colour, lest it be taken for a fair share of the rows."""
    sampled, extreme = digest.sampled(), digest.extreme()
    count = int(sampled.sum())
    size, opacity = (np.interp(count, (100, 5000), ends) for ends in ((20, 7), (0.75, 0.28)))
    outline, _, sample = (
        axes.scatter(
            across[rows], up[rows], size, colour, alpha=alpha, lw=0, rasterized=count > 500
        )
        for rows, colour, alpha in (
            (~sampled, GREY, 0.6),
            (sampled & extreme, BLUE, 0.75),  # a faint lone dot would be missed
            (sampled & ~extreme, BLUE, opacity),
        )
    )
    if count < digest.rows:
        sample.set_label(f"{count:,} of {digest.rows:,} rows")
        outline.set_label("outline of the rest")


def _diagonal(axes: Axes, through: float) -> None:
    axes.axline((through, through), slope=1, color=INK, linewidth=0.8, linestyle="--")


def _legend(axes: Axes) -> None:
    """One line below the plot, where it covers no point."""
    handles, labels = axes.get_legend_handles_labels()
    if not handles:
        return
    legend = axes.figure.legend(
        handles[::-1],
        labels[::-1],
        loc="outside lower center",
        ncols=3,
        fontsize=8,
        columnspacing=1,
        handlelength=1.2,
        handletextpad=0.3,
        borderpad=0,
    )
    for handle in filter(None, legend.legend_handles):
        handle.set_alpha(1)


def _trend(across: Floats, up: Floats) -> tuple[Floats, Floats]:
    """Means in bands of about equal counts. Equal values of `across` share a band."""
    points = int(len(across) ** 0.5 / 3)
    band = np.searchsorted(np.quantile(across, np.linspace(0, 1, points + 1)[1:-1]), across)
    _, band, counts = np.unique(band, return_inverse=True, return_counts=True)
    return np.bincount(band, across) / counts, np.bincount(band, up) / counts
