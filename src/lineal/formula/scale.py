"""`scale(x)`: a number less its training mean, over its sample standard deviation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.formula.arguments import settings_of
from lineal.formula.numeric import Numeric
from lineal.formula.parts import Basis
from lineal.formula.poly import Recurrence
from lineal.formula.syntax import Node


@dataclass(frozen=True)
class Scale(Basis):
    is_polynomial = True

    @staticmethod
    def read(call: Node) -> Scale:
        settings_of(call, [], "scale(x)")
        return Scale(str(call), Numeric(call.children[0]))

    @property
    def width(self) -> int:
        return 1

    def column_name(self, index: int) -> str:
        return self.name

    def gather(self, values: Floats, counts: Floats | None) -> Recurrence:
        """The recurrence of degree 1 holds the mean and the population standard deviation."""
        return Recurrence.of(values, 1, counts)

    def learn(self, gathered: Recurrence) -> Mapping[str, Any]:
        if not gathered.complete:
            raise LinealError(f"{self.name!r} needs at least two distinct values.")
        spread = gathered.off_diagonal[0] * (gathered.count / (gathered.count - 1)) ** 0.5
        return {"center": gathered.center + gathered.diagonal[0], "spread": spread}

    def evaluate(self, values: Any, learned: Mapping[str, Any]) -> Sequence[Any]:
        return [(values - learned["center"]) / learned["spread"]]
