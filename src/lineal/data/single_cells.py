"""Single Python values as numbers and levels, mostly without Polars.

Only values with one plain meaning are read here. Any other raises `NeedsTable`, and the caller
leaves it to the readers of tables, so that there is one parser for what people write.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import compress, count
from typing import Any

import numpy as np

from lineal.data.columns.labels import (
    BLANKS,
    SPELLINGS,
    Stored,
    missing_words,
    tidied,
    trained_names,
)
from lineal.data.columns.spellings import folded
from lineal.design.design import Design
from lineal.design.levels import as_number
from lineal.design.values import is_on_the_clock
from lineal.summary.block import MISSING

_REALS = (float, int, np.floating, np.integer, Decimal)
_PLAIN_TYPES = frozenset([float, int])
_HAVE_NAN = (float, np.floating, np.datetime64)
_TRUTHS = (bool, np.bool_)
_EPOCH = datetime(1970, 1, 1)
_DAY, _HOUR = timedelta(days=1), timedelta(hours=1)
# A point before exactly three digits may separate thousands.
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.(?![0-9]{3}$)[0-9]+)?")
_AMOUNT = re.compile(r"-?[$£]([1-9][0-9]{0,2}(,[0-9]{3}){1,4}|[0-9]{1,15})(\.[0-9]{2})?")
_ISO_DAY = r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?"
_ISO_OFFSET = r"Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?"
_ISO_DATE = re.compile(f"{_ISO_DAY}([ T]{_ISO_CLOCK}({_ISO_OFFSET})?)?")
_WHOLE_SECONDS = re.compile(f"{_ISO_DAY}( [0-9:]{{8}})?")


class NeedsTable(Exception):
    """The value takes a parser, or a refusal."""


@lru_cache(maxsize=16)
def declared_numbers(na: tuple[str, ...]) -> frozenset[float]:
    """The numbers that the option `na` stands for."""
    if any(as_number(text) is None and not re.fullmatch("[A-Za-z ./?#_*-]*", text) for text in na):
        from lineal.data.columns.missing import declared

        return frozenset(declared(na).numbers)
    return frozenset(number for number in map(as_number, na) if number is not None)


def is_gap(value: Any) -> bool:
    if isinstance(value, _HAVE_NAN):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


class NumberReader:
    """Reads a column that the model uses as numbers. NaN stands for a gap."""

    def __init__(self, design: Design, name: str) -> None:
        self._kind, self._absent = design.kinds[name], declared_numbers(design.na)
        self._is_local = self._kind == "date" and is_on_the_clock(name, design)
        self._absent_texts = frozenset(text.strip() for text in design.na)
        self._takes_points = "comma" not in design.habits

    def read(self, value: Any) -> float:
        if is_gap(value):
            return math.nan
        if isinstance(value, str):
            if not value or value in self._absent_texts:
                return math.nan
            if self._kind == "date" and not _ISO_DATE.fullmatch(value):
                if (days := _written_date(value, self._is_local)) is None:
                    raise NeedsTable
                return days
            value = self._typed(value)
        if self._kind == "date":
            return _days(value, self._is_local)
        if self._kind == "hours":
            return _hours(value)
        if isinstance(value, _TRUTHS) and self._kind != "percent":
            return float(value)
        if not isinstance(value, _REALS) or isinstance(value, np.timedelta64):
            raise NeedsTable
        number = float(value)
        if number in self._absent:
            return math.nan
        may_be_share = self._kind == "percent" and 0 < abs(number) <= 1
        is_no_truth = self._kind == "boolean" and number not in (0, 1)
        if may_be_share or is_no_truth or math.isinf(number):
            raise NeedsTable
        return number

    def _typed(self, text: str) -> float | datetime | time:
        figure = text.removesuffix("%") if self._kind == "percent" else text
        if self._takes_points and _PLAIN_NUMBER.fullmatch(figure):
            return float(figure)
        if self._takes_points and self._kind == "number" and _AMOUNT.fullmatch(text):
            return float(re.sub("[$£,]", "", text))
        if self._kind == "boolean" and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if re.fullmatch(_ISO_CLOCK, text):
            return time.fromisoformat(text)
        if not _ISO_DATE.fullmatch(text):
            raise NeedsTable
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            raise NeedsTable from None


class NumbersReader:
    """Reads several such columns of a row. Finite floats and integers are checked all at once."""

    def __init__(self, design: Design, names: Sequence[str]) -> None:
        self.names, self._readers = names, [NumberReader(design, name) for name in names]
        self._absent = declared_numbers(design.na)
        self._others = [place for place, name in enumerate(names) if design.kinds[name] != "number"]

    def read(self, row: Mapping[str, Any]) -> tuple[list[float], list[int]]:
        """The numbers, and the places of the gaps among them."""
        cells = [row[name] for name in self.names]
        numbers = cells.copy()
        for place in self._others:
            numbers[place] = self._readers[place].read(cells[place])
        is_plain = _PLAIN_TYPES.issuperset(map(type, numbers)) and math.isfinite(sum(numbers))
        if is_plain and (not self._absent or self._absent.isdisjoint(numbers)):
            return numbers, []
        for place, number in enumerate(numbers):
            is_plain = type(number) in _PLAIN_TYPES and math.isfinite(number)
            if not is_plain or number in self._absent:
                numbers[place] = self._readers[place].read(cells[place])
        return numbers, list(compress(count(), map(math.isnan, numbers)))


@lru_cache(maxsize=4096)
def _written_date(text: str, is_local: bool) -> float | None:
    """What the tables' parser makes of a date that has one meaning. Dates recur, so it is kept."""
    import polars as pl

    from lineal.data.columns.cells import cells_of
    from lineal.data.columns.evidence import FORMS
    from lineal.data.columns.missing import Absent
    from lineal.data.columns.times import Calendar
    from lineal.data.readers.forking import refuse_if_stuck

    refuse_if_stuck()
    cells = cells_of(pl.Series([text]), Absent(), True, Calendar(local=is_local))
    evidence = cells.evidence()
    forms = [form for form in FORMS["date"] if evidence.count(form)]
    readings = {float(cells.values(form).numbers[0]) for form in forms}
    return readings.pop() if len(readings) == 1 and not evidence.short_dates else None


