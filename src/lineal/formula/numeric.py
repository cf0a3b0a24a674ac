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


def whole_days(days: Any) -> Any:
    return np.floor(days + _NUDGE)


def month_of(days: Any) -> Any:
    dates = whole_days(days).astype("datetime64[D]")
    return dates.astype("datetime64[M]").astype(np.int64) % 12 + 1.0


# Functions of a column of dates. Monday is the weekday 1.
CALENDAR: dict[str, Callable[[Any], Any]] = {
    "month": month_of,
    "weekday": lambda days: (whole_days(days) + 3) % 7 + 1,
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

    def calendar(self, name: str, function: str) -> Any:
        return CALENDAR[function](self.days(name, function))

    @abstractmethod
    def equals_text(self, name: str, text: str) -> Any:
        """1 where a category has the level that this text names, and 0 elsewhere."""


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

    @property
    def calendar_columns(self) -> set[str]:
        """The columns whose month, weekday or hour is taken."""
        return set(_calendar_columns(self.tree))

    def evaluate(self, inputs: Inputs) -> Any:
        """Outside a function's domain this gives NaN or infinity, for the caller to locate."""
        return _evaluate(self.tree, inputs)

    @property
    def invertible(self) -> bool:
        return _undoing(self.tree) is not None

    def inverse(self) -> Callable[[Any], Any]:
        """A function from values of this expression to those of its one column.

        An even power gives the positive root. A value below the range of a root or a power
        counts as 0, so that the order of values is kept.
        """
        steps = _undoing(self.tree)
        if steps is None:
            raise LinealError(f"{self.name!r} cannot be turned back into one column.")
        return lambda values: reduce(lambda inner, step: step(inner), steps, values)

    @np.errstate(all="ignore")
    def invert(self, values: Floats) -> Floats:
        return np.asarray(self.inverse()(values))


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


def _calendar_columns(node: Node) -> Iterator[str]:
    if node.kind == "call" and node.value in CALENDAR:
        yield node.children[0].value
    for child in node.children:
        yield from _calendar_columns(child)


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
        return inputs.calendar(node.children[0].value, node.value)
    if test := _level_test(node):
        equal = inputs.equals_text(*test)
        return equal if node.kind == "==" else 1 - equal
    operands = [_evaluate(child, inputs) for child in node.children]
    if node.kind == "minus":
        return -operands[0]
    if node.kind == "call":
        return _FUNCTIONS[node.value][0](*operands)
    if node.kind in COMPARISONS:
        left, right = operands
        outcome = np.where(np.isnan(right), np.nan, _OPERATORS[node.kind](left, right))
        return np.where(np.isnan(left), np.nan, outcome)
    return reduce(_OPERATORS[node.kind], operands)


def _undoing(node: Node) -> list[Callable[[Any], Any]] | None:
    """The steps that peel the operations off from the outside, down to the one column."""
    if len(list(node.names())) != 1:
        return None
    steps = []
    while node.kind != "name":
        place = next(i for i, child in enumerate(node.children) if list(child.names()))
        if (step := _undoing_step(node, place)) is None:
            return None
        steps.append(step)
        node = node.children[place]
    return steps


@np.errstate(all="ignore")
def _undoing_step(node: Node, place: int) -> Callable[[Any], Any] | None:
    if node.kind == "call":
        return None if node.value in CALENDAR else _FUNCTIONS[node.value][1]
    if node.kind in COMPARISONS:
        return None
    constant = sum(_evaluate(child, None) for i, child in enumerate(node.children) if i != place)
    match node.kind:
        case "minus":
            return lambda values: -values
        case "sum":
            return lambda values: values - constant
        case "*" if constant:
            return lambda values: values / constant
        case "/" if constant:
            return lambda values: constant / values if place else values * constant
        case "**" if place and 0 < constant != 1:
            return lambda values: np.log(values) / np.log(constant)
        case "**" if not place and constant % 2 == 1:
            return lambda values: np.copysign(np.abs(values) ** (1 / constant), values)
        case "**" if not place and constant:
            return lambda values: np.maximum(values, 0) ** (1 / constant)
    return None
