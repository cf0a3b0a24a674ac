"""Several models in one table, as papers print them. The cells are plain text until laid out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lineal.errors import LinealError, listed
from lineal.presentation.content import kind_of_errors
from lineal.presentation.wording import UNDEFINED, number, share
from lineal.record.record import Record
from lineal.record.tables import INTERCEPT, coefficient_columns


@dataclass(frozen=True, slots=True)
class Entry:
    text: str = ""
    stars: int = 0


Row = Sequence[Entry]


@dataclass(frozen=True, slots=True)
class ModelTable:
    header: Row
    sections: Sequence[Sequence[Row]]
    footnote: str


@dataclass(frozen=True, slots=True)
class Style:
    thresholds: Sequence[float]  # a p-value gets a star for each that it lies under
    digits: int
    terms: Sequence[str]  # the terms, columns or formula terms to show; none means all


def comparison(models: Mapping[str, Record], style: Style) -> ModelTable:
    records = list(models.values())
    sections = [
        [_row("Target", [record.design.target for record in records])],
        list(_coefficients(records, style)),
        list(_specification(records)),
        list(_fit(records)),
    ]
    notes = ["Standard errors are in parentheses."] * any(own.uncertainty for own in records)
    if style.thresholds:
        ranked = enumerate(sorted(style.thresholds, reverse=True), 1)
        notes.append(", ".join(f"{'*' * count} p < {level:g}" for count, level in ranked))
    return ModelTable(_row("", list(models)), [own for own in sections if own], " ".join(notes))


def _row(label: str, texts: Sequence[str]) -> Row:
    return [Entry(text) for text in (label, *texts)]


def _coefficients(records: Sequence[Record], style: Style) -> Iterator[Row]:
    tables = [_by_term(record) for record in records]
    for term in _shown_terms(records, tables, style.terms):
        pairs = [_entries(table.get(term), style) for table in tables]
        yield [Entry(term), *(estimate for estimate, _ in pairs)]
        if any(error.text for _, error in pairs):
            yield [Entry(), *(error for _, error in pairs)]


def _by_term(record: Record) -> dict[str, tuple[float, ...]]:
    columns = coefficient_columns(record)
    figures = zip(columns["estimate"], columns["std_error"], columns["p_value"], strict=True)
    return dict(zip(columns["term"], figures, strict=True))


def _shown_terms(
    records: Sequence[Record], tables: Sequence[Mapping[str, Any]], wanted: Sequence[str]
) -> list[str]:
    terms = list(dict.fromkeys(term for table in tables for term in table))
    if not wanted:
        return sorted(terms, key=lambda term: term != INTERCEPT)
    layouts = [record.layout for record in records]
    owners = {t: owner for own in layouts for t, owner in zip(own.terms, own.owners, strict=True)}
    chosen = {name: [t for t in terms if name in (t, owners.get(t))] for name in wanted}
    if unknown := [name for name, own in chosen.items() if not own]:
        raise LinealError(f"No model has the term {listed(unknown)}. They have {listed(terms)}.")
    return list(dict.fromkeys(term for own in chosen.values() for term in own))


def _entries(figures: tuple[float, ...] | None, style: Style) -> tuple[Entry, Entry]:
    if figures is None:
        return Entry(), Entry()
    estimate, std_error, p_value = figures
    stars = sum(bool(p_value < level) for level in style.thresholds)
    error = "" if math.isnan(std_error) else f"({_figure(std_error, style.digits)})"
    return Entry(_figure(estimate, style.digits), stars), Entry(error)


def _figure(value: float, digits: int) -> str:
    """Trailing zeros stay, since they show the precision."""
    if value and abs(value) < 10 ** (digits - 1):
        return f"{value:#,.{digits}g}".replace(".e", "e").rstrip(".")
    return number(value, digits)


def _specification(records: Sequence[Record]) -> Iterator[Row]:
    effects = [_with_role(record, "effect") for record in records]
    for name in dict.fromkeys(name for own in effects for name in own):
        yield _row(f"Absorbs {name}", ["yes" if name in own else "no" for own in effects])
    if len({record.training.method for record in records}) > 1:
        yield _row("Method", [record.training.method for record in records])
    if any(record.instrumented for record in records):
        yield _row("Instrumented", [", ".join(_with_role(own, "endogenous")) for own in records])
    if any(record.training.weighted for record in records):
        yield _row("Weights", [_weights(record) for record in records])
    if any(record.uncertainty for record in records):
        yield _row("Standard errors", [kind_of_errors(record.stats) for record in records])


def _with_role(record: Record, role: str) -> list[str]:
    return [term.name for term in record.design.terms if term.role == role]


def _weights(record: Record) -> str:
    return (record.training.weights_column or "yes") if record.training.weighted else ""


def _fit(records: Sequence[Record]) -> Iterator[Row]:
    yield _row("n", [f"{_rows(record):,.0f}" for record in records])
    for key, label in (
        ("r2", "R²"),
        ("within_r2", "Within R²"),
        ("first_stage_f", "First-stage F"),
    ):
        figures = [record.stats.get(key) for record in records]
        texts = [share(own) if key.endswith("r2") else number(own, 4) for own in figures]
        if set(texts) != {UNDEFINED}:
            yield _row(label, ["" if text == UNDEFINED else text for text in texts])


def _rows(record: Record) -> float:
    counted = record.training.weight_type == "frequency"
    return record.profile.weight if counted else record.profile.rows
