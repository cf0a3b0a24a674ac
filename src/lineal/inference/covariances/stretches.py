"""The Newey-West sum over a stretch of times, which merges with the stretch next to it.

It is the sum over pairs of times of their scores' products, weighted by 1 - lag / (lags + 1). Two
times that are `lag` apart share lags + 1 - lag windows of lags + 1 times. So the squares of all
the windows' totals give that sum, in time that does not grow with the lags.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats
from lineal.summary.value_counts import ValueCounts


@dataclass(frozen=True, slots=True)
class Stretch:
    """Its size does not grow with its length. A neighbour may have more rows of its end times."""

    first: float
    last: float
    periods: int
    steps: ValueCounts  # from each time to the next
    window: int  # lags + 1
    # The scores of the first window and those of the last, or of all times if they fit in one.
    ends: tuple[Floats, ...]
    matrix: Floats  # the sum for the windows in between

    @staticmethod
    def of(times: Floats, scores: Floats, lags: int) -> Stretch:
        """The times are distinct and rising, and each has a row of scores."""
        first, last = times.min(initial=np.inf), times.max(initial=-np.inf)
        steps = ValueCounts.of(np.diff(times))
        return Stretch(first, last, len(times), steps, lags + 1, *_cut((), scores, (), lags + 1))

    def bartlett_products(self) -> Floats:
        """The outer windows reach past the ends of the series, where the scores are zero."""
        ends, beyond = list(self.ends), ((self.window - 1, 0), (0, 0))
        ends[0] = np.pad(ends[0], beyond)
        ends[-1] = np.pad(ends[-1][::-1], beyond)
        totals = np.vstack([_window_totals(scores, self.window) for scores in ends])
        result: Floats = (self.matrix + totals.T @ totals) / self.window
        return result


def joined(one: Stretch | None, other: Stretch | None) -> Stretch | None:
    """The two in either order, or None if their times are mixed."""
    if one is None or other is None:
        return None
    if not (one.periods and other.periods):
        return one if one.periods else other
    early, late = (one, other) if one.last <= other.first else (other, one)
    if early.last > late.first:
        return None
    left, right, steps = early.ends[-1], late.ends[0], early.steps.merge(late.steps)
    if shared := int(early.last == late.first):
        scores = np.vstack([left[:-1], left[-1] + right[0], right[1:]])
    else:
        scores = np.vstack([left, right])
        steps = steps.merge(ValueCounts.of(np.array([late.first - early.last])))
    ends, matrix = _cut(early.ends[:-1], scores, late.ends[1:], early.window)
    periods, matrix = early.periods + late.periods - shared, early.matrix + late.matrix + matrix
    return Stretch(early.first, late.last, periods, steps, early.window, ends, matrix)


def _cut(
    before: tuple[Floats, ...], scores: Floats, after: tuple[Floats, ...], window: int
) -> tuple[tuple[Floats, ...], Floats]:
    """The `ends` and `matrix` of these scores, where an end may lie `before` or `after` them."""
    if not (before or after) and len(scores) <= window:
        return (scores,), np.zeros((scores.shape[1],) * 2)
    totals = _window_totals(scores, window)[0 if before else 1 : None if after else -1]
    ends = (before or (scores[:window].copy(),)) + (after or (scores[-window:].copy(),))
    return ends, totals.T @ totals


def _window_totals(scores: Floats, window: int) -> Floats:
    running = np.pad(scores, ((1, 0), (0, 0))).cumsum(axis=0)
    result: Floats = running[window:] - running[:-window]
    return result
