"""The rules for a table's categories, worked out from all their labels, and then applied."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl

from lineal.data.columns.cells import cells_of
from lineal.data.columns.evidence import AllEvidence
from lineal.data.columns.labels import WORDS, Stored, missing_words, trained_names
from lineal.data.columns.levels import renamed, tidy_labels
from lineal.data.columns.missing import Absent
from lineal.data.columns.spellings import find_spellings
from lineal.data.series import is_text
from lineal.design.levels import in_order, merged_order
from lineal.design.rules import ColumnRules
from lineal.errors import listed, option
from lineal.notes import Note
from lineal.summary.block import MISSING, Factor

_CODE = re.compile("[A-Z]{2}")


def with_spellings(
    rules: ColumnRules,
    counts: Mapping[str, Mapping[str, int]],
    trained: Mapping[str, Collection[str]],
) -> tuple[ColumnRules, list[Note]]:
    """Add rules for columns of words, given the rows of each label and any trained levels."""
    if not counts:
        return rules, []
    joined, codes, notes = dict(rules.joined), list(rules.codes), []
    for name, labels in counts.items():
        known = joined.get(name, {})
        words = labels
        if known or not WORDS.isdisjoint(labels):
            words = {w: rows for w, rows in labels.items() if w not in WORDS and w not in known}
        found = find_spellings(words, rules.spellings, {*trained.get(name, ())} - {MISSING})
        if found.joined:
            joined[name] = {**known, **found.joined}
            notes.append(_note_of_joined(name, found.joined))
        if found.apart:
            notes.append(_note_of_apart(name, found.apart[0]))
        levels = (found.joined.get(word, word) for word in words)
        if words and not trained and all(map(_CODE.fullmatch, levels)):
            codes.append(name)
            if "NA" in labels:
                text = f"Among the two-letter codes of column {name!r}, 'NA' is read as a code."
                notes.append(Note(f"{text} If it means missing, set {option('na', 'NA')}."))
    if (joined, tuple(codes)) == (rules.joined, rules.codes):
        return rules, notes
    return replace(rules, joined=joined, codes=tuple(codes)), notes


def _note_of_joined(name: str, joined: Mapping[str, str]) -> Note:
    level = next(iter(joined.values()))
    others = [label for label in joined if joined[label] == level]
    more = ", and likewise for other levels" * (len(others) < len(joined))
    return Note(
        f"Column {name!r} spells a level in several ways, so {level!r} stands for "
        f"{listed(others)}{more}. {option('spellings', 'keep')} keeps them apart."
    )


def _note_of_apart(name: str, levels: list[str]) -> Note:
    return Note(
        f"In column {name!r}, the levels {listed(levels)} differ only in letter case, which looks "
        f"meant, so they are kept apart. Settle it with {option('spellings', 'join')} or "
        f"{option('spellings', 'keep')}.",
        warn=True,
    )


def declared_orders(
    names: list[str], findings: AllEvidence, rules: ColumnRules
) -> dict[str, tuple[str, ...]]:
    """The orders that the columns' types declare, where sorting would give another."""
    found = {}
    for name in names:
        joined, dtypes = rules.joined.get(name, {}), findings[name].dtypes
        lists = (tidy_labels(d.categories.to_list())[0] for d in dtypes if type(d) is pl.Enum)
        if orders := [list(dict.fromkeys(map(joined.get, own, own))) for own in lists]:
            order = merged_order(orders)
            if order != in_order(order):
                found[name] = tuple(order)
    return found


def by_the_rules(factor: Factor, name: str, rules: ColumnRules) -> Factor:
    """A category of words with one label for each level, and for the missing one."""
    if name not in rules.joined and WORDS.isdisjoint(factor.labels):
        return factor
    gaps = missing_words(name, rules).intersection(factor.labels) - {MISSING}
    return renamed(factor, {**rules.joined.get(name, {}), **dict.fromkeys(gaps, MISSING)})


def factor_of(labels: pl.Series) -> Factor:
    """A whole column as a category, just as it would be read in a table."""
    cells = cells_of(labels, Absent(), labelled=True)
    if not is_text(cells.dtype):
        return cells.factor("text")
    counts = cells.evidence(most_levels=len(labels)).levels or {}
    rules = with_spellings(ColumnRules(), {"": counts}, {})[0]
    return by_the_rules(cells.factor("text"), "", rules)


def as_trained(
    factor: Factor, trained: Collection[str], dtype: pl.DataType, rules: ColumnRules
) -> Factor:
    """Give an unseen label the name of the one trained level that it can stand for.

    Most such labels come from reading the same data with another tool.
    """
    unseen = [str(label) for label in factor.labels if label not in trained] if trained else []
    if not unseen:
        return factor
    other: Stored = "number" if dtype.is_numeric() else "text"
    stored: Stored = "boolean" if dtype == pl.Boolean else other
    return renamed(factor, trained_names(unseen, trained, stored, rules))
