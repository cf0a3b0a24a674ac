"""The labels of groups, back in their column's own type."""

from collections.abc import Sequence

import polars as pl

from lineal.data.columns.evidence import Evidence, Kind
from lineal.summary.block import MISSING


def group_column(name: str, labels: Sequence[str], evidence: Evidence, kind: Kind) -> pl.Series:
    """Labels stay text wherever a conversion would lose one, or join two."""
    texts = pl.Series(name, [None if label == MISSING else label for label in labels], pl.String)
    for dtype in _types_to_try(evidence, kind):
        typed = _convert(texts, dtype)
        if (typed.null_count(), typed.n_unique()) == (texts.null_count(), texts.n_unique()):
            return typed
    return texts


def _types_to_try(evidence: Evidence, kind: Kind) -> list[pl.DataType]:
    stored = sorted(
        (dtype for dtype in evidence.dtypes if dtype not in (pl.String, pl.Null)), key=str
    )
    if stored:
        return stored
    if kind == "number":
        return [pl.Int64(), pl.Float64()]
    return [pl.Boolean()] if kind == "boolean" else []


def _convert(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Boolean:
        truths = {"true": True, "false": False}
        return texts.replace_strict(truths, default=None, return_dtype=pl.Boolean)
    if dtype == pl.Date:
        return texts.str.to_date("%Y-%m-%d", strict=False)
    if dtype == pl.Time:
        return texts.str.to_time("%H:%M:%S%.f", strict=False)
    if isinstance(dtype, pl.Datetime):
        whole = texts.str.replace(r"^[0-9-]+$", "${0} 00:00:00")
        pattern = "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
        return whole.str.to_datetime(pattern, time_unit=dtype.time_unit, strict=False).cast(dtype)
    if dtype == pl.Duration:
        return texts.cast(pl.Int64, strict=False).cast(dtype)
    return texts.cast(dtype, strict=False)
