"""Rows in memory as penalised problems: whole, by folds, or with each row left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np

from lineal import threads
from lineal.arrays import DOUBLE_ROUNDING, Floats, Integers
from lineal.data.arrays import ArraySource, is_sparse
from lineal.data.source import Source
from lineal.errors import LinealError, option
from lineal.fitting.exact import (
    check_magnitudes,
    single_precision_terms,
    summarise_source,
    summariser,
)
from lineal.fitting.penalised_folds import Fold, FoldMaker
from lineal.fitting.splits import leave_each_out
from lineal.solvers.exact import alias_tolerance
from lineal.solvers.penalised.leave_one_out import LeftOut, tall_left_out, wide_left_out
from lineal.solvers.penalised.problem import Covariances, Precise, Problem, Rows, Sample
from lineal.summary.block import Block
from lineal.summary.equations import Equations, equations
from lineal.summary.summary import MAX_TERMS, NotFinite, Summary

MAY_HAVE_UNDERFLOWED = 1e-250
_NARROW = 64  # columns, whose covariances cost next to nothing however few the rows
_NARROW_SPARSE = 500
_MOST_LEFT_OUT = 10_000  # the side of the matrix that leaving rows out must decompose
_PIECE_CELLS = 500_000  # scattered rows are gathered this many values at a time


def suits_covariances(rows: int, width: int, sparse: bool = False) -> bool:
    return width <= max(_NARROW, min(rows, _NARROW_SPARSE if sparse else MAX_TERMS))


def covariances_of(system: Equations, intercept: bool) -> Covariances:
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


def rereadable(problem: Covariances, source: Source) -> Covariances:
    """The same problem, able to go back to its rows for more digits."""
    return replace(problem, precise=cache(partial(_read_precisely, source)))


def _read_precisely(source: Source) -> Precise:
    summary, design = summarise_source(source, precise=True), source.design
    layout = design.layout(summary.labels)
    single = single_precision_terms(summary, layout, design)
    summary = equations(summary, layout).summary
    rounding = alias_tolerance(summary.products.high, summary.shift, single)[1:]
    if design.intercept:
        sums = summary.products[0, 1:]
        products = summary.products[1:, 1:] - sums[:, None] * (sums / summary.products[0, :1])
    else:
        summary = summary.shifted_to(np.zeros(len(summary.shift)))
        products = summary.products[1:, 1:]
    return Precise(products, summary.noise[1:], rounding)


def source_of(sample: Sample) -> ArraySource:
    return ArraySource(sample.X, sample.y, sample.weights, sample.intercept)


def rows_of(sample: Sample) -> Rows:
    if not len(sample.y) or (sample.weights is not None and not sample.weights.any()):
        raise _empty_fold()
    rows = Rows.of(sample)
    if not rows.variances.sum() + rows.y_variances.sum() < 1e280:
        raise NotFinite("The values must be finite, and no larger than about 1e130.")
    return rows


def problem_of(sample: Sample) -> Problem:
    """The form of the problem that is quickest to solve."""
    sparse = is_sparse(sample.X)
    if not suits_covariances(len(sample.y), sample.X.shape[1], sparse):
        return rows_of(sample)
    if sparse:
        return rereadable(rows_of(sample).covariances(), source_of(sample))
    return _whole(_summariser(sample)(_block(sample)), sample)


def folds_of(
    sample: Sample, splits: Sequence[tuple[Integers, Integers]]
) -> tuple[Problem, list[FoldMaker]]:
    """The whole problem and each fold's. Tall rows that the folds share out are read once."""
    if not all(len(train) and len(test) for train, test in splits):
        raise _empty_fold()
    rows, width = sample.X.shape
    if is_sparse(sample.X) or not suits_covariances(rows, width):
        return problem_of(sample), [partial(fold_of_rows, sample, *split) for split in splits]
    summarise = partial(_summarise_rows, _block(sample), _summariser(sample))
    tests = [summarise(test) for _, test in splits]
    if _share_out(splits, rows):
        whole, trains = reduce(Summary.merge, tests), list(leave_each_out(tests))
    else:
        whole, trains = summarise(np.arange(rows)), [summarise(train) for train, _ in splits]
    pairs = zip(trains, tests, strict=True)
    folds: list[FoldMaker] = [partial(_fold_of_summaries, *p, sample.intercept) for p in pairs]
    return _whole(whole, sample), folds


def fold_of_rows(sample: Sample, train: Integers, test: Integers) -> Fold:
    return Fold(problem_of(sample.take(train)), rows_of(replace(sample.take(test), intercept=True)))


def leave_one_out(sample: Sample, alphas: Floats, keep: bool) -> tuple[Problem, LeftOut]:
    """The whole problem, and ridge's errors at alphas that weigh against the sum of squares."""
    rows, width = sample.X.shape
    if (rows if sample.weights is None else np.count_nonzero(sample.weights)) < 2:
        raise LinealError("Leaving a row out needs at least 2 rows, but there is 1 sample.")
    if min(rows, width) > _MOST_LEFT_OUT:
        raise LinealError(
            f"Leaving each row out is limited to {_MOST_LEFT_OUT:,} rows or as many columns, "
            f"and X is {rows:,} × {width:,}. Use folds, such as cv=5."
        )
    if width >= rows - 1:
        wide = rows_of(sample)
        return wide, wide_left_out(wide, alphas / wide.weight)
    problem = problem_of(sample)
    tall = problem.covariances() if isinstance(problem, Rows) else problem
    if is_sparse(sample.X):
        sample = replace(sample, X=sample.X.tocsr())
    return tall, tall_left_out(tall, sample, alphas / tall.weight, keep)


def _empty_fold() -> LinealError:
    return LinealError(
        f"A fold has no row with a weight above zero. Choose a smaller {option('cv')}."
    )


def _block(sample: Sample) -> Block:
    return next(source_of(sample).blocks())


def _summariser(sample: Sample) -> Callable[..., Summary]:
    return partial(summariser(source_of(sample)), precise=False)


def _covariances(summary: Summary, intercept: bool) -> Covariances:
    if not summary.rows:
        raise _empty_fold()
    terms = np.arange(len(summary.shift) - 1 - summary.targets)
    return covariances_of(Equations(summary, terms), intercept)


def _whole(summary: Summary, sample: Sample) -> Covariances:
    source = source_of(sample)
    if summary.products.high.diagonal().min() < MAY_HAVE_UNDERFLOWED:
        layout = source.design.layout()
        check_magnitudes(equations(summary, layout), layout, source.design)
    return rereadable(_covariances(summary, sample.intercept), source)


def _fold_of_summaries(train: Summary, test: Summary, intercept: bool) -> Fold:
    return Fold(_covariances(train, intercept), _covariances(test, True))


def _summarise_rows(block: Block, summarise: Callable[..., Summary], rows: Integers) -> Summary:
    if (np.diff(rows) == 1).all():
        return summarise(block.take(slice(rows[0], rows[-1] + 1)))
    step = max(_PIECE_CELLS // block.width, 4 * block.width)
    pieces = [rows[start : start + step] for start in range(0, len(rows), step)]
    return reduce(Summary.merge, threads.ordered_map(lambda p: summarise(block.take(p)), pieces))


def _share_out(splits: Sequence[tuple[Integers, Integers]], rows: int) -> bool:
    """Whether each row is held out once, and trains in every other fold."""

    def covers(parts: Sequence[Integers]) -> bool:
        seen = np.zeros(rows, bool)
        for part in parts:
            seen[part] = True
        return sum(map(len, parts)) == rows and bool(seen.all())

    return covers([test for _, test in splits]) and all(map(covers, splits))
