"""Terms, the parts that they multiply, and how their categories are coded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from lineal.formula.numeric import Numeric
from lineal.formula.syntax import FormulaError, Node

MAX_DEGREE = 20

_CATEGORY_CALLS = ("C", "factor", "as.factor")
_TRUTHS = {"true": True, "t": True, "false": False, "f": False}


@dataclass(frozen=True, slots=True)
class Column:
    """A bare name: a number or a category, by the column's type."""

    name: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True, slots=True)
class Category:
    """A column taken as a category, whatever its type."""

    column: str
    reference: str | None = None

    @property
    def name(self) -> str:
        return self.column

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True, slots=True)
class Poly:
    """The powers 1 to `degree` of a number: as they are if `raw`, otherwise in a `PolyBasis`."""

    argument: Numeric
    degree: int
    raw: bool = False

    @property
    def name(self) -> str:
        return f"poly({self.argument.tree}, {self.degree}{', raw=True' if self.raw else ''})"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.argument.columns


Part: TypeAlias = Column | Category | Numeric | Poly


@dataclass(frozen=True, slots=True)
class Term:
    """The product of one or more parts."""

    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return ":".join(part.name for part in self.parts)


def full_coding(
    terms: Sequence[Term], is_category: Callable[[Part], bool], intercept: bool
) -> tuple[tuple[bool, ...], ...]:
    """For each part of each term, whether it is a category that keeps its reference level.

    As in R, a category drops that level when an earlier term spans the rest of its term. Only a
    term with the same numeric parts can: R also counts others, and then loses a column.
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
    if node.value in _CATEGORY_CALLS:
        return _read_category(node)
    return _read_poly(node) if node.value == "poly" else Numeric(node)


def _read_category(call: Node) -> Category:
    column, *settings = call.children
    if column.kind != "name":
        raise FormulaError(f"{call.value} takes the name of a column.", column.at)
    if not settings:
        return Category(column.value)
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
    return Category(column.value, level.value if level.kind == "text" else str(level))


def _read_poly(call: Node) -> Poly:
    argument, *rest = call.children
    settings: dict[str, Node] = {}
    for setting in rest:
        named = setting.kind == "keyword"
        key = setting.value if named else "degree"
        if key in settings or key not in ("degree", "raw"):
            raise FormulaError("Expected poly(x, 2) or poly(x, 2, raw=True).", setting.at)
        settings[key] = setting.children[0] if named else setting
    degree = settings.get("degree", call)
    if degree.kind != "number" or float(degree.value) not in range(1, MAX_DEGREE + 1):
        raise FormulaError(f"poly needs a whole degree from 1 to {MAX_DEGREE}.", degree.at)
    raw = settings.get("raw", Node("text", "false"))
    if raw.value.lower() not in _TRUTHS:
        raise FormulaError("raw is True or False.", raw.at)
    return Poly(Numeric(argument), int(float(degree.value)), _TRUTHS[raw.value.lower()])
