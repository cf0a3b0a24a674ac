"""From the evidence on the training columns to a new design, with notes on what was decided."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from lineal.data.columns.cells import is_readable
from lineal.data.columns.evidence import AllEvidence, Evidence, Kind
from lineal.data.columns.kinds import (
    kind_of,
    needs_levels,
    numeric_kind,
    reason_for_text,
    reason_to_leave_out,
    yes_and_no,
)
from lineal.data.columns.labels import missing_words
from lineal.data.encoding.roles import Choice
from lineal.data.source import Roles
from lineal.design.design import Design
from lineal.design.rules import ColumnRules
from lineal.design.schema import Schema, column_uses, shared
from lineal.errors import counted, listed, option
from lineal.notes import Note


class Designer:
    """Gives each chosen column its kind, or leaves it out."""

    def __init__(
        self, choice: Choice, roles: Roles, dtype_of: Callable[[str], pl.DataType]
    ) -> None:
        self._choice, self._roles = choice, roles
        self._left_out = dict.fromkeys(choice.row_labels, "it labels the rows")
        for name in choice.candidates:
            if name in choice.optional and not is_readable(dtype := dtype_of(name)):
                self._left_out[name] = f"it holds {dtype}"
        candidates = tuple(name for name in choice.candidates if name not in self._left_out)
        uses = [*shared(Schema(choice.formula, candidates)).uses, *column_uses([choice.response])]
        self.columns = tuple(dict(uses))
        self._targets = choice.response.columns
        # The columns that have to be numbers, and those whose own cells decide that.
        self._numeric = {name for name, as_category in uses if as_category is False}
        self._undecided = {name for name, as_category in uses if as_category is None}
        self._undecided -= self._numeric | choice.categorical

    def is_optional(self, name: str) -> bool:
        """Whether the column may be left out, as the user did not name it."""
        return name in self._choice.optional

    def to_count(self, findings: AllEvidence) -> list[str]:
        """The columns whose kind or fate depends on their distinct values."""
        return [name for name in (*self._undecided, *self._targets) if needs_levels(findings[name])]

    def _kind(self, name: str, evidence: Evidence) -> Kind:
        if name in self._targets and yes_and_no(evidence):
            return "boolean"
        if name in self._numeric:
            kind = numeric_kind(evidence)
        elif name in self._undecided or not evidence.misfits(evidence.likeliest):
            kind = kind_of(evidence)
        else:
            kind = "text"
        return "percent" if kind == "number" and "%" in evidence.symbols else kind

    def design(
        self, findings: AllEvidence, rules: ColumnRules, na: tuple[str, ...]
    ) -> tuple[Design, list[Note]]:
        choice, kinds, notes = self._choice, {}, []
        left_out = dict(self._left_out)
        for name in self.columns:
            evidence = findings[name]
            kind = self._kind(name, evidence)
            is_level = kind == "text" and rules.missing_level
            gaps = 0 if is_level else _missing_cells(name, kind, evidence, rules)
            if name in choice.optional and (reason := reason_to_leave_out(evidence, kind, gaps)):
                left_out[name] = reason
                continue
            kinds[name] = kind
            if kind == "text" and name in self._undecided and (why := reason_for_text(evidence)):
                notes.append(Note(f"Column {name!r} is read as a category: {why}."))
            if kind == "boolean" and name in self._targets and evidence.misfits(kind):
                ones = listed(sorted(w for w in evidence.levels or () if w[0] in "YyTt") or ["yes"])
                notes.append(Note(f"The target {name!r} is read as 1 for {ones}, and otherwise 0."))
        design = Design(
            choice.response,
            choice.formula,
            tuple(name for name in choice.candidates if name not in left_out),
            kinds,
            choice.categorical.intersection(kinds),
            choice.intercept,
            na,
            all_levels=self._roles.all_levels,
            single=frozenset(name for name in kinds if findings[name].single_precision),
        )
        return design, [*self._notes_of_left_out(left_out), *notes]

    def _notes_of_left_out(self, reasons: dict[str, str]) -> list[Note]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in reasons.items():
            by_reason.setdefault(reason, []).append(name)
        way = "formula" if self._choice.formula else "features"
        return [
            Note(
                f"Left out {listed(names, 20)}: {'for each, ' * (len(names) > 1)}{reason}. "
                f"Name a column in {option(way)} to keep it.",
                warn=True,
            )
            for reason, names in by_reason.items()
        ]

    def notes_of_missing_levels(self, design: Design, findings: AllEvidence) -> list[Note]:
        if self._roles.missing or not design.rules.missing_level:
            return []
        return [
            Note(
                f"Column {name!r} has no value in {counted(gaps, 'row')}, which form the level "
                f"(missing). {option('missing', 'drop')} leaves them out."
            )
            for name in design.category_columns
            if (kind := design.kinds[name]) != "boolean"
            and (gaps := _missing_cells(name, kind, findings[name], design.rules))
        ]


def _missing_cells(name: str, kind: Kind, evidence: Evidence, rules: ColumnRules) -> int:
    if kind != "text" or not (levels := evidence.levels):
        return evidence.missing
    return sum(map(levels.__getitem__, missing_words(name, rules).intersection(levels)))
