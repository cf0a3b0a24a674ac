"""A source as a penalised problem: one summary a fold if it is tall, or else its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.arrays import ArraySource, is_sparse
from lineal.data.assignment import fold_of
from lineal.data.source import Source
from lineal.errors import LinealError, counted, listed, option
from lineal.fitting.exact import (
    check_folds,
    check_magnitudes,
    check_rows,
    check_sizes,
    summarise_by_fold,
    summarise_source,
)
from lineal.fitting.penalised_arrays import (
    covariances_of,
    fold_of_rows,
    problem_of,
    rereadable,
    suits_covariances,
)
from lineal.fitting.penalised_folds import Fold, FoldMaker
from lineal.fitting.splits import Split, leave_each_out
from lineal.solvers.penalised.problem import Problem, Sample
from lineal.summary.block import REFERENCE, Block, Label, Layout
from lineal.summary.equations import Profile, equations, profile
from lineal.summary.summary import Summary

_MANY_LEVELS = 1_500  # above which sparse rows are quicker than a matrix of terms by terms
_MOST_ENTRIES = 50_000_000  # of rows that are brought into memory for that


@dataclass(frozen=True, slots=True)
class Prepared:
    problem: Problem
    profile: Profile
    folds: list[FoldMaker]


@dataclass(frozen=True, slots=True)
class _Gathered:
    """The rows with a column for each term."""

    sample: Sample
    layout: Layout
    positions: Integers
    members: Any = None  # sparse, with a 1 where a row has a term's level

    def shares(self, rows: Integers | slice) -> Floats:
        if self.members is None:
            return np.zeros(len(self.layout.terms))
        members, weights = self.members[rows], self.sample.weights
        weights = np.ones(members.shape[0]) if weights is None else weights[rows]
        return np.asarray(weights @ members / weights.sum())


def prepare(source: Source, folds: int | None, seed: int) -> Prepared:
    gathered = _arrays_for_rows(source)
    width = len(source.design.single_precision)
    if (
        gathered is None
        and source.cells
        and not suits_covariances(source.cells // (width + 1), width)
    ):
        gathered = _gather(source)
    if gathered is not None:
        return _from_rows(gathered, source.design.target, folds, seed)
    whole, summaries = (
        summarise_by_fold(source, folds, seed) if folds else (summarise_source(source), [])
    )
    layout, intercept = source.design.layout(whole.labels), source.design.intercept
    if len(layout.terms) - len(layout.numbers) > _MANY_LEVELS:
        _check_size(whole, layout)
        return _from_rows(_gather(source), source.design.target, folds, seed)
    pairs = zip(leave_each_out(summaries), summaries, strict=True) if folds else ()
    system = equations(whole, layout)
    check_magnitudes(system, layout, source.design)
    return Prepared(
        rereadable(covariances_of(system, intercept), source),
        profile(whole, layout),
        [partial(_fold_of_summaries, train, test, layout, intercept) for train, test in pairs],
    )


def _fold_of_summaries(train: Summary, test: Summary, layout: Layout, intercept: bool) -> Fold:
    return Fold(
        covariances_of(equations(train, layout), intercept),
        covariances_of(equations(test, layout), True),
        _categories(layout),
        profile(train, layout).shares,
    )


def _categories(layout: Layout) -> list[Integers]:
    return [np.fromiter(terms.values(), np.intp) for terms in layout.levels]


def _check_size(summary: Summary, layout: Layout) -> None:
    entries = summary.rows * (len(layout.numbers) + len(layout.levels))
    if entries > _MOST_ENTRIES:
        largest = int(np.argmax([len(terms) for terms in layout.levels]))
        raise LinealError(
            f"{listed([layout.factor_names[largest]])} has "
            f"{counted(len(layout.levels[largest]), 'level')}, so a penalised fit needs the rows "
            f"in memory: {entries:,} values, where the limit is {_MOST_ENTRIES:,}. Leave it out "
            f"with {option('exclude')}, or fit with no {option('penalty')}."
        )


def _arrays_for_rows(source: Source) -> _Gathered | None:
    """The user's own arrays, if they are sparse or wide."""
    arrays = source.source if isinstance(source, Split) else source
    if not isinstance(arrays, ArraySource):
        return None
    X, sparse = arrays.matrix, is_sparse(arrays.matrix)
    if not sparse and suits_covariances(*X.shape):
        return None
    X = X.tocsr() if sparse and X.format != "csc" else X
    sample = Sample(X, arrays.targets, arrays.weights, arrays.intercept)
    positions = np.arange(X.shape[0])
    if isinstance(source, Split):
        bare = replace(source, source=replace(arrays, matrix=np.empty((len(positions), 0))))
        positions = np.concatenate([block.position_array() for block in bare.blocks()])
        sample = sample.take(positions)
    return _Gathered(sample, arrays.design.layout(), positions)


