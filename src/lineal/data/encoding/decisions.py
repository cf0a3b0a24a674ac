"""From the evidence on a table's columns to every decision about how to read them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.columns import kinds as column_kinds
from lineal.data.columns.cells import cells_of, is_readable
from lineal.data.columns.conventions import Conventions, asked_forms, votes
from lineal.data.columns.evidence import MOST_LEVELS, Evidence, Form, Kind
from lineal.data.columns.missing import declared
from lineal.data.columns.percent import check_scale
from lineal.data.encoding import learned_rules
from lineal.data.encoding.categories import declared_order, with_spellings
from lineal.data.encoding.roles import Choice, choose, find_column, with_side_columns
from lineal.data.encoding.rows import RowReader
from lineal.data.reading import Reading
from lineal.data.source import Roles
from lineal.data.table import Table
from lineal.design.design import Design, column_uses, terms_of
from lineal.design.design import Form as Habit
from lineal.design.rules import DEFAULT_CENTURY, ColumnRules
from lineal.errors import LinealError, listed, option, warn
from lineal.notes import Note

AllEvidence = Mapping[str, Evidence]
_HABITS: tuple[Habit, ...] = ("point", "comma", "day_first", "month_first")
_AMBIGUOUS = frozenset([",", ".", "date", "year"])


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
        roles = with_side_columns(table, roles)
        self._table, self._like, self._with_target = table, like, with_target
        self.roles, self.training, self._reading = roles, training, reading
        self._rules = _first_rules(roles, reading, like)
        if table.rows is not None:
            check_weight_count(roles.weights, table.rows)
        self._asked = asked_forms(reading)
        self._na = tuple(dict.fromkeys([*(like.na if like else ()), *map(str, reading.na)]))
        self._head = table.head()
        self._proven: frozenset[Form] = frozenset()
        self._weights = [roles.weights] if isinstance(roles.weights, str) else []
        self._times = [] if roles.time is None else [roles.time]
        if like is None:
            self._choice = self._readable(choose(table, roles))
            self._numeric, self._bare, self._used = _uses(self._choice)
            self.sources = {name: name for name in self._used}
        else:
            needed = (*like.columns, *(like.response.columns if with_target else ()))
            exact = set(table.columns)
            self.sources = {n: n if n in exact else find_column(table, n) for n in needed}
        if not with_target:  # predictions come without notes, and may be joined to the file's rows
            for note in table.notes:
                warn(note)
        self.sources |= {name: name for name in (*self._weights, *roles.key_columns, *self._times)}

    @property
    def learns(self) -> bool:
        return self._like is None

    def _readable(self, choice: Choice) -> Choice:
        """Without the lists, structures and the like that nobody asked for."""
        schema = self._head.schema
        self._unreadable = {
            name: f"it holds {schema[name]}"
            for name in choice.candidates
            if name in choice.optional and not is_readable(schema[name])
        }
        kept = tuple(name for name in choice.candidates if name not in self._unreadable)
        return replace(choice, candidates=kept)

    def first_decisions(self) -> Decisions:
        series = {column.name: column for column in self._head.get_columns()}
        findings = {name: self._sample(series[own]) for name, own in self.sources.items()}
        for name, kind in self._like.kinds.items() if self._like else ():
            if name in findings:
                check_scale(series[self.sources[name]], findings[name], kind)
        # A pass that reads plain numbers as such no longer sees what the first rows prove.
        self._proven = votes(findings.values(), self._rules)
        return self.decide(findings, None)

    def is_proven(self, decisions: Decisions) -> bool:
        """Whether no spelling rests on a guess, or on the habit of the training data."""
        read = {name: decisions.reader.kinds[name] for name in decisions.reader.forms}
        return not decisions.refusal and not self._in_doubt(decisions.findings, read)

    def _sample(self, series: pl.Series) -> Evidence:
        cells = cells_of(series, declared(self._na))
        return cells.evidence(
            math.inf if series.dtype in (pl.String, pl.Categorical, pl.Enum) else 0
        )

    def decide(self, findings: AllEvidence, earlier: Decisions | None) -> Decisions:
        design, notes = (self._like, []) if self._like else self._design(findings)
        kinds: dict[str, Kind] = {
            name: "number" if kind == "percent" else kind
            for name, kind in design.kinds.items()
            if name in self.sources
        }
        kinds |= {name: _numeric_kind(findings[name], "number") for name in self._weights}
        for name in self._times:
            kinds.setdefault(name, _numeric_kind(findings[name]))
        for name in self.roles.key_columns:
            kinds.setdefault(name, column_kinds.kind_of(findings[name]))
        numeric = {*design.numeric_columns, *self._weights, *self._times}
        numeric |= {*design.response.columns} if self._with_target else set()
        numeric |= {name for name in design.category_columns if kinds[name] == "boolean"}
        read = {name: kind for name, kind in kinds.items() if name in numeric}
        conventions = self._conventions(findings, read)
        doubts = (conventions.doubt(name, findings[name], kind) for name, kind in read.items())
        if self.learns:
            shared = (conventions.shared("number"), conventions.shared("date"))
            design = replace(design, habits=frozenset(form for form in _HABITS if form in shared))
        forms = {name: conventions.form(name, findings[name], kind) for name, kind in read.items()}
        words = self._words(design, kinds)
        rules, more_notes = self._rules_of(design, findings, conventions, read, words)
        design = design if rules is design.rules else replace(design, rules=rules)
        notes += more_notes + learned_rules.notes_of_codes(forms, findings)
        missing = self.roles.missing or "drop"
        reader = RowReader(
            design=design,
            sources=self.sources,
            kinds=kinds,
            forms=forms,
            centuries={
                name: conventions.century(name, findings[name]) or DEFAULT_CENTURY
                for name, kind in read.items()
                if kind == "date" and (findings[name].short_dates or name in self._rules.centuries)
            },
            absent=declared(self._na),
            with_target=self._with_target,
            decides_types=self.learns,
            weights=self.roles.weights,
            keys=self.roles.keys,
            time=self.roles.time,
            missing=missing if self.learns or missing == "error" else "drop",
            locate=self._table.locate,
            has_lines=self._table.separator is not None,
        )
        counted, plain = self._to_gather(findings, reader, conventions, words)
        if earlier:  # these only ever tighten, so the passes come to an end
            counted, plain = (
                {
                    **earlier.counted,
                    **{n: max(most, earlier.counted.get(n, 0)) for n, most in counted.items()},
                },
                plain & earlier.plain,
            )
        optional = self._choice.optional if self.learns else frozenset()
        capped = optional & reader.labelled & {n for n in counted if counted[n] == MOST_LEVELS}
        refusal = next(filter(None, doubts), None)
        return Decisions(
            reader, findings, conventions, counted, plain, capped, tuple(notes), refusal
        )

    def _words(self, design: Design, kinds: Mapping[str, Kind]) -> list[str]:
        """The columns of words whose spellings are settled from this table's rows."""
        if self._rules.format_1:
            return []
        own = design.category_columns if self.training else ()
        keys = (
            name for name in self.roles.key_columns if self.training or name not in design.kinds
        )
        return [name for name in dict.fromkeys((*own, *keys)) if kinds[name] == "text"]

    def _rules_of(
        self,
        design: Design,
        findings: AllEvidence,
        conventions: Conventions,
        read: Mapping[str, Kind],
        words: list[str],
    ) -> tuple[ColumnRules, list[Note]]:
        counts = {name: findings[name].levels or {} for name in words}
        rules, notes = (
            with_spellings(self._rules, counts, design.levels) if counts else (self._rules, [])
        )
        if not self.learns:
            return rules, notes
        rules, more = learned_rules.with_times(rules, read, findings, conventions)
        if self.roles.missing is None and rules.missing_level:
            kinds = {
                name: design.kinds[name] for name in design.category_columns if name not in read
            }
            more += learned_rules.notes_of_missing_levels(kinds, findings, rules)
        orders = {
            name: declared_order(findings[name], rules.joined.get(name, {})) for name in words
        }
        return replace(
            rules, orders={n: order for n, order in orders.items() if order}
        ), notes + more

    def _design(self, findings: AllEvidence) -> tuple[Design, list[Note]]:
        choice = self._choice
        kinds: dict[str, Kind] = {}
        left_out = dict.fromkeys(choice.row_labels, "it labels the rows") | self._unreadable
        notes = []
        for name in self._used:
            evidence = findings[name]
            kind = (
                _numeric_kind(evidence) if name in self._numeric else column_kinds.kind_of(evidence)
            )
            only_labelled = name not in self._numeric and name not in self._bare
            if only_labelled and evidence.misfits(evidence.likeliest):
                kind = "text"
            if name in choice.response.columns and column_kinds.yes_and_no(evidence):
                kind = "boolean"
                if evidence.misfits(kind):
                    notes.append(_note_of_yes_and_no(name, evidence))
            is_level = kind == "text" and self._rules.missing_level
            gaps = 0 if is_level else learned_rules.missing_cells(name, kind, evidence, self._rules)
            if name in choice.optional and (
                reason := column_kinds.reason_to_leave_out(evidence, kind, gaps)
            ):
                left_out[name] = reason
                continue
            kinds[name] = "percent" if kind == "number" and "%" in evidence.symbols else kind
            if name in self._bare and (reason := column_kinds.reason_for_text(evidence)):
                notes.append(Note(f"Column {name!r} is read as a category: {reason}."))
        design = Design(
            choice.response,
            choice.formula,
            tuple(name for name in choice.candidates if name not in left_out),
            kinds,
            choice.categorical & kinds.keys(),
            choice.intercept,
            self._na,
            all_levels=self.roles.all_levels,
            single=frozenset(name for name in kinds if findings[name].single_precision),
        )
        return design, [*_left_out_notes(left_out, choice), *notes]

    def _conventions(self, findings: AllEvidence, read: Mapping[str, Kind]) -> Conventions:
        if self._in_doubt(findings, read):  # then the columns that are not used have a say
            used = set(self.sources.values())
            others = [s for s in self._head if s.dtype == pl.String and s.name not in used]
            self._proven |= votes(map(self._sample, others), self._rules)
        trained = self._like.habits if self._like else frozenset()
        return replace(self._own_conventions(findings), trained=trained)

    def _own_conventions(self, findings: AllEvidence) -> Conventions:
        proven = self._proven | votes(findings.values(), self._rules)
        return Conventions(
            self._asked, proven, frozenset(), self._table.separator, self._reading, self._rules
        )

    def _in_doubt(self, findings: AllEvidence, read: Mapping[str, Kind]) -> bool:
        ambiguous = [name for name in read if not _AMBIGUOUS.isdisjoint(findings[name].examples)]
        if not ambiguous:
            return False
        own = self._own_conventions(findings)
        return not all(own.settled(name, findings[name], read[name]) for name in ambiguous)

    def _to_gather(
        self, findings: AllEvidence, reader: RowReader, conventions: Conventions, words: list[str]
    ) -> tuple[dict[str, float], frozenset[str]]:
        counted: dict[str, float] = dict.fromkeys(words, math.inf)
        if self.learns:
            for name in (*self._bare, *self._choice.response.columns):
                evidence = findings[name]
                may_be_left_out = name in self._choice.optional and not evidence.categorical
                if (may_be_left_out or name not in counted) and column_kinds.needs_levels(evidence):
                    counted[name] = MOST_LEVELS
        if not conventions.trusts_points(findings.values()):
            return counted, frozenset()
        # A column that is left out for its gaps is still read, as later rows may fill it.
        numbers = (
            name
            for name in findings
            if (reader.kinds.get(name) or findings[name].likeliest) == "number"
        )
        return counted, frozenset(numbers).difference(counted) - reader.labelled


