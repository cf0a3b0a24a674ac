"""Whole lasso and elastic-net paths, with scikit-learn's interface."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from lineal.arrays import Floats
from lineal.errors import LinealError, listed
from lineal.estimators.base import X_CHECKS, FitArguments, read_targets, refusals, unmasked
from lineal.estimators.parameters import check_parameters
from lineal.estimators.penalised import effort_of, read_values, warn_unless_converged
from lineal.fitting.problems import prepare
from lineal.solvers.penalised.alphas import lasso_alphas
from lineal.solvers.penalised.joint import joint_path
from lineal.solvers.penalised.objective import Penalty
from lineal.solvers.penalised.path import solve
from lineal.solvers.penalised.problem import Problem

# These steer scikit-learn's own algorithm, and leave the answer as it is.
_HINTS = {"precompute", "Xy", "copy_X", "coef_init", "verbose", "check_input"}
_HINTS |= {"random_state", "selection", "do_screening"}


def lasso_path(X: Any, y: Any, **options: Any) -> tuple[Any, ...]:
    """The lasso with no intercept, along falling alphas. The options are those of `enet_path`."""
    return enet_path(X, y, l1_ratio=1.0, **options)


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int = 100,
    alphas: Any = None,
    return_n_iter: bool = False,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    **hints: Any,
) -> tuple[Any, ...]:
    """Give the alphas, the coefficients as terms × alphas, and the duality gaps.

    `alphas` is a count or the values. If y is a matrix, its targets share their non-zero terms,
    and the coefficients are targets × terms × alphas.
    """
    alphas = n_alphas if alphas is None else alphas
    check_parameters("the path", {**locals(), **hints})
    if hints.keys() - _HINTS:
        raise LinealError(f"Unexpected parameters: {listed(sorted(hints.keys() - _HINTS))}.")
    with refusals():
        X, y = check_array(unmasked(X, "X"), **X_CHECKS), read_targets(y)
        check_consistent_length(X, y)
    if positive and y.ndim > 1:
        raise LinealError("positive=True needs one target, as a vector.")
    with FitArguments(X, y.reshape(len(y), -1), None, y.ndim == 1).source(False) as source:
        problem = prepare(source).problem
    penalty = Penalty.mixed(l1_ratio, np.ones(X.shape[1]), bool(positive))
    grid, effort = read_alphas(alphas, eps, problem, penalty), effort_of(tol, max_iter)
    if y.ndim == 1:
        (path,) = solve(problem, penalty, grid, effort)
    else:
        path = joint_path(problem, penalty, grid, effort)
    warn_unless_converged([path])
    result = grid, np.moveaxis(path.coefs, 0, -1), path.gaps
    return (*result, path.iterations.tolist()) if return_n_iter else result


def read_alphas(alphas: Any, eps: float, problem: Problem, penalty: Penalty) -> Floats:
    """Falling alphas: those given, or that many from where the first term enters."""
    if not isinstance(alphas, Integral):
        return -np.sort(-read_values(alphas, "alphas"))
    if not penalty.l1.any():
        raise LinealError("With l1_ratio=0 no alpha empties the model. Give values as `alphas`.")
    return -np.sort(-lasso_alphas(problem, penalty, int(alphas), eps))
