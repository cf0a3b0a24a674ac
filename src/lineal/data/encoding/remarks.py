"""What training finds in dates, times and numbers, and tells the user about."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lineal.data.columns.conventions import Conventions
from lineal.data.columns.evidence import AllEvidence, Evidence, Form, Kind
from lineal.data.columns.extremes import find_codes
from lineal.data.columns.years import year_range
from lineal.design.rules import ColumnRules
from lineal.errors import listed, option
from lineal.notes import Note


def with_times(
    rules: ColumnRules, kinds: Mapping[str, Kind], findings: AllEvidence, conventions: Conventions
) -> tuple[ColumnRules, list[Note]]:
    """Add the forms and centuries of the columns of dates and times."""
    year_first, centuries, clocks, notes = {}, {}, {}, []
    for name, kind in kinds.items():
        if kind not in ("date", "hours"):
            continue
        evidence = findings[name]
        form = conventions.form(name, evidence, kind)
        if kind == "hours":
            clocks[name] = form
            if form == "minutes":
                text = f"In column {name!r}, a time such as 48:10 is read as minutes and seconds."
                notes.append(Note(text))
            continue
        if century := conventions.century(name, evidence):
            centuries[name] = century
        if form in evidence.short_dates or evidence.count("year_first") < evidence.count(form):
            year_first[name] = form == "year_first"
        if century and form in evidence.short_dates:
            notes.append(_note_of_years(name, evidence, form, century))
    if not (year_first or centuries or clocks):
        return rules, notes
    return replace(rules, year_first=year_first, centuries=centuries, clocks=clocks), notes


def _note_of_years(name: str, evidence: Evidence, form: Form, century: int) -> Note:
    first, last = year_range(evidence, form, century)
    span = str(first) if first == last else f"{first} to {last}"
    if form == "year_first":
        span += ", with the year first"
    ways = f"{option('year_first')} and " * (form == "year_first") + option("century")
    return Note(f"The two-digit years in column {name!r} are read as {span}. See {ways}.")


def notes_of_codes(forms: Mapping[str, Form], findings: AllEvidence) -> list[Note]:
    """One warning for each value that looks like a code for missing."""
    columns: dict[float, list[str]] = {}
    for name, form in forms.items():
        if form in findings[name].samples:
            for code in find_codes(findings[name].samples[form]):
                columns.setdefault(code, []).append(name)
    notes = []
    for code, names in columns.items():
        value = str(np.float32(code) if findings[names[0]].single_precision else code)
        value = value.removesuffix(".0")
        text = f"In {listed(names)}, the value {value} is repeated far outside all the others."
        notes.append(Note(f"{text} If it means missing, set {option('na', value)}.", warn=True))
    return notes
