"""A source as a penalised problem: its covariances if it is tall, and otherwise its rows.

`lineal.fit` and the estimators both come through here, so they choose alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import add

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, Booleans
from lineal.data.arrays import ArraySource
from lineal.data.gathering import Gathered, gather
from lineal.data.source import Source, check_rows
from lineal.data.splits.base import Folds
from lineal.design.design import Design
from lineal.fitting.exact import check_magnitudes, check_sizes, single_precision_terms
from lineal.fitting.penalised_folds import Fold, FoldMaker
from lineal.fitting.precision import summarise_source, usual_backend
from lineal.fitting.sparse_levels import with_sparse_levels
from lineal.solvers.exact import alias_tolerance
from lineal.solvers.penalised.problem import (
    CentredRows,
    Covariances,
    Precise,
    Problem,
    SparseCovariances,
)
from lineal.summary.block import Block, Label, Layout
from lineal.summary.equations import Equations, Profile, equations, numeric_equations, profile
from lineal.summary.levels import seen_levels
from lineal.summary.summary import MAX_TERMS, Backend, Summary
from lineal.summary.twofold import Twofold

_NARROW = 64  # So few columns have cheap covariances, however few the rows are.
_NARROW_SPARSE = 500  # Up to this many sparse columns, covariances are quicker than rows.
_NARROW_STORED = 500  # With more columns, it pays to count a file's rows before choosing.
_LONGEST_CELL = 32  # bytes that a stored number may take
_MANY_LEVELS = 1_000  # With more levels in all, the covariances are kept sparse.


@dataclass(frozen=True, slots=True)
class Prepared:
    problem: Problem
    layout: Layout
    profile: Callable[[], Profile]  # of the first target; the estimators never ask for it
    folds: Iterator[FoldMaker]


def prepare(source: Source, folds: Folds | None = None) -> Prepared:
    """The problem of all rows, and that of each fold, in the form that is quickest to solve."""
    if _suits_rows(source):
        return _from_rows(source, folds)
    # Even on a tiny table, the last digits are left to the solutions that need them.
    backend = Backend.KERNEL if usual_backend(source) is Backend.KERNEL else Backend.BLAS
    whole, pairs = (
        folds.summarise(source, backend) if folds else (summarise_source(source, backend), ())
    )
    design = source.design
    layout = design.layout(whole.labels)
    problem = _of_summary(whole, layout, design.intercept, checked=design)

    @cache
    def precise_training() -> list[Summary]:
        assert folds is not None
        return [train for train, _ in folds.summarise(source, Backend.PRECISE)[1]]

    def fold(index: int, train: Summary, test: Summary) -> Fold:
        own = _of_summary(train, layout, design.intercept)
        return Fold(
            _rereadable(own, lambda: precise_training()[index], layout, design),
            _of_summary(test, layout, True),
            profile(train, _with_only(layout, train.labels)),
        )

    return Prepared(
        _rereadable(problem, partial(summarise_source, source, Backend.PRECISE), layout, design),
        layout,
        partial(profile, whole, layout),
        (partial(fold, index, *pair) for index, pair in enumerate(pairs)),
    )


def _suits_rows(source: Source) -> bool:
    """Whether the rows are sparse, or too few for their width."""
    origin, design = source.origin, source.design
    width = len(design.features if design.is_plain else design.slots)
    if origin.sparse:
        return True
    if origin.cells is not None:
        return width > max(_NARROW, min(origin.cells // (width + 1), MAX_TERMS))
    may_be_wide = width > _NARROW_STORED and origin.stored_bytes < _LONGEST_CELL * width**2
    return may_be_wide and source.reduce(len, add) < width


def _of_summary(
    summary: Summary, layout: Layout, intercept: bool, checked: Design | None = None
) -> Covariances | SparseCovariances:
    """With `checked`, refuse columns whose squares are out of range, by their names there."""
    many = len(layout.terms) - len(layout.numbers) > _MANY_LEVELS
    system = numeric_equations(summary, layout) if many else equations(summary, layout)
    if checked:
        check_magnitudes(system, layout, checked)
    dense = _covariances(system, intercept)
    if many:
        return with_sparse_levels(dense, summary, layout, intercept)
    return replace(dense, levels=np.flatnonzero(level_mask(layout)).tolist())


def level_mask(layout: Layout) -> Booleans:
    """Whether each term is a level of a category, alone or times a number."""
    mask = np.full(len(layout.terms), bool(layout.levels))
    if layout.levels:
        mask[list(layout.numbers)] = False
    return mask


def _covariances(system: Equations, intercept: bool) -> Covariances:
    """A column whose variance is mere rounding becomes exactly constant."""
    moments = system.moments(intercept)
    weight, count = moments.weight, len(moments.xx)
    floor = (
        4 * system.summary.noise[1 : 1 + count] ** 2
        + weight * (DOUBLE_ROUNDING * moments.x_mean) ** 2
    )
    varies = (moments.xx.diagonal() > floor)[:, None]
    xx, xy = moments.xx * (varies / weight) * varies.T, moments.xy * (varies / weight)
    return Covariances(weight, moments.x_mean, moments.y_mean, xx, xy, moments.yy.clip(0) / weight)


def _with_only(layout: Layout, labels: Sequence[Sequence[Label]]) -> Layout:
    """The same terms, but knowing only these levels of each factor."""
    pairs = zip(layout.levels, labels, strict=True)
    levels = tuple({label: terms[label] for label in seen} for terms, seen in pairs)
    return replace(layout, levels=levels)


def _rereadable(
    problem: Problem, read: Callable[[], Summary], layout: Layout, design: Design
) -> Problem:
    """The same problem, able to go back to its rows for a precise summary."""
    if not isinstance(problem, Covariances):
        return problem
    return replace(problem, precise=cache(lambda: _precise(read(), layout, design)))


def _precise(summary: Summary, layout: Layout, design: Design) -> Precise:
    single = single_precision_terms(summary, layout, design)
    summary = equations(summary, layout).summary
    rounding = alias_tolerance(summary.products.high, summary.shift, single)[1:]
    if design.intercept:
        sums = summary.products[0, 1:]
        offsets = sums / summary.products[0, :1]
        products = summary.products[1:, 1:] - sums[:, None] * offsets
        means = offsets + Twofold.of(summary.shift[1:])
    else:
        summary = summary.shifted_to(np.zeros(len(summary.shift)))
        products, means = summary.products[1:, 1:], Twofold.of(summary.shift[1:])
    return Precise(products, means, summary.noise[1:], rounding)


def _from_rows(source: Source, folds: Folds | None) -> Prepared:
    rows = gather(source)
    design, block = source.design, rows.block
    check_rows(block.weighted_rows)
    makers: list[FoldMaker] = []
    if folds:
        bare = replace(block, numbers=())
        folds.check([folds.held_out(k, bare).weighted_rows for k in range(folds.count)])
        makers = [partial(_fold_of_rows, rows, folds, design, k) for k in range(folds.count)]
    problem = _problem_of(block, design)
    described = partial(_checked_profile, rows, problem, design)
    return Prepared(problem, rows.layout, described, iter(makers))


def _problem_of(block: Block, design: Design) -> Problem:
    rows = CentredRows.of(block, design.intercept)
    if not rows.sparse or block.width > max(_NARROW, min(len(block), _NARROW_SPARSE)):
        return rows
    source = ArraySource.of(block.numbers, block.targets, block.weights, design.intercept)
    read = partial(summarise_source, source, Backend.PRECISE)
    return _rereadable(rows.covariances(), read, source.design.layout(), source.design)


def _fold_of_rows(rows: Gathered, folds: Folds, design: Design, index: int) -> Fold:
    train, test = folds.training(index, rows.block), folds.held_out(index, rows.block)
    layout = _with_only(rows.layout, [seen_levels(factor).labels for factor in train.factors])
    problem = _problem_of(train, design)
    described = _profile_of_rows(Gathered(train, layout), problem, design.intercept)
    return Fold(problem, CentredRows.of(test, True), described)


def _checked_profile(rows: Gathered, problem: Problem, design: Design) -> Profile:
    found = _profile_of_rows(rows, problem, design.intercept)
    spreads = np.append(found.x_spread, np.sqrt(found.y_variance))
    sizes = np.maximum(spreads, np.abs(np.append(found.x_mean, found.y_mean)))
    check_sizes(sizes, [*rows.layout.terms, design.target])
    return found


def _profile_of_rows(rows: Gathered, problem: Problem, intercept: bool) -> Profile:
    centred = problem if intercept else CentredRows.of(rows.block, True)
    return Profile(
        layout=rows.layout,
        rows=rows.block.weighted_rows,
        weight=centred.weight,
        x_mean=centred.x_mean,
        x_spread=np.sqrt(centred.variances),
        shares=rows.shares(),
        y_mean=float(centred.y_mean[0]),
        y_variance=float(centred.y_variances[0]),
    )
