"""Folds that learn their own fills and bases, so that their held-out rows shape nothing."""

from functools import partial

import numpy as np

from lineal.arrays import Booleans
from lineal.data.source import Source
from lineal.data.splits.base import Folds, Holdout
from lineal.design.design import Design
from lineal.errors import LinealError, option
from lineal.fitting.singletons import without_singletons
from lineal.fitting.validation import Validation
from lineal.summary.block import Block


def has_learned(design: Design) -> bool:
    """Whether some term's values depend on which rows were trained on."""
    return bool(design.flagged or design.learning_parts)


def has_learned_span(design: Design) -> bool:
    """Whether what was learned can change the predictions of least squares.

    Beside an intercept, a `poly` or `scale` that stands alone spans the same curves from any rows.
    """
    learning = set(design.learning_parts)
    polynomials = {(part,) for part in learning if part.is_polynomial}
    return bool(design.flagged) or any(
        not (design.intercept and term.parts in polynomials)
        for term in design.terms
        if learning.intersection(term.parts)
    )


def rows_for_fold(source: Source, validation: Validation, folds: Folds, index: int) -> Source:
    """The rows of all folds, encoded with what one fold's training rows teach."""
    if not has_learned(source.design):
        return source
    fresh = source.reopened()
    holdout = validation.holdout(fresh)
    rows = holdout.training(fresh) if holdout else fresh
    fresh.learn_from(partial(_trains, holdout, folds, index))
    try:
        rows.reduce(len, max)
    except LinealError as error:
        where = f"In the training rows of fold {index + 1} of {option('cv', folds.count)}"
        raise LinealError(f"{where}: {error}") from error
    return without_singletons(rows)[0]


def _trains(holdout: Holdout | None, folds: Folds, index: int, block: Block) -> Booleans:
    training = folds.training(index, block).position_array()
    trains: Booleans = np.isin(block.position_array(), training)
    return trains & holdout.trains(block) if holdout else trains
