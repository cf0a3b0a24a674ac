"""R's orthogonal polynomials, learnt from blocks of rows.

The polynomials obey a three-term recurrence, which the Lanczos process finds from the values.
The recurrence is also a Gaussian quadrature rule: degree + 1 weighted points with the same
moments as all the rows. Two bases merge by running the process on their points together, so
no power sum, and none of its cancellation, ever appears.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.formula.arguments import settings_of, whole_number
from lineal.formula.numeric import Numeric
from lineal.formula.parts import Basis
from lineal.formula.syntax import FormulaError, Node

MAX_DEGREE = 20

_TRUTHS = {"true": True, "t": True, "false": False, "f": False}
# A new direction this small, against the values' range, is rounding: no distinct values are left.
_EXHAUSTED = 1e-11


@dataclass(frozen=True)
class Poly(Basis):
    """The powers 1 to `degree` of a number: as they are if `raw`, otherwise made orthogonal."""

    is_polynomial = True

    degree: int
    raw: bool

    @staticmethod
    def read(call: Node) -> Poly:
        settings = settings_of(call, ["degree", "raw"], "poly(x, 2) or poly(x, 2, raw=True)")
        degree = whole_number(
            settings.get("degree", call), 1, MAX_DEGREE, "poly needs a whole degree"
        )
        given = settings.get("raw", Node("text", "false"))
        if given.kind != "text" or given.value.lower() not in _TRUTHS:
            raise FormulaError("Expected raw=True or raw=False.", given.at)
        argument, raw = Numeric(call.children[0]), _TRUTHS[given.value.lower()]
        return Poly(f"poly({argument.tree}, {degree}{', raw=True' * raw})", argument, degree, raw)

    @property
    def width(self) -> int:
        return self.degree

    @property
    def learns(self) -> bool:
        return not self.raw

    def gather(self, values: Floats, counts: Floats | None) -> Recurrence:
        return Recurrence.of(values, self.degree, counts)

    def learn(self, gathered: Recurrence) -> Mapping[str, Any]:
        if not gathered.complete:
            raise LinealError(
                f"poly of degree {self.degree} needs at least {self.degree + 1} distinct values, "
                f"and there are {len(gathered.diagonal)}. Lower the degree."
            )
        lists = {"diagonal": list(gathered.diagonal), "off_diagonal": list(gathered.off_diagonal)}
        return asdict(gathered) | lists

    def evaluate(self, values: Any, learned: Mapping[str, Any]) -> Sequence[Any]:
        if self.raw:
            return [values**power for power in range(1, self.degree + 1)]
        centered, couplings = values - learned["center"], [0.0, *learned["off_diagonal"]]
        columns = [0.0, learned["count"] ** -0.5]
        for k in range(self.degree):
            raised = (centered - learned["diagonal"][k]) * columns[-1] - couplings[k] * columns[-2]
            columns.append(raised / couplings[k + 1])
        return columns[2:]


@dataclass(frozen=True, slots=True)
class Recurrence:
    """Polynomials of degree 1 to `degree`, orthonormal on the values seen and to a constant."""

    degree: int
    count: float = 0.0
    center: float = 0.0
    # The recurrence's symmetric tridiagonal matrix, for the values minus `center`.
    diagonal: tuple[float, ...] = ()
    off_diagonal: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: Floats, degree: int, counts: Floats | None = None) -> Recurrence:
        """Learn from finite values, of which there may be none, each repeated `counts` times."""
        if not len(values):
            return cls(degree)
        counts = np.ones(len(values)) if counts is None else counts
        center = float(np.average(values, weights=counts))
        return cls._learn(degree, counts.sum(), center, values - center, counts)

    def merge(self, other: Recurrence) -> Recurrence:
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

    def _quadrature(self, center: float) -> Floats:
        points, vectors = np.linalg.eigh(np.diag(self.diagonal) + np.diag(self.off_diagonal, -1))
        return np.array([points + (self.center - center), self.count * vectors[0] ** 2])

    @classmethod
    def _learn(
        cls, degree: int, count: float, center: float, points: Floats, weights: Floats
    ) -> Recurrence:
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
