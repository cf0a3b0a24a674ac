"""Categories that are made from a number or a date: `cut`, `month`, `weekday` and `hour`."""

import math
from itertools import pairwise

from lineal.formula.arguments import rising_numbers, settings_of
from lineal.formula.numeric import Numeric
from lineal.formula.parts import Bins
from lineal.formula.syntax import FormulaError, Node

# The first value of each calendar function, and the labels of all its values.
_CALENDAR = {
    "month": (1, tuple(map(str, range(1, 13)))),
    "weekday": (1, ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")),
    "hour": (0, tuple(map(str, range(24)))),
}


def read_cut(call: Node) -> Bins:
    """Values beyond the outer breaks get intervals of their own, so that no row is lost."""
    example = "cut(x, [10, 20, 30])"
    breaks = settings_of(call, ["breaks"], example).get("breaks")
    if breaks is None or breaks.kind in ("number", "minus"):
        raise FormulaError(f"cut takes a list of breaks, as in {example}.", call.at)
    edges = tuple(filter(math.isfinite, rising_numbers(breaks)))
    labels = (f"({a:.15g},{b:.15g}]" for a, b in pairwise([-math.inf, *edges, math.inf]))
    return Bins(str(call), Numeric(call.children[0]), edges, tuple(labels))


def read_calendar(call: Node) -> Bins:
    first, labels = _CALENDAR[call.value]
    edges = tuple(first + 0.5 + step for step in range(len(labels) - 1))
    return Bins(str(call), Numeric(call), edges, labels)
