"""The terms of a model, computed on symbols and added up."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from sqlglot import exp

from lineal.data.single_cells import declared_numbers
from lineal.design.design import Design
from lineal.design.values import TermValues, is_on_the_clock
from lineal.errors import LinealError, check_choice
from lineal.formula import Basis, Bins, Part
from lineal.formula.numeric import whole_days
from lineal.formula.poly import Poly
from lineal.formula.splines import pick
from lineal.record.plane import Effects, Plane, bare_column
from lineal.record.prediction import PredictionRequest
from lineal.record.sql import trees
from lineal.record.sql.categories import CategoryColumn, TextCategoryColumn, is_typed
from lineal.record.sql.dialects import DIALECTS, SqlDialect
from lineal.record.sql.symbols import Plain, closed, tree_of
from lineal.record.sql.trees import Tree, binary, call, literal

_MOST_DEPTH = 200
# Each orthogonal polynomial repeats the two before it, so the text grows by 60% with each degree.
# A shorter form would round differently, and that changes the predictions for outlying values.
_MOST_DEGREE = 12


@np.errstate(all="ignore")
def to_sql(request: PredictionRequest, dialect: str) -> str:
    check_choice("dialect", dialect, DIALECTS)
    design, plane = request.record.design, Plane.of(request.record)
    values, terms = _SqlValues(design, DIALECTS[dialect]), [literal(plane.base)]
    for slope in plane.slopes:
        if slope.coef:
            term = slope.coef * (values.of_slot(slope.slot) - slope.centre)
            terms.append(_shallow(term, slope.slot.owner))
    for effects in plane.effects:
        default = effects.average if request.unseen == "average" else math.nan
        terms.append(_shallow(values.of_effects(effects, default), effects.slot.owner))
    total = Plain(exp.cast(trees.chained(exp.Add, terms), "DOUBLE", copy=False))
    result = tree_of(design.response.inverse()(total) if request.rescales else total)
    needs = values.needs(_passing_null_on(plane, request.unseen))
    for check in plane.set_checks if request.unseen != "average" else ():
        numbers = [tree_of(values.of_effects(effects, 0.0)) for effects in check]
        needs.append(binary(exp.EQ, trees.chained(exp.Add, numbers), literal(0.0)))
    if needs:
        result = trees.case([(trees.chained(exp.And, needs), result)])
    return result.sql(dialect, copy=False)


def _passing_null_on(plane: Plane, unseen: str) -> set[str | None]:
    """The columns whose gaps make the sum NULL by themselves."""
    names = {bare_column(slope.slot) for slope in plane.slopes if slope.coef}
    if unseen != "average":
        parts = (piece.part for effects in plane.effects for piece in effects.slot.categories)
        names |= {part.name for part in parts if not isinstance(part, Bins)}
    return names


def _shallow(term: Any, owner: str) -> Tree:
    tree = tree_of(term)
    if trees.depth(tree) > _MOST_DEPTH:
        raise LinealError(f"{owner[:60]!r} is nested too deeply for SQL. Split it into columns.")
    return tree


class _SqlValues(TermValues):
    def __init__(self, design: Design, dialect: SqlDialect) -> None:
        dialect.check_names(design.columns)
        self._dialect = dialect
        self._columns_read = {
            name: _number(design, name, dialect) for name in design.numeric_columns
        }
        super().__init__(design, self._columns_read)
        self._categories = {
            name: CategoryColumn(design, name, dialect, tree_of(_number(design, name, dialect)))
            if is_typed(design, name)
            else TextCategoryColumn(design, name, dialect)
            for name in design.category_columns
        }

    def needs(self, covered: Collection[str | None]) -> list[Tree]:
        """A row that lacks a value gets no prediction, even where the value's coefficient is 0."""
        gaps = [
            trees.is_null(tree_of(column))
            for name, column in self._columns_read.items()
            if name not in self.design.fills and (name not in covered or name in self._categories)
        ]
        gaps += [
            category.is_gap
            for name, category in self._categories.items()
            if category.needs_value and (name not in covered or name in self._columns_read)
        ]
        return [trees.negated(gap) for gap in gaps]

    def number(self, name: str) -> Any:
        return closed(super().number(name))

    def checked(self, values: Any, term: str, parts: Sequence[Part]) -> Any:
        return closed(values)

    def of_basis(self, basis: Basis, values: Any, learned: Mapping[str, Any]) -> Sequence[Any]:
        if isinstance(basis, Poly) and basis.learns and basis.degree > _MOST_DEGREE:
            raise LinealError(
                f"{basis.name!r} is too long for SQL: the limit is degree {_MOST_DEGREE}."
            )
        return [closed(column) for column in super().of_basis(basis, values, learned)]

    def calendar(self, name: str, function: str) -> Any:
        if function != "month":
            return super().calendar(name, function)
        days = tree_of(whole_days(self.days(name, function)))
        return Plain(self._dialect.fill(self._dialect.month, days))

    def is_level(self, name: str, level: str) -> Any:
        known = {level: 1.0} if level in self.design.levels.get(name, [level]) else {}
        return Plain(exp.cast(self._categories[name].lookup(known, 0.0), "DOUBLE", copy=False))

    def of_effects(self, effects: Effects, default: float) -> Any:
        """What a slot with categories adds, with `default` as the effect of an unseen level."""
        parts = [piece.part for piece in effects.slot.categories]
        table: Mapping[Any, float] = effects.of_level
        effect = (
            self._lookup(parts[0], table, default)
            if len(parts) == 1
            else self._crossed(parts, table, default)
        )
        number = self.of_slot(effects.slot)
        return Plain(effect if number is None else binary(exp.Mul, effect, tree_of(number)))

    def _lookup(self, part: Part, table: Mapping[str, float], default: float) -> Tree:
        if not isinstance(part, Bins):
            return self._categories[part.name].lookup(table, default)
        by_bin = [table.get(label, default) for label in part.labels]
        return tree_of(pick(self.codes(part), by_bin))

    def _crossed(
        self, parts: Sequence[Part], table: Mapping[tuple[str, ...], float], default: float
    ) -> Tree:
        """Each category's level is one digit of a number, and that number is looked up."""
        levels = [sorted(set(own)) for own in zip(*table, strict=True)]
        *units, end = accumulate(map(len, levels), mul, initial=1.0)
        if end > 2**53:
            raise LinealError(
                f"{':'.join(p.name for p in parts)!r} crosses too many levels for SQL."
            )
        digits = [
            {level: place * unit for place, level in enumerate(own)}
            for own, unit in zip(levels, units, strict=True)
        ]
        found = [self._lookup(part, own, math.nan) for part, own in zip(parts, digits, strict=True)]
        keys = (sum(map(dict.__getitem__, digits, label)) for label in table)
        key = exp.cast(trees.chained(exp.Add, found), "DOUBLE", copy=False)
        return self._dialect.lookup(key, dict(zip(keys, table.values(), strict=True)), default)


def _number(design: Design, name: str, dialect: SqlDialect) -> Any:
    """A column as `predict` reads it: dates as days, times as hours, and NULL for `na`."""
    kind, column = design.kinds[name], dialect.column(name)
    if kind == "date":
        seconds = dialect.local_instant if is_on_the_clock(name, design) else dialect.instant
        return Plain(dialect.fill(seconds, column)) / 86_400
    if kind == "hours":
        return Plain(dialect.fill(dialect.clock, column)) / 3_600
    if kind == "boolean":
        return Plain(dialect.fill(dialect.truth, column))
    number, absent = dialect.fill(dialect.number, column), declared_numbers(design.na)
    if name in design.single:
        absent |= {float(np.float32(value)) for value in absent}
    for value in sorted(filter(math.isfinite, absent)):
        number = call("NULLIF", number, literal(value))
    return Plain(number)
