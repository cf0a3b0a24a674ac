"""The results of many groups' fits, and the one table that they become."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from lineal.arrays import Floats, Integers
from lineal.data.encoding import TableSource
from lineal.design.design import Design
from lineal.errors import LinealError, counted, listed
from lineal.inference.distributions import inference_columns, t_critical
from lineal.record.tables import INTERCEPT, frame_of
from lineal.summary.block import REFERENCE, Label, Layout
from lineal.summary.cells import ranges
from lineal.summary.grouped import GROUP

NO_ERRORS = "As many rows as coefficients, so there are no standard errors."
_MOST_NULL_LEVELS = 100


@dataclass(frozen=True, slots=True)
class GroupFits:
    """Some groups' coefficients, one group after another."""

    labels: Sequence[Label]
    sizes: Integers  # each group's count of coefficients
    df: Integers  # of each group
    notes: Mapping[int, str]  # by the group's place in `labels`
    names: Sequence[str]
    terms: Integers  # each coefficient's place in `names`
    figures: Floats  # each coefficient's estimate, standard error and standardised estimate

    @staticmethod
    def single(
        label: Label, names: Sequence[str], note: str, figures: Floats | None = None, df: int = 0
    ) -> GroupFits:
        """One group. Without figures, it was not fitted."""
        count, notes = len(names), {0: note} if note else {}
        figures = np.full((3, count), np.nan) if figures is None else figures
        sizes, degrees = np.array([[count], [df]], np.intp)
        return GroupFits([label], sizes, degrees, notes, names, np.arange(count), figures)


def too_small(rows: int, coefficients: int) -> str:
    return f"Too small to fit: {counted(rows, 'row')} for {counted(coefficients, 'coefficient')}."


@dataclass(frozen=True, slots=True)
class Naming:
    """Names for each group's terms. Those with an unusual reference level say which it is."""

    design: Design
    usual: Mapping[str, str]  # each category's reference level over all the groups
    without_rows: Sequence[str]  # the coefficients of a group that has no rows

    @staticmethod
    def of(design: Design, overall: Layout) -> Naming:
        """A group without rows gets a null for each term, but for only so many of a category."""
        shown = np.ones(len(overall.terms), bool)
        for own in overall.levels:
            shown[sorted({*own.values()} - {REFERENCE})[_MOST_NULL_LEVELS:]] = False
        names = [INTERCEPT] * design.intercept + [*compress(overall.terms, shown.tolist())]
        return Naming(design, overall.references(), names)

    def coefficients(self, own: Layout) -> list[str]:
        if changed := self._changed(own.references()):
            renamed = {name: self.category(name, level) for name, level in changed.items()}
            own = self.design.layout([list(levels) for levels in own.levels], renamed)
        return [INTERCEPT] * self.design.intercept + list(own.terms)

    def category(self, name: str, reference: str) -> str:
        return name if reference == self.usual.get(name) else f"{name}(vs {reference})"

    def notes(self, references: Mapping[str, str]) -> list[str]:
        return [
            f"No row has the reference level of {name!r}, so it is {level!r} here."
            for name, level in self._changed(references).items()
        ]

    def unfitted(self, label: Label, note: str | None = None) -> GroupFits:
        """A group whose terms are not known. Without a note, it has no rows."""
        names = self.without_rows
        return GroupFits.single(label, names, note or too_small(0, len(names)))

    def _changed(self, references: Mapping[str, str]) -> dict[str, str]:
        return {name: level for name, level in references.items() if level != self.usual.get(name)}


def group_table(parts: Sequence[GroupFits], source: TableSource) -> pl.DataFrame:
    """The groups' columns, then each group's coefficients, then a note."""
    keys = source.group_frame(GROUP, [label for part in parts for label in part.labels])
    numbered = keys.rename(lambda name: f"by {name}").with_row_index("place")
    order = numbered.sort(numbered.columns[1:], nulls_last=True)["place"].to_numpy()
    names: list[str] = []
    notes: list[str | None] = []
    terms = []
    for part in parts:
        terms.append(part.terms + len(names))
        names += part.names
        notes += map(part.notes.get, range(len(part.labels)))

    # For each row of the result: its group, and its place among the parts' coefficients.
    sizes = np.concatenate([part.sizes for part in parts])
    group = np.repeat(order, sizes[order])
    places = ranges((np.cumsum(sizes) - sizes)[order], sizes[order])
    estimate, std_error, standardized = np.hstack([p.figures for p in parts]).take(places, axis=1)
    distinct_df, which = np.unique(np.concatenate([part.df for part in parts]), return_inverse=True)
    which = which[group] if len(distinct_df) > 1 else which[0]  # One df is quicker than an array.
    df, critical = distinct_df[which], t_critical(0.95, distinct_df)[which]
    columns = {
        "term": pl.Series(names, dtype=pl.String)[np.concatenate(terms)[places]],
        **inference_columns(estimate, std_error, df, critical),
        "standardized": standardized,
        "note": pl.Series(notes, dtype=pl.String)[group],
    }
    if clashes := columns.keys() & set(keys.columns):
        raise LinealError(f"The result has a column {listed(clashes)} of its own. Rename yours.")
    return keys[group].hstack(frame_of(columns))
