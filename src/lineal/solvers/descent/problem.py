"""The mean squared error as a function of standardised weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.descent.walk import largest_eigenvalue

# An excess under this share of the target's variance is rounding, however small the optimum.
_ROUNDING = 1e-22


@dataclass(frozen=True)
class LossSurface:
    """The MSE of a model on the standardised columns z = (x - center) * factor.

    An aliased column has a factor of 0, which keeps its weight at 0.
    """

    center: Floats
    factor: Floats
    target_center: float
    gram: Floats  # the mean of z zᵀ
    cross: Floats  # the mean of z (y - target_center)
    variance: float  # the mean of (y - target_center)²
    rows: int
    mean_weight: float
    # The exact solution only measures a descent. It never guides one.
    best_coef: Floats
    best_loss: float

    @property
    def width(self) -> int:
        return len(self.center)

    @cached_property
    def curvature(self) -> float:
        return largest_eigenvalue(self.gram)

    @cached_property
    def mean_length(self) -> float:
        """The mean squared length of a standardised row."""
        return float(np.trace(self.gram))

    def gradient(self, weights: Floats) -> Floats:
        return 2 * (self.gram @ weights - self.cross)

    def loss(self, weights: Floats) -> float:
        return self.best_loss + self.excess(weights)

    def excess(self, weights: Floats) -> float:
        """The loss above the optimum, plus its rounding error so that it is never too low."""
        away = weights - self._best
        return float(abs(away @ self.gram @ away) + np.finfo(np.float64).eps * (away @ away))

    def gap(self, excess: float, tolerance: float) -> float:
        """The excess as a share of the best loss, floored so that a perfect fit can converge."""
        return excess / (max(self.best_loss, _ROUNDING / tolerance * self.variance) or 1.0)

    def standardised(self, coef: Floats) -> Floats:
        return np.divide(coef, self.factor, out=np.zeros(self.width), where=self.factor > 0)

    @cached_property
    def _best(self) -> Floats:
        return self.standardised(self.best_coef)
