"""The building blocks of gradient descent as textbooks state them: no intercept, no scaling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lineal import progress, threads
from lineal.arrays import Floats, as_numbers, read_only, require_aligned
from lineal.data.arrays import is_sparse
from lineal.errors import LinealError, counted, option
from lineal.metrics.pairs import require
from lineal.solvers.descent import walk
from lineal.solvers.descent.divergence import BLOW_UP, diverged, first_bad_epoch
from lineal.solvers.descent.schedule import Schedule

_BLOCK_CELLS = 1 << 17
_RETRIES = 8
_SAMPLE = 1024


def linear_prediction(weights: ArrayLike, X: ArrayLike) -> Any:
    """X · weights: a number for one row, a vector for a matrix."""
    rows = _read_rows(X, (1, 2))
    _require_finite(rows, "X")
    predictions = rows @ _read_vector(weights, "weights", rows.shape[-1], "column")
    return predictions if rows.ndim == 2 else float(predictions)


def mse_gradient(X: ArrayLike, predictions: ArrayLike, y: ArrayLike) -> Floats:
    """-(2/n) Xᵀ(y - predictions): how the mean squared error changes with each weight."""
    require_aligned(X, predictions, y)
    rows = np.atleast_2d(_read_rows(X, (1, 2)))
    _require_finite(rows, "X")
    count = len(rows)
    errors = _read_vector(y, "y", count) - _read_vector(predictions, "predictions", count)
    return (2 / count) * (-errors @ rows)


def gradient_descent(
    X: ArrayLike,
    y: ArrayLike,
    batch_size: int = 32,
    epochs: int = 10,
    learning_rate: float | None = None,
    initial_weights: ArrayLike | None = None,
    shuffle: bool = False,
    seed: int | None = None,
) -> tuple[Floats, Floats]:
    """After each batch, `weights -= learning_rate * mse_gradient(batch)`. Gives (weights, losses).

    `batch_size=len(X)` is batch descent, and 1 is stochastic. The weights start uniform in
    [0, 1) unless given, and a stable rate is chosen unless given. `losses[e]` is the mean, over
    epoch e, of each row's squared error just before its batch's update. No seed means seed 0.
    If the rate is too large, the error carries the losses so far as `.losses`.
    """
    if batch_size is None or epochs is None:
        raise LinealError(f"{option('batch_size')} and {option('epochs')} cannot be None.")
    schedule = Schedule(batch_size, epochs, learning_rate, shuffle, seed or 0)
    require_aligned(X, y)
    rows = read_only(np.ascontiguousarray(_read_rows(X, (2,))))
    if initial_weights is None:
        initial_weights = np.random.default_rng(schedule.seed).random(rows.shape[1])
    start = _read_vector(initial_weights, "initial_weights", rows.shape[1], "column")
    targets = read_only(_read_vector(y, "y", len(rows)))
    descent = _Descent(rows, targets, start, min(batch_size, len(rows)), epochs, schedule)
    with np.errstate(all="ignore"):
        run = descent.solve()
    return run.weights, run.losses


class _Run(NamedTuple):
    weights: Floats
    losses: Floats
    final: float  # the MSE of the weights


@dataclass(frozen=True)
class _Descent:
    rows: Floats
    targets: Floats
    start: Floats
    batch: int
    epochs: int
    schedule: Schedule

    def solve(self) -> _Run:
        given = self.schedule.learning_rate
        if given is None:
            return self._find_rate(self._steady_rate())[1]
        if self._is_stable(run := self._run(given)):
            return run
        better = self._find_rate(min(self._steady_rate(), given / 2))[0]
        losses = run.losses.tolist()
        # The loss of a full batch is measured before its step, so it belongs to the epoch before.
        earlier = losses if self.batch == len(self.rows) else [self._start_loss, *losses[:-1]]
        epoch = first_bad_epoch([*earlier, run.final])
        raise diverged(given, better, epoch, losses)

    def _find_rate(self, rate: float) -> tuple[float, _Run]:
        # Batches of ordered rows can be more alike than the estimate assumes.
        for _ in range(_RETRIES):
            if self._is_stable(run := self._run(rate)):
                return rate, run
            rate /= 4
        raise LinealError("The squared errors are too large for float64. Standardise X and y.")

    def _steady_rate(self) -> float:
        lengths = np.einsum("ij,ij->i", self.rows, self.rows)
        if not math.isfinite(lengths.sum()):
            _require_finite(self.rows, "X")
            raise LinealError("The squares of X are too large for float64. Standardise X.")
        count, width = self.rows.shape
        gram = self._moments[:-1] if width <= count else self.rows @ self.rows.T / count
        curvature = walk.largest_eigenvalue(gram.dot, len(gram))
        return float(walk.steady_rate(curvature, lengths.mean(), lengths.max(), count, self.batch))

    def _run(self, rate: float) -> _Run:
        count, width = self.rows.shape
        summarised = self.batch == count and width <= min(count, 16 * self.epochs)
        # The moments give accurate losses only for a stable run, so any other is made again.
        if summarised and self._is_stable(run := self._on_moments(rate)):
            return run
        return self._on_rows(rate)

    def _on_rows(self, rate: float) -> _Run:
        rng = np.random.default_rng([self.schedule.seed or 0, 1]) if self.schedule.shuffle else None
        steps = walk.Walk(self.start, rate, self.batch)
        losses, order = [], np.arange(len(self.rows))
        with progress.track("Descending", "epochs", self.epochs) as advance:
            for _ in range(self.epochs):
                if rng is not None:
                    walk.shuffle(order, rng)
                losses.append(steps.over(self.rows, self.targets, order) / len(order))
                weights = steps.end()
                if self._has_blown_up(losses[-1]):
                    break
                advance(1)
        # The running loss misses the last step. A sample clears most runs without another pass.
        sample = slice(None, None, len(order) // _SAMPLE + 1)
        final = float(np.square(self.targets[sample] - self.rows[sample] @ weights).mean())
        if self.batch == len(order) or not final <= self._zero_loss:
            final = self._loss(weights)
        return _Run(weights.copy(), np.array(losses), final)

    def _on_moments(self, rate: float) -> _Run:
        """Full batches need only XᵀX and Xᵀy, so the epochs need not read the rows."""
        gram, cross = self._moments[:-1], self._moments[-1]
        weights, history = self.start, []
        for _ in range(self.epochs):
            history.append(weights)
            weights = weights - (2 * rate) * (gram @ weights - cross)
            if not math.isfinite(weights @ weights):
                break

        def measure(rows: Floats, targets: Floats) -> Floats:
            errors = targets - rows @ weights
            return np.append(errors @ rows, errors @ errors)

        # Each loss is expanded about the measured final errors, so small losses keep their digits.
        measured, away = self._mean(measure), np.array(history) - weights
        losses = measured[-1] + ((away @ gram - 2 * measured[:-1]) * away).sum(axis=1)
        return _Run(weights, np.maximum(losses, 0), float(measured[-1]))

    def _is_stable(self, run: _Run) -> bool:
        if self._has_blown_up(run.losses[-1]) or self._has_blown_up(run.final):
            return False
        # A stable step on all the rows never raises the loss.
        rose = run.final > 1.001 * run.losses.min() + 1e-20 * self._zero_loss
        return not (rose and self.batch == len(self.rows))

    def _has_blown_up(self, loss: float) -> bool:
        # The starting loss costs a pass over the rows, so it is consulted last.
        scaled = loss / BLOW_UP
        return not math.isfinite(loss) or (scaled > self._zero_loss and scaled > self._start_loss)

    @cached_property
    def _zero_loss(self) -> float:
        return float(np.einsum("i,i", self.targets, self.targets)) / len(self.targets)

    @cached_property
    def _start_loss(self) -> float:
        return self._loss(self.start)

    @cached_property
    def _moments(self) -> Floats:
        """XᵀX/n, with Xᵀy/n as one more row."""
        return np.asarray(self._mean(lambda X, y: np.vstack([X.T @ X, y @ X])))

    def _loss(self, weights: Floats) -> float:
        return float(self._mean(lambda rows, targets: np.square(targets - rows @ weights).sum()))

    def _mean(self, total: Callable[[Floats, Floats], Any]) -> Any:
        """Sum `total` over blocks of rows that fit the cache, and divide by the row count."""
        count, width = self.rows.shape
        block = max(_BLOCK_CELLS // width, 2048)

        def task(first: int) -> Any:
            starts = range(first, min(first + 16 * block, count), block)
            return sum(total(self.rows[i : i + block], self.targets[i : i + block]) for i in starts)

        return sum(threads.ordered_map(task, range(0, count, 16 * block))) / count


def _read_rows(X: ArrayLike, dimensions: tuple[int, ...]) -> Floats:
    if is_sparse(X):
        raise LinealError("X is sparse. Pass X.toarray(), or descend with lineal.fit.")
    rows = as_numbers(X, "X")
    if rows.ndim not in dimensions or not rows.size:
        raise LinealError(f"X must hold rows of numbers, but has shape {rows.shape}.")
    return rows.astype(np.float64, copy=False)


def _read_vector(given: ArrayLike, name: str, length: int, noun: str = "row") -> Floats:
    values = np.atleast_1d(as_numbers(given, name))
    if values.shape not in ((length,), (length, 1)):
        raise LinealError(f"X has {counted(length, noun)}, but {name} has shape {values.shape}.")
    _require_finite(values, name)
    return np.ascontiguousarray(values.reshape(length), dtype=np.float64)


def _require_finite(values: Floats, name: str) -> None:
    require(np.isfinite(values), values, name, "Only finite numbers can be used.")
