"""The results of many groups' fits, and the one table that they become."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lineal.arrays import Floats, Integers
from lineal.data.encoding import TableSource
from lineal.design.design import Design
from lineal.errors import LinealError, counted, listed
from lineal.inference.distributions import inference_columns, t_critical
from lineal.record.tables import INTERCEPT, frame_of
from lineal.summary.block import Label, Layout
from lineal.summary.grouped import GROUP

NO_ERRORS = "As many rows as coefficients, so there are no standard errors."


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


def coefficient_names(design: Design, own: Layout, overall: Layout) -> tuple[list[str], list[str]]:
    """A group's names and notes. A term that has another reference there gets another name."""
    usual, renamed, notes = overall.references(), {}, []
    for name, level in own.references().items():
        if level != usual.get(name):
            notes.append(f"No row has the reference level of {name!r}, so it is {level!r} here.")
            renamed[name] = f"{name}(vs {level})"
    if renamed:
        own = design.layout([list(levels) for levels in own.levels], renamed)
    return [INTERCEPT] * design.intercept + list(own.terms), notes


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
    moves = np.cumsum(sizes)[order] - np.cumsum(sizes[order])
    places = np.arange(len(group)) + np.repeat(moves, sizes[order])
    estimate, std_error, standardized = np.hstack([p.figures for p in parts]).take(places, axis=1)
    distinct_df, which = np.unique(np.concatenate([part.df for part in parts]), return_inverse=True)
    df, critical = distinct_df[which][group], t_critical(0.95, distinct_df)[which][group]
    columns = {
        "term": pl.Series(names, dtype=pl.String)[np.concatenate(terms)[places]],
        **inference_columns(estimate, std_error, df, critical),
        "standardized": standardized,
        "note": pl.Series(notes, dtype=pl.String)[group],
    }
    if clashes := columns.keys() & set(keys.columns):
        raise LinealError(f"The result has a column {listed(clashes)} of its own. Rename yours.")
    return keys[group].hstack(frame_of(columns))
