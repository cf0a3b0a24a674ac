"""What a design learns from the rows before it can encode one: means, and polynomial bases."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lineal.arrays import Floats
from lineal.data.encoding.blocks import Terms
from lineal.data.encoding.rows import RowReader, UsableRows
from lineal.design.design import Design
from lineal.formula import PolyBasis

Sums = Mapping[str, Floats]  # by column: the weighted sum, the weight, and the number of gaps
Bases = Mapping[str, PolyBasis]


def column_sums(reader: RowReader, rows: UsableRows) -> Sums:
    sums = {}
    for name in reader.fillable:
        present = ~np.isnan(rows.numbers[name])
        weights = present * (1.0 if rows.weights is None else rows.weights)
        total = np.where(present, rows.numbers[name], 0.0) @ weights
        sums[name] = np.array([total, weights.sum(), len(present) - present.sum()])
    return sums


def merge_sums(left: Sums, right: Sums) -> Sums:
    return {name: left[name] + right[name] for name in left}


def with_fills(design: Design, sums: Sums) -> Design:
    ordered = [(name, sums[name].tolist()) for name in design.numeric_columns if name in sums]
    return replace(
        design,
        fills={name: total / weight if weight else 0.0 for name, (total, weight, _) in ordered},
        flagged=tuple(name for name, (_, _, gaps) in ordered if gaps),
    )


def poly_bases(reader: RowReader, rows: UsableRows) -> Bases:
    terms = Terms(reader, rows)
    return {
        poly.name: PolyBasis.of(terms.evaluate(poly.argument), poly.degree)
        for poly in reader.design.orthogonal_polys
    }


def merge_bases(left: Bases, right: Bases) -> Bases:
    return {name: left[name].merge(right[name]) for name in left}
