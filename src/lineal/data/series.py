"""One column, from NumPy, pandas, Arrow or plain Python, as a Polars series.

A categorical stays one. It becomes an Enum if its source declares the order of its levels, and a
Categorical otherwise. In both cases the levels are text, even if they were numbers.
"""

import datetime
import json
import numbers
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from lineal.arrays import Integers, Numbers
from lineal.errors import LinealError, needs_extra

# NumPy numbers stay as they are until they are sliced, so a strided column is never copied whole.
Column: TypeAlias = pl.Series | Numbers

_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)")
_CATEGORY_TYPES = frozenset([pl.Categorical, pl.Enum])
_TEXT_TYPES = _CATEGORY_TYPES | {pl.String}


def is_category(dtype: pl.DataType) -> bool:
    return type(dtype) in _CATEGORY_TYPES


def is_text(dtype: pl.DataType) -> bool:
    """Categories count too, since their levels are text."""
    return type(dtype) in _TEXT_TYPES


def is_instance(value: object, module: str, name: str) -> bool:
    """Test for an optional library's class, without importing the library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def as_series(values: Any, role: str) -> pl.Series:
    """Any one-dimensional values. `role` names them in a refusal."""
    return named(role, as_column(values, role))


def is_stored_number(column: Column) -> bool:
    """Whether the column is numbers or booleans that lie side by side in memory."""
    if isinstance(column, np.ndarray):
        return column.flags.c_contiguous
    return (column.dtype.is_numeric() or column.dtype == pl.Boolean) and column.n_chunks() == 1


def named(name: str, column: Column) -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias(name)
    dtype, flags = column.dtype, column.flags
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        column = column.astype(np.float32 if dtype.itemsize < 4 else np.float64)
    elif not (dtype.isnative and flags.c_contiguous and flags.aligned):
        column = column.astype(dtype.newbyteorder("="), order="C")
    return pl.Series(name, column)


def as_column(values: Any, role: str) -> Column:
    """Like `as_series`, but NumPy numbers are left for the caller to slice."""
    if isinstance(values, pl.Series):
        return from_polars(values)
    if is_instance(values, "pandas", "Series") or is_instance(values, "pandas", "Index"):
        return from_pandas(values)
    if is_instance(values, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas_array(values)
    if is_instance(values, "pyarrow", "Array") or is_instance(values, "pyarrow", "ChunkedArray"):
        return from_arrow(values)
    if hasattr(type(values), "__dask_graph__"):
        return as_column(values.compute(), role)
    if getattr(values, "shape", ())[1:] == (1,) and hasattr(type(values), "columns"):
        return as_column(values[next(iter(values.columns))], role)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.shape[1:] not in ((), (1,)):
        raise LinealError(f"{role} must hold one value a row, but its shape is {array.shape}.")
    return _from_numpy(array.reshape(-1))


def from_polars(series: pl.Series) -> pl.Series:
    if not series.dtype.is_extension():
        return series
    import pyarrow as pa

    table = pa.table(series.to_frame())
    return from_arrow(table[0], table.field(0))


def from_pandas(column: Any) -> Column:
    """A pandas series or index."""
    if isinstance(column.dtype, np.dtype):
        return _from_numpy(column.values)
    return _from_pandas_array(column.array)


def _from_pandas_array(array: Any) -> Column:
    dtype = array.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return from_arrow(array.__arrow_array__())
    if dtype.name == "category":
        return categories(from_pandas(dtype.categories), array.codes, declared=True)
    if getattr(dtype, "tz", None) is not None:
        instants = named("", _from_numpy(array.tz_convert(None).to_numpy()))
        return _in_zone(instants, str(dtype.tz))
    if dtype.name.startswith("period"):
        return _from_numpy(array.to_timestamp().to_numpy())
    if dtype.name.startswith("Sparse") or dtype.kind in "mM":
        return _from_numpy(np.asarray(array))
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # These can hold pandas' NA.
        values = named("", array.to_numpy(dtype.numpy_dtype, na_value=0))
        missing = np.flatnonzero(array.isna())
        return values.scatter(missing, None) if len(missing) else values
    return _from_objects(array.to_numpy(object, na_value=None).tolist())


def from_arrow(array: Any, field: Any = None, declared: bool = False) -> pl.Series:
    """An Arrow column, even of a type that Polars lacks.

    `declared` says that a dictionary is in a chosen order, though its type is not marked so.
    """
    import pyarrow as pa

    kind = array.type
    if frequency := _period_frequency(kind, field):
        with needs_extra("test", "A column of pandas periods"):
            import pandas as pd
        return named("", _from_pandas_array(pd.PeriodDtype(frequency).__from_arrow__(array)))
    if polars_reads(kind):
        return pl.Series("", array)
    if isinstance(array, pa.ChunkedArray):
        array = _in_one_piece(array)
    if pa.types.is_dictionary(kind):
        codes = pl.Series(array.indices).cast(pl.Int64).fill_null(-1).to_numpy()
        return categories(from_arrow(array.dictionary), codes, declared or kind.ordered)
    if pa.types.is_timestamp(kind):
        return _in_zone(pl.Series(array.view(pa.timestamp(kind.unit))), kind.tz)
    if pa.types.is_decimal(kind):  # Arrow's own cast to a float can be off by the last digit.
        return pl.Series(array.cast(pa.string())).cast(pl.Float64)
    storage = getattr(kind, "storage_type", kind)
    if storage.num_fields and polars_reads(storage):
        return pl.Series("", array.storage)
    return _from_objects(array.to_pylist())


def _in_one_piece(chunked: Any) -> Any:
    import pyarrow as pa

    kind = chunked.type
    if chunked.num_chunks == 1 or not len(chunked):
        return chunked.chunk(0) if chunked.num_chunks else pa.nulls(0, kind)
    if pa.types.is_dictionary(kind):  # Together, the chunks may have more levels than each has.
        levels = pa.large_string() if kind.value_type == pa.string_view() else kind.value_type
        chunked = chunked.cast(pa.dictionary(pa.int32(), levels, kind.ordered))
    return chunked.combine_chunks()


def polars_reads(kind: Any) -> bool:
    """Whether Polars takes this Arrow type as it is, and loses nothing."""
    from pyarrow import BaseExtensionType, types

    if types.is_large_string(kind) or types.is_floating(kind) or types.is_integer(kind):
        return True
    if types.is_timestamp(kind):
        return not (kind.tz or "").startswith(("+", "-"))
    lacking = (
        types.is_dictionary,
        types.is_decimal256,
        types.is_interval,
        types.is_union,
        types.is_run_end_encoded,
        types.is_list_view,
        types.is_large_list_view,
    )
    if isinstance(kind, BaseExtensionType) or any(test(kind) for test in lacking):
        return False
    return all(polars_reads(kind.field(place).type) for place in range(kind.num_fields))


def _period_frequency(kind: Any, field: Any) -> str | None:
    """Arrow knows pandas' periods as a type once pandas has used one, and before that by a tag."""
    tags = (field.metadata if field is not None else None) or {}
    if tags.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(tags[b"ARROW:extension:metadata"])["freq"])
    return str(kind.freq) if getattr(kind, "extension_name", None) == "pandas.period" else None


