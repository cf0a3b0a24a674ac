"""A column of a category in SQL: from its cells to a number for each level."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property
from typing import Any

import numpy as np
from sqlglot import exp

from lineal.data.columns.labels import SPELLINGS, trained_names
from lineal.data.single_cells import LevelReader, NeedsTable, NumberReader
from lineal.design.design import Design
from lineal.design.levels import as_number
from lineal.errors import LinealError
from lineal.record.sql import trees
from lineal.record.sql.dialects import ASCII_LOWER, SqlDialect
from lineal.record.sql.trees import Tree, binary, call, literal
from lineal.summary.block import MISSING

_MILLISECONDS = {"date": 86_400_000, "hours": 3_600_000}
_PROBES = 8


class CategoryColumn:
    """A column of numbers, booleans, dates or times, whose levels are compared as numbers."""

    def __init__(self, design: Design, name: str, dialect: SqlDialect, cells: Tree) -> None:
        self._design, self._name, self._dialect, self._cells = design, name, dialect, cells
        self._reader = LevelReader(design, name)
        self.needs_value = self._reader.gap is None

    @cached_property
    def is_gap(self) -> Tree:
        return trees.is_null(self._cells)

    def lookup(self, values: Mapping[str, float], default: float) -> Tree:
        """Each level's value, and the default for any other. See `needs_value` for a gap."""
        table = {
            key: value
            for level, value in values.items()
            if level != MISSING
            for key in self._keys(level)
        }
        found = self._dialect.lookup(self._key, table, default)
        gap = self._reader.gap
        if gap is None or gap not in values:
            return found
        return trees.case([(self.is_gap, literal(values[gap]))], found)

    @property
    def _key(self) -> Tree:
        unit = _MILLISECONDS.get(self._reader.kind)
        if unit is None:
            return self._cells
        return call("ROUND", binary(exp.Mul, self._cells, literal(unit)))

    def _keys(self, level: str) -> Collection[Any]:
        kind = self._reader.kind
        if kind == "boolean":
            return {"false": [0], "true": [1]}.get(level, [])
        if kind in _MILLISECONDS:
            moment = (datetime if kind == "date" else time).fromisoformat(level)
            return [
                round(NumberReader(self._design, self._name).read(moment) * _MILLISECONDS[kind])
            ]
        number = float(level)
        return {number, float(np.float32(number)) if self._name in self._design.single else number}


class TextCategoryColumn(CategoryColumn):
    """A column of text, whose other spellings are matched as `predict` matches them."""

    def __init__(self, design: Design, name: str, dialect: SqlDialect) -> None:
        text = exp.Cast(this=dialect.column(name), to=exp.DataType.build("TEXT"))
        super().__init__(design, name, dialect, call("TRIM", text))

    @cached_property
    def is_gap(self) -> Tree:
        reader = self._reader
        words = {"", *reader.missing_words, *reader.absent_texts}
        cases = (str.lower, str.upper, str.title)
        for word in {case(word) for word in SPELLINGS for case in cases}:
            with suppress(NeedsTable):
                words |= {word} if reader.read(word) == reader.gap else set()
        return binary(exp.Or, trees.is_null(self._cells), trees.is_in(self._cells, words))

    @cached_property
    def _key(self) -> Tree:
        stripped = call("RTRIM", self._cells, literal("."))
        folded = self._dialect.fill(self._dialect.lower, stripped)
        exact = self._cells if self._keeps_stops else stripped
        if not self._folds:
            return exact
        if not self._exact:
            return folded
        return trees.case([(trees.is_in(folded, self._exact), exact)], folded)

    def _keys(self, level: str) -> Collection[Any]:
        def key(text: str) -> str:
            if self._folds and _folded(text) not in self._exact:
                return _folded(text)
            return text if self._keeps_stops else text.rstrip(".")

        return [key(text) for text in (level, *self._spellings.get(level, ()))]

    @cached_property
    def _folds(self) -> bool:
        """Whether any level is matched in either letter case."""
        return not self._exact.issuperset(map(_folded, self._reader.trained))

    @cached_property
    def _keeps_stops(self) -> bool:
        """Whether a final full stop makes another level."""
        levels = self._reader.trained
        tells_apart = len({level.rstrip(".") for level in levels}) < len(levels)
        return tells_apart or self._reader.rules.spellings == "keep"

    @cached_property
    def _spellings(self) -> Mapping[str, list[str]]:
        """For each level, the other spellings that `_folded` does not cover."""
        reader, found = self._reader, dict[str, list[str]]()
        others = {other for level in reader.trained for other in _other_spellings(level)}
        names = trained_names(
            others.difference(reader.trained), reader.trained, "text", reader.rules
        )
        for spelling, level in sorted({**names, **reader.joined}.items()):
            found.setdefault(level, []).append(spelling)
        for level in reader.trained:
            if level.removeprefix("-").isdecimal():  # which a column of floats spells as 7.0
                found.setdefault(level, []).append(f"{level}.0")
        return found

    @cached_property
    def _exact(self) -> frozenset[str]:
        """The folded forms of the levels whose letter case counts.

        `predict`'s own rule is asked about another case of each level. That is done in batches,
        as the rule also looks at what the column's labels have in common.
        """
        reader, levels = self._reader, sorted(self._reader.trained)
        gaps = {_folded(word) for word in (*reader.missing_words, *reader.absent_texts)}
        exact = gaps.intersection(map(_folded, levels))
        for start in range(min(_PROBES, len(levels))):
            probes = {level: _other_case(level) for level in levels[start::_PROBES]}
            unseen = set(probes.values()).difference(reader.trained)
            names = trained_names(unseen, reader.trained, "text", reader.rules)
            exact |= {_folded(level) for level in probes if names.get(probes[level]) != level}
        return frozenset(exact)


def _folded(text: str) -> str:
    """What SQL can do to a text in every database and locale alike."""
    return text.rstrip(".").translate(ASCII_LOWER)


def _other_case(level: str) -> str:
    return level.lower() if level.isupper() else level.upper()


def _other_spellings(level: str) -> Iterator[str]:
    if level.isdecimal():
        yield level.lstrip("0") or "0"
    if not level.isascii():
        yield from (level.lower(), level.upper(), level.capitalize())


def is_typed(design: Design, name: str) -> bool:
    """Whether a category's levels spell values of the column's type. 03/04/21 stays text."""
    kind, levels = design.kinds[name], set(design.levels.get(name, ())) - {MISSING}
    if kind in ("text", "boolean"):
        return kind == "boolean"
    if kind not in _MILLISECONDS:
        numbers = {as_number(level) for level in levels}
        # Floats cannot tell long identifiers apart.
        return len(numbers) == len(levels) and all(
            n is not None and abs(n) < 2**53 for n in numbers
        )
    if kind == "hours" and any(level.lstrip("-").isdecimal() for level in levels):
        raise LinealError(f"SQL cannot take the durations in {name!r} as a category.")
    try:
        for level in levels:
            (datetime if kind == "date" else time).fromisoformat(level)
    except ValueError:
        return False
    return True
