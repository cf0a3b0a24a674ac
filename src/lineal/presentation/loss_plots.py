"""Loss curves: how each gradient descent came down to the least-squares optimum."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.presentation.canvas import INK, PALETTE, blank, labelled, logarithmic, panel
from lineal.presentation.wording import number
from lineal.solvers.descent.schedule import acceleration, how_to_get_plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from lineal.record.record import Record

_SMALLEST_GAP = 1e-16
_FEW_EPOCHS = 40  # up to this many get a dot each, on an axis that is not logarithmic


@dataclass(frozen=True, slots=True)
class _Curve:
    label: str
    losses: Floats  # at the end of each epoch
    within: Sequence[tuple[float, float]] = ()  # the epochs done, in fractions, and the loss then


def one_descent(model: Record) -> Figure:
    figure, axes = panel("Loss by epoch", "Epoch", "Training MSE")
    faster = acceleration(model.stats)
    _draw_losses(axes, [_curve(faster or model.training.method, model, 1)], _optimum(model))
    _explain(figure, [model])
    return figure


def several_descents(models: Mapping[str, Record]) -> Figure:
    """The curves of models that were fitted on the same rows, beside their gaps to the optimum."""
    descents = {name: model for name, model in models.items() if model.solution.losses is not None}
    if not descents:
        raise LinealError("There is no loss curve to draw: no model was fitted by descent.")
    # The textbook standardises the target too, which divides every MSE by the target's variance.
    first = next(iter(descents.values()))
    standardised = first.stats.get("textbook") and first.profile.y_variance > 0
    unit = first.profile.y_variance if standardised else 1
    curves = [_curve(_label(name, model), model, unit) for name, model in descents.items()]
    optimum = min(map(_optimum, models.values())) / unit

    figure = blank("Gradient descent against the exact fit", width=9.6)
    panels = figure.subplots(1, 2 if optimum > 0 else 1, squeeze=False)[0]
    labelled(panels[0], "Epoch", "Training MSE" + ", standardised" * bool(standardised))
    _draw_losses(panels[0], curves, optimum)
    for axes in panels[1:]:
        _draw_gaps(labelled(axes, "Epoch", "Relative gap to the optimum"), curves, optimum)
    _explain(figure, list(descents.values()))
    return figure


def _label(name: str, model: Record) -> str:
    if faster := acceleration(model.stats):
        return f"{name}, by {faster}"
    return f"{name}, rate {number(model.stats.get('learning_rate'))}"


def _curve(label: str, model: Record, unit: float) -> _Curve:
    checks = model.stats.get("losses_within_epochs", [])
    within = [(check["epoch"], check["mse"] / unit) for check in checks]
    return _Curve(label, np.asarray(model.solution.losses) / unit, within)


def _optimum(model: Record) -> float:
    """The least-squares MSE, worked out from the model's own MSE and its gap."""
    return float(model.stats["mse"] / (1 + model.stats.get("gap", 0)))


def _explain(figure: Figure, models: Sequence[Record]) -> None:
    lines = []
    if any(acceleration(model.stats) for model in models):
        lines.append(f"Accelerated. {how_to_get_plain()}".replace("`", ""))
    if any("losses_within_epochs" in model.stats for model in models):
        lines.append("Thick lines join the ends of epochs. Thin lines show the noise within them.")
    if lines:
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8)


def _draw_losses(axes: Axes, curves: Sequence[_Curve], optimum: float) -> None:
    # Where the noise is drawn, the plot keeps to those epochs so that there is room to see it.
    noisy = max((len(curve.losses) for curve in curves if curve.within), default=0)
    if noisy:
        curves = [replace(curve, losses=curve.losses[:noisy]) for curve in curves]
    _draw_curves(axes, curves)
    axes.axhline(optimum, color=INK, linewidth=0.8, linestyle="--", label="least squares")
    highest = max(float(curve.losses.max()) for curve in curves)
    if highest > 20 * optimum > 1e-12 * highest:
        logarithmic(axes, "y")
    elif highest > optimum and noisy:
        # The first steps from random weights would otherwise flatten all the rest.
        axes.set_ylim(optimum - 0.05 * (highest - optimum), highest + 0.1 * (highest - optimum))
    axes.legend(loc="best")


def _draw_gaps(axes: Axes, curves: Sequence[_Curve], optimum: float) -> None:
    """Near the optimum the MSE looks flat. Its gap, on a logarithmic scale, still shows change."""
    gaps = [
        _Curve(curve.label, np.maximum(curve.losses / optimum - 1, _SMALLEST_GAP))
        for curve in curves
    ]
    _draw_curves(axes, gaps)
    logarithmic(axes, "y")


def _draw_curves(axes: Axes, curves: Sequence[_Curve]) -> None:
    # Hollow dots of different shapes stay visible where two curves coincide.
    for curve, colour, shape in zip(curves, cycle(PALETTE), cycle("osx")):
        count = len(curve.losses)
        (line,) = axes.plot(np.arange(1, count + 1), curve.losses, color=colour, label=curve.label)
        if count <= _FEW_EPOCHS:
            line.set(marker=shape, markersize=4, markerfacecolor="none")
        if curve.within:
            axes.plot(*np.transpose(curve.within), color=colour, lw=0.6, alpha=0.55, zorder=1.8)
    longest = max(len(curve.losses) for curve in curves)
    if longest > _FEW_EPOCHS:
        logarithmic(axes, "x")
        axes.set_xlim(0.8, 1.2 * longest)
    else:
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
