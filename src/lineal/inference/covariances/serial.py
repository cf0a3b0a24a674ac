"""Errors that allow correlation over time: Newey-West, and Driscoll-Kraay for a panel.

The two are one method, since the rows that share a time are summed first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.errors import LinealError, counted, option
from lineal.inference.covariances.base import Covariance, Meat, small_sample_factor
from lineal.inference.covariances.keys import Key
from lineal.inference.covariances.scores import (
    Scores,
    gather_scores,
    reduce_scores,
    scores_of_block,
)
from lineal.inference.covariances.stretches import Stretch, joined
from lineal.inference.rows import RowModel
from lineal.keywords import Options
from lineal.notes import Findings, Note
from lineal.summary.block import Block
from lineal.summary.value_counts import ValueCounts

_LONG_ROWS = 500_000  # from which the memory saved is worth a pass to check the order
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
        series = self._streamed(source, model) or self._gathered(source, model)
        matrix = series.bartlett_products() * small_sample_factor(model.known, series.periods)
        stats = {"lags": series.window - 1, "periods": series.periods}
        return Meat(matrix, series.periods - 1, Findings(stats, list(self._gaps(series.steps))))

    def _streamed(self, source: Source, model: RowModel) -> Stretch | None:
        """For a long file that is in the order of time, which needs no total for each time."""
        if source.origin.cells is not None or source.census.rows < _LONG_ROWS:
            return None
        times = reduce_scores(source, model, _times_alone, joined)
        if times is None:
            return None
        work = partial(_of_block, model, self._lags(times.periods))
        return reduce_scores(source, model, work, joined)

    def _gathered(self, source: Source, model: RowModel) -> Stretch:
        totals = gather_scores(source, model, _times).totalled()
        return _of_totals(totals, model, self._lags(len(totals)))

    def _lags(self, periods: int) -> int:
        if periods < 2:
            raise LinealError(f"{option('time')} needs at least two times, and there is one.")
        lags = math.isqrt(math.isqrt(periods)) if self.lags is None else int(self.lags)
        if lags >= periods:
            raise LinealError(
                f"{option('lags')} must be under the number of times, which is {periods:,}."
            )
        return lags

    def _gaps(self, steps: ValueCounts) -> Iterator[Note]:
        reached = np.cumsum(steps.counts)
        usual = steps.values[np.searchsorted(reached, reached[-1] / 2)]
        if gaps := int(steps.counts[steps.values > _GAP * usual].sum()):
            yield Note(
                f"{self.time!r} has {counted(gaps, 'gap')}. Lags count the times that occur, so "
                "those on either side of a gap are neighbours."
            )


def _times(block: Block) -> tuple[Key, ...]:
    assert block.times is not None
    times, codes = np.unique(block.times, return_inverse=True)
    return (Key(codes, times),)


def _times_alone(block: Block) -> Stretch | None:
    times = np.asarray(_times(block)[0].labels)
    return Stretch.of(times, np.zeros((len(times), 0)), lags=0)


def _of_block(model: RowModel, lags: int, block: Block) -> Stretch | None:
    (totals,) = scores_of_block(model, _times, block)
    return _of_totals(totals, model, lags)


def _of_totals(totals: Scores, model: RowModel, lags: int) -> Stretch:
    """There is one total for each time, in their order."""
    times, whitener = np.asarray(totals.keys[0].labels), model.known.whitener
    parts: Iterator[Stretch | None] = (
        Stretch.of(times[rows], totals.whitened(rows, whitener), lags)
        for rows in [*totals.stretches(at_least=lags + 1)] or [slice(0)]
    )
    whole = reduce(joined, parts)
    assert whole is not None
    return whole
