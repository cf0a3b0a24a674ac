"""Texts read in every form that may fit them, and what they show about the right one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Floats, Integers
from lineal.data.columns.evidence import FORMS, Form
from lineal.data.columns.numbers import CURRENCY_WORDS, FEW_TEXTS, SYMBOL, matches, read_numbers
from lineal.data.columns.times import (
    MONTH_AND_YEAR,
    MONTHS,
    WEEKDAYS,
    Calendar,
    read_dates,
    read_hours,
    read_iso_dates,
)

_STARTS = "|".join([*(month[:3] for month in MONTHS), WEEKDAYS, "q[1-4]", CURRENCY_WORDS])
# Most words fail the first of these or pass the second, which spares them every parser.
_MAY_BE_VALUE = re.compile(
    rf"(?i)^(?:[^a-z<>]|inf|true$|false$|[a-z]{{1,2}}\$|(?:{_STARTS}).*[0-9])"
)
_RANGE = re.compile(r"[0-9]{1,3}(?:\+|-[0-9]{1,3})$")
_NAMES = "|".join(name for month in MONTHS for name in (month, month[:4], month[:3]))
# The words of three letters or more that a number, a date, a time or a boolean can contain.
_VALUE_WORD = re.compile(
    rf"(?i)(?:st|nd|rd|th|[ap]?m)?(?:{_NAMES}|(?:{WEEKDAYS}).*|{CURRENCY_WORDS}|utc|gmt|z|q)"
    "|inf|infinity|true|false"
)
_WORD_OR_STRANGER = re.compile(r"[A-Za-z]{3,}|[_<>=&\[\]]")
_MOST_LOOKED_AT = 2_000  # labels; Polars is quicker for more

# The keys of `Evidence.examples`. First those for a cell that two forms read differently, with
# these forms and a pattern that the cell must also match.
_AMBIGUITIES: Mapping[str, tuple[Form, Form, str]] = {
    ",": ("point", "comma", r"^[-(]*[^-($£¥₹].*,"),  # $1,234 is no fraction
    ".": ("point", "comma", r"\."),
    "padded": ("point", "comma", r"\.[0-9]{2}0"),
    "one digit": ("point", "comma", r"^[^0-9]*[0-9]\."),
    "date": ("day_first", "month_first", ""),
    "odd": ("hours", "minutes", "[^05]$"),
}
# Then those for a cell that one of some forms reads, and that matches a pattern.
_SIGNS: Mapping[str, tuple[Sequence[Form], str]] = {
    "leading zero": (FORMS["number"], "^0[0-9]+$"),
    "fraction": (FORMS["number"], "[.,]"),
    "share": (FORMS["number"], r"^-?0?[.,]0*[1-9][0-9]*$"),
    "tens": (FORMS["number"], r"^[^0-9.,]*[1-9][0-9]{1,2}[^0-9.,]*$"),  # or hundreds
    "hundreds": (FORMS["number"], r"^[^0-9.,]*[1-9][0-9]{2}[^0-9.,]*$"),
    "month": (["day_first"], MONTH_AND_YEAR),
}
_YEAR_AT_EITHER_END = r"^[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{2}(?:$|[^0-9])"


def may_hold_values(labels: Sequence[str]) -> bool:
    """False if the labels are surely mere words, such as `2. Married`, `0_no` or `18-24`."""
    return len(labels) > _MOST_LOOKED_AT or any(map(_may_be_value, labels))


def _may_be_value(text: str) -> bool:
    if not _MAY_BE_VALUE.match(text) or _RANGE.match(text):
        return False
    return all(map(_VALUE_WORD.fullmatch, _WORD_OR_STRANGER.findall(text)))


class Parsed:
    """Trimmed texts as numbers in each form that fits one of them, with NaN where it does not."""

    def __init__(self, texts: pl.Series, calendar: Calendar) -> None:
        self.texts = texts
        self.numbers: dict[Form, Floats] = {}
        self._short_year = np.zeros(len(texts), dtype=bool)
        if len(texts) > FEW_TEXTS:
            rest = np.flatnonzero(matches(texts, _MAY_BE_VALUE.pattern))
        else:
            rest = np.flatnonzero(list(map(_may_be_value, texts.to_list())))
        if not len(rest):
            return
        hopeful = texts if len(rest) == len(texts) else texts[rest]
        if (days := read_iso_dates(hopeful)) is not None:
            self._add(FORMS["number"], rest, [np.nan] * 2)
            self._add(FORMS["date"], rest, [days] * 3)
            return
        point, comma = read_numbers(hopeful)
        self._add(FORMS["number"], rest, [point, comma])
        rest = rest[np.isnan(point) & np.isnan(comma)]
        if not len(rest):
            return
        words = texts[rest]
        dates, self._short_year[rest] = read_dates(words, calendar)
        truth = [matches(words, f"(?i)^{word}$") for word in ("false", "true")]
        found = (*dates, *read_hours(words), np.select(truth, [0.0, 1.0], np.nan))
        for form, numbers in zip((*FORMS["date"], *FORMS["hours"], "boolean"), found, strict=True):
            if not np.isnan(numbers).all():
                self._add([form], rest, [numbers])

    def _add(self, forms: Sequence[Form], rows: Integers, found: Sequence[Floats | float]) -> None:
        for form, numbers in zip(forms, found, strict=True):
            self.numbers[form] = np.full(len(self.texts), np.nan)
            self.numbers[form][rows] = numbers

    def examples(self, fits: Mapping[Form, Booleans]) -> dict[str, str]:
        """`fits` tells which texts each form reads, without those that are declared missing."""
        searches = {}
        for key, (one, other, pattern) in _AMBIGUITIES.items():
            if one in fits and other in fits:
                differ = self.numbers[one] != self.numbers[other]
                searches[key] = fits[one] & fits[other] & differ, pattern
        for key, (forms, pattern) in _SIGNS.items():
            searches[key] = self.read_by(forms, fits), pattern
        if "year_first" in fits:
            both = fits["year_first"] & self.read_by(["day_first", "month_first"], fits)
            searches["year"] = both & self._short_year, _YEAR_AT_EITHER_END
        found = {key: self._matching(*search) for key, search in searches.items()}
        return {key: self.texts[int(rows.argmax())] for key, rows in found.items() if rows.any()}

    def symbols(self, fits: Mapping[Form, Booleans]) -> frozenset[str]:
        marked = self._matching(self.read_by(FORMS["number"], fits), SYMBOL)
        if not marked.any():
            return frozenset()
        return frozenset(self.texts.filter(marked).str.extract(SYMBOL, 0).unique())

    def ranges(self, fits: Mapping[Form, Booleans]) -> dict[str, tuple[float, float]]:
        values = {}
        dates = [self.numbers[form][fits[form] & ~self._short_year] for form in _dates_in(fits)]
        if dates:
            values["dates"] = np.concatenate(dates)
        if "hours" in fits and "minutes" in fits:
            hours, alike = self.numbers["hours"], self.numbers["hours"] == self.numbers["minutes"]
            values["two parts"] = hours[fits["hours"] & fits["minutes"] & ~alike]
            values["three parts"] = hours[fits["hours"] & alike & (hours > 0)]
        return {key: (float(v.min()), float(v.max())) for key, v in values.items() if len(v)}

    def short_dates(self, fits: Mapping[Form, Booleans]) -> dict[Form, frozenset[int]]:
        found = {}
        for form in _dates_in(fits):
            days = np.floor(self.numbers[form][fits[form] & self._short_year])
            if len(days):
                months = days.astype(np.int64).astype("M8[D]").astype("M8[M]").astype(np.int64)
                found[form] = frozenset(np.unique((months + 1970 * 12) % 1200).tolist())
        return found

    def read_by(self, forms: Sequence[Form], fits: Mapping[Form, Booleans]) -> Booleans:
        chosen = np.zeros(len(self.texts), dtype=bool)
        for form in fits.keys() & forms:
            chosen |= fits[form]
        return chosen

    def _matching(self, chosen: Booleans, pattern: str) -> Booleans:
        return chosen & matches(self.texts, pattern) if chosen.any() else chosen


def _dates_in(fits: Mapping[Form, Booleans]) -> list[Form]:
    return [form for form in FORMS["date"] if form in fits]
