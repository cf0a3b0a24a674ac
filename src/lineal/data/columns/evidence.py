"""What some rows say about a column's type. It merges, so their order and cuts do not matter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from lineal.design.design import Form as Form
from lineal.design.design import Kind as Kind

FORMS: Mapping[Kind, tuple[Form, ...]] = {
    "number": ("point", "comma"),
    "date": ("day_first", "month_first"),
    "hours": ("hours",),
    "boolean": ("boolean",),
}
MOST_LEVELS = 1_000  # of a text column that was not asked for


@dataclass(frozen=True, slots=True)
class Evidence:
    """Counts of cells, and an example of each thing that needs one in a message."""

    dtypes: frozenset[pl.DataType]
    rows: int
    missing: int = 0
    fits: Mapping[Form, int] = field(default_factory=dict)
    refuted: frozenset[Kind] = frozenset()  # the kinds of which no form reads some cell
    # Cells that two forms read differently, keyed by "," or "." for numbers, and by "date".
    ambiguous: Mapping[str, str] = field(default_factory=dict)
    leading_zeros: bool = False
    fractions: bool = False  # in text
    symbols: frozenset[str] = frozenset()  # currency and percent signs
    bare_shares: bool = False  # such as 0.35, with no percent sign
    # Rows by label, or None if they were not counted or there are more than MOST_LEVELS.
    levels: Mapping[str, int] | None = None

    def merge(self, other: Evidence) -> Evidence:
        levels = None
        if self.levels is not None and other.levels is not None:
            levels = Counter(self.levels) + Counter(other.levels)
        return Evidence(
            dtypes=self.dtypes | other.dtypes,
            rows=self.rows + other.rows,
            missing=self.missing + other.missing,
            fits={form: self.count(form) + other.count(form) for form in {*self.fits, *other.fits}},
            refuted=self.refuted | other.refuted,
            ambiguous={**other.ambiguous, **self.ambiguous},
            leading_zeros=self.leading_zeros or other.leading_zeros,
            fractions=self.fractions or other.fractions,
            symbols=self.symbols | other.symbols,
            bare_shares=self.bare_shares or other.bare_shares,
            levels=levels if levels is None or len(levels) <= MOST_LEVELS else None,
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
        return max(FORMS, key=self.fitting)

    def leaning(self, kind: Kind) -> Form | None:
        """The one form that reads more cells than the other, in a column mostly of this kind."""
        one, other = FORMS[kind]
        if self.count(one) == self.count(other) or self.fitting(kind) <= self.misfits(kind):
            return None
        return one if self.count(one) > self.count(other) else other

    @property
    def categorical(self) -> bool:
        """Whether the source itself declares the column a category."""
        return any(isinstance(dtype, pl.Categorical | pl.Enum) for dtype in self.dtypes)

    @property
    def single_precision(self) -> bool:
        return any(dtype in (pl.Float32, pl.Float16) for dtype in self.dtypes)
