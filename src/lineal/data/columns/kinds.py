"""From a column's evidence to its kind, and to the reason for leaving it out."""

import re
from collections.abc import Mapping
from operator import countOf

import polars as pl

from lineal.data.columns.evidence import MOST_LEVELS, Evidence, Kind
from lineal.data.columns.labels import SPELLINGS, WORDS, YES_AND_NO
from lineal.design.levels import as_number

_MOST_MIXED_LEVELS = 20
_MOST_RARE_LEVELS = 10
# A figure with a mark that says how far to trust it: 56 p, 61*, 48 (e), 52[1].
FLAGGED = re.compile(r"[-+]?[0-9][0-9., ]*(?: [a-z]{1,2}| [A-Z]| ?[*†‡]+| ?\(\w{1,3}\)| ?\[\w+\])")

CONTENTS: Mapping[Kind, str] = {
    "number": "numbers",
    "date": "dates",
    "hours": "times",
    "boolean": "true and false",
    "text": "text",
}


def kind_of(evidence: Evidence) -> Kind:
    """A column that is mostly of one kind keeps it, and its other cells are refused when read."""
    if evidence.categorical or is_coded(evidence):
        return "text"
    if not evidence.rows:  # Only the stored type is known.
        return "text" if pl.String in evidence.dtypes else _stored_kind(evidence)
    if not evidence.fits and evidence.refuted:  # mere words
        return "text"
    kind = evidence.likeliest
    if kind not in evidence.refuted:  # 1.5 beside 2,5 is a faulty column of numbers.
        return kind
    if kind == "number" and _holds_figures(evidence):
        return kind
    return "text" if _has_few_levels(evidence) or not _is_mostly(evidence, kind) else kind


def numeric_kind(evidence: Evidence) -> Kind:
    """The kind of a column that has to be numbers. Cells that do not fit are refused later."""
    kind = kind_of(evidence)
    return evidence.likeliest if kind == "text" else kind


def _stored_kind(evidence: Evidence) -> Kind:
    stored: Mapping[str, Kind] = {"day_first": "date", "hours": "hours", "boolean": "boolean"}
    return next((stored[form] for form in evidence.fits if form in stored), "number")


def _is_mostly(evidence: Evidence, kind: Kind) -> bool:
    return evidence.fitting(kind) > evidence.misfits(kind)


def _has_few_levels(evidence: Evidence) -> bool:
    levels = evidence.levels
    return levels is not None and len(levels.keys() - WORDS) <= _MOST_MIXED_LEVELS


def _holds_figures(evidence: Evidence) -> bool:
    """Whether numbers beside other cells are measurements, and not levels such as 1, 2 and 3+."""
    present = evidence.rows - evidence.missing
    if evidence.levels is None or evidence.fitting("number") < max(2, present / 10):
        return False
    levels = evidence.levels
    numbers = [label for label in levels if as_number(label.replace(",", "")) is not None]
    flagged = sum(levels[label] for label in levels if FLAGGED.fullmatch(label))
    if flagged and len(numbers) > 1:
        return flagged + evidence.fitting("number") > present / 2
    once = sum(levels[label] == 1 for label in numbers)
    return once >= 5 and once > present / 2


def yes_and_no(evidence: Evidence) -> bool:
    """Whether the column holds only words that plainly mean 1 and 0."""
    words = {label.lower() for label in evidence.levels or ()} - SPELLINGS
    return bool(words) and any(words <= pair.keys() for pair in YES_AND_NO)


def is_coded(evidence: Evidence) -> bool:
    """Whole numbers with leading zeros are names, such as postcodes."""
    return "leading zero" in evidence.examples and "fraction" not in evidence.examples


def needs_levels(evidence: Evidence) -> bool:
    """Whether the column's fate depends on its distinct values."""
    return kind_of(evidence) == "text" or evidence.misfits(evidence.likeliest) > 0


def reason_for_text(evidence: Evidence) -> str | None:
    """Why a column that holds numbers or dates was read as text."""
    if not evidence.fits or evidence.categorical or kind_of(evidence) != "text":
        return None
    kind = evidence.likeliest
    if is_coded(evidence) and not evidence.misfits(kind):
        return "its numbers have leading zeros"
    return f"it mixes {CONTENTS[kind]} with words" if evidence.fitting(kind) else None


def reason_to_leave_out(evidence: Evidence, kind: Kind, gaps: int) -> str | None:
    """`gaps` counts the cells that are missing, and are no level of their own."""
    if gaps > evidence.rows / 2:
        return "it has no values" if gaps == evidence.rows else "over half of it is missing"
    if kind != "text" or evidence.categorical:
        return None
    if evidence.levels is None or len(evidence.levels) > MOST_LEVELS:
        return f"it is text with over {MOST_LEVELS:,} levels"
    counts = evidence.levels.values()
    if len(counts) > _MOST_RARE_LEVELS and countOf(counts, 1) > len(counts) / 2:
        return "it is text whose levels mostly occur once"
    return None
