"""The form in which a column's cells are read: its decimal mark, its order of dates, and so on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from lineal.data.columns import years
from lineal.data.columns.evidence import FORMS, Evidence, Form, Kind
from lineal.data.reading import Reading
from lineal.design import design
from lineal.design.rules import DEFAULT_CENTURY, ColumnRules
from lineal.errors import LinealError, option

_HABITS: tuple[design.Form, ...] = get_args(design.Form)


def asked_forms(reading: Reading) -> frozenset[Form]:
    """The forms that the options `decimal` and `day_first` stand for."""
    if reading.decimal not in (None, ".", ","):
        raise LinealError(f"{option('decimal')} must be '.' or ',', not {reading.decimal!r}.")
    forms: set[Form] = set()
    if reading.decimal is not None:
        forms.add("point" if reading.decimal == "." else "comma")
    if reading.day_first is not None:
        forms.add("day_first" if reading.day_first else "month_first")
    return frozenset(forms)


def votes(columns: Iterable[Evidence], rules: ColumnRules) -> frozenset[Form]:
    """The forms that some column proves. One whose year may come first proves no order of dates."""
    forms = set()
    for column in columns:
        if column.is_written:
            forms.add(column.leaning("number"))
            if rules.format_1 or years.year_comes_first(column) is False:
                forms.add(column.leaning("date"))
    return frozenset(form for form in forms if form)


def _only(forms: frozenset[Form], kind: Kind) -> Form | None:
    found = forms and forms.intersection(FORMS[kind])
    return min(found) if len(found) == 1 else None


@dataclass(frozen=True, slots=True)
class Conventions:
    """What a file has as a whole, in order of authority. A column's cells come after `asked`."""

    asked: frozenset[Form]  # by the user
    proven: frozenset[Form]  # by other columns
    trained: frozenset[Form]  # the habit of the model's training data
    separator: str | None  # several, for files that differ in it
    reading: Reading
    rules: ColumnRules  # of the trained model, if there is one

    def shared(self, kind: Kind) -> Form | None:
        return _only(self.asked, kind) or _only(self.proven, kind) or _only(self.trained, kind)

    @property
    def habits(self) -> frozenset[design.Form]:
        """What a model remembers, to break ties in new data."""
        shared = self.shared("number"), self.shared("date")
        return frozenset(form for form in _HABITS if form in shared)

    def settled(self, name: str, evidence: Evidence, kind: Kind) -> Form | None:
        if kind == "hours":
            return "minutes" if self._has_minutes(name, evidence) else "hours"
        if kind == "boolean":
            return "boolean"
        if kind == "date" and (first := self._year_first(name, evidence)) is not False:
            return "year_first" if first else None
        if own := _only(self.asked, kind) or evidence.leaning(kind):
            return own
        shared = self.shared(kind)
        # Beside 950, 1.100 is hardly a fraction, even if other columns have decimal points.
        if shared == "point" and shared not in self.trained and self.looks_grouped(evidence):
            return None
        return shared

    def form(self, name: str, evidence: Evidence, kind: Kind) -> Form:
        """The form to read a column in, which is a guess if there is a `doubt`."""
        return self.settled(name, evidence, kind) or FORMS[kind][0]

    def century(self, name: str, evidence: Evidence) -> int | None:
        known = self.reading.century or self.rules.centuries.get(name)
        if known or self.rules.format_1:
            return known or DEFAULT_CENTURY
        return years.century_of(evidence, self.form(name, evidence, "date"))

    def _year_first(self, name: str, evidence: Evidence) -> bool | None:
        first = evidence.count("year_first")
        last = max(evidence.count("day_first"), evidence.count("month_first"))
        if self.reading.year_first is not None:  # It says nothing about a column of 13/01/2024.
            return self.reading.year_first and (first >= last or "year" in evidence.examples)
        if self.rules.format_1 or self.reading.day_first is not None:
            return False
        trained = self.rules.year_first.get(name)
        if trained is not None and (first >= last if trained else last >= first):
            return trained
        found = years.year_comes_first(evidence)
        return False if found is None and self.shared("date") else found

    def _has_minutes(self, name: str, evidence: Evidence) -> bool:
        """Whether 48:10 is minutes and seconds. The form with far the narrower range wins."""
        hours, minutes = evidence.count("hours"), evidence.count("minutes")
        if self.rules.format_1 or hours > minutes:
            return False
        if self.rules.clocks.get(name) == "minutes" or minutes > hours:
            return True
        if "two parts" not in evidence.ranges:
            return False
        low, high = evidence.ranges["two parts"]
        if "three parts" not in evidence.ranges:
            # Past 24:00 it is no time of day, and hours that people note down are round.
            return name not in self.rules.clocks and 24 < high < 60 and "odd" in evidence.examples
        shortest, longest = evidence.ranges["three parts"]
        as_hours = max(high, longest) - min(low, shortest)
        as_minutes = max(high / 60, longest) - min(low / 60, shortest)
        return (high > 24 or longest < 3) and 2 * as_minutes < as_hours

    def doubt(self, name: str, evidence: Evidence, kind: Kind) -> str | None:
        """Why the column cannot be read without the user's word."""
        if not evidence.is_written:
            return None
        if kind == "number":
            return self._doubt_in_numbers(name, evidence)
        return self._doubt_in_dates(name, evidence) if kind == "date" else None

    def _doubt_in_dates(self, name: str, evidence: Evidence) -> str | None:
        examples, form = evidence.examples, self.form(name, evidence, "date")

        def either(example: str, readings: str, flag: str) -> str:
            return (
                f"The dates in column {name!r}, such as {example!r}, can be read with {readings}. "
                f"Set {option(flag, True)} or {option(flag, False)}."
            )

        if self._year_first(name, evidence) is None:
            text = either(examples["year"], "the year first or last", "year_first")
            return f"{text} If it is last, {option('day_first')} also settles that."
        if "date" in examples and not self.settled(name, evidence, "date"):
            return either(examples["date"], "the day or the month first", "day_first")
        known = self.reading.century or self.rules.format_1 or name in self.rules.centuries
        if known or form not in evidence.short_dates:
            return None
        if years.may_be_days(evidence, form):
            return (
                f"In column {name!r}, the number in {examples['month']!r} may be a year or a day. "
                f"If it is a year, name the earliest that it can be, as in "
                f"{option('century', 2000)}. Otherwise add the year, or see "
                f"{option('categorical')} and {option('exclude')}."
            )
        if self.century(name, evidence) is None:
            return (
                f"The two-digit years in column {name!r} can fall in more than one century. Name "
                f"the earliest year that they can mean, as in {option('century', 1930)}."
            )
        return None

    def _doubt_in_numbers(self, name: str, evidence: Evidence) -> str | None:
        if len(evidence.symbols) > 1:
            return (
                f"Column {name!r} mixes the units {' and '.join(sorted(evidence.symbols))}. "
                f"Convert it to one, or leave it out with {option('exclude')}."
            )
        if "%" in evidence.symbols and "share" in evidence.examples:
            return (
                f"Column {name!r} mixes percentages with plain numbers, where 0.35 may mean 35% or "
                f"0.35%. Write them all one way, or leave it out with {option('exclude')}."
            )
        if example := self._grouped_across_files(name, evidence):
            return (
                f"The files have different separators, so they may differ in their decimal mark "
                f"too, and {example!r} in column {name!r} can be read two ways. Save them alike, "
                f"or name the mark that they share with {option('decimal')}."
            )
        both = self.separator == ";" or "comma" in self.proven or self._may_group(evidence)
        examples = [evidence.examples.get(mark) for mark in (",." if both else ",")]
        example = next(filter(None, examples), None)
        if example and not self.settled(name, evidence, "number"):
            return (
                f"In column {name!r}, the mark in {example!r} may separate thousands or "
                f"decimals. Name the decimal mark with {option('decimal', '.')} or "
                f"{option('decimal', ',')}."
            )
        return None

    def looks_grouped(self, evidence: Evidence) -> bool:
        """Whether the column has 1.125 beside 950, 1.100 beside 95, or € 1.125 beside € 95."""
        seen = evidence.examples.keys()
        if self.rules.format_1 or not {".", "tens"} <= seen or evidence.leaning("number"):
            return False
        is_money = bool(evidence.symbols - {"%"})
        return is_money or "padded" in seen or {"one digit", "hundreds"} <= seen

    def _may_group(self, evidence: Evidence) -> bool:
        """Whether its points look grouped, or stand in a currency that is often written so."""
        foreign = not self.rules.format_1 and bool(evidence.symbols - set("%$£¥₹"))
        return self.looks_grouped(evidence) or (foreign and "." in evidence.examples)

    def _grouped_across_files(self, name: str, evidence: Evidence) -> str | None:
        """A cell that would be read as thousands, perhaps on the word of an unlike file."""
        if len(self.separator or "") < 2 or _only(self.asked, "number"):
            return None
        return evidence.examples.get("." if self.form(name, evidence, "number") == "comma" else ",")

    def trusts_points(self, columns: Iterable[Evidence]) -> bool:
        """Whether 1.234 is surely a fraction, so that plain numbers need not be seen as text."""
        if asked := _only(self.asked, "number"):
            return asked == "point"
        if "comma" in self.proven or "point" in self.proven:
            return "comma" not in self.proven
        if self.separator == ";" or "comma" in self.trained:
            return False
        return not any("," in column.examples or "." in column.examples for column in columns)
