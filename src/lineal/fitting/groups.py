"""One least-squares fit for each group of rows."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from lineal.data.cached import Cached
from lineal.data.encoding import TableSource
from lineal.data.source import Source, check_rows
from lineal.errors import LinealError
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.exact import ExactFit, solve_summary
from lineal.fitting.group_columns import group_levels
from lineal.fitting.group_table import NO_ERRORS, GroupFits, Naming, group_table, too_small
from lineal.fitting.methods.least_squares import classical_uncertainty
from lineal.fitting.precision import COMPILED_CELLS, with_enough_digits
from lineal.fitting.stacked_groups import fit_together
from lineal.summary.block import Block, Label, Layout
from lineal.summary.grouped import GROUP, merge_by_group, summarise_each
from lineal.summary.levels import seen_levels
from lineal.summary.summary import Backend, summarise

_FEW_GROUPS = 200  # in a small table, cheaper one by one than loading Numba
_FEW_LEVELS = 30  # in a group of its own, cheaper as indicators than level by level


def fit_each_group(table: TableSource) -> pl.DataFrame:
    """The groups' columns, then each group's coefficients, then a note."""
    surveyed = _is_small(table) or bool(table.design.category_columns)
    source = Cached(table) if surveyed and table.origin.cells is not None else table
    groups, *labels = source.reduce(_labels, _all_labels) if surveyed else [set()]
    overall = source.design.layout([sorted(own) for own in labels]) if surveyed else None
    together = None
    if not _is_small(source) or len(groups) > _FEW_GROUPS:
        together = fit_together(source, overall)
    # `left` holds the groups that still need more digits. None stands for all of them.
    parts, left = together or ([], None)

    def attempt(backend: Backend) -> list[GroupFits] | None:
        nonlocal left
        if left is None or (left and backend is Backend.PRECISE):
            solved, left = _solve_each(source, left, backend, overall)
            parts.extend(solved)
        return None if left else parts

    return group_table(with_enough_digits(source, attempt), table)


def _is_small(source: Source) -> bool:
    return source.origin.cells is not None and source.origin.cells < COMPILED_CELLS


def _labels(block: Block) -> list[set[Label]]:
    """Those of the groups, and then those of each factor."""
    return [set(block.keys[GROUP].labels), *({*seen_levels(f).labels} for f in block.factors)]


def _all_labels(first: list[set[Label]], second: list[set[Label]]) -> list[set[Label]]:
    return [ours | theirs for ours, theirs in zip(first, second, strict=True)]


def _solve_each(
    source: Source, only: Collection[Label] | None, backend: Backend, overall: Layout | None
) -> tuple[list[GroupFits], set[Label]]:
    """The groups that this back end settles, and the labels of the rest."""
    backend = Backend.PRECISE if _is_small(source) else backend
    work = partial(summarise_each, partial(summarise, backend=backend), only)
    summaries, design = source.reduce(work, merge_by_group), source.design
    labels = [summary.labels for summary in summaries.values() if summary.rows]
    check_rows(len(labels) + (only is not None))
    overall = overall or design.layout([[*{*chain(*own)}] for own in zip(*labels, strict=True)])
    naming, largest = Naming.of(design, overall), group_levels(design, overall).absorbed
    parts, left = [], set()
    for label, summary in summaries.items():
        if not summary.rows:
            parts.append(naming.unfitted(label))
            continue
        has_many = largest is not None and len(summary.labels[largest]) > _FEW_LEVELS
        try:
            fit = solve_summary(summary, design, absorbed=largest if has_many else None)
        except LinealError as refusal:  # such as a chosen reference level that the group lacks
            parts.append(naming.unfitted(label, str(refusal)))
            continue
        if fit is None or fit.least_squares.rough_residual:
            left.add(label)
        else:
            parts.append(_one_group(label, fit, naming, source.origin.roles.frequency))
    return parts, left


def _one_group(label: Label, fit: ExactFit, naming: Naming, frequency: bool) -> GroupFits:
    names, intercept = naming.coefficients(fit.layout), naming.design.intercept
    if fit.profile.rows < len(names):
        return GroupFits.single(label, names, too_small(fit.profile.rows, len(names)))
    known = classical_uncertainty(fit, intercept, frequency)
    estimate = fit.solution.estimates()
    std_error = known.std_errors(len(fit.solution.coef), intercept)
    figures = np.array([estimate, std_error, estimate * fit.profile.standardisers()])
    notes = [note.text for note in aliasing_notes(fit)] + [NO_ERRORS] * (known.residual_df == 0)
    note, df = " ".join(notes + naming.notes(fit.layout.references())), int(known.residual_df)
    return GroupFits.single(label, names, note, figures[:, 1 - intercept :], df)
