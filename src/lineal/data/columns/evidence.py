"""What some rows say about a column's type. It merges, so their order and cuts do not matter."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import repeat
from operator import add, or_
from typing import Literal, TypeAlias, TypeVar

import polars as pl

from lineal.arrays import Floats
from lineal.data.columns.extremes import merged_samples
from lineal.data.series import is_category
from lineal.design import design
from lineal.design.design import Kind as Kind

Key = TypeVar("Key")
Value = TypeVar("Value")
# A way to read a cell as a number. Of these, a design's habits hold only a file's conventions.
Form: TypeAlias = design.Form | Literal["year_first", "minutes"]

FORMS: Mapping[Kind, tuple[Form, ...]] = {
    "number": ("point", "comma"),
    "date": ("day_first", "month_first", "year_first"),
    "hours": ("hours", "minutes"),
    "boolean": ("boolean",),
}
KINDS = frozenset(FORMS)
MOST_LEVELS = 1_000  # of a text column that was not asked for
_SINGLE_TYPES = frozenset([pl.Float32, pl.Float16])


@dataclass(slots=True)
class Evidence:
    """Counts of cells, and an example of each thing that a decision or a message needs."""

    dtypes: frozenset[pl.DataType]
    rows: int
    missing: int = 0
    fits: Mapping[Form, int] = field(default_factory=dict)
    refuted: frozenset[Kind] = frozenset()  # the kinds of which no form reads some cell
    is_written: bool = False  # whether some of it is text that may hold numbers, dates or times
    examples: Mapping[str, str] = field(default_factory=dict)  # `parsing.py` lists the keys
    symbols: frozenset[str] = frozenset()  # currency and percent signs
    # The least and greatest of the "dates" with full years, and of times in "two parts" or "three".
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # For each form, the months of the dates with two-digit years, counted from January 00.
    short_dates: Mapping[Form, frozenset[int]] = field(default_factory=dict)
    # Some of the numbers, in rising order, in which to look for missing-value codes such as -999.
    samples: Mapping[Form, Floats] = field(default_factory=dict)
    # Rows by label, or None if they were not counted or there are more than `most_levels`.
    levels: dict[str, int] | None = None
    most_levels: float = 0

    def merge(self, other: Evidence) -> Evidence:
        """Takes over this one's count of levels, as a copy for each frame would be slow."""
        levels = None
        if self.levels is not None and other.levels is not None:
            levels, more = self.levels, other.levels
            totals = map(add, map(levels.get, more, repeat(0)), more.values())
            levels.update(zip(more, totals, strict=True))
        return Evidence(
            dtypes=self.dtypes | other.dtypes,
            rows=self.rows + other.rows,
            missing=self.missing + other.missing,
            fits=_merged(self.fits, other.fits, add),
            refuted=self.refuted | other.refuted,
            is_written=self.is_written or other.is_written,
            examples={**other.examples, **self.examples},
            symbols=self.symbols | other.symbols,
            ranges=_merged(self.ranges, other.ranges, lambda a, b: (min(a + b), max(a + b))),
            short_dates=_merged(self.short_dates, other.short_dates, or_),
            samples=_merged(self.samples, other.samples, merged_samples),
            levels=levels if levels is None or len(levels) <= self.most_levels else None,
            most_levels=self.most_levels,
        )

    def count(self, form: Form) -> int:
        return self.fits.get(form, 0)

    def fitting(self, kind: Kind) -> int:
        """The cells that the kind's best form reads."""
        return max(map(self.count, FORMS[kind]))

    def misfits(self, kind: Kind) -> int:
        return self.rows - self.missing - self.fitting(kind)

    @property
    def likeliest(self) -> Kind:
        """The kind, text aside, that reads the most cells."""
        most = max(self.fits.values(), default=0)
        if most == self.fits.get("point", 0):  # By far the commonest case needs no search.
            return "number"
        return max(FORMS, key=self.fitting)

    def leaning(self, kind: Kind) -> Form | None:
        """Which of the kind's first two forms reads more cells, in a column mostly of this kind."""
        one, other = FORMS[kind][:2]
        if self.count(one) == self.count(other) or self.fitting(kind) <= self.misfits(kind):
            return None
        return one if self.count(one) > self.count(other) else other

    @property
    def categorical(self) -> bool:
        """Whether the source itself declares the column a category."""
        return any(map(is_category, self.dtypes))

    @property
    def single_precision(self) -> bool:
        return not _SINGLE_TYPES.isdisjoint(map(type, self.dtypes))


AllEvidence: TypeAlias = Mapping[str, Evidence]  # by column


def _merged(
    one: Mapping[Key, Value], other: Mapping[Key, Value], merge: Callable[[Value, Value], Value]
) -> dict[Key, Value]:
    return {**one, **other, **{key: merge(one[key], other[key]) for key in one if key in other}}
