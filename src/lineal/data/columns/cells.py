"""One column of one frame, parsed at most once however it is asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, cast

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Floats, Integers
from lineal.data.coded import Coded
from lineal.data.columns.evidence import FORMS, MOST_LEVELS, Evidence, Form, Kind
from lineal.data.columns.labels import SPELLINGS
from lineal.data.columns.lazily import lazily
from lineal.data.columns.levels import as_labels, factorise, relabelled, tidy_labels, trimmed
from lineal.data.columns.missing import Absent
from lineal.data.columns.parsing import Parsed, may_hold_values
from lineal.data.columns.times import USUAL_CALENDAR, Calendar
from lineal.data.columns.values import Values, values_of
from lineal.data.series import Column, named
from lineal.errors import LinealError, option
from lineal.summary.block import MISSING, Factor

# The pairs of words that plainly mean 1 and 0, in lower case.
YES_AND_NO = (
    {"yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0},
    {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0},
)
_TRUTHS = {**YES_AND_NO[0], **YES_AND_NO[1]}
_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_LONGEST_SPELLING = max(map(len, SPELLINGS))
FEW_ROWS = 4 * MOST_LEVELS
_KINDS = frozenset(FORMS)
_STORED_KINDS: dict[type, Kind] = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "date",
    pl.Time: "hours",
    pl.Duration: "hours",
}


def cells_of(
    column: Column | Coded,
    absent: Absent,
    labelled: bool = False,
    calendar: Calendar = USUAL_CALENDAR,
) -> Cells:
    """Only cells that are `labelled` or few can be asked for their levels."""
    dtype = dtype_of(column)
    if isinstance(column, pl.Series):  # A late frame can have another type than the first.
        require_readable(column.name, dtype)
    if isinstance(column, Coded):
        return _CodedCells(column, dtype, absent, calendar)
    if not is_text(dtype):
        return _TypedCells(column, dtype, absent, calendar)
    cells = _TextCells(column, dtype, absent, calendar)
    cells.by_level = labelled or dtype != pl.String or not _is_mostly_distinct(cells.series)
    return cells


def dtype_of(column: Column | Coded) -> pl.DataType:
    return _polars_type(column.dtype) if isinstance(column, np.ndarray) else column.dtype


@cache
def _polars_type(dtype: np.dtype[Any]) -> pl.DataType:
    return named("", np.empty(0, dtype)).dtype


def require_readable(name: str, dtype: pl.DataType) -> None:
    if not is_readable(dtype):
        raise LinealError(
            f"Column {name!r} holds {dtype}, not numbers, dates or text. "
            f"Convert it, or leave it out with {option('exclude')}."
        )


def is_text(dtype: pl.DataType) -> bool:
    return type(dtype) in (pl.String, pl.Categorical, pl.Enum)


def _is_mostly_distinct(series: pl.Series) -> bool:
    """Then finding the distinct values saves no parsing, and they are too many to count."""
    if len(series) < FEW_ROWS:
        return False
    sample = series.head(FEW_ROWS)
    present = FEW_ROWS - sample.null_count()
    if sample.n_unique() < max(0.9 * present, FEW_ROWS / 2):
        return False
    return len(set(as_labels(sample)[0])) >= FEW_ROWS / 2


def is_readable(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or type(dtype) in (pl.Binary, pl.Object))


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


class _SeriesCells(Cells):
    def __init__(self, column: Any, dtype: pl.DataType, absent: Absent, calendar: Calendar) -> None:
        self._column, self.dtype, self.calendar, self._absent = column, dtype, calendar, absent
        self._factors: dict[Kind, Factor] = {}

    @lazily
    def series(self) -> pl.Series:  # type: ignore[override]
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
                counts = np.bincount(factor.codes).tolist()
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


class _TypedCells(_SeriesCells):
    @property
    def _kind(self) -> Kind:
        return _STORED_KINDS.get(type(self.dtype), "number")

    def values(self, form: Form) -> Values:
        values = self._values
        if form in FORMS[self._kind] or (self._kind == "boolean" and form in FORMS["number"]):
            return values
        misfits = ~np.isnan(values.numbers)
        if form == "boolean" and self._kind == "number":
            misfits &= ~np.isin(values.numbers, (0, 1))
        return Values(values.numbers, _first(misfits))

    @lazily
    def _values(self) -> Values:
        column, dtype = self._column, self.dtype
        if isinstance(column, np.ndarray):
            values = Values(np.require(column, np.float64, "CA"))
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
        evidence.refuted = _KINDS - {kind}
        if self.dtype.is_float():  # It may hold shares, and looking would slow every file.
            evidence.examples = {"share": ""}
        if kind == "date":
            edges = np.fmin.reduce(values.numbers), np.fmax.reduce(values.numbers)
            evidence.ranges = {"dates": (float(edges[0]), float(edges[1]))}
        if kind == "number" and sampled:
            sample = values.sample()
            evidence.samples = {"point": sample, "comma": sample}
        return evidence

    def _absent_levels(self, kind: Kind) -> Booleans | None:
        if not (self._absent.numbers and self._kind == "number"):
            return None
        return self._is_absent(self._distinct[1].cast(pl.Float64).to_numpy())


class _TextCells(_SeriesCells):
    """Parses its distinct values if `by_level`, and otherwise every cell. These are its texts."""

    @lazily
    def _texts(self) -> pl.Series:
        if not self.by_level:
            return trimmed(self.series)
        texts, is_tidy = self._distinct[1].cast(pl.String), self._labelling[1]
        return texts if is_tidy else trimmed(texts)

    @lazily
    def _parsed(self) -> Parsed | None:
        """None for a column of mere words."""
        if self.by_level and not may_hold_values(self._labels):
            return None
        parsed = Parsed(self._texts, self.calendar)
        return parsed if parsed.numbers else None

    @lazily
    def _declared(self) -> Booleans:
        """The texts that the option `na` covers."""
        if not self._absent.texts:
            return np.zeros(len(self._labels if self.by_level else self.series), dtype=bool)
        declared = self._texts.is_in(self._absent.texts).to_numpy()
        if self._absent.numbers and self._parsed:
            point, comma = self._parsed.numbers["point"], self._parsed.numbers["comma"]
            numbers = np.where(np.isnan(point), comma, point)
            declared = declared | np.isin(numbers, self._absent.numbers)
        return declared

    @lazily
    def _missing(self) -> Booleans:
        """The texts that are missing, if this is a column of numbers, dates or times."""
        if self.by_level:
            found = map(SPELLINGS.__contains__, map(str.lower, self._labels))
            spelled: Booleans = np.fromiter(found, bool)
            return spelled | self._declared
        spelled = self._texts.str.len_chars().to_numpy() <= _LONGEST_SPELLING
        if self._parsed:
            spelled &= np.isnan(self._parsed.numbers["point"])
        short = self._texts.filter(spelled)
        missing = self._declared.copy()
        missing[spelled] |= short.str.to_lowercase().is_in(SPELLINGS).to_numpy()
        return missing

    @lazily
    def _counts(self) -> Integers:
        return np.bincount(self._codes)

    def _rows_where(self, chosen: Booleans) -> int:
        texts = int(np.count_nonzero(chosen))
        return int(self._counts[chosen].sum()) if self.by_level and texts else texts

    def values(self, form: Form) -> Values:
        readings = self._parsed.numbers if self._parsed else {}
        numbers = readings.get(form, np.full(len(self._declared), np.nan))
        if form == "boolean":
            words = self._texts.str.to_lowercase().replace_strict(_TRUTHS, default=np.nan)
            digits = readings.get("point", numbers)
            numbers = np.where(np.isin(digits, (0, 1)), digits, words.to_numpy())
        misfits = np.isnan(numbers) & ~self._missing
        numbers = np.where(self._declared, np.nan, numbers)
        if not self.by_level:
            return Values(numbers, _first(misfits))
        codes = self._codes
        misfit = _first(misfits.take(codes)) if misfits.any() else None
        return Values(numbers.take(codes), misfit)

    def _evidence(self, sampled: bool) -> Evidence:
        dtypes, rows, parsed = frozenset([self.dtype]), len(self._column), self._parsed
        missing = self._rows_where(self._missing)
        if parsed is None:
            return Evidence(dtypes, rows, missing, {}, _KINDS if rows > missing else frozenset())
        fits = {form: ~(np.isnan(read) | self._declared) for form, read in parsed.numbers.items()}
        readable = {kind: parsed.read_by(FORMS[kind], fits) | self._missing for kind in FORMS}
        marks = [
            form
            for form in FORMS["number"]
            if sampled and readable["number"].all() and fits[form].any()
        ]
        return Evidence(
            dtypes,
            rows,
            missing,
            {form: self._rows_where(chosen) for form, chosen in fits.items()},
            frozenset(kind for kind in FORMS if not readable[kind].all()),
            is_written=True,
            examples=parsed.examples(fits),
            symbols=parsed.symbols(fits),
            ranges=parsed.ranges(fits),
            short_dates=parsed.short_dates(fits),
            samples={form: self.values(form).sample() for form in marks},
        )

    def _absent_levels(self, kind: Kind) -> Booleans | None:
        if kind != "text":
            return self._missing
        return self._declared if self._absent.texts else None


class _CodedCells(_TextCells):
    """Its distinct values are known, so mere words never go through Polars."""

    @lazily
    def series(self) -> pl.Series:  # type: ignore[override]
        return self._distinct[1].gather(self._codes)

    @lazily
    def _distinct(self) -> tuple[Integers, pl.Series]:
        return self._codes, pl.Series(self._column.texts, dtype=pl.String)

    @lazily
    def _labelling(self) -> tuple[list[str], bool]:
        return tidy_labels(self._column.texts)

    @property
    def _codes(self) -> Integers:
        return cast("Coded", self._column).codes


def _first(chosen: Booleans) -> int | None:
    return int(chosen.argmax()) if chosen.any() else None
