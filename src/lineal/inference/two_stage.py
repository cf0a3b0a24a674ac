"""Two-stage least squares, from the ordinary fit of the target on all terms and instruments.

That wide fit has an orthonormal basis of its columns, in which the target and every column is a
short vector. Both stages are projections among those vectors, so no row is read again, absorbed
effects are already taken out, and the digits of the wide fit are kept.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.inference.hypotheses import NEGLIGIBLE
from lineal.inference.uncertainty import squared_norms
from lineal.solvers.exact import Solved


@dataclass(frozen=True)
class TwoStages:
    """The masks and `spread` have an entry for each of the wide fit's `[1, terms]`."""

    wide: Solved
    endogenous: Booleans
    instruments: Booleans
    spread: Floats

    @cached_property
    def kept(self) -> Booleans:
        return np.asarray(self.wide.whitener.any(axis=1))

    @cached_property
    def target(self) -> Floats:
        whitener, coef = self.wide.whitener[self.kept], self.wide.coef.high[self.kept, 0]
        lengths = np.linalg.norm(whitener, axis=1)
        return np.asarray(np.linalg.solve(whitener / lengths[:, None], coef / lengths), np.float64)

    @cached_property
    def regressors(self) -> Floats:
        """A basis of what the model's own terms span."""
        rows = self.wide.whitener[self.kept & self.instruments]
        return np.asarray(np.linalg.qr(rows.T, mode="complete")[0][:, len(rows) :], np.float64)

    @cached_property
    def errors(self) -> Floats:
        """A basis of the first stages' residuals.

        There are fewer of those than endogenous terms if the instruments give some combination of
        them exactly, as age gives schooling plus experience.
        """
        own, wide = self.kept & self.endogenous, self.wide
        aliases = np.vstack([np.zeros(len(wide.aliased)), wide.null_vectors]) * self.spread[:, None]
        aliases = aliases[:, ~self.endogenous[1 + wide.aliased]]
        exact = _basis(aliases[own] / np.maximum(np.linalg.norm(aliases, axis=0), 1e-300))
        left = np.linalg.qr(exact, mode="complete")[0][:, len(exact.T) :]
        rows = left.T @ (wide.whitener[own] * self.spread[own, None])
        return np.asarray(np.linalg.qr(rows.T)[0], np.float64)

    @cached_property
    def _second_stage(self) -> tuple[Floats, Floats, Floats]:
        """The singular value decomposition of the terms' first-stage fitted values."""
        left, sizes, right = np.linalg.svd(self._fitted(self.regressors), full_matrices=False)
        return left, sizes, right

    @property
    def endogenous_count(self) -> int:
        return int(np.count_nonzero(self.kept & self.endogenous))

    @property
    def instrument_count(self) -> int:
        """How many add something to the exogenous terms and to each other."""
        apart = np.count_nonzero(self.kept & self.instruments)
        return int(apart) + self.endogenous_count - len(self.errors.T)

    @property
    def weakest_correlation(self) -> float:
        """The smallest canonical correlation between the terms and the instruments."""
        return float(self._second_stage[1].min(initial=1))

    @property
    def fitted_basis(self) -> Floats:
        """A basis of the terms' first-stage fitted values. Scores and leverages come from it."""
        return self._second_stage[0]

    @cached_property
    def estimator(self) -> Floats:
        """What turns the target's coordinates in `fitted_basis` into the fitted plane."""
        _, sizes, right = self._second_stage
        return self.regressors @ (right.T / sizes)

    @cached_property
    def residual(self) -> Floats:
        """The part of the residual that lies within the wide fit's columns."""
        return self.target - self.estimator @ (self.fitted_basis.T @ self.target)

    def explained_residual(self) -> float:
        """The sum of squares of the residual that the instruments explain."""
        return float(np.square(self._fitted(self.residual)).sum())

    def first_stages(self) -> tuple[Floats, Floats]:
        """For each endogenous term, the squares that the instruments add, and those left over."""
        own = self.kept & (self.endogenous | self.instruments)
        basis, triangle = np.linalg.qr((self.wide.whitener[own] * self.spread[own, None]).T)
        columns = (basis @ np.linalg.inv(triangle.T))[:, self.endogenous[own]]
        return squared_norms(self._fitted(columns).T), squared_norms(columns.T @ self.errors)

    def control_function(self) -> tuple[int, float, float]:
        """Add the first stages' residuals to the ordinary fit of the model's terms.

        Gives how many are added, the squares that they explain, and those that are left within the
        wide fit's columns.
        """
        terms = self.regressors
        added = _basis(self.errors - terms @ (terms.T @ self.errors))
        gain = added.T @ self.target
        left = self.target - terms @ (terms.T @ self.target) - added @ gain
        return len(gain), float(gain @ gain), float(left @ left)

    def _fitted(self, vectors: Floats) -> Floats:
        return vectors - self.errors @ (self.errors.T @ vectors)


def _basis(columns: Floats) -> Floats:
    """An orthonormal basis of some columns whose lengths are at most 1."""
    left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(left[:, sizes > NEGLIGIBLE], np.float64)
