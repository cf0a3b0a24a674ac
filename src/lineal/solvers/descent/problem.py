"""The mean squared error as a function of standardised weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.descent.walk import largest_eigenvalue
from lineal.solvers.penalised.problem import Covariances, SparseCovariances

# An excess under this share of the target's variance is rounding, however small the optimum.
_ROUNDING = 1e-22


@dataclass(frozen=True)
class LossSurface:
    """The MSE of a model on the standardised columns z = (x - center) * factor.

    An aliased column has a factor of 0, which keeps its weight at 0.
    """

    covariances: Covariances | SparseCovariances  # in the data's units
    factor: Floats
    rows: int
    # The exact solution only measures a descent. It never guides one.
    best_coef: Floats
    best_loss: float

    @property
    def width(self) -> int:
        return len(self.factor)

    @property
    def center(self) -> Floats:
        return self.covariances.x_mean

    @property
    def target_center(self) -> float:
        return float(self.covariances.y_mean[0])

    @cached_property
    def variance(self) -> float:
        """The mean of (y - target_center)²."""
        return float(self.covariances.y_variances[0])

    @cached_property
    def curvature(self) -> float:
        return largest_eigenvalue(self.gram_times, self.width)

    @cached_property
    def mean_length(self) -> float:
        """The mean squared length of a standardised row."""
        return float(np.count_nonzero(self.factor))

    def gram_times(self, weights: Floats) -> Floats:
        """The mean of z zᵀ times a vector, or times each row of a matrix."""
        return self.covariances.times(weights * self.factor) * self.factor

    def gradient(self, weights: Floats) -> Floats:
        return -2 * self.factor * self.covariances.gradients(weights * self.factor, 0)

    def loss(self, weights: Floats) -> float:
        return self.best_loss + self.excess(weights)

    def excess(self, weights: Floats) -> float:
        """The loss above the optimum, plus its rounding error so that it is never too low."""
        away = weights - self._best
        return float(abs(away @ self.gram_times(away)) + np.finfo(np.float64).eps * (away @ away))

    def gap(self, excess: float, tolerance: float) -> float:
        """The excess as a share of the best loss, floored so that a perfect fit can converge."""
        return excess / (max(self.best_loss, _ROUNDING / tolerance * self.variance) or 1.0)

    def standardised(self, coef: Floats) -> Floats:
        return np.divide(coef, self.factor, out=np.zeros(self.width), where=self.factor > 0)

    @cached_property
    def _best(self) -> Floats:
        return self.standardised(self.best_coef)
