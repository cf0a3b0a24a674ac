"""Two-digit years: whether they come first in a date, and which hundred years they fall in."""

from collections.abc import Collection

import numpy as np

from lineal.data.columns.evidence import FORMS, Evidence, Form

_DAYS_A_YEAR = 365.2425
_LATEST_YEAR = 2045  # Dates that would end after it are taken to be a century earlier.
# A monthly series on such days would look like a few years, if its days were taken for years.
_USUAL_DAYS = ({1}, {15}, {28, 29, 30, 31})


def year_comes_first(evidence: Evidence) -> bool | None:
    """Whether 21/03/14 is in the year 21, or None for a close call.

    The order that gives far the shortest span wins. As the year usually comes last, that order
    needs less of a lead.
    """
    last_form = max(FORMS["date"][:2], key=evidence.count)
    first, last = evidence.count("year_first"), evidence.count(last_form)
    if "year" not in evidence.examples or first < last or last < 0.9 * first:
        return first > last
    months = evidence.short_dates["year_first"]
    span_first, span_last = _span(months), _span(evidence.short_dates[last_form])
    if 1.5 * span_last <= span_first:
        return False
    if first > last:
        return True
    on_usual_days = any(_years(months) <= days for days in _USUAL_DAYS)
    return True if 3 * span_first <= span_last and not on_usual_days else None


def century_of(evidence: Evidence, form: Form) -> int | None:
    """The first of the hundred years that centre on the column's dates; None for a close call."""
    if "dates" in evidence.ranges:  # Years that are written in full anchor the others.
        middle = 1970 + sum(evidence.ranges["dates"]) / 2 / _DAYS_A_YEAR
        return int(min(max(middle - 49.5, 100), 9900))
    years = sorted(_years(evidence.short_dates.get(form, ())))
    if not years:
        return None
    gaps = np.diff(years, append=years[0] + 100)
    *others, widest = sorted(gaps.tolist())
    if widest < 10 or widest < 2 * max(others, default=0):
        return None
    latest = years[int(gaps.argmax())]
    latest += 2000 if 2000 + latest <= _LATEST_YEAR else 1900
    return int(latest + widest // 2 - 99)


def may_be_days(evidence: Evidence, form: Form) -> bool:
    """Whether the numbers in Jan-15 and the like vary as days of a month would."""
    months = evidence.short_dates.get(form, ())
    years = _years(months)
    if "month" not in evidence.examples or not years <= set(range(1, 32)):
        return False
    return len(years) > len({month % 12 for month in months})


def year_range(evidence: Evidence, form: Form, century: int) -> tuple[int, int]:
    """The first and the last of the two-digit years."""
    years = [century + (year - century) % 100 for year in _years(evidence.short_dates[form])]
    return min(years), max(years)


def _years(months: Collection[int]) -> set[int]:
    return {month // 12 for month in months}


def _span(months: Collection[int]) -> int:
    """The fewest months that can hold these, wherever their century begins."""
    ordered = sorted(months)
    return 1201 - int(np.diff(ordered, append=ordered[0] + 1200).max())
