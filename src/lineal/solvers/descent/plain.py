"""Plain gradient descent: every step is the learning rate times a batch's gradient."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.descent import walk
from lineal.solvers.descent.divergence import BLOW_UP, diverged, first_bad_epoch
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.rows import StoredRows
from lineal.solvers.descent.schedule import Schedule

_CHECKS = 20  # times in an epoch that the textbook experiment measures the loss


class PlainDescent:
    """Batch descent needs no `rows`, since the problem's summary gives its gradient."""

    def __init__(self, problem: LossSurface, rows: StoredRows | None, schedule: Schedule) -> None:
        self._problem, self._rows, self._schedule = problem, rows, schedule
        self._rng = schedule.generator()
        # A chosen rate has two digits, so that typing it in repeats the run.
        self.rate = float(schedule.learning_rate or f"{self._stable_rate():.2g}")
        self.losses_within_epochs: list[float] = []

    def epochs(self, weights: Floats) -> Iterator[Floats]:
        """Yield the weights after each epoch, for ever or until the descent diverges."""
        problem, rows = self._problem, self._rows
        history = [problem.loss(weights)]
        ceiling = history[0] if rows is None else BLOW_UP * max(history[0], problem.variance)
        while True:
            if rows is None:
                weights = weights - self.rate * problem.gradient(weights)
            else:
                weights = self._walk(rows, weights)
            history.append(problem.loss(weights))
            if not history[-1] <= ceiling + 1e-9 * problem.variance:
                epoch = first_bad_epoch(history)
                raise diverged(self.rate, self._stable_rate(), epoch, history[1:])
            if rows is None:  # A stable step on all the rows never raises the loss.
                ceiling = min(ceiling, history[-1])
            yield weights

    def _walk(self, rows: StoredRows, weights: Floats) -> Floats:
        steps = rows.form.walk(weights, self.rate, self._schedule.batch_of(rows.count))
        # The rows, counted from the start of the epoch, after which the loss is measured.
        checks = np.arange(1, _CHECKS if self._schedule.textbook else 1) * rows.count // _CHECKS
        for features, targets, order in rows.epoch(self._rng):
            *checked, rest = np.split(order, checks[checks < len(order)])
            for part in checked:
                steps.over(features, targets, part)
                self.losses_within_epochs.append(self._problem.loss(steps.weights))
            steps.over(features, targets, rest)
            checks = checks[len(checked) :] - len(order)
        weights = steps.end()
        if self._schedule.textbook:
            self.losses_within_epochs.append(self._problem.loss(weights))
        return weights

    def _stable_rate(self) -> float:
        problem, rows = self._problem, self._rows
        if rows is None:
            return 1 / (2 * problem.curvature or 1)
        batch = self._schedule.batch_of(rows.count)
        longest, heaviest = _largest_lengths(rows, batch)
        rate = walk.steady_rate(problem.curvature, problem.mean_length, longest, rows.count, batch)
        if self._schedule.shuffle or batch == rows.count:
            return rate
        # Neighbouring rows can all point one way, as in a table sorted by a category. Even then
        # a step cannot amplify an error if its rate is under 1 / the batch's mean squared length.
        return min(rate, 0.9 / (heaviest or 1))


def _largest_lengths(rows: StoredRows, batch: int) -> tuple[float, float]:
    """The largest squared length of a row, and its largest mean over a batch of rows in order."""
    longest, heaviest, unfinished = 0.0, 0.0, np.empty(0)
    for features, _, _ in rows.epoch(None):
        lengths = np.append(unfinished, rows.form.squared_lengths(features))
        whole, unfinished = np.split(lengths, [len(lengths) // batch * batch])
        longest = lengths.max(initial=longest)
        heaviest = whole.reshape(-1, batch).mean(axis=1).max(initial=heaviest)
    return float(longest), float(max(heaviest, unfinished.mean() if len(unfinished) else 0))
