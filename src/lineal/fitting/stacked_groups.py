"""Many groups fitted at once in float64, which settles all but the hard ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Floats, Integers
from lineal.data.source import Source
from lineal.errors import LinealError
from lineal.fitting.advice import CONSTANT, aliased_note
from lineal.fitting.group_columns import Columns, group_levels, with_same_references
from lineal.fitting.group_table import NO_ERRORS, GroupFits, Naming, too_small
from lineal.fitting.methods.least_squares import count_rows
from lineal.solvers.stacked import StackedFit, solve_stack
from lineal.summary.block import Block, Label, Layout
from lineal.summary.cells import CellSums
from lineal.summary.levels import starts_of
from lineal.summary.stack import GroupLevels, Stack

_MOST_COLUMNS = 64  # wider problems are faster one by one, through BLAS
_BATCH_NUMBERS = 131_072  # So many stay in the processor's cache.


def fit_together(
    source: Source, overall: Layout | None
) -> tuple[list[GroupFits], set[Label]] | None:
    """The groups that are settled and the labels of the rest, or None if the design is too wide.

    `overall` has the levels of all the groups. It is not needed if there is no category.
    """
    levels = group_levels(source.design, overall) if overall else GroupLevels((), None)
    if starts_of(levels.indicated)[-1] > _MOST_COLUMNS:
        return None
    stack = source.reduce(partial(_stack_of, levels), _merge_stacks)
    if stack is None or not stack.rows.any():
        return None
    stack, naming = stack.compacted(), Naming.of(source.design, overall or source.design.layout())
    parts = list(map(naming.unfitted, compress(stack.labels, (stack.rows == 0).tolist())))
    with_rows = np.flatnonzero(stack.rows)
    cells_each = sum(len(part.groups) for part in stack.cell_parts) / len(with_rows)
    for kind in with_same_references(stack.has_level[with_rows], levels):
        groups = with_rows[kind]
        try:
            columns = Columns.of(naming, levels, stack.has_level[groups])
        except LinealError:  # they lack a chosen reference, which each one's own fit will say
            continue
        size = len(columns.places)
        count = min(
            int(len(groups) * size * (size + cells_each)) // _BATCH_NUMBERS + 1, len(groups)
        )
        work = partial(_solve, stack, columns, source.origin.roles.frequency)
        parts += threads.ordered_map(work, np.array_split(groups, count))
    done = [part.labels for part in parts]
    if sum(map(len, done)) == len(stack.labels):
        return parts, set()
    return parts, set(stack.labels).difference(*done)


def _stack_of(levels: GroupLevels, block: Block) -> Stack | None:
    columns = block.width + starts_of(levels.indicated)[-1]
    suits = len(levels.labels) == len(block.factors) and columns <= _MOST_COLUMNS
    return Stack.of(block, levels) if suits else None


def _merge_stacks(first: Stack | None, second: Stack | None) -> Stack | None:
    return first.merge(second) if first and second else None


def _solve(stack: Stack, columns: Columns, frequency: bool, groups: Integers) -> GroupFits:
    indicator = columns.places[1:-1] - columns.first_indicator
    has_term = np.ones((len(groups), len(indicator)), bool)
    has_term[:, indicator >= 0] = stack.has_level[groups][:, indicator[indicator >= 0]]
    batch = _Batch(stack.take(groups, columns.places), columns, has_term, frequency)
    done = np.flatnonzero(batch.settled)
    names, terms, figures = batch.coefficients()
    labels = list(map(stack.labels.__getitem__, groups[done].tolist()))
    sizes, df = batch.sizes[done], batch.df[done]
    return GroupFits(labels, sizes, df, batch.notes(done), names, terms, figures)


@dataclass(frozen=True)
class _Batch:
    """Some groups that share their columns. A cell stands for the intercept or for a level."""

    stack: Stack
    columns: Columns
    has_term: Booleans  # groups × the terms that have a column
    frequency: bool

    @property
    def intercept(self) -> bool:
        return self.columns.naming.design.intercept

    @cached_property
    def cells(self) -> CellSums:
        if self.stack.cell_parts:
            return self.stack.cell_parts[0]
        groups = np.arange(len(self.has_term) * self.intercept)
        return CellSums(groups, np.zeros_like(groups), self.stack.products[groups, 0])

    @cached_property
    def first_levels(self) -> Integers:
        """Each group's reference level of the absorbed category, or 0 if there is none."""
        if self.intercept:
            return self.cells.levels[self.cells.firsts()]
        return np.zeros(len(self.has_term), np.intp)

    @cached_property
    def is_constant(self) -> Booleans:
        """For each group and term. The shift is a row of the group, so such a column is zero."""
        products = self.stack.products
        zero = (products.diagonal(0, 1, 2)[:, 1:-1] == 0) & (products[:, -1, 1:-1] == 0)
        result: Booleans = zero & self.has_term & self.intercept
        return result

    @cached_property
    def sizes(self) -> Integers:
        """Each group's count of coefficients."""
        cells = np.bincount(self.cells.groups, minlength=len(self.has_term))
        result: Integers = self.has_term.sum(axis=1) + cells
        return result

    @cached_property
    def df(self) -> Integers:
        stack = self.stack
        rows = count_rows(stack.rows, stack.products[:, 0, 0], stack.whole_weights, self.frequency)
        result: Integers = rows - self.sizes + self.is_constant.sum(axis=1)
        return result

    @cached_property
    def fit(self) -> StackedFit:
        # A constant column is zero, as is that of a level that a group lacks. With a 1 on the
        # diagonal it does no harm.
        group, term = np.nonzero(~self.has_term | self.is_constant)
        self.stack.products[group, 1 + term, 1 + term] = 1
        self.stack.shift[group, 1 + term] = 0
        return solve_stack(self.stack, self.cells, self.intercept, self.columns.single_precision)

    @cached_property
    def settled(self) -> Booleans:
        """For each group, whether it needs no fit of its own."""
        fit, absorbed = self.fit, self.columns.absorbed
        accurate = fit.accurate & (fit.accurate_residual | (self.df == 0))
        settled: Booleans = (self.stack.rows < self.sizes) | accurate
        if absorbed and absorbed.has_chosen_reference:
            settled &= self.first_levels == 0
        return settled

    def coefficients(self) -> tuple[list[str], Integers, Floats]:
        """The `names`, `terms` and `figures` of the settled groups' `GroupFits`."""
        cells, absorbed, names = self.cells, self.columns.absorbed, self.columns.names
        is_level = np.ones(len(cells.groups), bool)
        is_level[cells.firsts()] = not self.intercept
        cell_terms = np.zeros(len(is_level), np.intp)
        if absorbed:
            references = self.first_levels[cells.groups[is_level]]
            level_names, places = self.columns.level_names(references, cells.levels[is_level])
            names, cell_terms[is_level] = names + level_names, len(names) + places

        # A group lists its intercept, some columns, the absorbed levels, and the other columns.
        # So a coefficient's rank is four times its group, plus 0, 1, 2 or 3 for those sections.
        group, term = np.nonzero(self.has_term)
        is_later = term >= (absorbed.position if absorbed else 0)
        ranks = np.append(4 * cells.groups + 2 * is_level, 4 * group + 1 + 2 * is_later)
        order = np.argsort(ranks, kind="stable")
        order = order[self.settled[ranks[order] // 4]]
        terms = np.append(cell_terms, term + self.intercept)
        return names, terms[order], self._figures(is_level).take(order, axis=1)

    @np.errstate(all="ignore")
    def _figures(self, is_level: Booleans) -> Floats:
        """Those of each cell, and then of each term that a group has."""
        fit, cells, has_term, products = self.fit, self.cells, self.has_term, self.stack.products
        weight, squares = products[:, 0, :1], np.diagonal(products, axis1=1, axis2=2)
        spreads = np.sqrt(np.maximum(squares / weight - (products[:, 0] / weight) ** 2, 0))
        shares = np.where(is_level, cells.sums[:, 0] / weight[cells.groups, 0], np.nan)
        variance = fit.residual / np.where(self.df > 0, self.df, np.nan)

        groups = np.append(cells.groups, np.nonzero(has_term)[0])
        estimates = np.append(fit.effects, fit.slopes[has_term])
        unit_variances = np.append(fit.effect_variances, fit.slope_variances[has_term])
        spread = np.append(np.sqrt(shares * np.maximum(1 - shares, 0)), spreads[:, 1:-1][has_term])
        errors = np.sqrt(unit_variances * variance[groups])
        figures = np.array([estimates, errors, estimates * spread / spreads[groups, -1]])
        figures[:, (self.stack.rows < self.sizes)[groups]] = np.nan
        figures[:, len(is_level) + np.flatnonzero(self.is_constant[has_term])] = np.nan
        return figures

    def notes(self, groups: Integers) -> dict[int, str]:
        """By each group's place in `groups`."""
        rows, sizes, columns, notes = self.stack.rows, self.sizes, self.columns, {}
        has_constant = np.count_nonzero(self.is_constant, axis=1) > 0
        noted = (rows < sizes) | (self.df == 0) | has_constant | (self.first_levels > 0)
        for place in np.flatnonzero(noted[groups] | bool(columns.notes(0))).tolist():
            k = groups[place]
            if rows[k] < sizes[k]:
                notes[place] = too_small(rows[k], sizes[k])
                continue
            texts = [NO_ERRORS] * int(self.df[k] == 0) + columns.notes(self.first_levels[k])
            if has_constant[k]:
                constant = list(compress(columns.names[1:], self.is_constant[k]))
                texts.insert(0, aliased_note(constant, CONSTANT).text)
            notes[place] = " ".join(texts)
        return notes
