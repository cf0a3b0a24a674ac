"""One least-squares fit for each group of rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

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
from lineal.summary.grouped import GROUP, merge_by_group, rows_of, summarise_each
from lineal.summary.joining import join_blocks
from lineal.summary.levels import seen_levels
from lineal.summary.summary import Backend, Summary

_FEW_GROUPS = 200  # in a small table, cheaper one by one than loading Numba
_FEW_LEVELS = 30  # in a group of its own, cheaper as indicators than level by level


def fit_each_group(table: TableSource) -> pl.DataFrame:
    """The groups' columns, then each group's coefficients, then a note."""
    # A first pass counts a small table's groups, and finds the levels that a stack must hold.
    surveyed = _is_small(table) or _has_factors(table)
    source = Cached(table) if surveyed and table.origin.cells is not None else table
    group_count, overall = _survey(source) if surveyed else (0, None)
    together = None
    if not _is_small(source) or group_count > _FEW_GROUPS:
        together = fit_together(source, overall)
    if overall is None and _has_factors(source):
        # A column that had been taken for numbers has turned out to be a category.
        overall = _survey(source)[1]
        together = fit_together(source, overall)
    # `left` holds the groups that still need more digits. None stands for all of them.
    parts, left = together or ([], None)

    def attempt(backend: Backend) -> list[GroupFits] | None:
        nonlocal left
        if left is None or (left and backend is Backend.PRECISE):
            solved, left = _solve_each(source, left, backend, overall or source.design.layout())
            parts.extend(solved)
        return None if left else parts

    return group_table(with_enough_digits(source, attempt), table)


def _is_small(source: Source) -> bool:
    return source.origin.cells is not None and source.origin.cells < COMPILED_CELLS


def _has_factors(source: Source) -> bool:
    return any(slot.categories for slot in source.design.slots)


def _survey(source: Source) -> tuple[int, Layout]:
    """The number of groups, and the terms of all their levels."""
    groups, *levels = source.reduce(_labels, _all_labels)
    return len(groups), source.design.layout([sorted(own) for own in levels])


def _labels(block: Block) -> list[set[Label]]:
    """Those of the groups, and then those of each factor."""
    return [set(block.keys[GROUP].labels), *({*seen_levels(f).labels} for f in block.factors)]


def _all_labels(first: list[set[Label]], second: list[set[Label]]) -> list[set[Label]]:
    return [ours | theirs for ours, theirs in zip(first, second, strict=True)]


def _solve_each(
    source: Source, only: Collection[Label] | None, backend: Backend, overall: Layout
) -> tuple[list[GroupFits], set[Label]]:
    """The groups that this back end settles, and the labels of the rest."""
    design = source.design
    naming, largest = Naming.of(design, overall), group_levels(design, overall).absorbed
    parts, left, rows = [], set(), 0
    for label, summary in _summaries(source, only, backend):
        rows += summary.rows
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
    check_rows(rows)
    return parts, left


def _summaries(
    source: Source, only: Collection[Label] | None, backend: Backend
) -> Iterable[tuple[Label, Summary]]:
    """A wide group's summary outweighs its rows. So if those are in memory, it is made when due."""
    if source.origin.cells is None:
        return source.reduce(partial(_summaries_of_block, only, backend), merge_by_group).items()
    block = join_blocks(source.map(partial(rows_of, only)))
    return summarise_each(Backend.PRECISE if _is_small(source) else backend, block)


def _summaries_of_block(
    only: Collection[Label] | None, backend: Backend, block: Block
) -> dict[Label, Summary]:
    return dict(summarise_each(backend, rows_of(only, block)))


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
