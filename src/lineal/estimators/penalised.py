"""What the penalised estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lineal.arrays import Floats, as_numbers
from lineal.errors import LinealError, LinealWarning
from lineal.solvers.penalised.objective import Effort, Path, shortfall


class StoppedEarly(LinealWarning, ConvergenceWarning):  # type: ignore[misc]
    """A solver gave up. Filters for either library's warnings catch it."""


def effort_of(tol: float, max_iter: int | None) -> Effort:
    return Effort(tol) if max_iter is None else Effort(tol, max_iter)


def warn_unless_converged(paths: Iterable[Path]) -> None:
    if (gap := shortfall(paths)) is not None:
        message = (
            f"The solver stopped {gap:.1e} short of the optimality conditions. "
            "Raise `max_iter` or the penalty."
        )
        warnings.warn(message, StoppedEarly, stacklevel=3)


def read_values(given: Any, name: str, most: float = np.inf) -> Floats:
    """One or several alphas or ratios, as a vector."""
    values = np.ravel(as_numbers(given, name)).astype(np.float64)
    if not len(values):
        raise LinealError(f"`{name}` is empty.")
    wrong = values[~(np.isfinite(values) & (values >= 0) & (values <= most))]
    if len(wrong):
        limit = "finite" if most == np.inf else f"<= {most:g}"
        raise LinealError(f"`{name}` holds {wrong[0]}, but must be >= 0.0 and {limit}.")
    return values
