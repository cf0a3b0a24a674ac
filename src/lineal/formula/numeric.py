"""Arithmetic on columns, and its inverse for a transformed target."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.formula.syntax import COMPARISONS, FormulaError, Node

# Each function, with its inverse if it has one.
_FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any] | None]] = {
    "I": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, lambda values: 10.0**values),
    "exp": (np.exp, np.log),
    "expm1": (np.expm1, np.log1p),
    "sqrt": (np.sqrt, lambda values: np.square(np.maximum(values, 0))),
    "abs": (np.abs, None),
    "sin": (np.sin, None),
    "cos": (np.cos, None),
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "sum": np.add,
    "*": np.multiply,
    "/": np.divide,
    "**": lambda base, exponent: base**exponent,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


@dataclass(frozen=True, slots=True)
class Numeric:
    """A number a row, computed from that row's columns."""

    tree: Node

    def __post_init__(self) -> None:
        _check(self.tree)
        if not self.columns:
            raise FormulaError("This names no column.", self.tree.at)

    @property
    def name(self) -> str:
        return self.tree.value if self.is_column else str(self.tree)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.tree.names()))

    @property
    def is_column(self) -> bool:
        """Whether this is a bare column, with nothing done to it."""
        return self.tree.kind == "name"

    def evaluate(self, columns: Mapping[str, Floats]) -> Floats:
        """Outside a function's domain this gives NaN or infinity, for the caller to locate."""
        with np.errstate(all="ignore"):
            return np.asarray(_evaluate(self.tree, columns))

    @property
    def invertible(self) -> bool:
        return _undo(self.tree, np.empty(0)) is not None

    def invert(self, values: Floats) -> Floats:
        """The column that evaluates to `values`.

        An even power gives the positive root. A value below the range of a root or a power
        counts as 0, so that the order of values is kept.
        """
        column = _undo(self.tree, values)
        if column is None:
            raise LinealError(f"{self.name!r} cannot be turned back into one column.")
        return column


def _check(node: Node) -> None:
    if node.kind == "call":
        if node.value not in _FUNCTIONS:
            raise FormulaError(
                f"{node.value!r} is no function of numbers here. Those are "
                f"{', '.join(_FUNCTIONS)}; C and poly stand alone to the right of '~'.",
                node.at,
            )
        if len(node.children) != 1:
            raise FormulaError(f"{node.value} takes one argument.", node.children[1].at)
    elif node.kind not in ("name", "number", "minus", *_OPERATORS):
        raise FormulaError("Expected arithmetic on columns and numbers here.", node.at)
    for child in node.children:
        _check(child)


def _evaluate(node: Node, columns: Mapping[str, Floats]) -> Any:
    if node.kind == "name":
        return np.asarray(columns[node.value], dtype=np.float64)
    if node.kind == "number":
        return np.float64(node.value)
    operands = (_evaluate(child, columns) for child in node.children)
    if node.kind == "minus":
        return -next(operands)
    if node.kind == "call":
        return _FUNCTIONS[node.value][0](next(operands))
    if node.kind in COMPARISONS:
        left, right = operands
        missing = np.isnan(left) | np.isnan(right)
        return np.where(missing, np.nan, _OPERATORS[node.kind](left, right))
    return reduce(_OPERATORS[node.kind], operands)


def _undo(node: Node, values: Floats) -> Floats | None:
    """Peel the operations off from the outside, down to the one mention of a column."""
    if len(list(node.names())) != 1:
        return None
    while node.kind != "name":
        place = next(i for i, child in enumerate(node.children) if list(child.names()))
        with np.errstate(all="ignore"):
            inner = _undo_step(node, place, values)
        if inner is None:
            return None
        node, values = node.children[place], np.asarray(inner)
    return values


def _undo_step(node: Node, place: int, values: Floats) -> Any:
    if node.kind == "call":
        inverse = _FUNCTIONS[node.value][1]
        return inverse(values) if inverse else None
    constant = sum(_evaluate(child, {}) for i, child in enumerate(node.children) if i != place)
    match node.kind:
        case "minus":
            return -values
        case "sum":
            return values - constant
        case "*" if constant:
            return values / constant
        case "/" if constant:
            return constant / values if place else values * constant
        case "**" if place and 0 < constant != 1:
            return np.log(values) / np.log(constant)
        case "**" if not place and constant % 2 == 1:
            return np.copysign(np.abs(values) ** (1 / constant), values)
        case "**" if not place and constant:
            return np.maximum(values, 0) ** (1 / constant)
    return None