def _days(value: Any, is_local: bool) -> float:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, datetime):
        moment = value.replace(tzinfo=None) if is_local else value
        return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) / _DAY
    if isinstance(value, date):
        return float(value.toordinal() - _EPOCH.toordinal())
    raise NeedsTable


def _hours(value: Any) -> float:
    if isinstance(value, time) and value.tzinfo is None:
        value = datetime.combine(_EPOCH, value) - _EPOCH
    if isinstance(value, timedelta):
        return value / _HOUR
    raise NeedsTable


class LevelReader:
    """Reads a column that the model uses as a category. None stands for a gap that is no level."""

    def __init__(self, design: Design, name: str) -> None:
        self.kind, self.rules = design.kinds[name], design.rules
        self.trained: Collection[str] = design.levels.get(name, frozenset())
        self.joined = self.rules.joined.get(name, {})
        self.absent_texts = frozenset(text.strip() for text in design.na)
        self.absent_numbers = declared_numbers(design.na)
        self.missing_words = missing_words(name, self.rules)
        self._truth = NumberReader(design, name)
        self._as_trained = lru_cache(maxsize=1024)(self._search)
        self.gap = self._gap(design, name)

    def _gap(self, design: Design, name: str) -> str | None:
        if not self.rules.missing_level:
            return None
        if self.kind == "boolean":
            return MISSING if MISSING in self.trained or name in design.fills else None
        return self._level(MISSING, "text")

    def read(self, value: Any) -> str | None:
        if self.kind == "boolean":
            truth = self._truth.read(value)
            return "true" if truth == 1 else "false" if truth == 0 else self.gap
        if isinstance(value, str):
            return str(value) if value in self.trained and value != MISSING else self._text(value)
        if is_gap(value):
            return self.gap
        if isinstance(value, _TRUTHS):
            return self._level(str(value).lower(), "boolean")
        if isinstance(value, _REALS) and not isinstance(value, np.timedelta64):
            number = value if isinstance(value, int | np.integer) else float(value) + 0.0
            if float(number) in self.absent_numbers or number != number:
                return self.gap
            return self._level(str(number).removesuffix(".0"), "number")
        # A time zone or a fraction of a second has to be spelled as Polars spells it.
        if isinstance(value, date) and _WHOLE_SECONDS.fullmatch(str(value)):
            return self._level(str(value).removesuffix(" 00:00:00"), "text")
        raise NeedsTable

    def _text(self, text: str) -> str | None:
        label = tidied(text)
        is_spelled = self.kind != "text" and label.lower() in SPELLINGS
        if is_spelled or label in self.missing_words or text.strip(BLANKS) in self.absent_texts:
            return self.gap
        if self.absent_numbers and re.search(r"\d", label):
            raise NeedsTable
        return self._level(label, "text")

    def _level(self, label: str, stored: Stored) -> str:
        label = self.joined.get(label, label)
        if label in self.trained or _likeness(label) not in self._likenesses:
            return label
        return self._as_trained(label, stored)

    def _search(self, label: str, stored: Stored) -> str:
        return trained_names([label], self.trained, stored, self.rules).get(label, label)

    @cached_property
    def _likenesses(self) -> frozenset[Hashable]:
        """These spare a label that is like no level a search through all of them."""
        return frozenset(map(_likeness, self.trained))


def _likeness(label: str) -> Hashable:
    """The same for any two labels that `trained_names` may pair."""
    plain = folded(label)
    number = as_number(plain)
    return MISSING if plain in SPELLINGS else plain if number is None else number
