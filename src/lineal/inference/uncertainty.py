"""The sampling uncertainty of a least-squares fit, from the factor that gave its coefficients.

With z a row's columns `[1, terms] - shift` and W the whitener, q = z W are its coordinates in an
orthonormal basis of the training columns. Leverage is ‖q‖², and the coefficients' covariance is
W M Wᵀ, where M is σ² I or a robust "meat".
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import listed
from lineal.inference.predictor import UNSEEN, Predictor
from lineal.notes import Note
from lineal.summary.block import REFERENCE, Block, Factor, Layout
from lineal.summary.products import shifted

_BLIND = 1e-13  # a robust variance under this share of the classical one is rounding


@dataclass(frozen=True)
class Uncertainty:
    terms: Integers  # those that have a column in the whitener
    shift: Floats  # of `[1, terms]`
    whitener: Floats  # `[1, terms]` × rank
    variance: float  # σ², of a row of weight 1
    residual_df: float
    test_df: float  # for t and F: one less than the clusters, if there are any
    meat_root: Floats | None = None  # M = root rootᵀ; None for classical errors

    @property
    def rank(self) -> int:
        return len(self.whitener.T)

    @property
    def knows_leverage(self) -> bool:
        return True

    @property
    def stats(self) -> dict[str, float]:
        """What it adds to `Model.stats`."""
        return {}

    def require_intervals(self) -> None:
        """Refuse if there can be no intervals for predictions."""

    def with_meat(self, meat: Floats, test_df: float) -> Uncertainty:
        values, vectors = np.linalg.eigh(meat)
        return replace(self, meat_root=vectors * np.sqrt(np.maximum(values, 0)), test_df=test_df)

    def limits(self, layout: Layout) -> Iterator[Note]:
        """Name the estimated terms whose noise a robust covariance cannot see."""
        rows = self.whitener[1:]
        blind = np.extract(np.isnan(self._variances(rows)) & rows.any(axis=1), self.terms)
        if len(blind):
            yield Note(
                f"No robust errors for {listed(layout.terms[term] for term in blind)}: each rests "
                "on single rows or clusters, fitted exactly."
            )

    def column_of(self, term_count: int) -> Integers:
        """Each term's row of the whitener. REFERENCE and UNSEEN keep their own numbers."""
        columns = np.append(np.zeros(term_count, np.intp), [UNSEEN, REFERENCE])
        columns[self.terms] = np.arange(1, len(self.terms) + 1)
        return columns

    def spread(self, coordinates: Floats) -> Floats:
        """For rows of coordinates, rows whose inner products are the covariances."""
        if self.meat_root is None:
            return coordinates * math.sqrt(self.variance)
        return coordinates @ self.meat_root

    def std_errors(self, term_count: int, intercept: bool) -> Floats:
        """The intercept's, then each term's: NaN where it is aliased or not estimated."""
        variances = np.full(1 + term_count, np.nan)
        variances[1 + self.terms] = self._variances(self.whitener[1:])
        if intercept:
            variances[0] = self._variances(self._origin[None])[0]
        return np.asarray(np.sqrt(variances), np.float64)

    @property
    def _origin(self) -> Floats:
        """The coordinates of a row whose terms are all zero."""
        return np.asarray(np.append(1.0, -self.shift[1:]) @ self.whitener)

    def _variances(self, coordinates: Floats) -> Floats:
        """NaN for an aliased term, and where a robust variance is mere rounding."""
        unit = squared_norms(coordinates)
        if self.meat_root is None:
            return np.where(unit > 0, unit * self.variance, np.nan)
        robust = squared_norms(coordinates @ self.meat_root)
        return np.where(robust > _BLIND * self.variance * unit, robust, np.nan)

    def coordinates(self, block: Block, predictor: Predictor) -> tuple[Floats, Floats | float]:
        """Each row's q, and what the terms that have no column add to ‖q‖²."""
        columns = self.column_of(len(predictor.coef))
        numeric = np.append(0, columns[np.asarray(predictor.layout.numbers, np.intp)])
        features = block.with_targets(block.targets[:, :0])
        result = shifted(features, self.shift[numeric]).T @ self.whitener[numeric]
        for index, factor in self._factors_with_columns(block):
            terms = predictor.terms_of(index, factor.labels)
            own = predictor.factor_terms(index)
            mean = predictor.shares[own] @ self.whitener[columns[own]]
            by_level = np.vstack([self.whitener, mean, 0 * mean])[columns[terms]]
            by_row = by_level.take(factor.codes, axis=0)
            result += by_row if factor.values is None else by_row * factor.values[:, None]
        return result, 0.0

    def sums_by(self, key: Factor, size: Floats, block: Block, predictor: Predictor) -> Floats:
        """For each label of the key, the sum over its rows of `size` × ([1, terms] - shift)."""
        codes, count = key.codes.astype(np.intp, copy=False), len(key.labels)
        columns = self.column_of(len(predictor.coef))
        sums = np.zeros((len(self.shift) + 1, count))  # the spare last row takes reference levels
        sums[0] = np.bincount(codes, size, count)
        for term, values in zip(predictor.layout.numbers, block.columns(), strict=False):
            column = columns[term]
            sums[column] = np.bincount(codes, size * (values - self.shift[column]), count)
        for index, factor in self._factors_with_columns(block):
            terms = predictor.terms_of(index, factor.labels)
            cells = (columns[terms] % len(sums) * count)[factor.codes] + codes
            values = size if factor.values is None else size * factor.values
            sums += np.bincount(cells, values, sums.size).reshape(sums.shape)
        return sums[:-1].T

    def _factors_with_columns(self, block: Block) -> Iterator[tuple[int, Factor]]:
        return enumerate(block.factors)

    def mean_variances(self, block: Block, predictor: Predictor) -> Floats:
        """The variance of each row's fitted value."""
        coordinates, alone = self.coordinates(block, predictor)
        return squared_norms(self.spread(coordinates)) + self.variance * alone

    def wald_f(self, terms: Integers, coef: Floats) -> tuple[int, float]:
        """How many of these terms are estimated, and the F statistic for all being zero."""
        rows = self.whitener[self.column_of(len(coef))[terms]]
        estimated = rows.any(axis=1)
        count = int(estimated.sum())
        if not count or not self.variance > 0:
            return count, math.nan
        # An orthonormal basis of the rows takes the columns' conditioning out of the test.
        basis, triangle = np.linalg.qr(rows[estimated].T)
        scale = np.abs(triangle).max(axis=0)
        distance = np.linalg.solve((triangle / scale).T, coef[terms][estimated] / scale)
        left, sizes, _ = np.linalg.svd(self.spread(basis.T), full_matrices=False)
        floor = max(1e-7 * sizes[0], math.sqrt(_BLIND * self.variance))
        if len(sizes) < count or not sizes[-1] > floor:  # too few clusters, say
            return count, math.nan
        return count, float(np.square(distance @ left / sizes).sum() / count)


def squared_norms(rows: Floats) -> Floats:
    result: Floats = np.einsum("ij,ij->i", rows, rows)
    return result
