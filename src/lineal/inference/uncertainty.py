"""The sampling uncertainty of a least-squares fit, from the factor that gave its coefficients.

With z a row's columns `[1, terms] - shift` and W the whitener, q = z W are its coordinates in an
orthonormal basis of the training columns. Leverage is ‖q‖², and the coefficients' covariance is
W M Wᵀ, where M is σ² I or a robust "meat".
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.errors import listed
from lineal.inference.columns import columns_times
from lineal.inference.predictor import UNSEEN, Predictor
from lineal.notes import Note
from lineal.summary.block import REFERENCE, Block, Factor, Layout
from lineal.summary.eigen import eigen
from lineal.summary.products import shifted

_BLIND = 1e-13  # a robust variance under this share of the classical one is rounding
_ROUNDING = 1e-15  # of an eigenvalue, as a share of the largest


@dataclass(frozen=True)
class Uncertainty:
    terms: Integers  # those that have a column in the whitener
    shift: Floats  # of `[1, terms]`
    whitener: Floats  # `[1, terms]` × rank
    variance: float  # σ², of a row of weight 1
    residual_df: float
    test_df: float  # for t and F: one less than the clusters, if there are any
    meat_root: Floats | None = None  # M = root rootᵀ; None for classical errors
    aliases: Floats | None = None  # terms × aliased: combinations of the terms that are constant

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

    @property
    def effect_levels(self) -> tuple[int, ...]:
        """How many levels each absorbed effect has."""
        return ()

    def effect_codes(self, block: Block, predictor: Predictor) -> list[Integers]:
        """For each absorbed effect, every row's level, numbered alike in all blocks."""
        return []

    def explained(self, block: Block, predictor: Predictor) -> Floats | None:
        """For each row, what the absorbed effects, if any, explain of `[1, terms] - shift`."""
        return None

    def require_intervals(self) -> None:
        """Refuse if there can be no intervals for predictions."""

    def only(self, terms: Booleans, factors: Booleans) -> Self:
        """For a layout that has only these terms and factors. The others' coefficients are zero."""
        kept = terms[self.terms]
        columns = np.append(True, kept)
        return replace(
            self,
            terms=(np.cumsum(terms) - 1)[self.terms[kept]],
            shift=self.shift[columns],
            whitener=self.whitener[columns],
            aliases=None if self.aliases is None else self.aliases[kept],
        )

    def with_meat(self, meat: Floats, test_df: float) -> Uncertainty:
        values, vectors = eigen(meat)
        # Few clusters leave eigenvalues of zero, and the root of their rounding would not be small.
        values[values < _ROUNDING * values.max(initial=0)] = 0
        return replace(self, meat_root=vectors * np.sqrt(values), test_df=test_df)

    def limits(self, layout: Layout) -> Iterator[Note]:
        """Name the estimated terms whose noise a robust covariance cannot see."""
        rows = self.whitener[1:]
        blind = np.extract(np.isnan(self.variances(rows)) & rows.any(axis=1), self.terms)
        if len(blind):
            yield Note(
                f"No robust errors for {listed(layout.terms[term] for term in blind)}: each rests "
                "on single rows or clusters, fitted exactly."
            )

    def column_of(self, term_count: int) -> Integers:
        """Each term's row of the whitener. REFERENCE and UNSEEN keep their own numbers."""
        columns = np.zeros(term_count + 2, np.intp)
        columns[UNSEEN], columns[REFERENCE] = UNSEEN, REFERENCE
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
        variances[1 + self.terms] = self.variances(self.whitener[1:])
        if intercept:
            variances[0] = self.variances(self._origin[None])[0]
        return np.asarray(np.sqrt(variances), np.float64)

    @property
    def _origin(self) -> Floats:
        """The coordinates of a row whose terms are all zero."""
        return np.asarray(np.append(1.0, -self.shift[1:]) @ self.whitener)

    @property
    def coefficient_coordinates(self) -> Floats:
        """The coordinates of the intercept and then of each term, or zeros where there is none."""
        return np.vstack([self._origin * self.whitener[0].any(), self.whitener[1:]])

    def variances(self, coordinates: Floats) -> Floats:
        """NaN for an aliased term, and where a robust variance is mere rounding."""
        unit = squared_norms(coordinates)
        if self.meat_root is None:
            return np.where(unit > 0, unit * self.variance, np.nan)
        robust = squared_norms(coordinates @ self.meat_root)
        return np.where(robust > _BLIND * self.variance * unit, robust, np.nan)

    def coordinates(self, block: Block, predictor: Predictor) -> tuple[Floats, Floats | float]:
        """Each row's q, and what the terms that have no column add to ‖q‖²."""
        columns = self.column_of(len(predictor.coef))
        numbers, factors = self.centred_columns(block, predictor), self.factors_with_columns(block)
        return columns_times(self.whitener, numbers, list(factors), columns, predictor), 0.0

    def centred_columns(self, block: Block, predictor: Predictor) -> tuple[Integers, Floats]:
        """The places of `[1, numbers]` in the whitener, and a new row of `values - shift` each."""
        columns = self.column_of(len(predictor.coef))
        numeric = np.append(0, columns[np.asarray(predictor.layout.numbers, np.intp)])
        return numeric, shifted(block.with_targets(block.targets[:, :0]), self.shift[numeric])

    def factors_with_columns(self, block: Block) -> Iterator[tuple[int, Factor]]:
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
        if not count:
            return count, math.nan
        scaled = self.distances(rows[estimated], coef[terms][estimated])[1]
        return count, float(np.square(scaled).mean())

    def distances(self, coordinates: Floats, estimates: Floats) -> tuple[Floats, Floats]:
        """How far each of some independent estimates is from zero, given that those before it are.

        The squares of the first result are sums of squares. The second is in standard errors, and
        is NaN from the first estimate on whose noise the covariance cannot see.
        """
        # An orthonormal basis of the rows takes the columns' conditioning out of the test.
        basis, triangle = np.linalg.qr(coordinates.T)
        scale = np.abs(triangle).max(axis=0, initial=0)
        plain = np.linalg.solve((triangle / scale).T, estimates / scale)
        scaled = np.full(len(plain), np.nan)
        if not self.variance > 0 or not len(plain):
            return plain, scaled
        if self.meat_root is None:
            return plain, plain / math.sqrt(self.variance)
        noise = np.asarray(np.linalg.qr(self.spread(basis.T).T, mode="r")).T
        floor = max(1e-7 * np.abs(noise).max(), math.sqrt(_BLIND * self.variance))
        seen = int(np.cumprod(np.abs(noise.diagonal()) > floor).sum())  # too few clusters, say
        inverse = np.linalg.inv(noise[:seen, :seen])
        seen = int(np.cumprod(squared_norms(inverse) * floor**2 < 1).sum())
        scaled[:seen] = inverse[:seen, :seen] @ plain[:seen]
        return plain, scaled


def squared_norms(rows: Floats) -> Floats:
    result: Floats = np.einsum("ij,ij->i", rows, rows)
    return result
