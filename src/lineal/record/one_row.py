"""The prediction for one row, in microseconds.

A row that holds anything unusual, or that must be refused, goes to `predict` as a table of one row.
So the two agree in their parsing and in their messages.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from operator import mul, sub
from typing import Any

import numpy as np

from lineal.data.single_cells import LevelReader, NeedsTable, NumbersReader
from lineal.design.design import Design
from lineal.design.slots import Slot
from lineal.design.values import TermValues
from lineal.errors import LinealError
from lineal.formula import Bins, Part
from lineal.keywords import Options
from lineal.options import ReadingOptions
from lineal.record.plane import Effects, Plane, bare_column
from lineal.record.prediction import PredictionRequest, predict, warn_of_gaps
from lineal.record.record import Record
from lineal.summary.block import Label


class RowPredictor:
    """What can be worked out before any row. A call changes nothing, so threads can share it."""

    def __init__(self, record: Record) -> None:
        design, plane = record.design, Plane.of(record)
        self._record, self._design, self._set_checks = record, design, plane.set_checks
        self._levels = [(name, LevelReader(design, name)) for name in design.category_columns]
        self._inverse = design.response.inverse() if design.transforms_target else None
        # A slot that is just a column, or the flag of its gaps, needs no computing.
        bare = {name: own for own in plane.slopes if (name := bare_column(own.slot)) is not None}
        self._coefs = [slope.coef for slope in bare.values()]
        self._centres = [slope.centre for slope in bare.values()]
        self._numbers = NumbersReader(design, list(dict.fromkeys([*bare, *design.numeric_columns])))
        self._bare_effects = [
            (name, own) for own in plane.effects if (name := bare_column(own.slot)) is not None
        ]
        flags = [slope for slope in plane.slopes if slope.slot.pieces[0].flag]
        self._base = plane.base - sum(flag.coef * flag.centre for flag in flags)
        self._flags = {flag.slot.owner: flag.coef for flag in flags}
        self._slopes = [
            slope
            for slope in plane.slopes
            if bare_column(slope.slot) is None and not slope.slot.pieces[0].flag
        ]
        self._effects = [own for own in plane.effects if bare_column(own.slot) is None]

    def __reduce__(self) -> tuple[Any, ...]:
        return RowPredictor, (self._record,)

    def predict(self, row: Mapping[str, Any], unseen: str | None, scale: str) -> float:
        if type(row) is not dict:
            row = _as_dict(row)
        if unseen is not None or scale != "original":
            PredictionRequest.of(self._record, unseen, scale)  # which checks them
        try:
            value = self._fitted(row, unseen or self._record.training.unseen)
        except (NeedsTable, KeyError, OverflowError):
            request = PredictionRequest.of(self._record, unseen, scale)
            return float(predict(request, [row], Options({}, ReadingOptions))[0, 0])
        if self._inverse and scale == "original":
            with np.errstate(all="ignore"):
                value = float(self._inverse(np.float64(value)))
        if value != value:
            warn_of_gaps(1, 1)
        return value

    def _fitted(self, row: Mapping[str, Any], unseen: str) -> float:
        numbers, gaps = self._numbers.read(row)
        levels: dict[str, Any] = {name: own.read(row[name]) for name, own in self._levels}
        total, fills = self._base, self._design.fills
        if None in levels.values():
            return math.nan
        for place in gaps:
            name = self._numbers.names[place]
            if name not in fills:
                return math.nan
            numbers[place], total = fills[name], total + self._flags.get(name, 0.0)
        total += sum(map(mul, self._coefs, map(sub, numbers, self._centres)))
        if not math.isfinite(total):
            raise NeedsTable
        for name, effects in self._bare_effects:
            total += _effect(effects, levels[name], unseen)
        if self._slopes or self._effects or self._set_checks:
            by_name = dict(zip(self._numbers.names, numbers, strict=True))
            total += self._computed(_RowValues(self._design, by_name, levels), unseen)
        return total

    @np.errstate(all="ignore")
    def _computed(self, values: _RowValues, unseen: str) -> float:
        for check in self._set_checks if unseen != "average" else ():
            if sum(own.of_level.get(values.label(own.slot), 0.0) for own in check):
                raise NeedsTable
        total = 0.0
        for slope in self._slopes:
            total += slope.coef * (float(values.of_slot(slope.slot)) - slope.centre)
        if not math.isfinite(total):
            raise NeedsTable
        for own in self._effects:
            effect, number = _effect(own, values.label(own.slot), unseen), values.of_slot(own.slot)
            total += effect if number is None else effect * float(number)
        return total


class _RowValues(TermValues):
    """The terms of a row whose gaps are already filled."""

    def __init__(
        self, design: Design, numbers: Mapping[str, float], levels: Mapping[str, str]
    ) -> None:
        super().__init__(design, numbers)
        self._levels = levels

    def number(self, name: str) -> Any:
        """A NumPy number, which unlike Python's divides by zero as a vector does."""
        return np.float64(self._numbers[name])

    def is_level(self, name: str, level: str) -> Any:
        return np.float64(self._levels[name] == level)

    def checked(self, values: Any, term: str, parts: Sequence[Part]) -> Any:
        if not math.isfinite(values):
            raise NeedsTable
        return values

    def label(self, slot: Slot) -> Label:
        labels = [
            part.labels[self.codes(part)] if isinstance(part, Bins) else self._levels[part.name]
            for part in (piece.part for piece in slot.categories)
        ]
        return labels[0] if len(labels) == 1 else tuple(labels)


def _effect(effects: Effects, label: Label, unseen: str) -> float:
    effect = effects.of_level.get(label)
    if effect is not None:
        return effect
    if unseen == "error":
        raise NeedsTable
    return effects.average if unseen == "average" else math.nan


def _as_dict(row: Any) -> dict[str, Any]:
    """A mapping, or a row of a pandas frame."""
    if not hasattr(row, "keys") or hasattr(type(row), "columns"):
        raise LinealError(
            f"predict_one takes one row as a dict of its columns, not {type(row).__name__}. "
            "For a table or an array, use predict."
        )
    return dict(row)
