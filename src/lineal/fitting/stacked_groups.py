"""Many groups fitted at once in float64, which settles all but the hard ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Integers
from lineal.data.source import Source
from lineal.design.design import Design
from lineal.errors import LinealError
from lineal.fitting.group_table import NO_ERRORS, GroupFits, coefficient_names, too_small
from lineal.fitting.methods.least_squares import count_rows
from lineal.solvers.stacked import solve_stack
from lineal.summary.block import REFERENCE, Block, Label, Layout
from lineal.summary.grouped import Stack
from lineal.summary.levels import starts_of

_MOST_COLUMNS = 64  # wider problems are faster one by one, through BLAS
_BATCH_CELLS = 131_072  # which stay in the cache


def fit_together(
    source: Source, levels: Sequence[Sequence[Label]]
) -> tuple[list[GroupFits], set[Label]] | None:
    """The groups that are settled and the labels of the rest, or None if the design is too wide.

    `levels` has all the levels of each factor.
    """
    if levels:  # in the order of their terms, which puts a reference first
        levels = [sorted(own, key=own.__getitem__) for own in source.design.layout(levels).levels]
    stack = source.reduce(partial(_stack_of, levels), _merge_stacks)
    if stack is None or not stack.rows.any():
        return None
    stack.has_level[stack.rows == 0] = True
    design, frequency = source.design, source.origin.roles.frequency
    overall = design.layout(levels)
    parts: list[GroupFits] = []
    for groups in _with_same_references(stack, levels):
        try:
            columns = _Columns.of(design, overall, levels, stack.has_level[groups].any(axis=0))
        except LinealError:  # they lack a chosen reference, which each one's own fit will say
            continue
        batches = np.array_split(groups, len(groups) * len(columns.places) ** 2 // _BATCH_CELLS + 1)
        work = partial(_solve, stack, columns, design.intercept, frequency)
        parts += threads.ordered_map(work, batches)
    done = [part.labels for part in parts]
    return parts, set() if sum(map(len, done)) == len(stack.rows) else {*stack.labels}.difference(
        *done
    )


def _stack_of(levels: Sequence[Sequence[Label]], block: Block) -> Stack | None:
    suits = (
        len(levels) == len(block.factors) and block.width + starts_of(levels)[-1] <= _MOST_COLUMNS
    )
    return Stack.of(block, levels) if suits else None


def _merge_stacks(first: Stack | None, second: Stack | None) -> Stack | None:
    return first.merge(second) if first and second else None


def _with_same_references(stack: Stack, levels: Sequence[Sequence[Label]]) -> Iterator[Integers]:
    """The groups, in sets that measure their levels against the same ones."""
    kinds = np.zeros(len(stack.rows), np.intp)
    for own, start in zip(levels, starts_of(levels), strict=False):
        has = stack.has_level[:, start : start + len(own)]
        if isinstance(own[0], str):
            kind = has.argmax(axis=1)
        else:  # any cell of crossed categories may bring a reference with it
            kind = np.unique(has, axis=0, return_inverse=True)[1].ravel()
        kinds = np.unique(kinds * (kind.max() + 1) + kind, return_inverse=True)[1]
    yield from np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])


@dataclass(frozen=True, slots=True)
class _Columns:
    """The terms of groups that share their references, and where a stack holds them."""

    names: list[str]
    notes: list[str]
    places: Integers  # of `[1, terms, target]`
    first_indicator: int
    single_precision: Booleans  # of each term

    @staticmethod
    def of(
        design: Design, overall: Layout, levels: Sequence[Sequence[Label]], present: Any
    ) -> _Columns:
        starts, numbers = starts_of(levels), len(overall.numbers)
        has = iter(present.tolist())
        layout = design.layout([[label for label in own if next(has)] for own in levels])
        places = np.zeros(len(layout.terms), np.intp)
        places[np.asarray(layout.numbers, np.intp)] = np.arange(numbers)
        for index, own in enumerate(levels):
            terms = layout.terms_of(index, own)
            places[terms[terms > REFERENCE]] = (
                numbers + starts[index] + np.flatnonzero(terms > REFERENCE)
            )
        single = np.repeat(design.single_precision, [1] * numbers + [*map(len, levels)]).astype(
            bool
        )
        return _Columns(
            *coefficient_names(design, layout, overall),
            np.concatenate([[0], 1 + places, [1 + numbers + starts[-1]]]),
            1 + numbers,
            single[places],
        )


def _solve(
    stack: Stack, columns: _Columns, intercept: bool, frequency: bool, groups: Integers
) -> GroupFits:
    own, first = stack.take(groups, columns.places), 1 - intercept
    indicator = columns.places[:-1] - columns.first_indicator
    has_term = np.ones((len(groups), len(indicator)), bool)
    has_term[:, indicator >= 0] = stack.has_level[groups][:, indicator[indicator >= 0]]
    # The column of a level that a group lacks is zero. With a 1 on the diagonal it does no harm.
    group, term = np.nonzero(~has_term)
    own.products[group, term, term] = 1
    fit, has_term = solve_stack(own, intercept, columns.single_precision), has_term[:, first:]

    sizes = has_term.sum(axis=1)
    df = count_rows(own.rows, own.products[:, 0, 0], own.whole_weights, frequency) - sizes
    small = own.rows < sizes
    with np.errstate(all="ignore"):
        variance = fit.residual / np.where(df > 0, df, np.nan)
        std_error = np.sqrt(fit.unit_variances * variance[:, None])
        fit.spreads[:, 0] = np.nan
        standardized = fit.estimates * fit.spreads[:, first:-1] / fit.spreads[:, -1:]
    figures = np.array([fit.estimates, std_error, standardized])
    figures[:, small] = np.nan

    settled = small | fit.accurate & (fit.accurate_residual | (df == 0))
    done, notes = np.flatnonzero(settled), {}
    for place in np.flatnonzero((small | (df == 0) | bool(columns.notes))[done]).tolist():
        k = done[place]
        texts = [NO_ERRORS] * int(df[k] == 0) + columns.notes
        notes[place] = too_small(own.rows[k], sizes[k]) if small[k] else " ".join(texts)
    cells = np.flatnonzero(has_term & settled[:, None])
    return GroupFits(
        [stack.labels[k] for k in groups[done].tolist()],
        sizes[done],
        df[done],
        notes,
        columns.names,
        cells % max(len(columns.names), 1),
        figures.reshape(3, -1).take(cells, axis=1),
    )
