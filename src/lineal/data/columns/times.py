"""Dates as days since 1970-01-01, and times of day as hours."""

import numpy as np
import polars as pl

from lineal.arrays import Floats, Integers
from lineal.data.columns.numbers import matches

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"

_SECONDS_A_DAY = 86_400
_CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068 and 69 is 1969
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
# `first` and `last` are the day and the month, in either order.
_DATES = tuple(
    rf"^(?:(?:{WEEKDAYS})[a-z]*,? +)?{date}(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
    for date in (
        rf"{_YEAR}[-/.](?P<month>[0-9]{{1,2}})[-/.]{_DAY}",
        rf"{_YEAR}[-/m](?P<month>[0-9]{{2}})",
        rf"(?P<month>[0-9]{{2}})/{_YEAR}",
        rf"(?P<first>[0-9]{{1,2}})[-/.](?P<last>[0-9]{{1,2}})[-/.]{_YEAR}",
        r"(?P<first>[0-9]{1,2})/(?P<last>[0-9]{1,2})/(?P<year>[0-9]{2})",
        r"(?P<first>[0-9]{2})[-.](?P<last>[0-9]{2})[-.](?P<year>[0-9]{2})",
        rf"{_DAY}\.?[-/ ]?{_NAME}[-/, ]*{_SHORT}",
        rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_SHORT}",
        rf"{_YEAR}[-/ ]?{_NAME}(?:[-/ ]{_DAY})?",
        rf"{_NAME}[-/, ]+{_YEAR}",
    )
)
_HOURS = (
    rf"^(?P<hour>[0-9]{{1,3}}):(?P<minute>[0-5][0-9])(?::{_SECONDS})?{_HALF_DAY}$",
    r"^(?P<hour>[01][0-9]|2[0-3])\.(?P<minute>[0-5][0-9])\.(?P<second>[0-5][0-9])$",
    r"^(?P<hour>[0-9]{1,2}) ?(?P<half>[ap])\.?m\.?$",
)
_ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?$"
_TWO_PARTS = r"[0-9][-/.: ]*[A-Za-z]|[0-9A-Za-z][-/.:, ]+[0-9]"


def read_dates(texts: pl.Series) -> tuple[Floats, Floats]:
    """Trimmed texts as days with the day first and with the month first; NaN where none."""
    if matches(texts, _ISO).all():  # timestamps are many, and nearly always spelled this way
        stamps = texts.str.replace("T", " ", literal=True).str.to_datetime(
            "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False
        )
        days = stamps.to_physical().to_numpy() / (_SECONDS_A_DAY * 1e6)
        return days, days
    both = np.full((2, len(texts)), np.nan)
    for rows, parts in _spelled(texts, _DATES):
        if "first" in parts.columns:
            first, last = _field(parts, "first"), _field(parts, "last")
            both[:, rows] = _days(parts, last, first), _days(parts, first, last)
        else:
            both[:, rows] = _days(parts, _month(parts), _field(parts, "day", 1))
    return both[0], both[1]


def read_hours(texts: pl.Series) -> Floats:
    """Trimmed texts such as 18:30 as hours; NaN where none."""
    hours = np.full(len(texts), np.nan)
    for rows, parts in _spelled(texts, _HOURS):
        hours[rows] = _seconds(parts) / 3600
    return hours


def _spelled(texts: pl.Series, patterns: tuple[str, ...]) -> list[tuple[Integers, pl.DataFrame]]:
    """For each spelling in use, the texts that have it, and their parts."""
    rest = np.flatnonzero(matches(texts, _TWO_PARTS))
    found: list[tuple[Integers, pl.DataFrame]] = []
    texts = texts.gather(rest).str.to_lowercase()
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
    digits = parts[name].str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64).fill_null(default).to_numpy()


def _month(parts: pl.DataFrame) -> Floats:
    if "name" not in parts.columns:
        return _field(parts, "month")
    numbers = _MONTH_NUMBERS | _QUARTER_STARTS
    return parts["name"].replace_strict(numbers, default=0.0).to_numpy()


def _seconds(parts: pl.DataFrame) -> Floats:
    hour = _field(parts, "hour")
    if "half" in parts.columns:
        afternoon = parts["half"].eq_missing("p").to_numpy()
        on_the_dial = np.where(hour <= 12, hour % 12 + 12 * afternoon, np.nan)
        hour = np.where(parts["half"].is_null().to_numpy(), hour, on_the_dial)
    return hour * 3600 + _field(parts, "minute") * 60 + _field(parts, "second")


def _days(parts: pl.DataFrame, month: Floats, day: Floats) -> Floats:
    year = _field(parts, "year")
    year = year + np.select([year < _CENTURY_PIVOT, year < 100], [2000, 1900], 0)
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    edges = months, months + np.timedelta64(1, "M")
    start, end = (edge.astype("datetime64[D]").astype(np.float64) for edge in edges)
    clock = _seconds(parts)
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    real &= clock <= _SECONDS_A_DAY
    offset = _field(parts, "zone_hour") * 3600 + _field(parts, "zone_minute") * 60
    offset = np.where(parts["sign"].eq_missing("-").to_numpy(), -offset, offset)
    seconds = (start + day - 1) * _SECONDS_A_DAY + clock - offset
    return np.where(real, seconds / _SECONDS_A_DAY, np.nan)
