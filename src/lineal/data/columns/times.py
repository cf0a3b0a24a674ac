"""Dates as days since 1970-01-01, and times of day as hours."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Floats, Integers
from lineal.data.columns.levels import factorise
from lineal.data.columns.numbers import matches
from lineal.design.rules import DEFAULT_CENTURY

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"

_SECONDS_A_DAY = 86_400
_MONTH_NUMBERS = {
    name: float(number)
    for number, month in enumerate(MONTHS, 1)
    for name in (month, month[:3], month[:4])
}
_QUARTER_STARTS = {f"q{quarter}": 3.0 * quarter - 2 for quarter in range(1, 5)}

_YEAR, _SHORT = "(?P<year>[12][0-9]{3})", "(?P<year>[12][0-9]{3}|[0-9]{2})"
_DAY, _NAME = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?", r"(?P<name>[a-z]{3,9}|q[1-4])\.?"
_HALF_DAY = r"(?: ?(?P<half>[ap])\.?m\.?)?"
_SECONDS = r"(?P<second>[0-5][0-9](?:[.,][0-9]+)?)"
_CLOCK = rf"(?P<hour>[0-9]{{1,2}}):(?P<minute>[0-5][0-9])(?::{_SECONDS})?{_HALF_DAY}"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
# `first` and `last` are the day and the month, in either order, unless the year comes first.
_DATES = tuple(
    rf"^(?:(?:{WEEKDAYS})[a-z]*,? +)?{date}(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
    for date in (
        rf"{_YEAR}[-/.](?P<month>[0-9]{{1,2}})[-/.]{_DAY}",
        rf"{_YEAR}[-/m](?P<month>[0-9]{{2}})",
        rf"(?P<month>[0-9]{{2}})/{_YEAR}",
        rf"(?P<first>[0-9]{{1,2}})[-/.](?P<last>[0-9]{{1,2}})[-/.]{_YEAR}",
        r"(?P<first>[0-9]{1,2})/(?P<last>[0-9]{1,2})/(?P<year>[0-9]{1,2})",
        r"(?P<first>[0-9]{2})[-.](?P<last>[0-9]{2})[-.](?P<year>[0-9]{2})",
        rf"(?P<first>[0-9]{{1,2}})(?:st|nd|rd|th)?\.?[-/ ]?{_NAME}[-/, ]*{_SHORT}",
        rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_SHORT}",
        rf"{_YEAR}[-/ ]?{_NAME}(?:[-/ ]{_DAY})?",
        rf"{_NAME}[-/, ]+{_YEAR}",
        rf"{_NAME}(?:[-/ ]| ?['’])?(?P<year>[0-9]{{2}})",
        rf"(?P<year>[0-9]{{2}})-{_NAME}",
    )
)
MONTH_AND_YEAR = r"(?i)^(?:[a-z]{3,9}[^0-9]*[0-9]{2}|[0-9]{2}-[a-z.]+)$"
_HOURS = (
    r"^(?P<minute>[0-9]{1,3}):(?P<second>[0-5][0-9][.,][0-9]+)$",
    rf"^(?P<hour>[0-9]{{1,3}}):(?P<minute>[0-5][0-9])(?::{_SECONDS})?{_HALF_DAY}$",
    r"^(?P<hour>[01][0-9]|2[0-3])\.(?P<minute>[0-5][0-9])\.(?P<second>[0-5][0-9])$",
    r"^(?P<hour>[0-9]{1,2}) ?(?P<half>[ap])\.?m\.?$",
)
_ISO_CLOCK = r"[ T][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?"
_ISO = rf"^[12][0-9]{{3}}-[0-9]{{2}}-[0-9]{{2}}(?:{_ISO_CLOCK})?$"
_TWO_PARTS = r"[0-9][-/.: ]*[A-Za-z]|[0-9A-Za-z][-/.:, '’]+[0-9]|[A-Za-z]{3}[0-9]"


@dataclass(frozen=True, slots=True)
class Calendar:
    century: int = DEFAULT_CENTURY  # the earliest year that two digits can mean
    local: bool = False  # whether a time with a zone counts by its own clock, and not in UTC


USUAL_CALENDAR = Calendar()


def read_iso_dates(texts: pl.Series) -> Floats | None:
    """Days, if every text is spelled as programs write dates and timestamps."""
    if not re.match(_ISO, texts[0]) or not matches(texts, _ISO).all():
        return None
    try:
        stamps = np.array(texts.to_list(), "M8[us]")
    except ValueError:  # There is no such day or hour, which the general parser will point out.
        return None
    return stamps.view(np.int64) / (_SECONDS_A_DAY * 1e6)


def read_dates(texts: pl.Series, calendar: Calendar) -> tuple[Floats, Booleans]:
    """Trimmed texts as days, and which of them have a two-digit year.

    The days have three rows: for the day, the month and the year first. NaN marks no date.
    """
    short = np.zeros(len(texts), dtype=bool)
    days = np.full((3, len(texts)), np.nan)
    for rows, parts in _spelled(texts, _DATES):
        year, century = _field(parts, "year"), calendar.century
        clock = _seconds(parts)
        clock[clock > _SECONDS_A_DAY] = np.nan
        if not calendar.local:
            clock -= _zone_offset(parts)
        short[rows] = year < 100
        if "first" not in parts.columns:
            days[:, rows] = _days(year, _month(parts), _field(parts, "day", 1), clock, century)
            continue
        first, named = _field(parts, "first"), "name" in parts.columns
        middle = _month(parts) if named else _field(parts, "last")
        # A single digit is no year, and 31 Jan 2024 means the same in every order.
        last_year = np.where(parts["year"].str.len_bytes().to_numpy() > 1, year, np.nan)
        first_year = np.where(parts["first"].str.len_bytes().to_numpy() > 1, first, np.nan)
        by_day = _days(last_year, middle, first, clock, century)
        by_month = by_day if named else _days(last_year, first, middle, clock, century)
        by_year = _days(first_year, middle, year, clock, century)
        days[:, rows] = by_day, by_month, np.where(named & (year >= 100), by_day, by_year)
    return days, short


def read_hours(texts: pl.Series) -> Floats:
    """Trimmed texts as hours, in two rows: with 18:30 as 18 hours, and as 18 minutes."""
    hours = np.full((2, len(texts)), np.nan)
    for rows, parts in _spelled(texts, _HOURS):
        read = _seconds(parts) / 3600
        if "hour" not in parts.columns:  # 48:10.5
            hours[1, rows] = read
            continue
        in_minutes = np.where(_has(parts, "second"), read, read / 60)
        hours[:, rows] = read, np.where(_has(parts, "half"), np.nan, in_minutes)
    return hours


def _spelled(texts: pl.Series, patterns: tuple[str, ...]) -> list[tuple[Integers, pl.DataFrame]]:
    """For each spelling in use, the texts that have it, and their parts."""
    rest = np.flatnonzero(matches(texts, _TWO_PARTS))
    found: list[tuple[Integers, pl.DataFrame]] = []
    if len(rest):
        texts = texts[rest].str.to_lowercase()
    for pattern in patterns:
        if not len(rest):
            break
        fits = matches(texts, pattern)
        if fits.any():
            parts = texts.filter(fits).str.extract_groups(pattern).struct.unnest()
            found.append((rest[fits], parts))
            texts, rest = texts.filter(~fits), rest[~fits]
    return found


def _field(parts: pl.DataFrame, name: str, default: float = 0) -> Floats:
    if name not in parts.columns:
        return np.full(parts.height, float(default))
    digits = parts[name]
    if name == "second" and digits.null_count() < len(digits):
        digits = digits.str.replace(",", ".", literal=True)
    numbers = digits.cast(pl.Float64).to_numpy()
    return np.where(np.isnan(numbers), default, numbers)


def _has(parts: pl.DataFrame, name: str) -> Booleans | bool:
    return name in parts.columns and parts[name].is_not_null().to_numpy()


def _month(parts: pl.DataFrame) -> Floats:
    if "name" not in parts.columns:
        return _field(parts, "month")
    codes, names = factorise(parts["name"])
    numbers = _MONTH_NUMBERS | _QUARTER_STARTS
    return np.array([numbers.get(name, 0.0) for name in names.to_list()]).take(codes)


def _seconds(parts: pl.DataFrame) -> Floats:
    hour = _field(parts, "hour")
    if "half" in parts.columns:
        afternoon = parts["half"].eq_missing("p").to_numpy()
        on_the_dial = np.where(hour <= 12, hour % 12 + 12 * afternoon, np.nan)
        hour = np.where(_has(parts, "half"), on_the_dial, hour)
    return hour * 3600 + _field(parts, "minute") * 60 + _field(parts, "second")


def _zone_offset(parts: pl.DataFrame) -> Floats:
    offset = _field(parts, "zone_hour") * 3600 + _field(parts, "zone_minute") * 60
    return np.where(parts["sign"].eq_missing("-").to_numpy(), -offset, offset)


def _days(year: Floats, month: Floats, day: Floats, seconds: Floats, century: int) -> Floats:
    year = np.where(year < 100, century + (year - century) % 100, year)
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    edges = months, months + np.timedelta64(1, "M")
    start, end = (edge.astype("M8[D]").astype(np.float64) for edge in edges)
    real = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(real, ((start + day - 1) * _SECONDS_A_DAY + seconds) / _SECONDS_A_DAY, np.nan)
