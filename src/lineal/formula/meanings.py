"""The meaning of each name or call in a formula."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lineal.formula.bins import read_calendar, read_cut
from lineal.formula.numeric import Numeric
from lineal.formula.parts import Bins, Category, Column, Part
from lineal.formula.poly import Poly
from lineal.formula.scale import Scale
from lineal.formula.splines import Spline
from lineal.formula.syntax import FormulaError, Node


def read_part(node: Node) -> Part:
    if node.kind == "name":
        return Column(node.value)
    return _FUNCTIONS.get(node.value, Numeric)(node)


def _read_category(call: Node) -> Category | Bins:
    column, *settings = call.children
    part = read_part(column) if column.kind in ("name", "call") else None
    if not isinstance(part, Column | Bins):
        raise FormulaError(f"{call.value} takes the name of a column.", column.at)
    reference = _reference_level(settings) if settings else None
    if isinstance(part, Bins):
        return replace(part, reference=reference)
    return Category(part.name, reference)


def _reference_level(settings: Sequence[Node]) -> str:
    level = settings[0]
    if (level.kind, level.value, len(level.children)) == ("call", "Treatment", 1):
        level = level.children[0]
    if level.kind == "keyword" and level.value in ("ref", "reference"):
        level = level.children[0]
    unsigned = level.children[0] if level.kind == "minus" else level
    if len(settings) > 1 or not (level.kind == "text" or unsigned.kind == "number"):
        raise FormulaError(
            'A category takes only its reference level, as in C(x, ref="b").', settings[-1].at
        )
    return level.value if level.kind == "text" else str(level)


# The functions that make a part of their own. Any other call is arithmetic.
_FUNCTIONS: dict[str, Callable[[Node], Part]] = {
    **dict.fromkeys(("C", "factor", "as.factor"), _read_category),
    "poly": Poly.read,
    **dict.fromkeys(("bs", "ns"), Spline.read),
    "scale": Scale.read,
    "cut": read_cut,
    **dict.fromkeys(("month", "weekday", "hour"), read_calendar),
}
