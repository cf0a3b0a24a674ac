"""`bs` and `ns`: the B-splines and natural cubic splines of R's splines package."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, singledispatch
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.formula.arguments import rising_numbers, settings_of, whole_number
from lineal.formula.numeric import Numeric
from lineal.formula.parts import Basis
from lineal.formula.syntax import FormulaError, Node
from lineal.summary.value_counts import ValueCounts

_MOST_COLUMNS = 200
_MOST_DEGREE = 10


@dataclass(frozen=True)
class Spline(Basis):
    natural: bool  # straight beyond the training range
    degree: int
    knots: tuple[float, ...] | None  # the inner ones; None to place them at quantiles
    knot_count: int

    @staticmethod
    def read(call: Node) -> Spline:
        name, natural = call.value, call.value == "ns"
        example = f"{name}(x, df=5) or {name}(x, knots=[10, 20])"
        settings = settings_of(call, ["df", "knots", *["degree"] * (not natural)], example)
        if {"df", "knots"} <= settings.keys():
            raise FormulaError(f"{name} takes df or knots, but not both.", settings["knots"].at)
        degree = settings.get("degree", Node("number", "3"))
        power = whole_number(degree, 1, _MOST_DEGREE, f"{name} needs a whole degree")
        knots = rising_numbers(settings["knots"]) if "knots" in settings else None
        count, without_knots = len(knots or ()), 1 if natural else power
        if "df" in settings:
            df = whole_number(settings["df"], without_knots, _MOST_COLUMNS, f"{name} needs a df")
            count = df - without_knots
        return Spline(str(call), Numeric(call.children[0]), natural, power, knots, count)

    @property
    def width(self) -> int:
        return self.knot_count + (1 if self.natural else self.degree)

    def gather(self, values: Floats, counts: Floats | None) -> ValueCounts:
        if self.knots is not None and len(values):  # only the range is needed
            return ValueCounts.of(np.array([values.min(), values.max()]))
        return ValueCounts.of(values, counts)

    def learn(self, gathered: ValueCounts) -> Mapping[str, Any]:
        low, high = gathered.lowest, gathered.highest
        if not low < high:
            raise LinealError(f"{self.name!r} needs at least two distinct values.")
        inner = self._at_quantiles(gathered) if self.knots is None else np.array(self.knots)
        if not ((low < inner) & (inner < high)).all():
            raise LinealError(
                f"The knots of {self.name!r} must lie inside the data's range, {low:g} to {high:g}."
            )
        return {"knots": [low, *inner.tolist(), high]}

    def _at_quantiles(self, gathered: ValueCounts) -> Floats:
        """As in R, a knot that lands on an end moves an eighth of the way to the next one."""
        low, high = gathered.lowest, gathered.highest
        knots = gathered.quantiles(np.linspace(0, 1, self.knot_count + 2)[1:-1]).clip(low, high)
        knots[knots == low] = low + (knots[knots > low].min(initial=high) - low) / 8
        knots[knots == high] = high - (high - knots[knots < high].max(initial=low)) / 8
        return knots

    def evaluate(self, values: Any, learned: Mapping[str, Any]) -> Sequence[Any]:
        edges, origins, coefficients = _pieces(tuple(learned["knots"]), self.degree, self.natural)
        piece = np.searchsorted(edges, values, side="right")
        offset, columns = values - pick(piece, origins), []
        for highest, *lower in coefficients:
            column = pick(piece, highest)
            for coefficient in lower:
                column = column * offset + pick(piece, coefficient)
            columns.append(column)
        return columns


@singledispatch
def pick(places: Any, table: Any) -> Any:
    """The table's entry at each place. Unlike `np.take`, this lets symbolic places answer."""
    return table.take(places)


@lru_cache(maxsize=64)
def _pieces(knots: tuple[float, ...], degree: int, natural: bool) -> tuple[Floats, Floats, Floats]:
    """The basis as plain polynomials between the knots.

    Gives the edges between pieces, the origin of each piece, and the coefficients as
    columns × falling powers × pieces.
    """
    from scipy.interpolate import BSpline

    padded = np.r_[[knots[0]] * degree, knots, [knots[-1]] * degree]
    mixing = np.eye(len(padded) - degree - 1)[:, 1:]  # the intercept stands in for the first
    if natural:  # keep the combinations that do not bend at either end
        bends = BSpline(padded, mixing, degree)([knots[0], knots[-1]], nu=2)
        mixing = mixing @ np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
    edges, basis = np.unique(knots), BSpline(padded, mixing, degree)
    origins = np.append(edges[0], edges)
    taylor = [basis(origins, nu=power) / math.factorial(power) for power in range(degree, -1, -1)]
    coefficients = np.transpose(taylor, (2, 0, 1)).copy()
    if natural:
        coefficients[:, :-2, [0, -1]] = 0
    return edges, origins, coefficients
