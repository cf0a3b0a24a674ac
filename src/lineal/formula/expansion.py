"""The algebra of terms: sums, crossings and powers, multiplied out."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from lineal.formula.meanings import read_part
from lineal.formula.parts import Bins, Category, Column, Part
from lineal.formula.syntax import FormulaError, Node
from lineal.formula.terms import Term

MAX_TERMS = 10_000
MAX_STEPS = 1_000_000

# An ordered set of terms. A term is a bit mask over the parts, so a product is a union.
_Terms: TypeAlias = dict[int, None]


def expand(tree: Node, dot: Sequence[str]) -> tuple[Term, ...]:
    """The distinct terms in R's order: by degree, then as written."""
    expansion = _Expansion(dot)
    masks = sorted(expansion.terms(tree, crossed=False), key=int.bit_count)
    parts = list(expansion.parts)
    return tuple(Term(tuple(parts[index] for index in _bits(mask))) for mask in masks)


def read_effects(tree: Node) -> tuple[Term, ...]:
    """The categories after a bar. `a^b` and `a:b` have a level for each pair that occurs."""
    addends = tree.children if tree.kind == "sum" else (tree,)
    crossings = {frozenset(parts): parts for parts in map(_crossed_effects, addends)}
    return tuple(Term(parts, "effect") for parts in crossings.values())


def _crossed_effects(node: Node) -> tuple[Part, ...]:
    if node.kind in ("**", ":"):
        return tuple(
            dict.fromkeys(part for child in node.children for part in _crossed_effects(child))
        )
    part = read_part(node) if node.kind in ("name", "call") else None
    if not isinstance(part, Column | Category | Bins):
        raise FormulaError("An absorbed effect is a column, or columns joined by ^.", node.at)
    return (Category(part.name) if isinstance(part, Column) else part,)


def _bits(mask: int) -> Iterable[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.parts: dict[Part, int] = {}
        self.steps = 0

    def terms(self, node: Node, crossed: bool = True) -> _Terms:
        found = self._terms(node, crossed)
        self._spend(len(found), node, len(found))
        return found

    def _terms(self, node: Node, crossed: bool) -> _Terms:
        match node.kind:
            case "name" | "call":
                return self._alone([read_part(node)])
            case "dot":
                return self._alone(map(Column, self.dot))
            case "number" if not crossed and float(node.value) in (0, 1):
                return {}
            case "sum":
                return self._sum(node.children, crossed)
            case "minus" if not crossed:
                return self._sum([node], crossed)
            case "**":
                return self._power(node)
            case ":" | "*" | "/":
                return self._product(node)
        raise FormulaError(
            "This is no term. Arithmetic goes inside I(...), as in I(x / 10), and a column's "
            "name goes bare or in back-quotes.",
            node.at,
        )

    def _alone(self, parts: Iterable[Part]) -> _Terms:
        return {1 << self.parts.setdefault(part, len(self.parts)): None for part in parts}

    def _sum(self, addends: Sequence[Node], crossed: bool) -> _Terms:
        total: _Terms = {}
        for addend in addends:
            if addend.kind == "minus":
                for term in self.terms(addend.children[0], crossed):
                    total.pop(term, None)
            else:
                total |= self.terms(addend, crossed)
        return total

    def _product(self, node: Node) -> _Terms:
        left, right = (self.terms(child) for child in node.children)
        if node.kind == "/":
            outer = sum({1 << index for term in left for index in _bits(term)})
            return left | self._cross({outer: None}, right, node)
        crossed = self._cross(left, right, node)
        return crossed if node.kind == ":" else left | right | crossed

    def _power(self, node: Node) -> _Terms:
        base, exponent = node.children
        if base.kind in ("name", "call"):
            raise FormulaError(
                f"Outside I(...) a power only crosses terms, so this would be plain {base}. "
                f"For the arithmetic power, write I({node}).",
                node.at,
            )
        order = float(exponent.value) if exponent.kind == "number" else 0.0
        if order < 1 or not order.is_integer():
            raise FormulaError("Terms are crossed to a whole power of 1 or more.", exponent.at)
        total = single = self.terms(base)
        for _ in range(min(int(order), len(single)) - 1):
            total = total | self._cross(total, single, node)
        return total

    def _cross(self, left: _Terms, right: _Terms, node: Node) -> _Terms:
        crossed: _Terms = {}
        for first in left:
            crossed |= {first | second: None for second in right}
            self._spend(len(right), node, len(crossed))
        return crossed

    def _spend(self, steps: int, node: Node, terms: int) -> None:
        self.steps += steps
        if terms > MAX_TERMS or self.steps > MAX_STEPS:
            raise FormulaError(
                f"The formula is too large: the limits are {MAX_TERMS:,} terms, and "
                f"{MAX_STEPS:,} steps to multiply them out.",
                node.at,
            )
