"""The lasso for several targets that share their terms, by accelerated proximal gradients.

The MSEs add up, and the penalty falls on the length of each term's vector of coefficients.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.penalised.objective import (
    LEAST_VIOLATION,
    Conditions,
    Effort,
    Path,
    Penalty,
    dot,
    reciprocal,
)
from lineal.solvers.penalised.problem import Problem


def joint_path(problem: Problem, penalty: Penalty, alphas: Floats, effort: Effort) -> Path:
    """Solve at falling alphas. The path's coefficients are alphas × targets × terms."""
    coefs = np.zeros(problem.xy.T.shape)
    conditions = Conditions(penalty, problem.variances, problem.y_variances.sum())
    per_spread = reciprocal(np.sqrt(problem.variances * conditions.y_variance))
    tolerance = max(effort.tolerance / 100, LEAST_VIOLATION)
    parts = []
    for alpha in alphas:
        l1, l2 = alpha * penalty.l1, alpha * penalty.l2
        ahead, momentum, curvature, steps = coefs, 0, 1.0, 0
        while steps < 10 * effort.iterations:
            steps += 1
            moved, curvature = _step(problem, ahead, l1, l2, curvature)
            pressure = (moved - ahead) * problem.variances * curvature
            momentum = 0 if np.vdot(pressure, moved - coefs) < 0 else momentum + 1
            coefs, ahead = moved, moved + (moved - coefs) * momentum / (momentum + 3)
            if (_lengths(pressure) * per_spread).max() <= tolerance / 4:
                break
        # Along each term's own direction, the conditions are those of one target.
        gradients, lengths = _gradients(problem, coefs), _lengths(coefs)
        held = (l1 + l2 * lengths) * (lengths > 0)
        along = held + _lengths(gradients - held * coefs * reciprocal(lengths))
        part = conditions.check(np.array([alpha]), lengths[None], along[None], steps, tolerance)
        parts.append(Path(coefs[None], part.violations, part.gaps, part.iterations, part.converged))
    return Path.joined(parts)


def _step(
    problem: Problem, start: Floats, l1: Floats, l2: Floats, curvature: float
) -> tuple[Floats, float]:
    """One shrunken gradient step, made shorter until the loss curves no more than assumed."""
    gradients = _gradients(problem, start)
    while True:
        rates = reciprocal(curvature * problem.variances)
        free = start + rates * gradients
        moved = free * np.maximum(1 - l1 * rates * reciprocal(_lengths(free)), 0) / (1 + l2 * rates)
        move = moved - start
        met = np.vdot(move, problem.xy.T - _gradients(problem, move))
        if met <= curvature * np.vdot(move, move * problem.variances) or curvature > move.shape[1]:
            return moved, curvature
        curvature *= 2


def _gradients(problem: Problem, coefs: Floats) -> Floats:
    return np.array([problem.gradients(coef, target) for target, coef in enumerate(coefs)])


def _lengths(values: Floats) -> Floats:
    return np.asarray(np.sqrt(dot(values.T, values.T)))
