"""Run a descent on a standardised problem, with plain steps or accelerated ones.

An accelerated epoch first finds a direction. For batch descent that is the gradient, which gives
the method of conjugate gradients. For the others it is where one epoch of SVRG (stochastic
variance-reduced gradient) leads. The weights then move to the lowest point that this direction
and the previous move can reach, so the loss never rises, whatever the outliers or the rows' order.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lineal import progress
from lineal.arrays import Floats
from lineal.solvers.descent.plain import PlainDescent
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.rows import StoredRows
from lineal.solvers.descent.schedule import PLAIN, Schedule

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
    learning_rate: float | None  # of plain steps
    losses_within_epochs: list[float]  # only the textbook experiment measures these


def run(
    problem: LossSurface, rows: StoredRows | None, schedule: Schedule, start: Floats | None = None
) -> Descent:
    """Descend, from the coefficients `start` if they are given. Batch descent needs no `rows`."""
    weights = _first_weights(problem, schedule) if start is None else problem.standardised(start)
    tolerance = BATCH_TOLERANCE if rows is None else STOCHASTIC_TOLERANCE
    plain = PlainDescent(problem, rows, schedule) if schedule.algorithm == PLAIN else None
    epochs = plain.epochs(weights) if plain else _accelerated(problem, rows, schedule, weights)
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
    rate, within = (plain.rate, plain.losses_within_epochs) if plain else (None, [])
    return Descent(weights * problem.factor + 0.0, losses, gap, gap <= tolerance, rate, within)


def _first_weights(problem: LossSurface, schedule: Schedule) -> Floats:
    """Zeros, or the textbook's draw from [0, 1), which is meant for a standardised target."""
    if not schedule.textbook:
        return np.zeros(problem.width)
    draw = np.random.default_rng(schedule.seed).random(problem.width)
    return np.where(problem.factor > 0, draw * np.sqrt(problem.variance), 0.0)


def _most_epochs(problem: LossSurface, rows: StoredRows | None) -> int:
    """A budget of work, so that a hopeless descent ends in seconds and not hours."""
    walked = 0 if rows is None else 8 * rows.count * (rows.form.width + 8)
    cells = problem.covariances.xx.size + walked
    return int(np.clip(10**10 // (cells + 1), 30, 10_000))


def _accelerated(
    problem: LossSurface, rows: StoredRows | None, schedule: Schedule, weights: Floats
) -> Iterator[Floats]:
    rng = schedule.generator()
    move = bend = np.zeros(problem.width)  # the last direction, and the Gram matrix times it
    while True:
        gradient = problem.gradient(weights)
        direction = -gradient
        if rows is not None and gradient.any():
            direction = _explore(problem, rows, gradient, schedule.batch_of(rows.count), rng)
        if move @ bend > 0:  # A conjugate direction does not undo the last move's gain.
            direction = direction - (direction @ bend) / (move @ bend) * move
        move, bend = direction, problem.gram_times(direction)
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
    steps = rows.form.walk(np.zeros(problem.width), rate, batch, gradient)
    for buffer in rows.epoch(rng, limit):
        steps.over(*buffer)
    direction = steps.average()
    return direction if np.isfinite(direction @ direction) else -gradient
