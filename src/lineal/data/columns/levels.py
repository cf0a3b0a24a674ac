"""A column as codes into its distinct values, and those values as the labels of levels."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from lineal.arrays import Integers
from lineal.data.coded import arrow_codes
from lineal.data.columns.labels import BLANKS, tidied
from lineal.data.series import is_category
from lineal.summary.block import Factor, Label

# Among labels that are joined by bars, these show one that has to be tidied.
# They go by a character that they contain, which is much quicker to look for.
_UNTIDY = {" ": (" |", "| "), ".": (".0|", ".00|"), ",": (",0|", ",00|"), "|": ("||",)}
_FIRST_ROWS = 1024
_WORTH_ARROW = 30_000  # rows. Arrow encodes text twice as fast as Polars, but is slow to import.
_EXACT = 2.0**53


def factorise(series: pl.Series) -> tuple[Integers, pl.Series]:
    """Codes, and the distinct values that they point to. All are used; null is a value."""
    if len(series) <= _FIRST_ROWS and is_category(series.dtype):
        series = series.cast(pl.String)  # Polars takes longer to hand over its own codes.
    if series.dtype == pl.String:
        return _factorise_text(series.fill_null("") if series.null_count() else series)
    keys = _small_keys(series)
    return _by_hashing(series) if keys is None else _by_keys(series, keys)


def _factorise_text(series: pl.Series) -> tuple[Integers, pl.Series]:
    """The first rows usually hold every value, so only the cells that they miss are searched."""
    first = series.head(_FIRST_ROWS).to_list()
    places = {text: place for place, text in enumerate(dict.fromkeys(first))}
    distinct = pl.Series(list(places), dtype=pl.String)
    if len(first) == len(series):
        return np.fromiter(map(places.__getitem__, first), np.intp, len(first)), distinct
    if len(places) > _FIRST_ROWS // 2:
        return _by_hashing(series)
    coded = series.cast(pl.Enum(distinct), strict=False).to_physical()
    if not coded.null_count():
        return coded.to_numpy().astype(np.intp), distinct
    missed, codes = coded.is_null(), coded.fill_null(0).to_numpy().astype(np.intp)
    more_codes, more = _by_hashing(series.filter(missed))
    codes[missed.to_numpy()] = more_codes + len(distinct)
    return codes, distinct.append(more)


def _by_keys(series: pl.Series, keys: Integers) -> tuple[Integers, pl.Series]:
    """Factorise by small whole numbers that are equal where the cells are."""
    example = np.full(int(keys.max(initial=0)) + 1, -1, dtype=np.int32)
    example[keys] = np.arange(len(keys), dtype=np.int32)
    used = example >= 0
    codes = keys if used.all() else (np.cumsum(used, dtype=np.int32) - 1).take(keys)
    return codes, series[example[used]]


def _by_hashing(series: pl.Series) -> tuple[Integers, pl.Series]:
    from lineal.data.readers.forking import refuse_if_stuck  # The readers import this file.

    refuse_if_stuck()
    if series.dtype == pl.String and len(series) > _WORTH_ARROW:
        views = series.to_arrow(compat_level=pl.CompatLevel.newest())  # which copies no text
        codes, distinct = arrow_codes(views)
        return codes, pl.Series(series.name, distinct)
    rows = series.to_frame("cell").with_row_index("row")
    first_rows = rows.select(pl.col("row").first().over("cell")).to_series()
    return _by_keys(series, first_rows.to_numpy().astype(np.intp))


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
    physical = series if series.dtype.is_numeric() else series.to_physical()
    if physical.dtype == pl.Boolean or physical.null_count() == len(physical):
        low, high = 0, 1
    elif physical.dtype.is_integer():
        low, high = (int(str(edge)) for edge in (physical.min(), physical.max()))
    else:
        return None
    if high - low > 4 * len(series) + 100_000 or max(-low, high) > _EXACT:
        return None
    wide = physical.cast(pl.Int64)
    keys = (wide.fill_null(high + 1) if wide.null_count() else wide).to_numpy()
    return keys - low if low else keys


def trimmed(texts: pl.Series) -> pl.Series:
    return (texts.fill_null("") if texts.null_count() else texts).str.strip_chars(BLANKS)


def as_labels(values: pl.Series) -> tuple[list[str], bool]:
    """One spelling for each value, so that 1, 1.0 and " 1" are one level.

    It also tells whether all were tidy as they came, so that distinct values kept distinct labels.
    """
    dtype = values.dtype
    if dtype.is_float():
        values = pl.Series(values.to_numpy() + 0.0, nan_to_null=True)  # The sum turns -0 into 0.
    texts = (values.cast(pl.Int64) if dtype == pl.Duration else values).cast(pl.String)
    if dtype == pl.Datetime:
        texts = texts.str.replace(r"( 00:00:00)?\.0+$", "")
    labels: list[str] = texts.to_list()
    if texts.null_count():
        return tidy_labels([label or "" for label in labels])
    return (labels, True) if dtype.is_integer() else tidy_labels(labels)


def tidy_labels(labels: list[str]) -> tuple[list[str], bool]:
    """`as_labels` for texts."""
    joined = f"|{'|'.join(labels)}|"
    signs = (sign for mark, own in _UNTIDY.items() if mark in joined for sign in own)
    if joined.isascii() and joined.isprintable() and not any(map(joined.__contains__, signs)):
        return labels, True
    return list(map(tidied, labels)), False


def relabelled(codes: Integers, labels: Sequence[Label]) -> Factor:
    """A factor in which the codes of equal labels are joined."""
    if len(set(labels)) == len(labels):
        return Factor(codes, labels)
    places: dict[Label, int] = {}
    joined = np.array([places.setdefault(label, len(places)) for label in labels])
    return Factor(joined.take(codes), list(places))


def renamed(factor: Factor, names: Mapping[str, str]) -> Factor:
    if not names:
        return factor
    return relabelled(factor.codes, [names.get(str(label), label) for label in factor.labels])
