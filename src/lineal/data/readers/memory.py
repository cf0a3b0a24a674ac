"""Tables whose rows are in memory: data frames, Arrow tables, mappings, records and arrays."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import as_numbers, require_aligned
from lineal.data.coded import Coded, coded
from lineal.data.readers.common import clean_names, frame_rows
from lineal.data.series import (
    Column,
    as_column,
    from_arrow,
    from_pandas,
    from_polars,
    is_category,
    is_instance,
    is_stored_number,
    named,
)
from lineal.data.table import HEAD_ROWS, Table, no_columns
from lineal.errors import LinealError

_LONG_ROWS = 50_000


class MemoryTable(Table):
    """Columns that are converted when first asked for, and sliced without a copy."""

    name = "the table"

    def __init__(self, labels: Sequence[object], load: Callable[[int], Column], rows: int) -> None:
        self.columns, self.unnamed = clean_names(labels)
        self.rows = self._height = rows
        self._load = load
        self._places = {name: place for place, name in enumerate(self.columns)}
        self._loaded: dict[str, Column] = {}
        self._step = _frame_rows(rows, len(labels))

    def _columns(self, names: Sequence[str]) -> dict[str, Column]:
        for name in names:
            if name not in self._loaded:
                column = self._load(self._places[name])
                # A table of one frame is converted once, and then serves every pass as it is.
                self._loaded[name] = named(name, column) if self._height <= self._step else column
        return {name: self._loaded[name] for name in names}

    def _slice(self, columns: Mapping[str, Column], size: int, start: int) -> pl.DataFrame:
        if not columns:
            return no_columns(min(size, self._height - start))
        if self._height <= self._step:
            return pl.DataFrame(list(columns.values())).slice(start, size)
        return pl.DataFrame(
            [named(name, column[start : start + size]) for name, column in columns.items()]
        )

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        loaded, starts = self._columns(columns), range(0, max(self._height, 1), self._step)
        copies = any(isinstance(c, np.ndarray) and not c.flags.contiguous for c in loaded.values())
        run = threads.ordered_map if copies else map
        return run(partial(self._slice, loaded, self._step), starts)

    def head(self) -> pl.DataFrame:
        return self._slice(self._columns(self.columns), HEAD_ROWS, 0)

    def column(self, name: str) -> Column | Coded:
        column = self._loaded[name] if name in self._loaded else self._load(self._places[name])
        # A view of plain numbers spares several calls to Polars.
        if isinstance(column, pl.Series) and type(column.dtype) in (pl.Float64, pl.Int64):
            return column if column.has_nulls() else column.to_numpy()
        return column

    def is_quick_at_once(self, name: str) -> bool:
        return name in self._places and is_stored_number(self._columns([name])[name])

    def whole(self) -> pl.DataFrame:
        return self._slice(self._columns(self.columns), self._height, 0)


def _frame_rows(height: int, width: int) -> int:
    """A large table is cut into an even number of equal frames, so threads finish together."""
    usual = frame_rows(width)
    if 4 * height <= usual:
        return usual
    pairs = math.ceil(height / (4 * usual))  # Slices copy little, so they can be large.
    return math.ceil(height / (2 * pairs))


def memory_table(data: Any) -> MemoryTable | None:
    """A frame, an Arrow table, columns by name or rows by name. None for anything else."""
    if isinstance(data, pl.DataFrame):
        columns = data.get_columns()
        return MemoryTable(data.columns, lambda place: from_polars(columns[place]), data.height)
    if is_instance(data, "pandas", "DataFrame"):
        return _PandasTable(data)
    if is_instance(data, "pandas", "Series"):
        return _records_table([dict(zip(map(_flat_label, data.index), data, strict=True))])
    if is_instance(data, "pyarrow", "Table") or is_instance(data, "pyarrow", "RecordBatch"):
        return arrow_table(data, recorded_categories(data.schema))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _mapping_table({name: data[name] for name in data.dtype.names})
    if isinstance(data, Mapping):
        return _mapping_table(data)
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        return _records_table(data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pl.Series):
        import pyarrow as pa

        return None if isinstance(data, pa.ChunkedArray) else memory_table(pa.table(data))
    return None


def array_table(X: Any) -> Table:
    """A matrix as the columns x0, x1, ..."""
    matrix = as_numbers(X, "X")
    if matrix.ndim != 2:
        raise LinealError(f"X must have two dimensions, not {matrix.ndim}.")
    names = [f"x{place}" for place in range(matrix.shape[1])]
    return MemoryTable(names, matrix.T.__getitem__, len(matrix))


def arrow_table(data: Any, recorded: Mapping[str, bool]) -> MemoryTable:
    """An Arrow table or batch, with the categories that `recorded_categories` found."""
    schema = data.schema

    def load(place: int) -> Column:
        field = schema.field(place)
        column = from_arrow(data[place], field, recorded.get(field.name, False))
        if field.name in recorded and not is_category(column.dtype):
            # Parquet keeps no order for a dictionary of numbers, only the fact that it was one.
            return column.cast(pl.String).cast(pl.Categorical)
        return column

    return MemoryTable(schema.names, load, len(data))


def recorded_categories(schema: Any) -> dict[str, bool]:
    """The categories in an Arrow schema, and whether the order of each one's levels was chosen.

    That of a pandas categorical always counts as chosen.
    """
    from pyarrow.types import is_dictionary

    recorded = {field.name: field.type.ordered for field in schema if is_dictionary(field.type)}
    for column in (schema.pandas_metadata or {}).get("columns", ()):
        if column.get("pandas_type") == "categorical" and column.get("field_name") in schema.names:
            recorded[column["field_name"]] = True
    return recorded


def to_polars(frame: Any) -> pl.DataFrame:
    """A pandas or Arrow frame with the names and types that `open_table` would give it."""
    table = memory_table(frame)
    if table is None:
        raise LinealError(f"Expected a data frame, not {type(frame).__name__}.")
    return table.whole()


class _PandasTable(MemoryTable):
    def __init__(self, frame: Any) -> None:
        self._frame, labels = frame, frame.columns.tolist()
        by_label = set(map(type, labels)) == {str} and len(set(labels)) == len(labels)

        def series(place: int) -> Any:  # pandas finds a column twice as fast by its label.
            return frame[labels[place]] if by_label else frame.iloc[:, place]

        self._series = series
        names = labels if by_label else [_flat_label(label) for label in labels]
        super().__init__(names, lambda place: from_pandas(series(place)), len(frame))

    def is_quick_at_once(self, name: str) -> bool:
        """Text is so if it has few distinct values, since only those are looked at."""
        if name not in self._places:
            return False
        values = _stored(self._series(self._places[name]))
        if values.dtype.kind != "O":  # All but NumPy's numbers are converted whole either way.
            return not _are_numbers(values) or is_stored_number(values)
        sample = coded(values[:: len(values) // HEAD_ROWS + 1])
        return sample is not None and len(sample.texts) <= len(sample) // 2

    def column(self, name: str) -> Column | Coded:
        series = self._series(self._places[name])
        values = _stored(series)
        return values if _are_numbers(values) else coded(values) or from_pandas(series)

    def head(self) -> pl.DataFrame:
        """Text is costly to convert, and a long table may have much that the model never uses."""
        if self._height <= _LONG_ROWS:
            return super().head()
        columns = _PandasTable(self._frame.iloc[:HEAD_ROWS]).whole().get_columns()
        for place, dtype in enumerate(self._frame.dtypes):
            # Objects are text if any is. Otherwise their type depends on all of them.
            first = columns[place]
            if dtype.name == "object" and not (first.dtype == pl.String and first.count()):
                columns[place] = self._slice(self._columns([first.name]), HEAD_ROWS, 0).to_series()
        return pl.DataFrame(columns)


def _stored(series: Any) -> Any:
    """A pandas column's own array. Its `values` would convert zoned times and periods."""
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _are_numbers(values: Any) -> bool:
    return type(values) is np.ndarray and values.dtype.kind in "biuf"


def _flat_label(label: object) -> object:
    return "_".join(str(part) for part in label if part != "") if type(label) is tuple else label


def _records_table(rows: Sequence[Mapping[Any, Any]]) -> MemoryTable:
    """A key that a row lacks is a missing value."""
    labels = list(dict.fromkeys(label for row in rows for label in row))

    def load(place: int) -> Column:
        cells = np.fromiter((row.get(labels[place]) for row in rows), object, len(rows))
        return as_column(cells, str(labels[place]))

    return MemoryTable(labels, load, len(rows))


def _mapping_table(data: Mapping[Any, Any]) -> MemoryTable:
    require_aligned(*data.values())
    columns = [as_column(values, f"The column {label!r}") for label, values in data.items()]
    for label, column in zip(data, columns, strict=True):
        if len(column) != len(columns[0]):
            raise LinealError(
                f"The columns differ in length: {label!r} has {len(column):,} values and "
                f"{next(iter(data))!r} has {len(columns[0]):,}."
            )
    return MemoryTable(list(data), columns.__getitem__, len(columns[0]) if columns else 0)