def categories(levels: Column, codes: Integers, declared: bool) -> pl.Series:
    """The level that each code points to. The code -1 stands for a missing value."""
    labels = named("", levels).cast(pl.String)
    dtype: pl.DataType = pl.Categorical()
    if declared:
        try:
            dtype = pl.Enum(labels)
        except (TypeError, ValueError):  # A level is null, or two are spelled alike.
            dtype = pl.Enum(labels.drop_nulls().unique(maintain_order=True))
    places = codes.astype(np.uint32)
    if codes.min(initial=0) < 0:
        places[codes < 0] = len(labels)
        labels = labels.extend_constant(None, 1)
    return labels.cast(dtype)[pl.Series("", places)]


def _in_zone(instants: pl.Series, zone: str) -> pl.Series:
    """Times that are stored in UTC, with the clock of their zone.

    Polars has no zone for an offset such as +05:30. Text holds both the clock and the offset.
    """
    instants = instants.alias("").dt.convert_time_zone("UTC")
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups()
        if minutes != "00":
            clocks = instants.dt.offset_by(f"{sign.strip('+')}{hours}h{minutes}m")
            return clocks.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{sign}{hours}:{minutes}")
        zone = f"Etc/GMT{-int(sign + hours):+}"  # These names have the opposite sign.
    with suppress(pl.exceptions.PolarsError):
        return instants.dt.convert_time_zone(zone)
    return instants


def _from_numpy(array: Numbers) -> Column:
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "mM":
        unit = np.datetime_data(array.dtype)[0]
        return pl.Series(array if unit == "ns" else array.astype(f"{array.dtype.kind}8[us]"))
    return _from_objects(array.tolist())


def _from_objects(values: list[Any]) -> pl.Series:
    """Python objects of one kind keep it. A mixture becomes text, like a column of a file."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 or any(kind.__name__ in ("NAType", "NaTType") for kind in kinds):
        values = [None if type(value) is not str and _is_gap(value) else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds <= {bool, np.bool_}:
        return _converted(values, bool, pl.Boolean())
    # Text can hold what these cannot, such as huge integers and times from several zones.
    with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
        if kinds in ({np.datetime64}, {np.timedelta64}):
            return named("", _from_numpy(np.array(values, f"{np.dtype(kinds.pop()).kind}8[us]")))
        if all(issubclass(kind, numbers.Integral) for kind in kinds):
            return _converted(values, int, pl.Int64())
        if all(issubclass(kind, numbers.Real) or kind.__name__ == "Decimal" for kind in kinds):
            return _converted(values, float, pl.Float64())
        if len(kinds) == 1 and issubclass(kinds.pop(), datetime.date | datetime.timedelta):
            zones = {str(getattr(value, "tzinfo", None)) for value in values if value is not None}
            if len(zones) == 1:
                series = pl.Series(values)
                return series if zones == {"None"} else _in_zone(series, zones.pop())
    return _converted(values, _text, pl.String())


def _converted(values: list[Any], convert: Callable[[Any], Any], dtype: pl.DataType) -> pl.Series:
    return pl.Series([None if value is None else convert(value) for value in values], dtype=dtype)


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as Python prints its values, for an output that cannot hold its type."""
    return _converted(cells.to_list(), _text, pl.String()).alias(cells.name)


def _text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _is_gap(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return type(value).__name__ in ("NAType", "NaTType")
