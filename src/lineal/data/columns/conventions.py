"""The decimal mark and the order of day and month, which a file has as a whole."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from lineal.data.columns.evidence import FORMS, Evidence, Form, Kind
from lineal.errors import LinealError, option


def forms_of(decimal: str | None, day_first: bool | None) -> frozenset[Form]:
    """The forms that the options `decimal` and `day_first` stand for."""
    if decimal not in (None, ".", ","):
        raise LinealError(f"{option('decimal')} must be '.' or ',', not {decimal!r}.")
    forms: set[Form] = set()
    if decimal is not None:
        forms.add("point" if decimal == "." else "comma")
    if day_first is not None:
        forms.add("day_first" if day_first else "month_first")
    return frozenset(forms)


def votes(columns: Iterable[Evidence]) -> frozenset[Form]:
    """The forms that some column proves."""
    leanings = (column.leaning(kind) for column in columns for kind in ("number", "date"))
    return frozenset(form for form in leanings if form)


def _only(forms: frozenset[Form], kind: Kind) -> Form | None:
    found = [form for form in FORMS[kind] if form in forms]
    return found[0] if len(found) == 1 else None


@dataclass(frozen=True, slots=True)
class Conventions:
    """In order of authority; a column's own cells come after `asked`."""

    asked: frozenset[Form]  # by the user
    proven: frozenset[Form]  # by other columns
    trained: frozenset[Form]  # the habit of the model's training data
    separator: str | None  # several, for files that differ in it

    def shared(self, kind: Kind) -> Form | None:
        return _only(self.asked, kind) or _only(self.proven, kind) or _only(self.trained, kind)

    def settled(self, evidence: Evidence, kind: Kind) -> Form | None:
        if len(FORMS[kind]) == 1:
            return FORMS[kind][0]
        return _only(self.asked, kind) or evidence.leaning(kind) or self.shared(kind)

    def form(self, evidence: Evidence, kind: Kind) -> Form:
        """The form to read a column in, which is a guess if there is a `doubt`."""
        return self.settled(evidence, kind) or FORMS[kind][0]

    def doubt(self, name: str, evidence: Evidence, kind: Kind) -> str | None:
        """Why the column cannot be read without the user's word."""
        if kind == "number" and len(evidence.symbols) > 1:
            return (
                f"Column {name!r} mixes the units {' and '.join(sorted(evidence.symbols))}. "
                f"Convert it to one, or leave it out with {option('exclude')}."
            )
        if kind == "number" and "%" in evidence.symbols and evidence.bare_shares:
            return (
                f"Column {name!r} mixes percentages with plain numbers, where 0.35 may mean 35% or "
                f"0.35%. Write them all one way, or leave it out with {option('exclude')}."
            )
        if kind == "number" and (example := self._grouped_across_files(evidence)):
            return (
                f"The files have different separators, so they may differ in their decimal mark "
                f"too, and {example!r} in column {name!r} can be read two ways. Save them alike, "
                f"or name the mark that they share with {option('decimal')}."
            )
        if self.settled(evidence, kind):
            return None
        if kind == "date" and "date" in evidence.ambiguous:
            return (
                f"The dates in column {name!r}, such as {evidence.ambiguous['date']!r}, can be "
                f"read with the day or the month first. Set {option('day_first', True)} or "
                f"{option('day_first', False)}."
            )
        marks = ",." if self.separator == ";" or "comma" in self.proven else ","
        examples = [evidence.ambiguous[mark] for mark in marks if mark in evidence.ambiguous]
        if kind == "number" and examples:
            return (
                f"In column {name!r}, the mark in {examples[0]!r} may separate thousands or "
                f"decimals. Name the decimal mark with {option('decimal', '.')} or "
                f"{option('decimal', ',')}."
            )
        return None

    def _grouped_across_files(self, evidence: Evidence) -> str | None:
        """A cell that would be read as thousands, perhaps on the word of an unlike file."""
        if len(self.separator or "") < 2 or _only(self.asked, "number"):
            return None
        return evidence.ambiguous.get("." if self.form(evidence, "number") == "comma" else ",")

    def trusts_points(self, columns: Iterable[Evidence]) -> bool:
        """Whether 1.234 is surely a fraction, so that plain numbers need not be seen as text."""
        if asked := _only(self.asked, "number"):
            return asked == "point"
        if "comma" in self.proven or "point" in self.proven:
            return "comma" not in self.proven
        if self.separator == ";" or "comma" in self.trained:
            return False
        return not any("," in column.ambiguous for column in columns)
