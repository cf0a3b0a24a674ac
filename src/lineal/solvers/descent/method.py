"""Descent on a standardised problem, by the user's learning rate or by steps of its own.

With a learning rate, every step is the textbook's. Without one, each epoch finds a direction:
the gradient for batch descent, otherwise where a variance-reduced walk over the rows leads.
The weights then move to the lowest point that this direction and the previous move can reach.
So the loss never rises, whatever the outliers or the order of the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lineal import progress
from lineal.arrays import Floats
from lineal.solvers.descent import walk
from lineal.solvers.descent.divergence import BLOW_UP, diverged, first_bad_epoch
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.rows import StoredRows
from lineal.solvers.descent.schedule import Schedule

BATCH_TOLERANCE = 1e-12
STOCHASTIC_TOLERANCE = 1e-3

_LONGEST_ROW = 4.0  # times the mean squared length; a longer row is split into several visits
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, slots=True)
class Descent:
    """Where a descent ended, in the data's units."""

    coef: Floats
    losses: Floats  # the MSE on all rows after each epoch
    gap: float  # the last loss's relative excess over the optimum
    converged: bool


def run(
    problem: LossSurface, rows: StoredRows | None, schedule: Schedule, start: Floats | None = None
) -> Descent:
    """Descend from zero or from the coefficients `start`. Batch descent needs no `rows`."""
    weights = np.zeros(problem.width) if start is None else problem.standardised(start)
    tolerance = BATCH_TOLERANCE if rows is None else STOCHASTIC_TOLERANCE
    method = _searched if schedule.learning_rate is None else _plain
    epochs = method(problem, rows, schedule, weights)
    excesses = []
    with (
        progress.track("Descending", "epochs", schedule.epochs) as advance,
        np.errstate(all="ignore"),
    ):
        for weights in islice(epochs, schedule.epochs or _most_epochs(problem, rows)):
            excesses.append(problem.excess(weights))
            advance(1)
            if schedule.epochs is None and problem.gap(excesses[-1], tolerance) <= tolerance:
                break
    gap, losses = problem.gap(excesses[-1], tolerance), problem.best_loss + np.array(excesses)
    return Descent(weights * problem.factor + 0.0, losses, gap, gap <= tolerance)


def _most_epochs(problem: LossSurface, rows: StoredRows | None) -> int:
    """A budget of work, so that a hopeless descent ends in seconds and not hours."""
    cells = problem.width**2 + (0 if rows is None else 8 * rows.count * (problem.width + 8))
    return int(np.clip(10**10 // (cells + 1), 30, 10_000))


def _plain(
    problem: LossSurface, rows: StoredRows | None, schedule: Schedule, weights: Floats
) -> Iterator[Floats]:
    rate, rng = float(schedule.learning_rate or 0), _generator(schedule)
    ceiling = problem.best_loss + problem.excess(weights)
    history = [ceiling]
    if rows is not None:
        ceiling = BLOW_UP * max(ceiling, problem.variance)
    while True:
        if rows is None:
            weights = weights - rate * problem.gradient(weights)
        else:
            steps = walk.Walk(weights, rate, _batch(rows, schedule))
            for buffer in rows.epoch(rng):
                steps.over(*buffer)
            weights = steps.end()
        loss = problem.best_loss + problem.excess(weights)
        history.append(loss)
        if not loss <= ceiling + 1e-9 * problem.variance:
            better = _steady_rate(problem, rows, schedule)
            raise diverged(rate, better, first_bad_epoch(history), history[1:])
        if rows is None:  # a stable step on all the rows never raises the loss
            ceiling = min(ceiling, loss)
        yield weights


def _steady_rate(problem: LossSurface, rows: StoredRows | None, schedule: Schedule) -> float:
    if rows is None:
        return 1 / (2 * problem.curvature)
    longest = max(np.einsum("ij,ij->i", x, x).max(initial=0) for x, _, _ in rows.epoch(None))
    batch = _batch(rows, schedule)
    return walk.steady_rate(problem.curvature, problem.mean_length, longest, rows.count, batch)


def _searched(
    problem: LossSurface, rows: StoredRows | None, schedule: Schedule, weights: Floats
) -> Iterator[Floats]:
    rng = _generator(schedule)
    move = bend = np.zeros(problem.width)  # the last direction, and the Gram matrix times it
    while True:
        gradient = problem.gradient(weights)
        direction = -gradient
        if rows is not None and gradient.any():
            direction = _explore(problem, rows, gradient, _batch(rows, schedule), rng)
        if move @ bend > 0:  # A conjugate direction does not undo the last move's gain.
            direction = direction - (direction @ bend) / (move @ bend) * move
        move, bend = direction, problem.gram @ direction
        if move @ bend > _EPSILON * (move @ move):
            weights = weights - (gradient @ move) / (2 * move @ bend) * move
        else:  # The loss is flat to within rounding, so a step would be noise.
            move = np.zeros(problem.width)
        yield weights


def _explore(
    problem: LossSurface,
    rows: StoredRows,
    gradient: Floats,
    batch: int,
    rng: np.random.Generator | None,
) -> Floats:
    """One epoch of SVRG, averaged. The summary gives its full gradient without a second pass."""
    limit = _LONGEST_ROW * problem.mean_length
    # Only in a shuffled batch do the rows point different ways, which allows longer steps.
    rate = 0.5 / (problem.curvature + (limit if rng is None else limit / batch))
    steps = walk.Walk(np.zeros(problem.width), rate, batch, gradient)
    for buffer in rows.epoch(rng, limit):
        steps.over(*buffer)
    direction = steps.average()
    return direction if np.isfinite(direction @ direction) else -gradient


def _batch(rows: StoredRows, schedule: Schedule) -> int:
    return min(schedule.batch_size or rows.count, rows.count)


def _generator(schedule: Schedule) -> np.random.Generator | None:
    return np.random.default_rng(schedule.seed) if schedule.shuffle else None
