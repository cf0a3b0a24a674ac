"""Numbers, indices and labels from a model file, with their shapes and types checked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.checking import require, typed
from lineal.summary.block import Label

Document = Mapping[str, Any]


def read_floats(saved: Any, *shape: int, gaps: bool = False) -> Floats:
    values = np.array(saved, np.float64)
    require(values.shape == shape or values.size == 0 in shape, "the size of an array")
    if not (gaps or np.isfinite(values).all()):
        raise ValueError("a number is missing")
    return values.reshape(shape)


def read_number(saved: Any) -> float:
    return float(read_floats(saved))


def read_indices(saved: Any, bound: int) -> Integers:
    require(all(type(index) is int and 0 <= index < bound for index in saved), "an index")
    return np.array(saved, np.intp)


def read_label(saved: Any) -> Label:
    return saved if isinstance(saved, str) else tuple(typed(part, str) for part in saved)
