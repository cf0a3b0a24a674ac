"""The spellings and values that mean "no value"."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from lineal.data.columns.numbers import read_numbers


@dataclass(frozen=True, slots=True)
class Absent:
    """What the user declared missing: as text, and as numbers however they are spelled."""

    texts: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()


@lru_cache(maxsize=16)
def declared(na: tuple[str, ...]) -> Absent:
    if not na:
        return Absent()
    from lineal.data.readers.forking import refuse_if_stuck  # The readers import this file.

    texts = tuple(text.strip() for text in na)
    refuse_if_stuck()
    point, comma = read_numbers(pl.Series(texts))
    numbers = np.where(np.isnan(point), comma, point)
    return Absent(texts, tuple(numbers[~np.isnan(numbers)].tolist()))
