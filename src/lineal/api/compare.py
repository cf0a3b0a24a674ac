"""The exact fit beside the three kinds of descent, or beside other losses."""

from __future__ import annotations

import math
import os
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import polars as pl

from lineal.api.fit import fit
from lineal.api.model import Model
from lineal.data.inputs import reading_of
from lineal.data.opening import as_meant
from lineal.data.readers import open_table
from lineal.errors import (
    LinealError,
    LinealWarning,
    check_choice,
    check_flag,
    listed,
    on_command_line,
    option,
    warn,
)
from lineal.fitting.plan import Plan
from lineal.keywords import Options, showing
from lineal.names import names_of
from lineal.options import CompareOptions, DescentOptions, Names
from lineal.solvers.descent.divergence import DivergenceError
from lineal.solvers.descent.walk import load_kernels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OWN_SETTINGS = tuple(DescentOptions.__annotations__)
_LOSSES = ("mse", "mae", "huber")
_METRICS = ("mae", "mse", "rmse")

Plans: TypeAlias = dict[str, dict[str, Any]]  # for each model, its own options of `fit`


@dataclass(frozen=True, slots=True, repr=False)
class Comparison:
    """One model for each solver or loss, all trained on the same rows."""

    models: dict[str, Model]
    seconds: dict[str, float]
    varied: str  # the option of `fit` that they differ in
    textbook: bool = False

    def table(self) -> pl.DataFrame:
        """One row a model. A solver's `gap` is its MSE's relative excess over the optimum."""
        return pl.DataFrame([self._row(name) for name in self.models])

    def figure(self) -> Figure:
        """The loss curves of the descents, as a matplotlib figure."""
        from lineal.presentation.plots import loss_figure

        return loss_figure({name: model.record for name, model in self.models.items()})

    def __repr__(self) -> str:
        from lineal.presentation.comparison import comparison_text

        return comparison_text(self.table())

    def _row(self, name: str) -> dict[str, Any]:
        stats = self.models[name].stats
        row = {self.varied: name, **{metric: stats[metric] for metric in _METRICS}}
        if self.varied == "solver":
            row |= {"gap": stats.get("gap", 0.0), "epochs": stats.get("epochs")}
        row["seconds"] = self.seconds[name]
        for rows in ("test", "cv"):
            row |= {f"{rows}_{metric}": stats[rows][metric] for metric in _METRICS if rows in stats}
        if self.varied == "solver":
            row["algorithm"] = stats.get("algorithm")
        if self.textbook:
            row |= {setting: stats.get(setting) for setting in ("batch_size", "learning_rate")}
            row["standardized_mse"] = stats["mse"] / (stats["baseline"]["mse"] or math.nan)
        return row


@showing(CompareOptions)
def compare(
    data: Any,
    target: Any = None,
    *,
    batch: Mapping[str, Any] | None = None,
    minibatch: Mapping[str, Any] | None = None,
    sgd: Mapping[str, Any] | None = None,
    losses: bool | Names = False,
    textbook: bool = False,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Fit with every solver, or with several losses, and set the errors side by side.

    `batch`, `minibatch` and `sgd` hold each kind's own settings, such as `{"epochs": 15}`.
    `losses` is True for "mse", "mae" and "huber", or a list of some of them.
    `textbook` runs plain descents from random weights, where the default is to accelerate them.
    """
    check_flag("textbook", textbook)
    if losses and textbook:
        raise LinealError(f"{option('losses')} cannot be used with {option('textbook')}.")
    descents = {"batch": batch, "minibatch": minibatch, "sgd": sgd}
    varied = "loss" if losses else "solver"
    plans = _loss_plans(losses, descents) if losses else _solver_plans(descents, textbook)
    _check(plans, Options(options))
    data, target = as_meant(data, target)
    data = _opened(data, Options(options))
    if not losses:
        load_kernels()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LinealWarning)
        models, seconds = _run(data, target, plans, options)
    _warn_once(caught, models.values())
    return Comparison(models, seconds, varied, textbook)


def _solver_plans(descents: Mapping[str, Any], textbook: bool) -> Plans:
    for solver, settings in descents.items():
        known = isinstance(settings, Mapping) and set(settings) <= set(_OWN_SETTINGS)
        if not (settings is None or known):
            raise LinealError(f"{option(solver)} must be a mapping of {listed(_OWN_SETTINGS)}.")
    plans: Plans = {"exact": {}}
    for solver, settings in descents.items():
        plans[solver] = {"solver": solver, "textbook": textbook, **(settings or {})}
        if textbook and solver != "batch":
            plans[solver].setdefault("shuffle", False)
    return plans


def _loss_plans(losses: bool | Names, descents: Mapping[str, Any]) -> Plans:
    if any(descents.values()):
        raise LinealError(f"{option('losses')} cannot be used with the settings of descent.")
    names = _LOSSES if losses is True else names_of(losses)
    for name in names:
        check_choice("losses", name, _LOSSES)
    return {name: {"loss": name} for name in names}


def _run(
    data: Any, target: Any, plans: Plans, options: Mapping[str, Any]
) -> tuple[dict[str, Model], dict[str, float]]:
    models, seconds = {}, {}
    for name, settings in plans.items():
        # `diagnose` brings the MAE. For least squares it brings residual checks too, so that fit
        # is timed without them, in a second run that has nothing left to compile.
        least_squares = name in ("exact", "mse")
        if least_squares:
            models[name] = fit(data, target, diagnose=True, **options)
        started = time.perf_counter()
        try:
            model = fit(data, target, diagnose=not least_squares, **options, **settings)
        except DivergenceError as error:
            error.args = (_naming_the_solver(str(error), name),)
            raise
        seconds[name] = time.perf_counter() - started
        models.setdefault(name, model)
    return models, seconds


def _naming_the_solver(message: str, solver: str) -> str:
    """In the command, each kind of descent has a flag of its own for the learning rate."""
    if on_command_line.get():
        return message.replace(option("learning_rate"), option(f"{solver}_learning_rate"))
    return f"With {option('solver', solver)}: {message}"


def _warn_once(caught: list[warnings.WarningMessage], models: Iterable[Model]) -> None:
    """Every fit has the same to say about the data, so join the distinct notes that warned."""
    said = " ".join(str(each.message) for each in caught if each.category is LinealWarning)
    if notes := dict.fromkeys(note for model in models for note in model.notes if note in said):
        warn(" ".join(notes))
    for each in caught:
        if each.category is not LinealWarning:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def _check(plans: Plans, options: Options) -> None:
    """Refuse bad settings before the first fit, and not after the third."""
    for name in options.given.keys() - CompareOptions.__annotations__.keys():
        hint = ""
        if name in _OWN_SETTINGS:
            hint = f' Give it to one kind, as in sgd={{"{name}": ...}}.'
        elif name == "cluster":
            hint = f" To keep groups whole, use {option('split_by')}."
        raise LinealError(f"compare does not take {option(name)}.{hint}")
    for settings in plans.values():
        Plan.of(Options(options.given | settings))


def _opened(data: Any, options: Options) -> Any:
    """Open files and streams once for all the fits, since a stream cannot be read again."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    readable = isinstance(first, str | os.PathLike) or hasattr(type(data), "__enter__")
    if not readable or "scheduler" in options.given:
        return data
    return open_table(data, reading_of(options))
