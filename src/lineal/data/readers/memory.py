"""Tables whose rows are in memory: data frames, Arrow tables, mappings and arrays."""

import datetime
import math
import numbers
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Numbers, as_numbers, require_aligned
from lineal.data.readers.common import clean_names, frame_rows
from lineal.data.table import Table
from lineal.errors import LinealError

# NumPy columns stay as they are until they are sliced, so a strided one is never copied whole.
Column: TypeAlias = pl.Series | Numbers


class MemoryTable(Table):
    """Columns that are converted when first asked for, and sliced without a copy."""

    name = "the table"

    def __init__(self, labels: Sequence[object], load: Callable[[int], Column], rows: int) -> None:
        self.columns, self.unnamed = clean_names(labels)
        self.rows = self._height = rows
        self._load = cache(load)
        self._places = {name: place for place, name in enumerate(self.columns)}

    def _columns(self, names: Sequence[str]) -> dict[str, Column]:
        return {name: self._load(self._places[name]) for name in names}

    def _slice(self, columns: Mapping[str, Column], size: int, start: int) -> pl.DataFrame:
        if not columns:
            return pl.DataFrame(height=min(size, self._height - start))
        return pl.DataFrame(
            [_series(name, column[start : start + size]) for name, column in columns.items()]
        )

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        loaded, step = self._columns(columns), self._frame_rows()
        copies = any(isinstance(c, np.ndarray) and not c.flags.contiguous for c in loaded.values())
        run = threads.ordered_map if copies else map
        return run(partial(self._slice, loaded, step), range(0, max(self._height, 1), step))

    def _frame_rows(self) -> int:
        """A large table is cut into an even number of equal frames, so threads finish together."""
        usual = frame_rows(len(self.columns))
        if 4 * self._height <= usual:
            return usual
        pairs = math.ceil(self._height / (4 * usual))  # Slices copy little, so they can be large.
        return math.ceil(self._height / (2 * pairs))

    def head(self) -> pl.DataFrame:
        return self._slice(self._columns(self.columns), 1000, 0)

    def whole(self) -> pl.DataFrame:
        return self._slice(self._columns(self.columns), self._height, 0)


def memory_table(data: Any) -> MemoryTable | None:
    """A frame, an Arrow table or a mapping of columns as a table; None for anything else."""
    if isinstance(data, pl.DataFrame):
        return MemoryTable(data.columns, data.to_series, data.height)
    if is_instance(data, "pandas", "DataFrame"):
        labels = [_flat_label(label) for label in data.columns]
        return MemoryTable(labels, lambda place: _from_pandas(data.iloc[:, place]), len(data))
    if is_instance(data, "pyarrow", "Table") or is_instance(data, "pyarrow", "RecordBatch"):
        return MemoryTable(data.column_names, lambda place: pl.Series(data[place]), len(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _mapping_table({name: data[name] for name in data.dtype.names})
    if isinstance(data, Mapping):
        return _mapping_table(data)
    if hasattr(data, "__arrow_c_stream__"):
        return memory_table(pl.DataFrame(data))
    return None


def array_table(X: Any) -> Table:
    """A matrix as the columns x0, x1, ..."""
    matrix = as_numbers(X, "X")
    if matrix.ndim != 2:
        raise LinealError(f"X must have two dimensions, not {matrix.ndim}.")
    names = [f"x{place}" for place in range(matrix.shape[1])]
    return MemoryTable(names, matrix.T.__getitem__, len(matrix))


def to_polars(frame: Any) -> pl.DataFrame:
    """A pandas or Arrow frame with the names and types that `open_table` would give it."""
    table = memory_table(frame)
    if table is None:
        raise LinealError(f"Expected a data frame, not {type(frame).__name__}.")
    return table.whole()


def is_instance(value: object, module: str, name: str) -> bool:
    """Test for an optional library's class, without importing the library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _series(name: str, column: Column) -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias(name)
    dtype = column.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return pl.Series(name, np.require(column, dtype, ("C", "A")))


def _flat_label(label: object) -> object:
    return "_".join(str(part) for part in label if part != "") if type(label) is tuple else label


def _mapping_table(data: Mapping[Any, Any]) -> MemoryTable:
    require_aligned(*data.values())
    columns = [_from_values(label, values) for label, values in data.items()]
    for label, column in zip(data, columns, strict=True):
        if len(column) != len(columns[0]):
            raise LinealError(
                f"The columns differ in length: {label!r} has {len(column):,} values and "
                f"{next(iter(data))!r} has {len(columns[0]):,}."
            )
    return MemoryTable(list(data), columns.__getitem__, len(columns[0]) if columns else 0)


def _from_values(label: object, values: Any) -> Column:
    if isinstance(values, pl.Series):
        return values
    if is_instance(values, "pandas", "Series"):
        return _from_pandas(values)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim > 1:
        raise LinealError(f"The column {label!r} has {array.ndim} dimensions instead of one.")
    return _from_numpy(np.atleast_1d(array))


def _from_numpy(array: Numbers) -> Column:
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "mM":
        unit = np.datetime_data(array.dtype)[0]
        return pl.Series(array if unit == "ns" else array.astype(f"{array.dtype.kind}8[us]"))
    return _from_objects(array.tolist())


def _from_pandas(column: Any) -> Column:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(column.to_numpy())
    if dtype.name == "category":
        levels = _series("", _from_pandas(dtype.categories.to_series()))
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        labels = levels.cast(pl.String)
        if labels.n_unique() == len(labels) and not labels.null_count():
            labels = labels.cast(pl.Enum(labels))
        return labels.gather(codes)
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:
        instants = _series("", _from_pandas(column.dt.tz_convert(None)))
        try:
            return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(str(dtype.tz))
        except pl.exceptions.PolarsError:  # a fixed offset, which Polars has no name for
            return instants.dt.replace_time_zone("UTC")
    if hasattr(dtype, "numpy_dtype"):  # nullable numbers and booleans
        values = _series("", column.to_numpy(dtype.numpy_dtype, na_value=0))
        missing = column.isna().to_numpy()
        return values.set(pl.Series(missing), None) if missing.any() else values
    if dtype.name.startswith("Sparse"):
        return _from_pandas(column.sparse.to_dense())
    if dtype.name.startswith("period"):
        return _from_pandas(column.dt.to_timestamp())
    return _from_objects(column.to_numpy(object, na_value=None).tolist())


def _from_objects(values: list[Any]) -> pl.Series:
    """Python objects of one kind keep it. A mixture becomes text, like a column of a file."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 or any(kind.__name__ in ("NAType", "NaTType") for kind in kinds):
        values = [None if _is_missing(value) else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds <= {bool, np.bool_}:
        return _converted(values, bool, pl.Boolean())
    try:
        if all(issubclass(kind, numbers.Integral) for kind in kinds):
            return _converted(values, int, pl.Int64())
        if all(issubclass(kind, numbers.Real) or kind.__name__ == "Decimal" for kind in kinds):
            return _converted(values, float, pl.Float64())
        if len(kinds) == 1 and issubclass(kinds.pop(), datetime.date | datetime.timedelta):
            return pl.Series(values)
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        pass  # too large, or in several time zones: text holds them all
    return _converted(values, _text, pl.String())


def _converted(values: list[Any], convert: Callable[[Any], Any], dtype: pl.DataType) -> pl.Series:
    return pl.Series([None if value is None else convert(value) for value in values], dtype=dtype)


def _text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return type(value).__name__ in ("NAType", "NaTType")
