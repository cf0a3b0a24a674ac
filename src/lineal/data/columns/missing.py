"""The spellings and values that mean "no value"."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from lineal.data.columns.numbers import read_numbers
from lineal.summary.block import MISSING

_NEVER_WORDS = (
    {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "null", "(null)", r"\n"}
    | {"#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
    | {"#spill!", "#calc!", "#error!"}
    # What Excel writes for #N/A and #VALUE! in other languages.
    | {"#nv", "#n/d", "#n/b", "#н/д", "#wert!", "#valeur!", "#valor!", "#¡valor!", "#valore!"}
)
# What is missing among words. Here the case counts, since Na is sodium and Nan is a name.
WORDS = frozenset({*_NEVER_WORDS, *map(str.upper, _NEVER_WORDS), "NaN", "N/a", "NaT", MISSING})
# What is missing among numbers, dates, times and booleans, in lower case.
SPELLINGS = frozenset(
    {*_NEVER_WORDS, MISSING, "", "-nan", "+nan", "nat", "none", "nil", "missing", "0000-00-00"}
    | {"?", ":", ".", "..", "...", "…", "-", "--", "---", "–", "—"}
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
    numbers = pl.Series(texts).cast(pl.Float64, strict=False).to_numpy()
    if np.isnan(numbers).any():  # The parsers need Polars' threads, which a forked process lacks.
        point, comma = read_numbers(pl.Series(texts))
        numbers = np.where(np.isnan(point), comma, point)
    return Absent(texts, tuple(numbers[~np.isnan(numbers)].tolist()))
