"""How many rows each level has near a plane, which can differ by many powers of ten.

A search must treat each level on its own scale. A step that moves a large level past a few of its
rows would not reach the next row of a rare or a noisy one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.summary.quantiles import quantile_range_of


@dataclass(frozen=True, slots=True)
class LevelSpreads:
    """Each array has the levels in order, and last the rows that are in none of them."""

    counts: Floats
    relative: Floats  # the size of the residuals, where that of a typical row is 1

    @staticmethod
    def of(rows: Rows, plane: Floats) -> LevelSpreads:
        """Sizes are geometric means, which wild rows hardly change."""
        rounding = 100 * rows.coordinates.rounding(plane)
        counts, untied, logarithms = rows.sums(partial(_totals, plane, rounding))
        # Each level gets one more row of the typical size, as all of its own may be tied.
        typical = logarithms.sum() / max(untied.sum(), 1)
        return LevelSpreads(counts, np.exp((logarithms - untied * typical) / (untied + 1)))

    def of_each(self, piece: RowPiece) -> Floats:
        return self.relative[level_of_each(piece)]

    def raised(self, rows: Rows, plane: Floats, quantile: float) -> Floats:
        """The plane with each level raised in proportion to its spread, to about a quantile."""
        sample = rows.sample
        residuals = sample.residuals(plane) / self.of_each(sample)
        upwards = rows.whitened(rows.coordinates.mean * rows.weight)
        shared = np.full(rows.coordinates.shared, self.relative[-1])
        upwards *= np.append(shared, self.relative[:-1])
        height = quantile_range_of(residuals, sample.weights, quantile)[0]
        return plane + height * rows.from_whitened(upwards)

    def reaches(self) -> Floats:
        """How much wider a band must be in each level, to hold as many rows as in most."""
        densities = np.maximum(self.counts, 1) / self.relative
        return np.asarray(np.maximum(densities.mean() / densities, 1))


def level_of_each(piece: RowPiece) -> Integers:
    matrix = piece.values
    return np.asarray(np.where(matrix.values == 0, matrix.levels, matrix.codes))


def _totals(plane: Floats, rounding: float, piece: RowPiece) -> tuple[Any, ...]:
    levels, sizes = level_of_each(piece), np.abs(piece.residuals(plane))
    untied = sizes > rounding
    figures = np.ones(len(piece)), untied, np.log(np.where(untied, sizes, 1))
    return tuple(np.bincount(levels, own, piece.values.levels + 1) for own in figures)
