"""A frame's plain numbers as a block, with no copy and no pass to check them, as for an array."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.readers.common import clean_names
from lineal.data.readers.forking import refuse_if_stuck
from lineal.data.series import is_instance
from lineal.design.design import Design
from lineal.summary.block import Block


def numeric_block(design: Design, frame: Any, y: Any, with_target: bool) -> Block | None:
    """New rows for a plain design, or None if anything is left for a table's rules to decide.

    `y` is None unless the target is wanted, and was given apart from the frame.
    """
    if not (isinstance(frame, pl.DataFrame) or is_instance(frame, "pandas", "DataFrame")):
        return None
    labels, rows = tuple(frame.columns), len(frame)
    names = [*design.features, *([design.target] if with_target and y is None else [])]
    if not rows or clean_names(labels)[0] != labels or not set(names) <= set(labels):
        return None
    if with_target and design.kinds.get(design.target) != "number":
        return None
    if y is not None and design.target in labels:
        return None
    refuse_if_stuck(frame)
    vectors = []
    for column in [*(frame[name] for name in names), *([] if y is None else [y])]:
        if (vector := _vector(column)) is None or vector.shape != (rows,):
            return None
        vectors.append(vector)
    targets = vectors.pop()[:, None] if with_target else np.empty((rows, 0))
    return Block(tuple(vectors), targets, range(rows))


def _vector(column: Any) -> Floats | None:
    """A gap becomes NaN, which shows in the sums of a pass."""
    if isinstance(column, pl.Series) and column.dtype in (pl.Float64, pl.Int64, pl.Int32):
        return column.to_numpy().astype(np.float64, copy=False)
    values = column.values if is_instance(column, "pandas", "Series") else column
    if type(values) is np.ndarray and (values.dtype == np.float64 or values.dtype.kind == "i"):
        return values.astype(np.float64, copy=False)
    return None
