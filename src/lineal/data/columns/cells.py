"""One column of one frame, parsed at most once however it is asked for."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Floats, Integers
from lineal.data.columns.evidence import FORMS, MOST_LEVELS, Evidence, Form, Kind
from lineal.data.columns.levels import as_labels, factorise, trimmed, without_repeats
from lineal.data.columns.missing import SPELLINGS, Absent
from lineal.data.columns.numbers import CURRENCY_WORDS, SYMBOL, matches, read_numbers
from lineal.data.columns.times import MONTHS, WEEKDAYS, read_dates, read_hours
from lineal.errors import LinealError, option
from lineal.summary.block import MISSING

_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_STARTS = "|".join([*(month[:3] for month in MONTHS), WEEKDAYS, "q[1-4]", CURRENCY_WORDS])
# Most words fail this at once, which spares them every parser.
_MAY_BE_VALUE = rf"(?i)^(?:[^a-z]|inf|true$|false$|[a-z]{{1,2}}\$|(?:{_STARTS}).*[0-9])"
_AMBIGUITIES: Mapping[str, tuple[Kind, str]] = {
    ",": ("number", r"^[-(]*[^-($£¥₹].*,"),  # $1,234 is no fraction
    ".": ("number", r"\."),
    "date": ("date", ""),
}
_LONGEST_SPELLING = max(map(len, SPELLINGS))
_SAMPLE = 4 * MOST_LEVELS
_FEW = 200  # texts, for which a Python loop beats the overhead of several Polars calls


@dataclass(frozen=True, slots=True)
class Values:
    """A column as numbers, with NaN for a missing cell."""

    numbers: Floats
    finite: bool  # if true, nothing is missing or infinite
    misfit: int | None = None  # the first cell that is neither a number nor missing


def cells_of(series: pl.Series, absent: Absent, labelled: bool = False) -> Cells:
    """Only `labelled` cells can be asked for their levels."""
    if series.dtype == pl.String:
        series = series.alias("")  # Polars would take a name such as ^a$ for a pattern.
        return _TextCells(series, absent, labelled or not _is_mostly_distinct(series))
    if isinstance(series.dtype, pl.Categorical | pl.Enum):
        return _TextCells(series, absent, by_level=True)
    return _TypedCells(series, absent)


def _is_mostly_distinct(series: pl.Series) -> bool:
    """Then finding the distinct values saves no parsing, and they are too many to count."""
    if len(series) < _SAMPLE:
        return False
    sample = series.head(_SAMPLE)
    present = _SAMPLE - sample.null_count()
    if sample.n_unique() < max(0.9 * present, _SAMPLE / 2):
        return False
    return as_labels(sample).n_unique() >= _SAMPLE / 2


def is_readable(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Object))


class Cells(ABC):
    _by_level = True

    def __init__(self, series: pl.Series, absent: Absent) -> None:
        self.series = series
        self._absent = absent
        self._factorised: tuple[Integers, pl.Series] | None = None

    @abstractmethod
    def values(self, form: Form) -> Values: ...

    @abstractmethod
    def _evidence(self) -> Evidence: ...

    def evidence(self, count_levels: bool) -> Evidence:
        evidence = self._evidence()
        if not (count_levels and self._by_level):
            return evidence
        codes, labels = self.levels("text")
        if len(labels) > MOST_LEVELS:
            return evidence
        counts = self._counts() if codes is self._distinct()[0] else np.bincount(codes)
        return replace(evidence, levels=dict(zip(labels.to_list(), counts.tolist(), strict=True)))

    def levels(self, kind: Kind) -> tuple[Integers, pl.Series]:
        """Codes and distinct labels, all of them used. Only among words is `NA` a word."""
        codes, distinct = self._distinct()
        labels = as_labels(distinct)
        if kind == "boolean":
            labels = labels.str.to_lowercase()
        absent = self._absent_levels(kind)
        if absent is not None and absent.any():
            labels = labels.clone().scatter(np.flatnonzero(absent), MISSING)
        return without_repeats(codes, labels)

    @abstractmethod
    def _absent_levels(self, kind: Kind) -> Booleans | None: ...

    def _distinct(self) -> tuple[Integers, pl.Series]:
        if self._factorised is None:
            self._factorised = factorise(self.series)
        return self._factorised

    def _counts(self) -> Integers:
        return np.bincount(self._distinct()[0])


class _TypedCells(Cells):
    def __init__(self, series: pl.Series, absent: Absent) -> None:
        dtype = series.dtype
        if not is_readable(dtype):
            raise LinealError(
                f"Column {series.name!r} holds {dtype}, not numbers, dates or text. "
                f"Convert it, or leave it out with {option('exclude')}."
            )
        super().__init__(series.cast(pl.Float64) if dtype == pl.Null else series, absent)
        self._values: Values | None = None
        self._kind: Kind = "number"
        if dtype == pl.Boolean:
            self._kind = "boolean"
        elif dtype.is_temporal():
            self._kind = "date" if dtype in (pl.Date, pl.Datetime) else "hours"

    def values(self, form: Form) -> Values:
        if self._values is None:
            self._values = self._convert()
        values = self._values
        if form in FORMS[self._kind] or (self._kind == "boolean" and form in FORMS["number"]):
            return values
        misfits = ~np.isnan(values.numbers)
        if form == "boolean" and self._kind == "number":
            misfits &= ~np.isin(values.numbers, (0, 1))
        return replace(values, misfit=_first(misfits))

    def _convert(self) -> Values:
        series, dtype = self.series, self.series.dtype
        if dtype.is_temporal():
            numbers = series.to_physical().cast(pl.Float64).to_numpy() / self._ticks()
            return Values(numbers, not series.null_count())
        wide = series if dtype == pl.Float64 else series.cast(pl.Float64)
        finite = not wide.null_count() and (not dtype.is_float() or math.isfinite(wide.sum()))
        numbers = (wide.fill_null(math.nan) if wide.null_count() else wide).to_numpy()
        if self._absent.numbers and self._kind == "number":
            absent = self._is_absent(numbers)
            if absent.any():
                return Values(np.where(absent, np.nan, numbers), False)
        return Values(numbers, finite)

    def _is_absent(self, numbers: Floats) -> Booleans:
        declared = np.array(self._absent.numbers)
        if self.series.dtype == pl.Float32:
            with np.errstate(over="ignore"):
                declared = declared.astype(np.float32)
        return np.isin(numbers, declared)

    def _ticks(self) -> float:
        """Of the stored integers, in a day or an hour."""
        dtype = self.series.dtype
        if dtype == pl.Date:
            return 1.0
        a_second = _TICKS_A_SECOND[getattr(dtype, "time_unit", "ns")]
        return a_second * (86_400 if self._kind == "date" else 3_600)

    def _evidence(self) -> Evidence:
        rows, missing = len(self.series), self.series.null_count()
        if self.series.dtype.is_float() or self._absent.numbers:
            values = self.values(FORMS[self._kind][0])
            missing = 0 if values.finite else int(np.count_nonzero(np.isnan(values.numbers)))
        fits = dict.fromkeys(FORMS[self._kind], rows - missing)
        refuted = frozenset(FORMS.keys() - {self._kind} if rows > missing else ())
        dtype = self.series.dtype
        shares = dtype.is_float() and rows > missing  # perhaps; looking would slow every file
        return Evidence(frozenset([dtype]), rows, missing, fits, refuted, bare_shares=shares)

    def _absent_levels(self, kind: Kind) -> Booleans | None:
        if not (self._absent.numbers and self._kind == "number"):
            return None
        return self._is_absent(self._distinct()[1].cast(pl.Float64).to_numpy())


class _TextCells(Cells):
    """Parses `_texts`: the distinct values if `by_level`, otherwise every cell."""

    def __init__(self, series: pl.Series, absent: Absent, by_level: bool) -> None:
        super().__init__(series, absent)
        self._by_level = by_level
        self._texts = trimmed(self._distinct()[1].cast(pl.String) if by_level else series)
        self._tallies: Integers | None = None
        self._readings = self._read()
        self._declared = self._is_declared()
        self._missing = self._declared | self._is_spelled_missing()

    def _read(self) -> Mapping[Form, Floats]:
        """The texts in each form that may fit one of them."""
        if not matches(self._texts, _MAY_BE_VALUE).any():
            return {}
        point, comma = read_numbers(self._texts)
        readings: dict[Form, Floats] = {"point": point, "comma": comma}
        rest = np.flatnonzero(np.isnan(point) & np.isnan(comma))
        rest = rest[matches(self._texts.gather(rest), _MAY_BE_VALUE)]
        if len(rest):
            words = self._texts.gather(rest)
            truth = [matches(words, f"(?i)^{word}$") for word in ("false", "true")]
            forms: tuple[Form, ...] = ("day_first", "month_first", "hours", "boolean")
            found = (*read_dates(words), read_hours(words), np.select(truth, [0.0, 1.0], np.nan))
            for form, numbers in zip(forms, found, strict=True):
                readings[form] = np.full(len(point), np.nan)
                readings[form][rest] = numbers
        return readings

    def _is_declared(self) -> Booleans:
        declared = np.zeros(len(self._texts), dtype=bool)
        if self._absent.texts:
            declared |= self._texts.is_in(self._absent.texts).to_numpy()
        if self._absent.numbers and self._readings:
            point, comma = self._readings["point"], self._readings["comma"]
            declared |= np.isin(np.where(np.isnan(point), comma, point), self._absent.numbers)
        return declared

    def _is_spelled_missing(self) -> Booleans:
        texts = self._texts
        if len(texts) <= _FEW:
            return np.array([text.lower() in SPELLINGS for text in texts.to_list()], dtype=bool)
        spelled = texts.str.len_chars().to_numpy() <= _LONGEST_SPELLING
        if self._readings:
            spelled &= np.isnan(self._readings["point"])
        spelled[spelled] = texts.filter(spelled).str.to_lowercase().is_in(SPELLINGS).to_numpy()
        return spelled

    def _counts(self) -> Integers:
        if self._tallies is None:
            self._tallies = super()._counts()
        return self._tallies

    def _rows_where(self, chosen: Booleans) -> int:
        if self._by_level and chosen.any():
            return int(self._counts()[chosen].sum())
        return int(np.count_nonzero(chosen))

    def values(self, form: Form) -> Values:
        numbers = self._readings.get(form, np.full(len(self._texts), np.nan))
        if form == "boolean" and self._readings:
            digits = self._readings["point"]
            numbers = np.where(np.isin(digits, (0, 1)), digits, numbers)
        misfits = np.isnan(numbers) & ~self._missing
        numbers = np.where(self._declared, np.nan, numbers)
        finite = bool(np.isfinite(numbers).all())
        if not self._by_level:
            return Values(numbers, finite, _first(misfits))
        codes = self._distinct()[0]
        misfit = _first(misfits.take(codes)) if misfits.any() else None
        return Values(numbers.take(codes), finite, misfit)

    def _evidence(self) -> Evidence:
        dtypes, rows = frozenset([self.series.dtype]), len(self.series)
        missing = self._rows_where(self._missing)
        if not self._readings:
            return Evidence(dtypes, rows, missing, {}, frozenset(FORMS if rows > missing else ()))
        fitting = {
            form: ~(np.isnan(numbers) | self._declared) for form, numbers in self._readings.items()
        }
        either = fitting["point"] | fitting["comma"]
        numbers = self._texts.filter(either)
        symbols = numbers.filter(numbers.str.contains(SYMBOL)).str.extract(SYMBOL, 0)
        return Evidence(
            dtypes,
            rows,
            missing,
            {form: self._rows_where(fits) for form, fits in fitting.items()},
            frozenset(kind for kind in FORMS if not self._all_fit(kind, fitting)),
            self._ambiguous(fitting),
            leading_zeros=bool(numbers.str.contains("^0[0-9]+$").any()),
            fractions=bool(numbers.str.contains("[.,]").any()),
            symbols=frozenset(symbols.unique().to_list()),
            bare_shares=bool(numbers.str.contains(r"^-?0?[.,]0*[1-9][0-9]*$").any()),
        )

    def _all_fit(self, kind: Kind, fitting: Mapping[Form, Booleans]) -> bool:
        fits = [fitting[form] for form in FORMS[kind] if form in fitting]
        return bool(np.any([self._missing, *fits], axis=0).all())

    def _ambiguous(self, fitting: Mapping[Form, Booleans]) -> dict[str, str]:
        examples = {}
        for key, (kind, pattern) in _AMBIGUITIES.items():
            one, other = FORMS[kind]
            if one not in fitting:
                continue
            differ = fitting[one] & fitting[other] & (self._readings[one] != self._readings[other])
            if differ.any():
                texts = self._texts.filter(differ)
                for example in texts.filter(texts.str.contains(pattern)).head(1):
                    examples[key] = example
        return examples

    def _absent_levels(self, kind: Kind) -> Booleans | None:
        return self._declared if kind == "text" else self._missing


def _first(chosen: Booleans) -> int | None:
    return int(chosen.argmax()) if chosen.any() else None
