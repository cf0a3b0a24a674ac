"""What every penalised solver minimises, and how a solution is checked.

    ½·MSE + alpha · Σⱼ (l1ⱼ·|bⱼ| + ½·l2ⱼ·bⱼ²)

A `gradient` here is the covariance of each column with the residual: minus the slope of ½·MSE.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineal.arrays import Booleans, Floats, Integers

# The violation that a direct method may leave. Rounding leaves far less on a sound problem.
DIRECT_TOLERANCE = 1e-8
# A violation this small is rounding, so no iterative method aims below it.
LEAST_VIOLATION = 1e-13


@dataclass(frozen=True, slots=True)
class Penalty:
    """Each term's penalty for an alpha of 1."""

    l1: Floats
    l2: Floats
    positive: bool = False
    # A trace of ridge that is the same at every alpha, and picks one of equally good solutions.
    tie_breaker: Floats | None = None

    @classmethod
    def mixed(
        cls, l1_ratio: float, factors: Floats, positive: bool = False, spreads: Floats | float = 1.0
    ) -> Penalty:
        """The elastic net on the coefficients times `spreads`, which is how to standardise."""
        return cls(l1_ratio * factors * spreads, (1 - l1_ratio) * factors * spreads**2, positive)

    @property
    def smooth(self) -> bool:
        """Whether the solution is that of a linear system."""
        return not self.positive and not self.l1.any()

    def take(self, terms: Integers | Booleans) -> Penalty:
        tie_breaker = None if self.tie_breaker is None else self.tie_breaker[terms]
        return Penalty(self.l1[terms], self.l2[terms], self.positive, tie_breaker)

    def times(self, factor: float) -> Penalty:
        return replace(self, l1=factor * self.l1, l2=factor * self.l2)

    def ridge(self, alpha: Floats | float) -> Floats:
        """Each term's whole penalty on its square, with the tie breaker."""
        return alpha * self.l2 if self.tie_breaker is None else alpha * self.l2 + self.tie_breaker

    def pull(self, gradient: Floats) -> Floats:
        """How hard the gradient pulls a zero coefficient in a direction that it may take."""
        return gradient if self.positive else np.abs(gradient)


@dataclass(frozen=True, slots=True)
class Effort:
    """When the iterative methods stop. The direct ones always go on to rounding level."""

    tolerance: float = 1e-9
    iterations: int = 10_000


@dataclass(frozen=True, slots=True)
class Path:
    """One target's solutions, with a row or an entry for each alpha."""

    coefs: Floats
    violations: Floats  # of the optimality conditions, on the scale of a correlation
    gaps: Floats  # duality gaps, in the objective's units
    iterations: Integers
    converged: Booleans

    def take(self, places: Integers | Booleans) -> Path:
        return Path(*(getattr(self, name)[places] for name in self.__slots__))

    @classmethod
    def joined(cls, parts: Sequence[Path]) -> Path:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in cls.__slots__))


@dataclass(frozen=True, slots=True)
class Conditions:
    """The optimality conditions of one target."""

    penalty: Penalty
    variances: Floats
    y_variance: float

    def check(
        self,
        alphas: Floats,
        coefs: Floats,
        gradients: Floats,
        iterations: Integers | int = 1,
        tolerance: float = DIRECT_TOLERANCE,
    ) -> Path:
        """Judge solutions by their gradients. Both have a row for each alpha."""
        l1, l2 = alphas[:, None] * self.penalty.l1, self.penalty.ridge(alphas[:, None])
        slopes = gradients - l2 * coefs
        pulls = self.penalty.pull(slopes)
        excess = np.where(coefs == 0, pulls - l1, np.abs(slopes - np.copysign(l1, coefs)))
        excess *= reciprocal(np.sqrt(self.variances) * np.sqrt(self.y_variance))
        violations = excess.max(axis=1, initial=0.0)
        # The residual, shrunk until it meets the constraints of the dual problem, bounds the gap.
        shrink = 1 / (pulls * reciprocal(l1)).max(axis=1, initial=1.0)
        slack = dot(l1, np.abs(coefs)) - shrink * dot(coefs, slopes)
        gaps = np.abs(slack) + (1 - shrink) ** 2 * self.y_variance / 2
        counts = np.full(len(alphas), iterations)
        return Path(coefs, violations, gaps, counts, violations <= tolerance)


def shortfall(paths: Iterable[Path]) -> float | None:
    """The worst violation among the solutions that have not converged, if there are any."""
    violations = [violation for path in paths for violation in path.violations[~path.converged]]
    return float(np.max(violations)) if violations else None


def reciprocal(values: Floats) -> Floats:
    """One over each positive value, and zero for the others."""
    return 1 / np.where(values > 0, values, np.inf)


def dot(left: Floats, right: Floats) -> Any:
    """Sum products along the last axis. BLAS would leave threads spinning on our cores."""
    return np.einsum("...i,...i->...", left, right)
