"""A pandas column of words as codes into its distinct texts, which is how a model needs it.

pandas finds these much faster than it hands each cell to Polars.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count
from typing import Any

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Integers

_TEXT_TYPES = ("str", "string", "string[pyarrow]", "large_string[pyarrow]")
_STRING = pl.String()
_HASHING_COST = 40  # of a cell, in multiply-adds
_FEW_LEVELS = 50
_FIRST_ROWS = 1024


@dataclass(frozen=True, slots=True)
class Coded:
    codes: Integers
    texts: list[str]  # distinct and all in use; a missing cell is empty
    dtype: pl.DataType  # an Enum if the column declares the order of its levels

    def __len__(self) -> int:
        return len(self.codes)


def coded(values: Any) -> Coded | None:
    """A pandas column's array, if it holds text or categories that are text. Otherwise None."""
    if isinstance(values, np.ndarray):
        return _of_objects(values) if values.dtype.kind == "O" else None
    if (name := values.dtype.name) == "category":
        return _of_categories(values)
    if name not in _TEXT_TYPES:
        return None
    if getattr(values.dtype, "storage", None) != "pyarrow":
        return _of_objects(np.asarray(values, object))
    codes, distinct = arrow_codes(values.__arrow_array__().combine_chunks())
    return _merged(codes, [text or "" for text in distinct.to_pylist()], _STRING)


def arrow_codes(cells: Any) -> tuple[Integers, Any]:
    """For an Arrow array, codes and its distinct values. Each thread encodes a share of it."""
    shares = threads.shares(len(cells), _HASHING_COST)
    parts = [*threads.ordered_map(lambda own: cells[own].dictionary_encode("encode"), shares)]
    if len(parts) == 1:
        return parts[0].indices.to_numpy().astype(np.intp), parts[0].dictionary
    import pyarrow as pa

    joint = pa.concat_arrays([part.dictionary for part in parts]).dictionary_encode("encode")
    ends = np.cumsum([len(part.dictionary) for part in parts])
    places = np.split(joint.indices.to_numpy().astype(np.intp), ends)
    codes = np.empty(len(cells), np.intp)

    def renumber(k: int) -> None:
        # NumPy writes straight into `out` only in a mode that cannot raise.
        places[k].take(parts[k].indices.to_numpy(), out=codes[shares[k]], mode="clip")

    list(threads.ordered_map(renumber, range(len(parts))))
    return codes, joint.dictionary


def _of_objects(objects: Any) -> Coded | None:
    """Equal cells are mostly the very same object, and addresses are quick to compare."""
    import pandas as pd

    codes, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
    examples = np.empty(len(addresses), np.intp)
    # The codes go by first appearance, and the first rows mostly hold them all.
    has_all = len(codes) > 4 * _FIRST_ROWS and len(addresses) - 1 in codes[:_FIRST_ROWS]
    seen = codes[:_FIRST_ROWS] if has_all else codes
    examples[seen] = np.arange(len(seen))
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
    codes = np.add(values.codes, 1, dtype=np.intp)  # pandas gives a missing cell the code -1.
    used = np.bincount(codes, minlength=len(levels) + 1) > 0
    texts = list(compress(["", *levels], used.tolist()))
    dtype = _enum(*levels) if len(levels) <= _FEW_LEVELS else pl.Enum(levels)
    return _merged((used.cumsum() - 1).take(codes), texts, dtype)


@lru_cache(maxsize=256)
def _enum(*levels: str) -> pl.Enum:
    """Polars is slow to make one, and many columns have the same few levels."""
    return pl.Enum(levels)


def _are_texts(objects: Iterable[object]) -> bool:
    return set(map(type, objects)) <= {str}


def _merged(codes: Integers, texts: list[str], dtype: pl.DataType) -> Coded:
    """With one code for equal texts."""
    distinct = list(dict.fromkeys(texts))
    if len(distinct) < len(texts):
        places = dict(zip(distinct, count()))
        codes = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts)).take(codes)
    return Coded(codes.astype(np.intp, copy=False), distinct, dtype)
