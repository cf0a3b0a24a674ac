"""From a column's evidence to its kind, and to the reason for leaving it out."""

from collections.abc import Mapping

import polars as pl

from lineal.data.columns.evidence import MOST_LEVELS, Evidence, Kind
from lineal.summary.block import MISSING

_MOST_MIXED_LEVELS = 20
_MOST_RARE_LEVELS = 10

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
    if not evidence.rows:  # only the stored type is known
        return "text" if pl.String in evidence.dtypes else _stored_kind(evidence)
    kind = evidence.likeliest
    if kind not in evidence.refuted:  # 1.5 beside 2,5 is a fault in numbers, and no category
        return kind
    return "text" if _has_few_levels(evidence) or not _is_mostly(evidence, kind) else kind


def _stored_kind(evidence: Evidence) -> Kind:
    stored: Mapping[str, Kind] = {"day_first": "date", "hours": "hours", "boolean": "boolean"}
    return next((stored[form] for form in evidence.fits if form in stored), "number")


def _is_mostly(evidence: Evidence, kind: Kind) -> bool:
    return evidence.fitting(kind) > evidence.misfits(kind)


def _has_few_levels(evidence: Evidence) -> bool:
    levels = evidence.levels
    return levels is not None and len(levels.keys() - {MISSING}) <= _MOST_MIXED_LEVELS


def is_coded(evidence: Evidence) -> bool:
    """Whole numbers with leading zeros are names, such as postcodes."""
    return evidence.leading_zeros and not evidence.fractions


def needs_levels(evidence: Evidence) -> bool:
    """Whether the column's fate depends on its distinct values."""
    if evidence.categorical:
        return False
    return kind_of(evidence) == "text" or evidence.misfits(evidence.likeliest) > 0


def reason_for_text(evidence: Evidence) -> str | None:
    """Why a column that holds numbers or dates was read as text."""
    if evidence.categorical or kind_of(evidence) != "text":
        return None
    kind = evidence.likeliest
    if is_coded(evidence) and not evidence.misfits(kind):
        return "its numbers have leading zeros"
    return f"it mixes {CONTENTS[kind]} with words" if evidence.fitting(kind) else None


def reason_to_leave_out(evidence: Evidence, kind: Kind) -> str | None:
    if kind != "text":
        if evidence.rows and evidence.missing == evidence.rows:
            return "it has no values"
        return "over half of it is missing" if evidence.missing > evidence.rows / 2 else None
    if evidence.categorical:
        return None
    if evidence.levels is None:
        return f"it is text with over {MOST_LEVELS:,} levels"
    once = sum(count == 1 for count in evidence.levels.values())
    if len(evidence.levels) > _MOST_RARE_LEVELS and once > len(evidence.levels) / 2:
        return "it is text whose levels mostly occur once"
    return None