def _gather(source: Source) -> _Gathered:
    """Bring all blocks into one matrix, which is sparse if there are categories."""
    blocks = [
        block if block.weights is None else block.where(block.weights > 0)
        for block in source.reduce(_alone, list.__add__)
    ]
    layout = source.design.layout([_labels(blocks, i) for i in range(len(blocks[0].factors))])
    X, members = np.vstack([block.matrix() for block in blocks]), None
    if layout.levels:
        from scipy import sparse

        members = sparse.vstack([_levels(block, layout, False) for block in blocks], format="csr")
        levels = sparse.vstack([_levels(block, layout, True) for block in blocks], format="csr")
        placing = sparse.eye_array(len(layout.terms), format="csr")[list(layout.numbers)]
        X = sparse.csr_array(X) @ placing + levels
    else:
        X = X[:, np.argsort(layout.numbers)]
    weights = [block.weights for block in blocks if block.weights is not None]
    y = np.vstack([block.targets for block in blocks])
    sample = Sample(X, y, np.concatenate(weights) if weights else None, source.design.intercept)
    return _Gathered(sample, layout, np.concatenate([b.position_array() for b in blocks]), members)


def _alone(block: Block) -> list[Block]:
    return [block]


def _labels(blocks: Sequence[Block], index: int) -> list[Label]:
    factors = [block.factors[index] for block in blocks]
    return list(dict.fromkeys(f.labels[code] for f in factors for code in np.unique(f.codes)))


def _levels(block: Block, layout: Layout, with_values: bool) -> Any:
    """A block's categories as sparse columns, in their terms' places."""
    from scipy import sparse

    total = sparse.csr_array((len(block), len(layout.terms)))
    for factor, terms in zip(block.factors, layout.levels, strict=True):
        columns = np.array([terms.get(label, REFERENCE) for label in factor.labels])[factor.codes]
        rows = np.flatnonzero(columns != REFERENCE)
        values = factor.values if with_values and factor.values is not None else np.ones(len(block))
        total += sparse.csr_array((values[rows], (rows, columns[rows])), shape=total.shape)
    return total


def _from_rows(rows: _Gathered, target: str, folds: int | None, seed: int) -> Prepared:
    sample = rows.sample
    used = np.ones(len(sample.y), bool) if sample.weights is None else sample.weights > 0
    check_rows(int(used.sum()))
    problem = problem_of(sample)
    centred = problem if sample.intercept else problem_of(replace(sample, intercept=True))
    spreads = np.sqrt(np.append(centred.variances, centred.y_variances))
    sizes = np.maximum(spreads, np.abs(np.append(centred.x_mean, centred.y_mean)))
    check_sizes(sizes, [*rows.layout.terms, target])
    described = Profile(
        layout=rows.layout,
        rows=int(used.sum()),
        weight=centred.weight,
        x_mean=centred.x_mean,
        x_spread=spreads[:-1],
        shares=rows.shares(slice(None)),
        y_mean=float(centred.y_mean[0]),
        y_variance=float(centred.y_variances[0]),
    )
    if not folds:
        return Prepared(problem, described, [])
    assigned = fold_of(rows.positions, folds, seed)
    check_folds(np.bincount(assigned[used], minlength=folds).tolist())

    def make(index: int) -> Fold:
        train, test = np.flatnonzero(assigned != index), np.flatnonzero(assigned == index)
        fold = fold_of_rows(sample, train, test)
        return replace(fold, categories=_categories(rows.layout), shares=rows.shares(train))

    return Prepared(problem, described, [partial(make, index) for index in range(folds)])