def _first_rules(roles: Roles, reading: Reading, like: Design | None) -> ColumnRules:
    """The rules that need no look at the rows."""
    if like is None:
        missing = roles.missing or ("indicator" if roles.formula is None else "drop")
        return ColumnRules(missing_level=missing == "indicator", spellings=reading.spellings)
    if reading.spellings is None:
        return like.rules
    joined = like.rules.joined if reading.spellings == "join" else {}
    return replace(like.rules, spellings=reading.spellings, joined=joined)


def _note_of_yes_and_no(name: str, evidence: Evidence) -> Note:
    ones = sorted(label for label in evidence.levels or () if label[0] in "YyTt")
    return Note(f"The target {name!r} is read as 1 for {listed(ones or ['yes'])}, and otherwise 0.")


def _uses(choice: Choice) -> tuple[frozenset[str], frozenset[str], tuple[str, ...]]:
    """The columns that must be numbers, those whose cells decide that, and all that are used."""
    parts = [part for term in terms_of(choice.formula, choice.candidates) for part in term.parts]
    uses = list(column_uses([*parts, choice.response]))
    numeric = frozenset(name for name, as_category in uses if as_category is False)
    named = frozenset(name for name, as_category in uses if as_category is None)
    return numeric, named - numeric - choice.categorical, tuple(dict(uses))


def _numeric_kind(evidence: Evidence, only: Kind | None = None) -> Kind:
    """The kind of a column that has to be numbers. Cells that do not fit are refused later."""
    kind = column_kinds.kind_of(evidence)
    kind = evidence.likeliest if kind == "text" else kind
    return kind if only is None or kind == "boolean" else only


def check_weight_count(weights: str | Floats | None, rows: int) -> None:
    if isinstance(weights, np.ndarray) and len(weights) != rows:
        raise LinealError(f"There are {rows:,} rows but {len(weights):,} weights.")


def _left_out_notes(reasons: Mapping[str, str], choice: Choice) -> list[Note]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    way = option("formula" if choice.formula else "features")
    return [
        Note(
            f"Left out {listed(names, 20)}: {'for each, ' * (len(names) > 1)}{reason}. "
            f"Name a column in {way} to keep it.",
            warn=True,
        )
        for reason, names in by_reason.items()
    ]
