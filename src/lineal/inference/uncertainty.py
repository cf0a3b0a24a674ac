"""The sampling uncertainty of a least-squares fit, from the factor that gave its coefficients.

With z a row's columns `[1, terms] - shift` and W the whitener, q = z W are its coordinates in an
orthonormal basis of the training columns. Leverage is ‖q‖², and the coefficients' covariance is
W M Wᵀ, where M is σ² I or a robust "meat". An absorbed category first centres z on its level.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError, option
from lineal.inference.predictor import UNSEEN, Predictor
from lineal.summary.block import REFERENCE, Block
from lineal.summary.equations import Absorbed
from lineal.summary.products import shifted

_BLIND = 1e-13  # a robust variance under this share of the classical one is rounding


@dataclass(frozen=True)
class LevelMeans:
    """An absorbed category's levels in term order, then the mean level, then the reference."""

    factor: int
    first_term: int
    weights: Floats
    centres: Floats | None  # a saved model leaves them out, since they reveal rare levels' rows

    @staticmethod
    def of(absorbed: Absorbed, columns: int) -> LevelMeans:
        own = absorbed.terms[absorbed.terms != REFERENCE]
        first = int(own.min())
        places = np.where(absorbed.terms == REFERENCE, REFERENCE, absorbed.terms - first)
        weights, sums = np.full(len(own) + 2, np.inf), np.zeros((len(own) + 2, columns))
        weights[places], sums[places] = absorbed.weights.high, absorbed.sums.high[:, :columns]
        weights[UNSEEN], sums[UNSEEN] = absorbed.weights.high.sum(), sums.sum(axis=0)
        return LevelMeans(absorbed.factor, first, weights, sums / weights[:, None])

    def places(self, terms: Integers) -> Integers:
        return np.where(terms < 0, terms, terms - self.first_term)

    def stored_centres(self) -> Floats:
        if self.centres is None:
            raise LinealError(
                "This needs the means of a large category's levels, which a model file holds "
                f"only when it is saved with {option('updatable', True)}."
            )
        return self.centres


@dataclass(frozen=True)
class Uncertainty:
    terms: Integers  # those that have a column: all but an absorbed category's
    shift: Floats  # of `[1, terms]`
    whitener: Floats  # `[1, terms]` × rank
    variance: float  # σ², of a row of weight 1
    residual_df: float
    test_df: float  # for t and F: one less than the clusters, if there are any
    meat_root: Floats | None = None  # M = root rootᵀ; None for classical errors
    levels: LevelMeans | None = None

    @property
    def rank(self) -> int:
        levels = self.levels
        absorbed = 0 if levels is None else int(np.isfinite(levels.weights).sum()) - 1
        return len(self.whitener.T) + absorbed

    @cached_property
    def _whitened_centres(self) -> Floats:
        assert self.levels is not None
        return self.levels.stored_centres() @ self.whitener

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
        origin = np.append(1.0, -self.shift[1:]) @ self.whitener
        variances = np.full(1 + term_count, np.nan)
        variances[1 + self.terms] = self._variances(self.whitener[1:])
        levels = self.levels
        if levels is None:
            variances[0] = self._variances(origin[None])[0]
        elif self.meat_root is None:
            centres, alone = self._whitened_centres, 1 / levels.weights
            start = centres[REFERENCE] if alone[REFERENCE] else origin
            effects = _squared_norms(centres[:UNSEEN] - start) + alone[:UNSEEN] + alone[REFERENCE]
            first = 1 + levels.first_term
            variances[first : first + len(effects)] = self.variance * effects
            variances[0] = self.variance * (np.square(origin - start).sum() + alone[REFERENCE])
        if not intercept:
            variances[0] = np.nan
        return np.asarray(np.sqrt(variances), np.float64)

    def blind_terms(self) -> Integers:
        """The estimated terms whose noise a robust covariance cannot see."""
        rows = self.whitener[1:]
        return np.extract(np.isnan(self._variances(rows)) & rows.any(axis=1), self.terms)

    def _variances(self, coordinates: Floats) -> Floats:
        """NaN for an aliased term, and where a robust variance is mere rounding."""
        unit = _squared_norms(coordinates)
        if self.meat_root is None:
            return np.where(unit > 0, unit * self.variance, np.nan)
        robust = _squared_norms(coordinates @ self.meat_root)
        return np.where(robust > _BLIND * self.variance * unit, robust, np.nan)

    def coordinates(self, block: Block, predictor: Predictor) -> tuple[Floats, Floats | float]:
        """Each row's q, and what its own level of an absorbed category adds to ‖q‖²."""
        columns = self.column_of(len(predictor.coef))
        numeric = np.append(0, columns[np.asarray(predictor.layout.numbers, np.intp)])
        features = block.with_targets(block.targets[:, :0])
        result = shifted(features, self.shift[numeric]).T @ self.whitener[numeric]
        alone: Floats | float = 0.0
        for index, factor in enumerate(block.factors):
            terms = predictor.terms_of(index, factor.labels)
            if self.levels is not None and index == self.levels.factor:
                places = self.levels.places(terms)[factor.codes]
                result -= self._whitened_centres[places]
                alone = 1 / self.levels.weights[places]
                continue
            own = predictor.factor_terms(index)
            mean = predictor.shares[own] @ self.whitener[columns[own]]
            by_level = np.vstack([self.whitener, mean, 0 * mean])[columns[terms]]
            by_row = by_level.take(factor.codes, axis=0)
            result += by_row if factor.values is None else by_row * factor.values[:, None]
        return result, alone

    def mean_variances(self, block: Block, predictor: Predictor) -> Floats:
        """The variance of each row's fitted value."""
        coordinates, alone = self.coordinates(block, predictor)
        return _squared_norms(self.spread(coordinates)) + self.variance * alone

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


def _squared_norms(rows: Floats) -> Floats:
    result: Floats = np.einsum("ij,ij->i", rows, rows)
    return result
