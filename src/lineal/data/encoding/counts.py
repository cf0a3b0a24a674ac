"""The count of rows read and dropped, and what the user is told about it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from lineal.arrays import Booleans
from lineal.design.levels import in_order
from lineal.errors import LinealError, counted, listed, option
from lineal.notes import Note
from lineal.summary.block import MISSING, Factor

_MOST_TRACKED_LEVELS = 1_000
_MANY = 0.1
_MOST_NAMED = 8

Levels = Mapping[str, frozenset[str] | None]  # by column; None if there are too many to track


@dataclass(frozen=True, slots=True)
class RowCounts:
    rows: int
    kept: int
    dropped: int = 0
    without_target: int = 0  # among the dropped
    gaps: Mapping[str, int] = field(default_factory=dict)  # missing cells by column
    seen_levels: Levels = field(default_factory=dict)
    kept_levels: Levels = field(default_factory=dict)

    def merge(self, other: RowCounts) -> RowCounts:
        return RowCounts(
            self.rows + other.rows,
            self.kept + other.kept,
            self.dropped + other.dropped,
            self.without_target + other.without_target,
            Counter(self.gaps) + Counter(other.gaps),
            _union(self.seen_levels, other.seen_levels),
            _union(self.kept_levels, other.kept_levels),
        )

    def refuse_if_depleted(self, table: str, target: str) -> None:
        """A fit on a minority of the rows would describe other data than the user thinks."""
        if not self.rows:
            raise LinealError(f"There are no rows in {table}.")
        if not self.kept and not self.dropped:
            raise LinealError("Every weight is zero, so there are no rows to fit.")
        with_target = self.kept + self.dropped - self.without_target
        if not with_target:
            raise LinealError(f"The target {target!r} has no values.")
        if self.kept < with_target / 2:
            raise LinealError(
                f"{with_target - self.kept:,} of the {counted(with_target, 'row')} with a target "
                f"have a missing value: {self._by_column()}. Keep them with "
                f"{option('missing', 'indicator')}, or leave columns out with {option('exclude')}."
            )

    def notes(self, suggest_indicator: bool) -> list[Note]:
        if not self.dropped:
            return []
        usable = self.kept + self.dropped
        text = (
            f"Dropped {self.dropped:,} of {counted(usable, 'row')} for missing values: "
            f"{self._by_column()}."
        )
        if self.dropped > _MANY * usable:
            for name, seen in self.seen_levels.items():
                kept = self.kept_levels[name]
                if seen is not None and kept is not None and (lost := seen - kept - {MISSING}):
                    text += f" No row is left where {name!r} is {listed(in_order(lost))}."
            if suggest_indicator and self.dropped > self.without_target:
                text += f" {option('missing', 'indicator')} keeps the rows that have a target."
        return [Note(text, warn=True)]

    def _by_column(self) -> str:
        worst = sorted(self.gaps.items(), key=lambda item: (-item[1], item[0]))
        text = ", ".join(f"{count:,} in {name!r}" for name, count in worst[:_MOST_NAMED])
        rest = len(worst) - _MOST_NAMED
        return f"{text}, and some in {counted(rest, 'other column')}" if rest > 0 else text


def count_rows(
    height: int,
    categories: Mapping[str, Factor],
    gaps: Mapping[str, Booleans],
    weighted: Booleans | None,
    kept: Booleans | None,
    targets: Collection[str],
) -> RowCounts:
    """`weighted` marks the rows whose weight is not zero. For it and `kept`, None means all."""
    seen = {name: _levels(factor, weighted) for name, factor in categories.items()}
    if kept is None:
        return RowCounts(height, height, seen_levels=seen, kept_levels=seen)
    usable, left = height if weighted is None else _count(weighted), _count(kept)
    without_target = np.any([gaps[name] for name in targets if name in gaps], axis=0)
    return RowCounts(
        height,
        left,
        usable - left,
        _count(without_target),
        {name: _count(gap) for name, gap in gaps.items()},
        seen,
        {name: _levels(factor, kept) for name, factor in categories.items()},
    )


def _count(rows: Booleans | np.bool_) -> int:
    return int(np.count_nonzero(rows))


def _levels(factor: Factor, rows: Booleans | None) -> frozenset[str] | None:
    if len(factor.labels) > _MOST_TRACKED_LEVELS:
        return None
    if rows is None:  # Every label is in use.
        return frozenset(map(str, factor.labels))
    used = np.bincount(factor.codes[rows]).nonzero()[0]
    return frozenset(str(factor.labels[code]) for code in used.tolist())


def _union(left: Levels, right: Levels) -> Levels:
    merged: dict[str, frozenset[str] | None] = {}
    for name, ours in left.items():
        theirs = right[name]
        both = None if ours is None or theirs is None else ours | theirs
        merged[name] = both if both is not None and len(both) <= _MOST_TRACKED_LEVELS else None
    return merged
