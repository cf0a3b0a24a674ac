"""Terms, the meaning of each name or call in them, and how their categories are coded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from lineal.formula.bins import read_calendar, read_cut
from lineal.formula.numeric import Numeric
from lineal.formula.parts import Bins, Category, Column, Part
from lineal.formula.poly import Poly
from lineal.formula.scale import Scale
from lineal.formula.splines import Spline
from lineal.formula.syntax import FormulaError, Node

Role: TypeAlias = Literal["regressor", "endogenous", "instrument", "effect"]


@dataclass(frozen=True, slots=True)
class Term:
    """The product of one or more parts."""

    parts: tuple[Part, ...]
    role: Role = "regressor"

    @property
    def name(self) -> str:
        return ("^" if self.role == "effect" else ":").join(part.name for part in self.parts)


def full_coding(
    terms: Sequence[Term], is_category: Callable[[Part], bool], intercept: bool
) -> tuple[tuple[bool, ...], ...]:
    """For each part of each term, whether it is a category that keeps its reference level.

    A reference level is dropped where earlier terms already stand in for it: in `x + x:a`, the
    slope of `x` is that of the reference. Only a term with the same numeric parts can do that.
    R also counts other terms, and then loses a column.
    """
    earlier: dict[frozenset[Part], list[frozenset[str]]] = {}
    if intercept:
        earlier[frozenset()] = [frozenset()]
    coding = []
    for term in terms:
        categories = frozenset(part.name for part in term.parts if is_category(part))
        numbers = frozenset(part for part in term.parts if not is_category(part))
        spans = earlier.setdefault(numbers, [])
        coding.append(
            tuple(
                is_category(part) and not any(categories - {part.name} <= span for span in spans)
                for part in term.parts
            )
        )
        spans.append(categories)
    return tuple(coding)


def read_part(node: Node) -> Part:
    """The meaning of a name or a call."""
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
