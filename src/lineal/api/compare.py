"""The exact fit and the three kinds of descent, side by side."""

import os
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from lineal.api.fit import fit
from lineal.api.model import Model
from lineal.data.inputs import reading_of
from lineal.data.readers import open_table
from lineal.errors import LinealError, LinealWarning, listed, option, warn
from lineal.fitting.methods import choose_method
from lineal.keywords import Options, showing
from lineal.options import CompareOptions, DescentOptions
from lineal.solvers.descent.walk import load_kernels

_OWN_SETTINGS = tuple(DescentOptions.__annotations__)
_METRICS = ("mae", "mse", "rmse")


@dataclass(frozen=True, slots=True, repr=False)
class Comparison:
    """One model a solver, all trained on the same rows."""

    models: dict[str, Model]
    seconds: dict[str, float]

    def table(self) -> pl.DataFrame:
        """One row a solver. `gap` is its MSE's relative excess over the optimum."""
        return pl.DataFrame([self._row(solver) for solver in self.models])

    def __repr__(self) -> str:
        from lineal.presentation.text import frame_text

        return frame_text(self.table())

    def _row(self, solver: str) -> dict[str, Any]:
        stats = self.models[solver].stats
        return {
            "solver": solver,
            **{name: stats[name] for name in _METRICS},
            "gap": stats.get("gap", 0.0),
            "epochs": stats.get("epochs"),
            "seconds": self.seconds[solver],
            **{f"test_{name}": stats["test"][name] for name in _METRICS if "test" in stats},
        }


@showing(CompareOptions)
def compare(
    data: Any,
    target: Any = None,
    *,
    batch: Mapping[str, Any] | None = None,
    minibatch: Mapping[str, Any] | None = None,
    sgd: Mapping[str, Any] | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Fit with every solver.

    `batch`, `minibatch` and `sgd` hold each kind's own settings, such as `{"epochs": 15}`.
    """
    plans: dict[Any, Mapping[str, Any]] = {
        "exact": {},
        "batch": batch or {},
        "minibatch": minibatch or {},
        "sgd": sgd or {},
    }
    _check(plans, Options(options))
    data = _opened(data, Options(options))
    load_kernels()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LinealWarning)
        comparison = _run(data, target, plans, options)
    _warn_once(caught, comparison.models.values())
    return comparison


def _run(
    data: Any, target: Any, plans: Mapping[Any, Mapping[str, Any]], options: Mapping[str, Any]
) -> Comparison:
    # `diagnose` brings the MAE. For the exact fit it brings residual checks too, so that fit is
    # timed without them, in a second run that has nothing left to compile.
    models, seconds = {"exact": fit(data, target, diagnose=True, **options)}, {}
    for solver, settings in plans.items():
        started = time.perf_counter()
        model = fit(data, target, solver=solver, diagnose=solver != "exact", **options, **settings)
        seconds[solver] = time.perf_counter() - started
        models.setdefault(solver, model)
    return Comparison(models, seconds)


def _warn_once(caught: list[warnings.WarningMessage], models: Iterable[Model]) -> None:
    """Every fit has the same to say about the data, so join the distinct notes that warned."""
    said = " ".join(str(each.message) for each in caught if each.category is LinealWarning)
    if notes := dict.fromkeys(note for model in models for note in model.notes if note in said):
        warn(" ".join(notes))
    for each in caught:
        if each.category is not LinealWarning:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def _check(plans: Mapping[str, Mapping[str, Any]], options: Options) -> None:
    """Refuse bad settings before the first fit, and not after the third."""
    for name in options.given.keys() - CompareOptions.__annotations__.keys():
        hint = f' Give it to one kind, as in sgd={{"{name}": ...}}.'
        raise LinealError(f"compare does not take {option(name)}.{hint * (name in _OWN_SETTINGS)}")
    for solver, settings in plans.items():
        if not isinstance(settings, Mapping) or not set(settings) <= set(_OWN_SETTINGS):
            raise LinealError(f"{option(solver)} must be a mapping of {listed(_OWN_SETTINGS)}.")
        choose_method(Options({"solver": solver, **settings}))


def _opened(data: Any, options: Options) -> Any:
    """Open files and streams once for all four fits, since a stream cannot be read again."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    readable = isinstance(first, str | os.PathLike) or hasattr(type(data), "__enter__")
    if not readable or "scheduler" in options.given:
        return data
    return open_table(data, reading_of(options))
