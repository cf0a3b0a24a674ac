"""A pass that measures combinations of the terms, whose norms would cancel in a summary."""

from __future__ import annotations

from dataclasses import dataclass
from operator import add

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.source import Source
from lineal.inference.columns import columns_times
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import cells_for_products, reduce_in_pieces
from lineal.summary.block import REFERENCE, UNSEEN, Block, Layout


def combination_norms(source: Source, layout: Layout, shift: Floats, vectors: Floats) -> Floats:
    """The weighted norm of `([1, terms] - shift) @ vectors`, about its mean beside an intercept."""
    combinations = _Combinations.of(layout, shift, vectors)
    width = sum(combinations.vectors.shape)
    cells = cells_for_products(width)
    weight, sums, squares = reduce_in_pieces(source, combinations.moments, add, cells, width)
    centred = squares - sums**2 / weight if source.design.intercept else squares
    return np.asarray(np.sqrt(np.maximum(centred, 0)), np.float64)


@dataclass(frozen=True, slots=True)
class _Combinations:
    """They mostly involve a few of the terms, so only those are read."""

    vectors: Floats  # the rows of the constant and of those terms
    shift: Floats
    row_of: Integers  # for each term. One that is not involved counts as a reference level.
    predictor: Predictor

    @staticmethod
    def of(layout: Layout, shift: Floats, vectors: Floats) -> _Combinations:
        involved = np.count_nonzero(vectors, axis=1) > 0
        involved[0] = True
        rows = np.where(involved, involved.cumsum() - 1, REFERENCE)
        row_of, zeros = np.append(rows[1:], [UNSEEN, REFERENCE]), np.zeros(len(layout.terms))
        predictor = Predictor(layout, zeros, zeros, 0.0, zeros, zeros)
        return _Combinations(vectors[involved], shift[involved], row_of, predictor)

    def moments(self, block: Block) -> Floats:
        layout, row_of = self.predictor.layout, self.row_of
        rows, numbers = [0], [np.ones(len(block))]
        for row, column in zip(row_of[list(layout.numbers)], block.columns(), strict=False):
            if row != REFERENCE:
                rows.append(row)
                numbers.append(column - self.shift[row])
        factors = [
            (index, factor)
            for index, factor in enumerate(block.factors)
            if max(row_of[layout.terms_of(index, factor.labels)].tolist(), default=0) > 0
        ]
        columns = np.array(rows), np.array(numbers)
        values = columns_times(self.vectors, columns, factors, row_of, self.predictor)
        weights = numbers[0] if block.weights is None else block.weights
        return np.array(
            [np.full(values.shape[1], weights.sum()), weights @ values, weights @ values**2]
        )
