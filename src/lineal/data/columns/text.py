"""The cells of a column of text, which may hold words, numbers, dates or times."""

from __future__ import annotations

from typing import cast

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Integers
from lineal.data.coded import Coded
from lineal.data.columns.base import StoredCells, first_of
from lineal.data.columns.evidence import FORMS, KINDS, Evidence, Form, Kind
from lineal.data.columns.labels import SPELLINGS, YES_AND_NO
from lineal.data.columns.levels import tidy_labels, trimmed
from lineal.data.columns.parsing import Parsed, may_hold_values
from lineal.data.columns.values import Values
from lineal.lazily import lazily

_TRUTHS = {**YES_AND_NO[0], **YES_AND_NO[1]}
_LONGEST_SPELLING = max(map(len, SPELLINGS))


class TextCells(StoredCells):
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
            spelled: Booleans = np.array(list(found), bool)
            return spelled | self._declared if self._absent.texts else spelled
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
            words = [_TRUTHS.get(text.lower(), np.nan) for text in self._texts.to_list()]
            digits = readings.get("point", numbers)
            numbers = np.where(np.isin(digits, (0, 1)), digits, words)
        misfits = np.isnan(numbers) & ~self._missing
        numbers = np.where(self._declared, np.nan, numbers)
        if not self.by_level:
            return Values(numbers, first_of(misfits))
        codes = self._codes
        misfit = first_of(misfits.take(codes)) if misfits.any() else None
        return Values(numbers.take(codes), misfit)

    def _evidence(self, sampled: bool) -> Evidence:
        dtypes, rows, parsed = frozenset([self.dtype]), len(self._column), self._parsed
        missing = self._rows_where(self._missing)
        if parsed is None:
            return Evidence(dtypes, rows, missing, {}, KINDS if rows > missing else frozenset())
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
            samples={form: self.values(form).sample for form in marks},
        )

    def _absent_levels(self, kind: Kind) -> Booleans | None:
        if kind != "text":
            return self._missing
        return self._declared if self._absent.texts else None


class CodedCells(TextCells):
    """Its distinct values are known, so mere words never go through Polars."""

    @lazily
    def series(self) -> pl.Series:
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
