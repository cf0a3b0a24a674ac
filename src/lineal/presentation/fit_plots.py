"""Plots that need the model alone: its coefficients, and how a penalty shrinks them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.presentation.canvas import BLUE, GREY, INK, ORANGE, PALETTE, logarithmic, panel
from lineal.presentation.wording import number, printable
from lineal.record import tables

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from lineal.record.record import Record

_MOST_TERMS = 16
_MOST_CURVES = 60
_NAMED_CURVES = 6


def coefficients(model: Record) -> Figure:
    columns = tables.coefficient_columns(model)
    first = len(columns["term"]) - len(model.layout.shown_terms)  # past the intercept
    estimate, low, high, standardized = (
        np.asarray(columns[name], np.float64)[first:]
        for name in ("estimate", "ci_low", "ci_high", "standardized")
    )
    across = "Standardised estimate"
    if not np.isfinite(standardized).any():  # a constant target has no deviation to divide by
        standardized, across = estimate, "Estimate"
    shown = _largest(standardized, _MOST_TERMS)
    value = standardized[shown]
    scale = np.divide(value, estimate[shown], out=np.zeros(len(shown)), where=value != 0)
    low, high = low[shown] * scale, high[shown] * scale

    title = "Coefficients"
    if len(shown) < len(model.layout.shown_terms):
        title += f": the largest {len(shown)} of {len(model.layout.shown_terms):,}"
    figure, axes = panel(title, across + ", 95% interval" * bool(np.isfinite(low).any()), "")
    places = np.arange(len(shown))
    doubtful = (value == 0) | ((low <= 0) & (high >= 0))
    colours = np.where(doubtful, GREY, np.where(value < 0, ORANGE, BLUE)).tolist()
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.hlines(places, low, high, colours, linewidth=2)
    axes.scatter(value, places, s=20, c=colours, zorder=3)
    name_rows(axes, [model.layout.shown_terms[index] for index in shown])
    return figure


def _largest(values: Floats, count: int) -> Integers:
    order = np.argsort(-np.abs(values), kind="stable")[:count]
    return order[np.isfinite(values[order])]


def name_rows(axes: Axes, names: list[str]) -> None:
    """Annotations keep their text and fonts, whereas tick labels are remade at every drawing."""
    axes.set_yticks(range(len(names)))
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", left=False, labelleft=False)
    axes.spines["left"].set_visible(False)
    for place, name in enumerate(names):
        axes.annotate(
            printable(name),
            (0, place),
            (-5, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            ha="right",
            va="center",
            fontsize=9,
        )


def coefficient_path(model: Record, path: pl.DataFrame) -> Figure:
    figure, axes = panel("Coefficients along the path", "Alpha", "Standardised estimate")
    profile, alphas = model.profile, path["alpha"].to_numpy()
    curves = path["coef"].to_numpy() * (profile.x_spread / (profile.y_variance**0.5 or 1))
    chosen = curves[np.argmin(np.abs(alphas - model.solution.alpha))]
    order = np.lexsort((-np.abs(curves).max(axis=0), -np.abs(chosen)))[:_MOST_CURVES]
    for index, colour in zip(order[:_NAMED_CURVES], PALETTE, strict=False):
        axes.plot(alphas, curves[:, index], color=colour, zorder=3)
    # Labels are set afterwards, since matplotlib hides those that start with an underscore.
    named = order[:_NAMED_CURVES]
    legend = figure.legend(
        axes.lines,
        ["term"] * len(named),
        loc="outside lower center",
        ncols=2,
        fontsize=8,
        borderpad=0,
        labelspacing=0.25,
    )
    for text, index in zip(legend.get_texts(), named, strict=True):
        text.set_text(printable(model.layout.shown_terms[index]))
    axes.plot(alphas, curves[:, order[_NAMED_CURVES:]], color=GREY, linewidth=0.7, alpha=0.6)
    _mark_alpha(axes, model)
    return figure


def cross_validation(model: Record, path: pl.DataFrame) -> Figure:
    figure, axes = panel("Cross-validated error", "Alpha", "Held-out MSE")
    alphas, mse, error = (path[name].to_numpy() for name in ("alpha", "cv_mse", "cv_std_error"))
    axes.plot(alphas, mse, color=BLUE, label="mean of the folds")
    axes.fill_between(
        alphas, mse - error, mse + error, color=BLUE, alpha=0.18, lw=0, label="± 1 standard error"
    )
    _mark_alpha(axes, model)
    axes.legend(loc="upper left")
    return figure


def _mark_alpha(axes: Axes, model: Record) -> None:
    logarithmic(axes, "x")
    label = f"alpha = {number(model.solution.alpha, 3)}"
    axes.axvline(model.solution.alpha or 0, color=INK, linewidth=0.8, linestyle="--", label=label)
