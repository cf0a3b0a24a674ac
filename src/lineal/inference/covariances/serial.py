"""Errors that allow correlation over time: Newey-West, and Driscoll-Kraay for a panel.

The two are one method, since the rows that share a time are summed first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.errors import LinealError, counted, option
from lineal.inference.covariances.base import Covariance, Meat, small_sample_factor
from lineal.inference.covariances.keys import Key
from lineal.inference.covariances.scores import Scores, gather_scores
from lineal.inference.rows import RowModel
from lineal.keywords import Options
from lineal.notes import Findings, Note
from lineal.summary.block import Block

_GAP = 1.5  # times the usual step, which leaves room for months of unequal length


@dataclass(frozen=True)
class Serial(Covariance):
    name = "HAC"
    chosen_by = "covariance"

    time: str
    lags: int | None

    @staticmethod
    def of(options: Options) -> Covariance | None:
        if options.given.get("covariance") != "HAC":
            if "lags" in options.given:
                raise LinealError(f"{option('lags')} needs {option('covariance', 'HAC')}.")
            return None
        if "time" not in options.given:
            raise LinealError(
                f"{option('covariance', 'HAC')} needs {option('time')}, the column that orders "
                "the rows."
            )
        options.take("covariance")
        return options.build(Serial)

    @property
    def needs(self) -> Needs:
        return Needs(time=self.time)

    def meat(self, source: Source, model: RowModel) -> Meat:
        totals = gather_scores(source, model, _times).totalled()
        periods = len(totals)
        if periods < 2:
            raise LinealError(f"{option('time')} needs at least two times, and there is one.")
        lags = math.isqrt(math.isqrt(periods)) if self.lags is None else int(self.lags)
        if lags >= periods:
            raise LinealError(
                f"{option('lags')} must be under the number of times, which is {periods:,}."
            )
        matrix = _bartlett_products(totals, model.known.whitener, lags)
        matrix *= small_sample_factor(model.known, periods)
        notes = list(self._gaps(np.asarray(totals.keys[0].labels)))
        return Meat(matrix, periods - 1, Findings({"lags": lags, "periods": periods}, notes))

    def _gaps(self, times: Floats) -> Iterator[Note]:
        steps = np.diff(times)
        usual = np.quantile(steps, 0.5, method="lower")
        if gaps := int(np.count_nonzero(steps > _GAP * usual)):
            yield Note(
                f"{self.time!r} has {counted(gaps, 'gap')}. Lags count the times that occur, so "
                "those on either side of a gap are neighbours."
            )


def _times(block: Block) -> tuple[Key, ...]:
    assert block.times is not None
    times, codes = np.unique(block.times, return_inverse=True)
    return (Key(codes, times),)


def _bartlett_products(totals: Scores, whitener: Floats, lags: int) -> Floats:
    """The sum over pairs of times of their scores' products, weighted by 1 - lag / (lags + 1).

    Two times that are `lag` apart share lags + 1 - lag windows of lags + 1 times. So the squares
    of all the windows' totals give that sum, in time that does not grow with the lags.
    """
    matrix = np.zeros((len(whitener.T),) * 2)
    for rows in totals.stretches(at_least=lags + 1):
        first = max(rows.start - lags, 0)
        # The first and last windows reach past the ends of the series, where the scores are zero.
        before, after = lags - (rows.start - first) + 1, lags * (rows.stop == len(totals))
        scores = totals.whitened(slice(first, rows.stop), whitener)
        running = np.pad(scores, ((before, after), (0, 0))).cumsum(axis=0)
        windows = running[lags + 1 :] - running[: -lags - 1]
        matrix += windows.T @ windows
    return matrix / (lags + 1)
