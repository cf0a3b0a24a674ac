"""What each term means: its value, given the values of the columns.

This uses only arithmetic and NumPy's functions, so the values may be vectors, single numbers or
pieces of SQL.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from lineal.design.design import Design
from lineal.design.named_levels import level_named
from lineal.design.slots import Piece, Slot
from lineal.errors import LinealError
from lineal.formula import Basis, Bins, Function, Inputs, Numeric, Part


def is_on_the_clock(name: str, design: Design) -> bool:
    """Whether a column of dates is read in local time, as its hour, weekday or month is taken."""
    parts = (part.argument if isinstance(part, Function) else part for part in design.parts)
    return any(isinstance(part, Numeric) and name in part.calendar_columns for part in parts)


class TermValues(Inputs):
    """Computes each part once. Call its methods under `np.errstate(all="ignore")`."""

    def __init__(self, design: Design, numbers: Mapping[str, Any]) -> None:
        """`numbers` holds the columns that are read as numbers, with NaN for a gap."""
        self.design, self._numbers = design, numbers
        self._parts: dict[Part, Sequence[Any]] = {}

    @abstractmethod
    def is_level(self, name: str, level: str) -> Any:
        """1 where a category has this level, and 0 elsewhere."""

    def equals_text(self, name: str, text: str) -> Any:
        """The text may be any spelling that training joined to a level, or TRUE for true."""
        joined = self.design.rules.joined.get(name, {})
        levels = ("false", "true") if self.design.kinds[name] == "boolean" else joined.values()
        return self.is_level(name, joined.get(text) or level_named(text, set(levels)) or text)

    def checked(self, values: Any, term: str, parts: Sequence[Part]) -> Any:
        """A chance to refuse values that have left a function's domain."""
        return values

    def number(self, name: str) -> Any:
        values, fill = self._numbers[name], self.design.fills.get(name)
        return values if fill is None else np.where(np.isnan(values), fill, values)

    def days(self, name: str, function: str) -> Any:
        kind = self.design.kinds[name]
        if kind == "hours" and function == "hour":
            return self.number(name) / 24
        if kind != "date":
            raise LinealError(f"{function}() needs dates, and the column {name!r} holds none.")
        return self.number(name)

    def of_numeric(self, numeric: Numeric) -> Any:
        values = numeric.evaluate(self)
        return values if numeric.is_column else self.checked(values, numeric.name, [numeric])

    def codes(self, bins: Bins) -> Any:
        """The place of each value's level among the labels of `bins`."""
        return np.searchsorted(bins.edges, self.of_numeric(bins.argument))

    def of_slot(self, slot: Slot) -> Any:
        """The product of the slot's pieces that are not categories, or None if it has none."""
        pieces = slot.numbers
        if len(pieces) < 2:
            return self._of_piece(pieces[0]) if pieces else None
        values = reduce(mul, map(self._of_piece, pieces))
        return self.checked(values, slot.owner, [piece.part for piece in pieces])

    def _of_piece(self, piece: Piece) -> Any:
        part = piece.part
        if piece.flag:
            return 1.0 * np.isnan(self._numbers[part.name])
        if not isinstance(part, Numeric | Basis):
            return self.number(part.name)
        if part not in self._parts:
            self._parts[part] = self._columns(part)
        values = self._parts[part][piece.index]
        return 1 - values if piece.truth is False else values

    def _columns(self, part: Numeric | Basis) -> Sequence[Any]:
        if isinstance(part, Numeric):
            return [self.of_numeric(part)]
        learned = self.design.bases[part.name] if part.learns else {}
        columns = self.of_basis(part, self.of_numeric(part.argument), learned)
        self.checked(columns[-1], part.name, [part])
        return columns

    def of_basis(self, basis: Basis, values: Any, learned: Mapping[str, Any]) -> Sequence[Any]:
        return basis.evaluate(values, learned)
