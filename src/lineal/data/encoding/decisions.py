"""From the evidence on a table's columns to every decision about how to read them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.columns.cells import Cells, require_readable
from lineal.data.columns.conventions import Conventions, asked_forms, votes
from lineal.data.columns.evidence import MOST_LEVELS, AllEvidence, Evidence, Form, Kind
from lineal.data.columns.kinds import kind_of, numeric_kind
from lineal.data.columns.missing import declared
from lineal.data.columns.percent import check_scale, share_columns
from lineal.data.columns.times import Calendar
from lineal.data.encoding.categories import declared_orders, with_spellings
from lineal.data.encoding.designing import Designer
from lineal.data.encoding.first_rows import FirstRows
from lineal.data.encoding.remarks import notes_of_codes, with_times
from lineal.data.encoding.roles import choose, find_column, with_side_columns
from lineal.data.encoding.rows import RowReader
from lineal.data.reading import Reading
from lineal.data.series import is_text
from lineal.data.source import Roles
from lineal.data.table import Table
from lineal.design.design import Design
from lineal.design.rules import DEFAULT_CENTURY, ColumnRules
from lineal.design.values import is_on_the_clock
from lineal.errors import LinealError, warn
from lineal.notes import Note

_AMBIGUOUS = frozenset([",", ".", "date", "year"])  # the examples that another column may settle


@dataclass(frozen=True, slots=True)
class Decisions:
    """How to read a table, and what a pass must gather to confirm that."""

    reader: RowReader
    findings: AllEvidence
    conventions: Conventions
    notes: tuple[Note, ...]
    refusal: str | None  # what stands against these decisions, unless more rows settle it
    # The columns whose levels must be counted, and up to how many.
    counted: Mapping[str, float] = field(default_factory=dict)
    plain: frozenset[str] = frozenset()  # those that a file's parser may read as numbers
    capped: frozenset[str] = frozenset()  # categories that are left out if they have too many


class Decider:
    """Makes the decisions for one table. Given a trained design as `like`, it keeps its types."""

    def __init__(
        self,
        table: Table,
        roles: Roles,
        reading: Reading,
        like: Design | None,
        with_target: bool = True,
        training: bool = False,
    ) -> None:
        self.roles = roles = with_side_columns(table, roles)
        self.training, self.learns = training, like is None
        self._table, self._reading, self._with_target = table, reading, with_target
        if table.rows is not None:
            check_weight_count(roles.weights, table.rows)
        self._rules, self._asked = _first_rules(roles, reading, like), asked_forms(reading)
        self._na = tuple(dict.fromkeys([*(like.na if like else ()), *map(str, reading.na)]))
        self._proven: frozenset[Form] = frozenset()
        self._weights = [roles.weights] if isinstance(roles.weights, str) else []
        self._times = [] if roles.time is None else [roles.time]
        sides = (*self._weights, *roles.key_columns, *self._times)
        plan = like or choose(table, roles)
        targets = plan.response.columns if with_target else ()
        self._first = FirstRows(table, declared(self._na), {*plan.columns, *targets, *sides})
        # Then the first decisions are final, and the cells that they rest on serve every pass.
        self.sees_all_rows = self._first.are_all
        self._whole: dict[str, Cells] = {}

        self._plan = plan if isinstance(plan, Design) else Designer(plan, roles, self._first.dtype)
        needed, exact = (*self._plan.columns, *targets), set(table.columns)
        self._sources = {n: n if n in exact else find_column(table, n) for n in needed}
        self._sources |= {name: name for name in sides}
        if not with_target:  # Predictions have no notes, and may be joined to the file's rows.
            for note in table.notes:
                warn(note)

    def first_decisions(self) -> Decisions:
        plan, first, known, findings = self._plan, self._first, self._known_columns(), {}
        hurried = self.training and not self.sees_all_rows and "comma" not in self._asked
        sampled = self.training and self.sees_all_rows
        if self.training:
            first.scan(self._sources.values())
        for name, own in self._sources.items():
            require_readable(own, dtype := first.dtype(own))
            if name in known:
                findings[name] = Evidence(frozenset([dtype]), 0)
                continue
            if hurried:
                first.cast_if_plain(own, "point" in self._proven)
            cells = first.cells(own, isinstance(plan, Design) or not plan.is_optional(name))
            findings[name] = cells.evidence(math.inf if is_text(cells.dtype) else 0, sampled)
            # A pass that reads plain numbers as such no longer sees what the first rows prove.
            if findings[name].is_written:
                self._proven |= votes([findings[name]], self._rules)
        if isinstance(plan, Design):
            for name, own in self._sources.items():
                check_scale(name, first.cells(own), findings[name], plan)
        decisions = self.decide(findings, None)
        if self.training and not self.sees_all_rows:
            categories = decisions.reader.labelled.difference(decisions.reader.forms)
            self._whole.update(
                first.whole_columns(sorted(map(self._sources.__getitem__, categories)))
            )
        return decisions

    def all_cells(self, reader: RowReader) -> dict[str, Cells]:
        """The cells of a table whose rows were all seen."""
        return {
            name: self._first.cells(self._sources[name], True, reader.calendar(name))
            for name in reader.kinds
        }

    def _known_columns(self) -> set[str]:
        """The columns that need no look: a trained design's, but for text that must be parsed."""
        if self.training or not isinstance(self._plan, Design):
            return set()
        kinds = self._plan.kinds
        names = (self._sources.keys() & kinds).difference(self._weights, self._times)
        parsed = (name for name in names if is_text(self._first.dtype(self._sources[name])))
        return names.difference([name for name in parsed if kinds[name] != "text"])

    def is_proven(self, decisions: Decisions) -> bool:
        """Whether no spelling rests on a guess, or on the habit of the training data."""
        read = {name: decisions.reader.kinds[name] for name in decisions.reader.forms}
        return not decisions.refusal and not self._in_doubt(decisions.findings, read)

    def decide(self, findings: AllEvidence, earlier: Decisions | None) -> Decisions:
        plan = self._plan
        design, notes = (
            (plan, []) if isinstance(plan, Design) else plan.design(findings, self._rules, self._na)
        )
        kinds = self._kinds(design, findings)
        read = self._read_as_numbers(design, kinds)
        conventions = self._conventions(findings, read)
        forms = {name: conventions.form(name, findings[name], kind) for name, kind in read.items()}
        words = self._words(design, kinds)
        counts = {name: findings[name].levels or {} for name in words}
        rules, spelling_notes = with_spellings(self._rules, counts, design.levels)
        notes += spelling_notes + notes_of_codes(forms, findings)
        if isinstance(plan, Designer):
            rules, time_notes = with_times(rules, read, findings, conventions)
            orders = declared_orders(words, findings, rules)
            rules = replace(rules, orders=orders, shares=share_columns(forms, findings))
            design = replace(design, rules=rules, habits=conventions.habits)
            notes += time_notes + plan.notes_of_missing_levels(design, findings)
        elif rules is not design.rules:
            design = replace(design, rules=rules)
        missing = self.roles.missing or "drop"
        reader = RowReader(
            design=design,
            sources=self._sources,
            kinds=kinds,
            forms=forms,
            calendars=self._calendars(design, read, findings, conventions),
            absent=declared(self._na),
            with_target=self._with_target,
            decides_types=self.learns,
            weights=self.roles.weights,
            keys=self.roles.keys,
            time=self.roles.time,
            missing=missing if self.learns or missing == "error" else "drop",
            locate=self._table.locate,
            has_lines=self._table.separator is not None,
            whole=self._whole,
            stacks=self.learns and self._first.are_few,
        )
        doubts = (conventions.doubt(name, findings[name], kind) for name, kind in read.items())
        refusal = next(filter(None, doubts), None)
        if self.sees_all_rows:  # No pass has anything to confirm.
            return Decisions(reader, findings, conventions, tuple(notes), refusal)
        counted, capped = self._to_count(findings, words)
        plain = self._plain(findings, reader, conventions).difference(counted)
        if earlier:  # These only ever tighten, so the passes come to an end.
            counted |= {n: max(most, counted.get(n, 0)) for n, most in earlier.counted.items()}
            plain &= earlier.plain
        return Decisions(
            reader, findings, conventions, tuple(notes), refusal, counted, plain, capped
        )

    def _kinds(self, design: Design, findings: AllEvidence) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {
            name: "number" if kind == "percent" else kind
            for name, kind in design.kinds.items()
            if name in self._sources
        }
        for name in self._weights:
            kinds[name] = "boolean" if numeric_kind(findings[name]) == "boolean" else "number"
        for name in self._times:
            kinds.setdefault(name, numeric_kind(findings[name]))
        for name in self.roles.key_columns:
            kinds.setdefault(name, kind_of(findings[name]))
        return kinds

    def _read_as_numbers(self, design: Design, kinds: Mapping[str, Kind]) -> dict[str, Kind]:
        numeric = {*design.numeric_columns, *self._weights, *self._times}
        numeric.update(design.response.columns if self._with_target else ())
        numeric.update(name for name in design.category_columns if kinds[name] == "boolean")
        return {name: kind for name, kind in kinds.items() if name in numeric}

    def _words(self, design: Design, kinds: Mapping[str, Kind]) -> list[str]:
        """The columns of words whose spellings are settled from this table's rows."""
        if self._rules.format_1:
            return []
        names = [name for name in self.roles.key_columns if name not in design.kinds]
        if self.training:
            names = list(dict.fromkeys([*design.category_columns, *self.roles.key_columns]))
        return [name for name in names if kinds[name] == "text"]

    def _calendars(
        self,
        design: Design,
        read: Mapping[str, Kind],
        findings: AllEvidence,
        conventions: Conventions,
    ) -> dict[str, Calendar]:
        calendars = {}
        for name in (name for name, kind in read.items() if kind == "date"):
            century, more_may_come = None, name in self._rules.centuries and not self.sees_all_rows
            if findings[name].short_dates or more_may_come:
                century = conventions.century(name, findings[name])
            calendars[name] = Calendar(century or DEFAULT_CENTURY, is_on_the_clock(name, design))
        return calendars

    def _conventions(self, findings: AllEvidence, read: Mapping[str, Kind]) -> Conventions:
        if self._in_doubt(findings, read):  # Then the other columns have a say.
            seen = [own for name, own in self._sources.items() if findings[name].rows]
            unused = set(self._table.columns).difference(seen)
            others = (name for name in unused if self._first.dtype(name) == pl.String)
            evidence = (self._first.cells(name, labelled=False).evidence() for name in others)
            self._proven |= votes(evidence, self._rules)
        habits = self._plan.habits if isinstance(self._plan, Design) else frozenset()
        return self._conventions_given(findings, habits)

    def _conventions_given(self, findings: AllEvidence, habits: frozenset[Form]) -> Conventions:
        proven = self._proven | votes(findings.values(), self._rules)
        separator = self._table.separator
        return Conventions(self._asked, proven, habits, separator, self._reading, self._rules)

    def _in_doubt(self, findings: AllEvidence, read: Mapping[str, Kind]) -> bool:
        ambiguous = [name for name in read if not _AMBIGUOUS.isdisjoint(findings[name].examples)]
        if not ambiguous:
            return False
        own = self._conventions_given(findings, frozenset())
        return not all(own.settled(name, findings[name], read[name]) for name in ambiguous)

    def _to_count(
        self, findings: AllEvidence, words: list[str]
    ) -> tuple[dict[str, float], frozenset[str]]:
        """How many levels to count of each column, and the columns that go if they have more."""
        if isinstance(self._plan, Design):
            return dict.fromkeys(words, math.inf), frozenset()
        counted: dict[str, float] = dict.fromkeys(self._plan.to_count(findings), MOST_LEVELS)
        optional = filter(self._plan.is_optional, words)
        capped = frozenset(name for name in optional if not findings[name].categorical)
        return counted | {name: math.inf for name in words if name not in capped}, capped

    @staticmethod
    def _plain(
        findings: AllEvidence, reader: RowReader, conventions: Conventions
    ) -> frozenset[str]:
        if not conventions.trusts_points(findings.values()):
            return frozenset()
        # A column that is left out for its gaps is still read, as later rows may fill it.
        numbers = (
            n for n in findings if (reader.kinds.get(n) or findings[n].likeliest) == "number"
        )
        sure = (name for name in numbers if not conventions.looks_grouped(findings[name]))
        return frozenset(sure) - reader.labelled


def _first_rules(roles: Roles, reading: Reading, like: Design | None) -> ColumnRules:
    """The rules that need no look at the rows."""
    if like is None:
        missing = roles.missing or ("indicator" if roles.formula is None else "drop")
        return ColumnRules(missing_level=missing == "indicator", spellings=reading.spellings)
    if reading.spellings is None:
        return like.rules
    joined = like.rules.joined if reading.spellings == "join" else {}
    return replace(like.rules, spellings=reading.spellings, joined=joined)


def check_weight_count(weights: str | Floats | None, rows: int) -> None:
    if isinstance(weights, np.ndarray) and len(weights) != rows:
        raise LinealError(f"There are {rows:,} rows but {len(weights):,} weights.")
