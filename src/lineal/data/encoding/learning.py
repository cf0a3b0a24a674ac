"""What a design learns from the rows before it can encode one: means, and bases."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.encoding.blocks import Terms
from lineal.data.encoding.rows import RowReader
from lineal.data.encoding.usable import UsableRows
from lineal.design.design import Design

Sums = Mapping[str, Floats]  # by column: the weighted sum, the weight, and the number of gaps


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


@np.errstate(all="ignore")
def gather_for_bases(frequency: bool, reader: RowReader, rows: UsableRows) -> list[Any]:
    """Frequency weights count rows. Other weights leave a basis as it is, as in R."""
    terms, counts = Terms(reader, rows), rows.weights if frequency else None
    parts = reader.design.learning_parts
    return [part.gather(terms.of_numeric(part.argument), counts) for part in parts]


def with_bases(design: Design, gathered: list[Any]) -> Design:
    pairs = zip(design.learning_parts, gathered, strict=True)
    return replace(design, bases={part.name: part.learn(own) for part, own in pairs})
