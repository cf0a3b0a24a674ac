"""The scores of a fit, totalled by cluster or by time.

A row's score is weight × residual × ([1, terms] - shift). The columns of categories are kept
sparse, so that memory grows with the pairs of a key and a level that occur.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.source import Source
from lineal.inference.covariances.keys import Key, crossed_codes
from lineal.inference.rows import RowModel
from lineal.inference.scoring import reduce_in_pieces
from lineal.summary.block import REFERENCE, Block

Result = TypeVar("Result")

_PIECE_CELLS = 1_000_000
_WAITING_CELLS = 2_000_000


@dataclass(frozen=True, slots=True)
class Scores:
    """Totals of scores, each over some rows that agree in all of the keys."""

    keys: tuple[Key, ...]
    columns: Integers  # the places of the dense columns among `[1, terms]`
    dense: Floats  # those columns × totals
    sparse: Any  # a SciPy array of totals × `[1, terms]`, or None if there is no category

    def __len__(self) -> int:
        return len(self.dense.T)

    @property
    def cells(self) -> int:
        return self.dense.size + (0 if self.sparse is None else 2 * int(self.sparse.nnz))

    def totalled(self) -> Scores:
        """One total for each combination of the keys, in the order of their codes."""
        codes, count = crossed_codes(self.keys)
        members = np.empty(count, np.intp)
        members[codes] = np.arange(len(codes))
        keys = tuple(replace(key, codes=key.codes[members]) for key in self.keys)
        return replace(self.summed_by(codes, count), keys=keys)

    def summed_by(self, codes: Integers, count: int) -> Scores:
        """One total for each code. The result has no keys."""
        dense = np.empty((len(self.dense), count))
        for total, column in zip(dense, self.dense, strict=True):
            total[:] = np.bincount(codes, column, count)
        sparse = None if self.sparse is None else _rows_summed(self.sparse.tocoo(), codes, count)
        return Scores((), self.columns, dense, sparse)

    def whitened(self, rows: slice, whitener: Floats) -> Floats:
        """Some totals in the coordinates that `Uncertainty` describes."""
        result: Floats = self.dense[:, rows].T @ whitener[self.columns]
        if self.sparse is not None:
            result += self.sparse[rows] @ whitener
        return result

    def stretches(self, at_least: int = 1) -> Iterator[slice]:
        """Runs of totals that are small enough to whiten at once."""
        width = len(self.dense) if self.sparse is None else self.sparse.shape[1]
        step = max(_PIECE_CELLS // width, at_least)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))

    def products(self, whitener: Floats) -> Floats:
        """The sum of the whitened totals' outer products.

        One side is whitened before the sum, which keeps the digits of collinear columns, and the
        other after it, which keeps the work sparse.
        """
        half = np.zeros(whitener.shape)
        for rows in self.stretches():
            whitened = self.whitened(rows, whitener)
            half[self.columns] += self.dense[:, rows] @ whitened
            if self.sparse is not None:
                half += self.sparse[rows].T @ whitened
        whole = whitener.T @ half
        return (whole + whole.T) / 2


def _rows_summed(entries: Any, codes: Integers, count: int) -> Any:
    """A sparse array with one row for each code."""
    from scipy.sparse import csr_array

    rows, width = codes.take(entries.row), entries.shape[1]
    if count * width > entries.nnz:
        return csr_array((entries.data, (rows, entries.col)), shape=(count, width))
    # A full table is no larger than the entries here, and filling it needs no sort.
    cells = rows.astype(np.intp, copy=False) * width + entries.col
    return csr_array(np.bincount(cells, entries.data, count * width).reshape(count, width))


def gather_scores(
    source: Source, model: RowModel, keys_of: Callable[[Block], tuple[Key, ...]]
) -> Scores:
    """One pass over the rows. Rows that share their keys may still be in several totals."""
    return _stacked(reduce_scores(source, model, partial(scores_of_block, model, keys_of), _joined))


def reduce_scores(
    source: Source,
    model: RowModel,
    work: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """`source.reduce`, over pieces whose scores take little memory."""
    known = model.known
    sparse_levels = len(known.terms) == len(model.predictor.coef) and not known.effect_levels
    width = len(model.predictor.layout.numbers) if sparse_levels else len(known.terms)
    return reduce_in_pieces(source, work, merge, _PIECE_CELLS, width + 1)


def scores_of_block(
    model: RowModel, keys_of: Callable[[Block], tuple[Key, ...]], block: Block
) -> list[Scores]:
    known, predictor = model.known, model.predictor
    size = model.residual(block)
    if block.weights is not None:
        size *= block.weights
    columns, dense = known.centred_columns(block, predictor)
    if (explained := known.explained(block, predictor)) is not None:
        within = np.negative(explained.T, order="C")
        within[columns] += dense
        columns, dense = np.arange(len(within)), within
    dense *= size
    scores = Scores(keys_of(block), columns, dense, _level_scores(model, block, size))
    # Crossing several keys takes a sort, which is put off unless it is sure to shrink the rows.
    crossed = math.prod(len(key.labels) for key in scores.keys)
    return [scores.totalled() if len(scores.keys) == 1 or crossed < len(block) else scores]


def _level_scores(model: RowModel, block: Block, size: Floats) -> Any:
    known, predictor = model.known, model.predictor
    column_of, entries = known.column_of(len(predictor.coef)), []
    for index, factor in known.factors_with_columns(block):
        columns = column_of[predictor.terms_of(index, factor.labels)][factor.codes]
        rows = np.flatnonzero(columns > REFERENCE)
        values = size if factor.values is None else size * factor.values
        entries.append((values[rows], rows, columns[rows]))
    if not entries:
        return None
    from scipy.sparse import coo_array

    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return coo_array((values, (rows, columns)), shape=(len(block), len(known.shift)))


def _joined(first: list[Scores], second: list[Scores]) -> list[Scores]:
    """Parts wait until they outgrow the first, so that many totals still merge in linear time."""
    parts = first + second
    waiting = sum(part.cells for part in parts[1:])
    return [_stacked(parts).totalled()] if waiting > max(parts[0].cells, _WAITING_CELLS) else parts


def _stacked(parts: list[Scores]) -> Scores:
    if len(parts) == 1:
        return parts[0]
    keys = tuple(map(Key.stacked, zip(*(part.keys for part in parts), strict=True)))
    sparse = None
    if parts[0].sparse is not None:
        from scipy.sparse import vstack

        sparse = vstack([part.sparse for part in parts], format="csr")
    return Scores(keys, parts[0].columns, np.hstack([part.dense for part in parts]), sparse)
