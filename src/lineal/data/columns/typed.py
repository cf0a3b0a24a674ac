"""The cells of a column that is stored as numbers, dates, times or booleans."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Floats
from lineal.data.columns.base import StoredCells, first_of
from lineal.data.columns.evidence import FORMS, KINDS, Evidence, Form, Kind
from lineal.data.columns.missing import Absent
from lineal.data.columns.times import Calendar
from lineal.data.columns.values import Values, values_of
from lineal.lazily import lazily

_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_STORED_KINDS: dict[type, Kind] = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "date",
    pl.Time: "hours",
    pl.Duration: "hours",
}


class TypedCells(StoredCells):
    def __init__(self, column: Any, dtype: pl.DataType, absent: Absent, calendar: Calendar) -> None:
        super().__init__(column, dtype, absent, calendar)
        self._kind = _STORED_KINDS.get(type(dtype), "number")

    def values(self, form: Form) -> Values:
        values = self._values
        if form in FORMS[self._kind] or (self._kind == "boolean" and form in FORMS["number"]):
            return values
        misfits = ~np.isnan(values.numbers)
        if form == "boolean" and self._kind == "number":
            misfits &= ~np.isin(values.numbers, (0, 1))
        return Values(values.numbers, first_of(misfits))

    @lazily
    def _values(self) -> Values:
        column, dtype = self._column, self.dtype
        if isinstance(column, np.ndarray):
            values = Values(column.astype(np.float64, "C", copy=not column.flags.aligned))
        elif dtype.is_temporal():
            local = getattr(dtype, "time_zone", None) and self.calendar.local
            series = self.series.dt.replace_time_zone(None) if local else self.series
            values = Values(series.to_physical().cast(pl.Float64).to_numpy() / self._ticks())
        else:
            values = values_of(self.series.cast(pl.Float64))
        if self._absent.numbers and self._kind == "number":
            absent = self._is_absent(values.numbers)
            return Values(np.where(absent, np.nan, values.numbers)) if absent.any() else values
        return values

    def _is_absent(self, numbers: Floats) -> Booleans:
        declared = np.array(self._absent.numbers)
        if self.dtype == pl.Float32:
            with np.errstate(over="ignore"):
                declared = declared.astype(np.float32)
        return np.isin(numbers, declared)

    def _ticks(self) -> float:
        """How many of the stored integers make a day, or an hour."""
        if self.dtype == pl.Date:
            return 1.0
        a_second = _TICKS_A_SECOND[getattr(self.dtype, "time_unit", "ns")]
        return a_second * (86_400 if self._kind == "date" else 3_600)

    def _evidence(self, sampled: bool) -> Evidence:
        rows, kind, values = len(self._column), self._kind, self._values
        missing = values.missing
        fits = dict.fromkeys(FORMS[kind], rows - missing)
        evidence = Evidence(frozenset([self.dtype]), rows, missing, fits)
        if rows == missing:
            return evidence
        evidence.refuted = KINDS - {kind}
        if self.dtype.is_float():  # It may hold shares, and looking would slow every file.
            evidence.examples = {"share": ""}
        if kind == "date":
            edges = np.fmin.reduce(values.numbers), np.fmax.reduce(values.numbers)
            evidence.ranges = {"dates": (float(edges[0]), float(edges[1]))}
        if kind == "number" and sampled:
            evidence.samples = {"point": values.sample, "comma": values.sample}
        return evidence

    def _absent_levels(self, kind: Kind) -> Booleans | None:
        if not (self._absent.numbers and self._kind == "number"):
            return None
        return self._is_absent(self._distinct[1].cast(pl.Float64).to_numpy())
