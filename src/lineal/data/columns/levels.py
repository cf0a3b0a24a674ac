"""A column as codes into its distinct values, and those values as the labels of levels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lineal.arrays import Integers
from lineal.summary.block import MISSING, Factor

_UNTIDY = r"^[\x00- ]|[\x00- ]$|[^\x00-\x7f]|[.,]00?$|^$"
_BLANKS = "\0\t\n\v\f\r \x85\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_WHOLE = r"^(-?[0-9]+)[.,]00?$"
_EXACT = 2.0**53


def factorise(series: pl.Series) -> tuple[Integers, pl.Series]:
    """Codes, and the distinct values that they point to. All are used; null is a value."""
    if series.dtype == pl.String:
        # Categories of its own, as Polars' shared ones would grow with every call.
        series = series.fill_null("") if series.null_count() else series
        coded = series.cast(pl.Categorical(pl.Categories.random()))
        keys: Integers | None = coded.to_physical().to_numpy().astype(np.intp)
    else:
        keys = _small_keys(series)
    if keys is None:
        distinct = series.unique(maintain_order=True)
        places = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
        return series.replace_strict(distinct, places).to_numpy(), distinct
    example = np.full(int(keys.max(initial=0)) + 1, -1, dtype=np.int32)
    example[keys] = np.arange(len(keys), dtype=np.int32)
    used = example >= 0
    codes = keys if used.all() else (np.cumsum(used, dtype=np.int32) - 1).take(keys)
    return codes, series.gather(example[used])


def crossed(factors: Sequence[Factor]) -> Factor:
    """One factor of the combinations that occur. A single factor gives itself."""
    if len(factors) == 1:
        return factors[0]
    codes = np.zeros(len(factors[0].codes), dtype=np.int64)
    labels: list[tuple[str, ...]] = [()]
    for factor in factors:
        size = max(len(factor.labels), 1)
        joined, used = factorise(pl.Series(codes * size + factor.codes))
        labels = [(*labels[key // size], str(factor.labels[key % size])) for key in used.to_list()]
        codes = joined.astype(np.int64)
    return Factor(codes, labels)


def _small_keys(series: pl.Series) -> Integers | None:
    """Values as offsets into a table of about the column's size, where that is possible."""
    physical = series.to_physical()
    if physical.dtype == pl.Boolean or physical.null_count() == len(physical):
        return physical.cast(pl.Int64).fill_null(2).to_numpy()
    if not physical.dtype.is_integer():
        return None
    low, high = (int(str(edge)) for edge in (physical.min(), physical.max()))
    if high - low > 4 * len(series) + 100_000 or max(-low, high) > _EXACT:
        return None
    wide = physical.cast(pl.Int64)
    keys = (wide.fill_null(high + 1) if wide.null_count() else wide).to_numpy()
    return keys - low if low else keys


def trimmed(texts: pl.Series) -> pl.Series:
    return (texts.fill_null("") if texts.null_count() else texts).str.strip_chars(_BLANKS)


def as_labels(values: pl.Series) -> pl.Series:
    """One spelling for each value, so that 1, 1.0 and " 1" are one level. Null is empty text."""
    if values.dtype.is_float():
        values = (values + 0.0).fill_nan(None)
    texts = values.cast(pl.Int64) if values.dtype == pl.Duration else values
    texts = texts.cast(pl.String)
    if values.dtype == pl.Datetime:
        texts = texts.str.replace(r"( 00:00:00)?\.0+$", "")
    if not texts.null_count() and (values.dtype.is_integer() or not _any(texts, _UNTIDY)):
        return texts
    texts = trimmed(texts).str.normalize("NFC").str.replace_all("[\xa0\u202f]", " ")
    return texts.str.replace(_WHOLE, "${1}").replace("", MISSING)


def _any(texts: pl.Series, pattern: str) -> bool:
    return bool(texts.str.contains(pattern).any())


def without_repeats(codes: Integers, labels: pl.Series) -> tuple[Integers, pl.Series]:
    """Join the codes whose labels are equal."""
    if labels.n_unique() == len(labels):
        return codes, labels
    joined, distinct = factorise(labels)
    return joined.take(codes), distinct
