"""The product of a block's columns with a matrix, where a category stands for its indicators."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.inference.predictor import Predictor
from lineal.summary.block import UNSEEN, Factor
from lineal.summary.indicators import Indicators

_COLUMNS_A_LOOKUP = 30  # a matrix product takes this many columns in the time of one look-up


def columns_times(
    matrix: Floats,
    numbers: tuple[Integers, Floats],
    factors: Sequence[tuple[int, Factor]],
    row_of: Integers,
    predictor: Predictor,
) -> Floats:
    """Rows × the matrix's columns. A level that training did not have counts as the mean level.

    `numbers` holds the numeric columns' rows of the matrix, and their values. `factors` have their
    places in the layout, and `row_of` gives each term's row, but REFERENCE and UNSEEN for those.
    """
    places, values = numbers
    terms = [predictor.terms_of(index, factor.labels) for index, factor in factors]
    few = 0 < len(matrix) - len(places) <= _COLUMNS_A_LOOKUP * len(factors)
    if few and UNSEEN not in (rows := row_of[np.concatenate(terms)]):
        has_term = rows >= 0
        indicators = Indicators.of([factor for _, factor in factors]).only(has_term)
        values = np.concatenate([values, indicators.marks()])
        for place, (_, factor) in enumerate(factors):
            if factor.values is not None:
                values[len(places) :][indicators.owners == place] *= factor.values
        places, factors = np.concatenate([places, rows[has_term]]), ()
    if not factors:
        return (matrix[places].T @ values).T
    result = values.T @ matrix[places]
    for (index, factor), own in zip(factors, map(row_of.take, terms), strict=True):
        chosen = own.take(factor.codes)
        by_row = matrix.take(chosen, axis=0, mode="clip")
        by_row[chosen < 0] = 0
        if UNSEEN in own:
            known = predictor.factor_terms(index)
            by_row[chosen == UNSEEN] = predictor.shares[known] @ matrix[row_of[known]]
        result += by_row if factor.values is None else by_row * factor.values[:, None]
    return result
