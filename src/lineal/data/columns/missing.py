"""The spellings and values that mean "no value"."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from lineal.data.columns.numbers import read_numbers

# In lower case. They are missing among numbers, dates and booleans, and words among words.
SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "+nan", "nat", "null", "(null)"}
    | {"none", "nil", "missing", "(missing)", r"\n", "?", ".", "..", "...", "…"}
    | {"-", "--", "---", "–", "—", "#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!"}
    | {"#num!", "#null!", "#name?", "#spill!", "#calc!", "#error!", "0000-00-00"}
    # What Excel writes for #N/A and #VALUE! in other languages.
    | {"#nv", "#n/d", "#n/b", "#н/д", "#wert!", "#valeur!", "#valor!", "#¡valor!", "#valore!"}
)


@dataclass(frozen=True, slots=True)
class Absent:
    """What the user declared missing: as text, and as numbers however they are spelled."""

    texts: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()


@lru_cache(maxsize=16)
def declared(na: tuple[str, ...]) -> Absent:
    if not na:
        return Absent()
    texts = tuple(text.strip() for text in na)
    point, comma = read_numbers(pl.Series(texts))
    numbers = np.where(np.isnan(point), comma, point)
    return Absent(texts, tuple(numbers[~np.isnan(numbers)].tolist()))
