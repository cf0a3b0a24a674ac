"""A pass that measures combinations of the terms, whose norms would cancel in a summary."""

from operator import add

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.inference.predictor import Predictor
from lineal.inference.rows import RowModel
from lineal.inference.uncertainty import Uncertainty
from lineal.summary.block import Block, Layout


def combination_norms(source: Source, layout: Layout, shift: Floats, vectors: Floats) -> Floats:
    """The weighted norm of `([1, terms] - shift) @ vectors`, about its mean beside an intercept."""
    zeros = np.zeros(len(layout.terms))
    # With the vectors for a whitener, a row's coordinates are its values of the combinations.
    known = Uncertainty(np.arange(len(zeros)), shift, vectors, np.nan, 0, 0)
    model = RowModel(Predictor(layout, zeros, zeros, 0.0, zeros, zeros), known, False)
    weight, sums, squares = model.reduce(source, _moments, add)
    centred = squares - sums**2 / weight if source.design.intercept else squares
    return np.asarray(np.sqrt(np.maximum(centred, 0)), np.float64)


def _moments(model: RowModel, block: Block) -> Floats:
    values = model.known.coordinates(block, model.predictor)[0]
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return np.array(
        [np.full(values.shape[1], weights.sum()), weights @ values, weights @ values**2]
    )
