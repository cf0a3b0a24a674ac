"""Other spellings of a trained level, which come from reading the same data with another tool."""

from collections.abc import Callable, Collection, Hashable

import numpy as np
import polars as pl

from lineal.data.columns.missing import SPELLINGS
from lineal.design.levels import as_number
from lineal.summary.block import MISSING, Factor


def as_trained(factor: Factor, trained: Collection[str], dtype: pl.DataType) -> Factor:
    """Give an unseen label the name of the one trained level that it can stand for."""
    labels = [str(label) for label in factor.labels]
    unseen = [label for label in labels if label not in trained]
    if not unseen:
        return factor
    names = _matches(unseen, trained, lambda label: label.lower() in SPELLINGS or None)
    # `NA` and `None` are different words: only a null stands for either.
    names = {label: name for label, name in names.items() if MISSING in (label, name)}
    if dtype == pl.Boolean:
        names |= _matches(unseen, trained, str.lower)
    elif dtype.is_numeric():
        names |= _matches(unseen, trained, as_number)
    else:  # a spreadsheet saves 007 as 7
        stripped = [label for label in unseen if label == _without_zeros(label)]
        names |= _matches(stripped, trained, _without_zeros)
    if not names:
        return factor
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(names.get(label, label), len(places)) for label in labels])
    return Factor(codes.take(factor.codes), list(places))


def _without_zeros(label: str) -> str | None:
    return (label.lstrip("0") or "0") if label.isdecimal() else None


def _matches(
    unseen: Collection[str], trained: Collection[str], key: Callable[[str], Hashable]
) -> dict[str, str]:
    """Pair labels with the only trained level of the same key. A key of None pairs nothing."""
    keys = {label: found for label in unseen if (found := key(label)) is not None}
    if not keys:
        return {}
    levels: dict[Hashable, list[str]] = {}
    for level in trained:
        levels.setdefault(key(level), []).append(level)
    return {label: levels[own][0] for label, own in keys.items() if len(levels.get(own, ())) == 1}
