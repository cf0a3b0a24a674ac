"""From the evidence on a table's columns to every decision about how to read them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Floats
from lineal.data.coded import Coded
from lineal.data.columns.cells import FEW_ROWS, Cells, cells_of, dtype_of, is_text, require_readable
from lineal.data.columns.conventions import Conventions, asked_forms, votes
from lineal.data.columns.evidence import MOST_LEVELS, AllEvidence, Evidence, Form, Kind
from lineal.data.columns.kinds import kind_of, numeric_kind
from lineal.data.columns.missing import declared
from lineal.data.columns.percent import check_scale, share_columns
from lineal.data.columns.times import USUAL_CALENDAR, Calendar
from lineal.data.encoding.categories import declared_orders, with_spellings
from lineal.data.encoding.designing import Designer
from lineal.data.encoding.remarks import notes_of_codes, with_times
from lineal.data.encoding.roles import choose, find_column, with_side_columns
from lineal.data.encoding.rows import RowReader
from lineal.data.readers.common import frame_rows
from lineal.data.readers.records import plain_or_text
from lineal.data.reading import Reading
from lineal.data.series import Column
from lineal.data.source import Roles
from lineal.data.table import Table
from lineal.design.design import Design
from lineal.design.rules import DEFAULT_CENTURY, ColumnRules
from lineal.design.values import is_on_the_clock
from lineal.errors import LinealError, warn
from lineal.notes import Note

_AMBIGUOUS = frozenset([",", ".", "date", "year"])  # the examples that another column may settle
_MOST_ROWS_AT_ONCE = 50_000  # of a table in memory; more are shared among threads
_MANY_FIRST_LEVELS = 50
_MOST_WHOLE_CELLS = 12_000_000  # Their codes take about 100 MB.


@dataclass(frozen=True, slots=True)
class Decisions:
    """How to read a table, and what a pass must gather to confirm that."""

    reader: RowReader
    findings: AllEvidence
    conventions: Conventions
    counted: Mapping[str, float]  # the columns whose levels must be counted, and up to how many
    plain: frozenset[str]  # those that a file's parser may read as numbers
    capped: frozenset[str]  # categories that are left out if their levels prove too many
    notes: tuple[Note, ...]
    refusal: str | None  # what stands against these decisions, unless more rows settle it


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
        # Then the first decisions are final, and the cells that they rest on serve every pass.
        self.sees_all_rows = table.rows is not None and table.rows <= max(
            FEW_ROWS, min(_MOST_ROWS_AT_ONCE, frame_rows(len(table.columns)))
        )
        head = [] if self.sees_all_rows else table.head().get_columns()
        self._first_rows: dict[str, Column | Coded] = {series.name: series for series in head}
        self._head_cells: dict[str, Cells] = {}
        self._whole: dict[str, Cells] = {}

        self._plan = like or Designer(choose(table, roles), roles, self._dtype)
        needed = self._plan.columns + (like.response.columns if like and with_target else ())
        exact = set(table.columns)
        self._sources = {n: n if n in exact else find_column(table, n) for n in needed}
        self._weights = [roles.weights] if isinstance(roles.weights, str) else []
        self._times = [] if roles.time is None else [roles.time]
        self._sources |= {name: name for name in (*self._weights, *roles.key_columns, *self._times)}
        if not with_target:  # Predictions have no notes, and may be joined to the file's rows.
            for note in table.notes:
                warn(note)

    def _head(self, source: str) -> Column | Coded:
        """The rows of a column that the first decisions rest on."""
        if source not in self._first_rows:
            self._first_rows[source] = self._table.column(source)
        return self._first_rows[source]

    def _dtype(self, source: str) -> pl.DataType:
        return dtype_of(self._head(source))

    def first_decisions(self) -> Decisions:
        known, findings = self._known_columns(), {}
        hurried = self.training and not self.sees_all_rows and "comma" not in self._asked
        for name, own in self._sources.items():
            column, dtype = self._head(own), self._dtype(own)
            require_readable(own, dtype)
            if name in known:
                findings[name] = Evidence(frozenset([dtype]), 0)
                continue
            if hurried and isinstance(column, pl.Series) and dtype == pl.String:
                column = _without_parsing(column.alias(""), "point" in self._proven)
            labelled = isinstance(self._plan, Design) or not self._plan.is_optional(name)
            cells = self._head_cells[name] = cells_of(column, declared(self._na), labelled)
            sampled = self.training and self.sees_all_rows
            findings[name] = cells.evidence(math.inf if is_text(cells.dtype) else 0, sampled)
            # A pass that reads plain numbers as such no longer sees what the first rows prove.
            self._proven |= votes([findings[name]], self._rules)
        if isinstance(self._plan, Design):
            for name in findings:
                check_scale(name, self._cells(name), findings[name], self._plan)
        decisions = self.decide(findings, None)
        if self.training and self._table.rows and not self.sees_all_rows:
            self._label_whole_columns(decisions.reader, self._table.rows)
        return decisions

    def _label_whole_columns(self, reader: RowReader, rows: int) -> None:
        """Of the categories whose first rows promise many levels, as far as memory allows."""
        names = [
            name
            for name in self._sources
            if name in reader.labelled
            and name not in reader.forms
            and len(self._head_cells[name].factor("text").labels) > _MANY_FIRST_LEVELS
        ][: _MOST_WHOLE_CELLS // rows]

        def label(name: str) -> Cells:
            cells = cells_of(self._table.column(self._sources[name]), reader.absent, labelled=True)
            cells.factor(reader.kinds[name])  # Now, before several threads ask for it at once.
            return cells

        self._whole.update(zip(names, threads.ordered_map(label, names), strict=True))

    def all_cells(self, reader: RowReader) -> dict[str, Cells]:
        """The cells of a table whose rows were all seen. Those that were parsed then are reused."""
        return {n: self._cells(n, reader.calendars.get(n, USUAL_CALENDAR)) for n in reader.kinds}

    def _cells(self, name: str, calendar: Calendar = USUAL_CALENDAR) -> Cells:
        cells = self._head_cells
        if name not in cells or cells[name].calendar != calendar:
            column = self._head(self._sources[name])
            cells[name] = cells_of(column, declared(self._na), True, calendar)
        return cells[name]

    def _known_columns(self) -> set[str]:
        """The columns that need no look: a trained design's, unless some have to be parsed."""
        if self.training or not isinstance(self._plan, Design):
            return set()
        kinds = self._plan.kinds
        typed = (own for name, own in self._sources.items() if kinds.get(name) != "text")
        parsed = any(is_text(self._dtype(own)) for own in typed)
        return set() if parsed else kinds.keys() - {*self._weights, *self._times}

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
        )
        counted, capped = self._to_count(findings, words)
        plain = self._plain(findings, reader, conventions).difference(counted)
        if earlier:  # These only ever tighten, so the passes come to an end.
            counted |= {n: max(most, counted.get(n, 0)) for n, most in earlier.counted.items()}
            plain &= earlier.plain
        doubts = (conventions.doubt(name, findings[name], kind) for name, kind in read.items())
        refusal = next(filter(None, doubts), None)
        return Decisions(
            reader, findings, conventions, counted, plain, capped, tuple(notes), refusal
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
            century = None
            if findings[name].short_dates or name in self._rules.centuries:
                century = conventions.century(name, findings[name])
            calendars[name] = Calendar(century or DEFAULT_CENTURY, is_on_the_clock(name, design))
        return calendars

    def _conventions(self, findings: AllEvidence, read: Mapping[str, Kind]) -> Conventions:
        if self._in_doubt(findings, read):  # Then the columns that are not used have a say.
            used, absent = set(self._sources.values()), declared(self._na)
            unused = (name for name in self._table.columns if name not in used)
            others = [self._head(name) for name in unused if self._dtype(name) == pl.String]
            self._proven |= votes((cells_of(s, absent).evidence() for s in others), self._rules)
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


def _without_parsing(texts: pl.Series, point_is_proven: bool) -> pl.Series:
    """Plain numbers as Float64 where their spelling can prove nothing new, as parsing is slow."""
    plain = plain_or_text(texts)
    if plain is texts:
        return texts
    if not point_is_proven:
        whole = texts.cast(pl.Int64, strict=False).null_count() == texts.null_count()
        return plain if whole else texts
    numbers = np.abs(plain.to_numpy())
    fractions = numbers > np.floor(numbers)
    beside_hundreds = fractions.any() and (numbers[~fractions] >= 10).any()
    may_group = beside_hundreds and texts[int(fractions.argmax())][-4:-3] == "."
    return texts if may_group else plain


def check_weight_count(weights: str | Floats | None, rows: int) -> None:
    if isinstance(weights, np.ndarray) and len(weights) != rows:
        raise LinealError(f"There are {rows:,} rows but {len(weights):,} weights.")
