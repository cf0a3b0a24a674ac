"""A pandas column of words as codes into its distinct texts, which is how a model needs it.

pandas finds these much faster than it hands each cell to Polars.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, count
from typing import Any

import numpy as np
import polars as pl

from lineal.arrays import Integers

_TEXT_TYPES = ("str", "string", "string[pyarrow]", "large_string[pyarrow]")
_STRING = pl.String()


@dataclass(frozen=True, slots=True)
class Coded:
    codes: Integers
    texts: list[str]  # distinct and all in use; a missing cell is empty
    dtype: pl.DataType  # an Enum if the column declares the order of its levels

    def __len__(self) -> int:
        return len(self.codes)


def coded(values: Any) -> Coded | None:
    """A pandas series' `values`, if they are text or categories that are text. Otherwise None."""
    if isinstance(values, np.ndarray):
        return _of_objects(values) if values.dtype.kind == "O" else None
    if (name := values.dtype.name) == "category":
        return _of_categories(values)
    if name not in _TEXT_TYPES:
        return None
    if getattr(values.dtype, "storage", None) != "pyarrow":
        return _of_objects(np.asarray(values, object))
    encoded = values.__arrow_array__().combine_chunks().dictionary_encode("encode")
    texts = [text or "" for text in encoded.dictionary.to_pylist()]
    return _merged(encoded.indices.to_numpy(), texts, _STRING)


def _of_objects(objects: Any) -> Coded | None:
    """Equal cells are mostly the very same object, and addresses are quick to compare."""
    import pandas as pd

    codes, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
    examples = np.empty(len(addresses), np.intp)
    examples[codes] = np.arange(len(codes))
    distinct = objects[examples]
    if not _are_texts(texts := distinct.tolist()):
        distinct[pd.isna(distinct)] = ""
        if not _are_texts(texts := distinct.tolist()):
            return None
    return _merged(codes, texts, _STRING)


def _of_categories(values: Any) -> Coded | None:
    levels = values.dtype.categories.tolist()
    if not (levels and _are_texts(levels)):
        return None
    codes = values.codes.astype(np.intp) + 1  # pandas gives a missing cell the code -1.
    used = np.bincount(codes, minlength=len(levels) + 1) > 0
    texts = list(compress(["", *levels], used.tolist()))
    return _merged((used.cumsum() - 1).take(codes), texts, pl.Enum(levels))


def _are_texts(objects: Iterable[object]) -> bool:
    return set(map(type, objects)) <= {str}


def _merged(codes: Integers, texts: list[str], dtype: pl.DataType) -> Coded:
    """With one code for equal texts."""
    distinct = list(dict.fromkeys(texts))
    if len(distinct) < len(texts):
        places = dict(zip(distinct, count()))
        codes = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts)).take(codes)
    return Coded(codes.astype(np.intp, copy=False), distinct, dtype)
