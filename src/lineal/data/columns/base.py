"""One column of one frame, parsed at most once however it is asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, cast

import polars as pl

from lineal.arrays import Booleans, Integers
from lineal.data.columns.evidence import Evidence, Form, Kind
from lineal.data.columns.levels import as_labels, factorise, relabelled
from lineal.data.columns.missing import Absent
from lineal.data.columns.times import USUAL_CALENDAR, Calendar
from lineal.data.columns.values import Values
from lineal.data.series import named
from lineal.lazily import lazily
from lineal.summary.block import MISSING, Factor


class Cells(ABC):
    series: pl.Series
    dtype: pl.DataType
    calendar = USUAL_CALENDAR
    by_level = True

    @abstractmethod
    def values(self, form: Form) -> Values: ...

    @abstractmethod
    def evidence(self, most_levels: float = 0, sampled: bool = False) -> Evidence:
        """With the rows of each level, if there are at most so many, and a sample of numbers."""

    @abstractmethod
    def factor(self, kind: Kind) -> Factor:
        """The column as a category of this kind."""


class StoredCells(Cells):
    """What typed cells and text have in common: their distinct values, as levels."""

    def __init__(self, column: Any, dtype: pl.DataType, absent: Absent, calendar: Calendar) -> None:
        self._column, self.dtype, self.calendar, self._absent = column, dtype, calendar, absent
        self._factors: dict[Kind, Factor] = {}

    @lazily
    def series(self) -> pl.Series:
        return named("", self._column)  # Polars would take a name such as ^a$ for a pattern.

    @abstractmethod
    def _evidence(self, sampled: bool) -> Evidence: ...

    @abstractmethod
    def _absent_levels(self, kind: Kind) -> Booleans | None: ...

    def evidence(self, most_levels: float = 0, sampled: bool = False) -> Evidence:
        evidence = self._evidence(sampled)
        evidence.most_levels = most_levels
        if most_levels and self.by_level:
            factor = self.factor("text")
            if len(factor.labels) <= most_levels:
                counts = factor.counts.tolist()
                evidence.levels = dict(zip(cast("list[str]", factor.labels), counts, strict=True))
        return evidence

    def factor(self, kind: Kind) -> Factor:
        if kind not in self._factors:
            self._factors[kind] = self._factor(kind)
        return self._factors[kind]

    def _factor(self, kind: Kind) -> Factor:
        (labels, distinct), absent = self._labelling, self._absent_levels(kind)
        if distinct and absent is None and kind != "boolean":
            return Factor(self._codes, labels)
        if kind == "boolean":
            labels = [label.lower() for label in labels]
        if absent is not None:
            labels = [MISSING if gap else label for label, gap in zip(labels, absent, strict=True)]
        return relabelled(self._codes, labels)

    @lazily
    def _distinct(self) -> tuple[Integers, pl.Series]:
        return factorise(self.series)

    @lazily
    def _labelling(self) -> tuple[list[str], bool]:
        return as_labels(self._distinct[1])

    @property
    def _codes(self) -> Integers:
        return self._distinct[0]

    @property
    def _labels(self) -> list[str]:
        return self._labelling[0]


def first_of(chosen: Booleans) -> int | None:
    return int(chosen.argmax()) if chosen.any() else None
