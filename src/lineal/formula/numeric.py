"""Arithmetic on columns, and its inverse for a transformed target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.formula.syntax import COMPARISONS, FormulaError, Node

# Each function, with its inverse if it has one.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], Callable[[Any], Any] | None]] = {
    "I": (np.positive, np.positive),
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
    "clip": (np.clip, None),
}
# Days since 1970 are stored to about a microsecond, so midnight may lie just below a whole number.
_NUDGE = 1e-9


def month_of(days: Any) -> Any:
    dates = np.floor(days + _NUDGE).astype("datetime64[D]")
    return dates.astype("datetime64[M]").astype(np.int64) % 12 + 1.0


# Functions of a column of dates. Monday is the weekday 1.
CALENDAR: dict[str, Callable[[Any], Any]] = {
    "month": month_of,
    "weekday": lambda days: (np.floor(days + _NUDGE) + 3) % 7 + 1,
    "hour": lambda days: np.floor((days + _NUDGE) * 24) % 24,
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


class Inputs(ABC):
    """The columns' values, for some rows or for one."""

    @abstractmethod
    def number(self, name: str) -> Any: ...

    @abstractmethod
    def days(self, name: str, function: str) -> Any:
        """A column of dates as days since 1970, for the calendar function of that name."""

    @abstractmethod
    def is_level(self, name: str, level: str) -> Any:
        """1 where a category has this level, and 0 elsewhere."""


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

    @property
    def is_comparison(self) -> bool:
        """Whether this is true or false, like `I(age >= 65)`."""
        return (
            self.tree.value == "I"
            and not self.is_column
            and self.tree.children[0].kind in COMPARISONS
        )

    @property
    def uses(self) -> list[tuple[str, bool]]:
        """Each mention of a column, and whether it is as a category that is compared with text."""
        return list(_uses(self.tree))

    def evaluate(self, inputs: Inputs) -> Any:
        """Outside a function's domain this gives NaN or infinity, for the caller to locate."""
        return _evaluate(self.tree, inputs)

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


def _level_test(node: Node) -> tuple[str, str] | None:
    """The column and the level of a comparison such as `colour == "red"`."""
    sides = {child.kind: child.value for child in node.children}
    is_test = node.kind in ("==", "!=") and sides.keys() == {"name", "text"}
    return (sides["name"], sides["text"]) if is_test else None


def _uses(node: Node) -> Iterator[tuple[str, bool]]:
    if test := _level_test(node):
        yield test[0], True
    elif node.kind == "name":
        yield node.value, False
    else:
        for child in node.children:
            yield from _uses(child)


def _check(node: Node) -> None:
    if _level_test(node):
        return
    if node.kind == "call":
        _check_call(node)
    elif node.kind not in ("name", "number", "minus", *_OPERATORS):
        raise FormulaError("Expected arithmetic on columns and numbers here.", node.at)
    for child in node.children:
        _check(child)


def _check_call(call: Node) -> None:
    name, arguments = call.value, call.children
    if name in CALENDAR:
        if [argument.kind for argument in arguments] != ["name"]:
            raise FormulaError(f"{name} takes the name of a column of dates.", call.at)
    elif name not in _FUNCTIONS:
        raise FormulaError(
            f"{name!r} is no function of numbers here. Those are "
            f"{', '.join([*_FUNCTIONS, *CALENDAR])}. C, poly, bs, ns, scale and cut stand alone "
            "to the right of '~'.",
            call.at,
        )
    elif name == "clip":
        if len(arguments) != 3:
            raise FormulaError("Expected clip(x, lowest, highest).", call.at)
    elif len(arguments) != 1:
        raise FormulaError(f"{name} takes one argument.", arguments[1].at)


def _evaluate(node: Node, inputs: Any) -> Any:
    if node.kind == "name":
        return inputs.number(node.value)
    if node.kind == "number":
        return np.float64(node.value)
    if node.kind == "call" and node.value in CALENDAR:
        return CALENDAR[node.value](inputs.days(node.children[0].value, node.value))
    if test := _level_test(node):
        return inputs.is_level(*test) if node.kind == "==" else 1 - inputs.is_level(*test)
    operands = [_evaluate(child, inputs) for child in node.children]
    if node.kind == "minus":
        return -operands[0]
    if node.kind == "call":
        return _FUNCTIONS[node.value][0](*operands)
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
        inverse = None if node.value in CALENDAR else _FUNCTIONS[node.value][1]
        return inverse(values) if inverse else None
    if node.kind in COMPARISONS:
        return None
    constant = sum(_evaluate(child, None) for i, child in enumerate(node.children) if i != place)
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
