"""R's orthogonal polynomials, learnt from blocks of rows.

The polynomials obey a three-term recurrence, which the Lanczos process finds from the values.
The recurrence is also a Gaussian quadrature rule: degree + 1 weighted points with the same
moments as all the rows. Two bases merge by running the process on their points together, so
no power sum, and none of its cancellation, ever appears.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError

# A new direction this small, against the values' range, is rounding: no distinct values are left.
_EXHAUSTED = 1e-11


@dataclass(frozen=True, slots=True)
class PolyBasis:
    """Polynomials of degree 1 to `degree`, orthonormal on the values seen and to a constant."""

    degree: int
    count: float = 0.0
    center: float = 0.0
    # The recurrence's symmetric tridiagonal matrix, for the values minus `center`.
    diagonal: tuple[float, ...] = ()
    off_diagonal: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: Floats, degree: int) -> PolyBasis:
        """Learn from finite values, of which there may be none."""
        if not len(values):
            return cls(degree)
        center = float(values.mean())
        return cls._learn(degree, len(values), center, values - center, np.ones(len(values)))

    def merge(self, other: PolyBasis) -> PolyBasis:
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        center = self.center + (other.center - self.center) * (other.count / count)
        points, weights = np.hstack([self._quadrature(center), other._quadrature(center)])
        return self._learn(self.degree, count, center, points, weights)

    @property
    def complete(self) -> bool:
        """Whether more than `degree` distinct values were seen, as the basis needs."""
        return len(self.off_diagonal) == self.degree

    def evaluate(self, values: Floats) -> tuple[Floats, ...]:
        """One column a degree."""
        if not self.complete:
            raise LinealError(
                f"poly of degree {self.degree} needs at least {self.degree + 1} distinct values, "
                f"and there are {len(self.diagonal)}. Lower the degree."
            )
        centered = values - self.center
        columns = [np.zeros(len(values)), np.full(len(values), self.count**-0.5)]
        couplings = (0.0, *self.off_diagonal)
        with np.errstate(all="ignore"):
            for k in range(self.degree):
                raised = (centered - self.diagonal[k]) * columns[-1] - couplings[k] * columns[-2]
                columns.append(raised / couplings[k + 1])
        return tuple(columns[2:])

    def to_json(self) -> dict[str, Any]:
        lists = {"diagonal": list(self.diagonal), "off_diagonal": list(self.off_diagonal)}
        return asdict(self) | lists

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> PolyBasis:
        diagonal, off = (tuple(map(float, saved[key])) for key in ("diagonal", "off_diagonal"))
        count = float(saved["count"])
        if len(diagonal) != len(off) + 1 or not all(value > 0 for value in (count, *off)):
            raise LinealError("The saved basis of a poly term is damaged.")
        return cls(int(saved["degree"]), count, float(saved["center"]), diagonal, off)

    def _quadrature(self, center: float) -> Floats:
        points, vectors = np.linalg.eigh(np.diag(self.diagonal) + np.diag(self.off_diagonal, -1))
        return np.array([points + (self.center - center), self.count * vectors[0] ** 2])

    @classmethod
    def _learn(
        cls, degree: int, count: float, center: float, points: Floats, weights: Floats
    ) -> PolyBasis:
        scale = float(np.abs(points).max()) or 1.0
        points = points / scale
        vectors = np.empty((degree + 1, len(points)))
        vectors[0] = np.sqrt(weights / weights.sum())
        diagonal, off_diagonal = [], []
        for k in range(degree + 1):
            raised = points * vectors[k]
            diagonal.append(scale * float(raised @ vectors[k]))
            if k == degree:
                break
            for _ in range(2):  # once leaves rounding along the earlier directions
                raised -= (vectors[: k + 1] @ raised) @ vectors[: k + 1]
            length = float(np.linalg.norm(raised))
            if length <= _EXHAUSTED:
                break
            off_diagonal.append(scale * length)
            vectors[k + 1] = raised / length
        return cls(degree, float(count), center, tuple(diagonal), tuple(off_diagonal))
