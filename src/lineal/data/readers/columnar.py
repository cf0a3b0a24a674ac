"""Parquet and Arrow files as tables.

Polars decodes Parquet fastest. But it drops the order of a dictionary and the fact that numbers
are one, and it fails on a few types. So pyarrow reads the schema, and the files that have those.
"""

import base64
import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa

from lineal import threads
from lineal.data.readers import memory
from lineal.data.readers.common import at_least_one, clean_names, frame_rows, reading_errors, runs
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.series import polars_reads
from lineal.data.table import HEAD_ROWS, Part, Table, no_columns, pick

_WINDOW_FRAMES = 4  # frames read at a time, so that little of a row group is decoded twice


def parquet_table(file: File, reading: Reading) -> Table:
    import pyarrow.parquet as pq

    with _errors(file):
        try:
            footer = pq.read_metadata(file.path)
            schema = footer.schema.to_arrow_schema()
        except pa.ArrowNotImplementedError:  # Only Polars has 128-bit integers.
            return _ScannedTable(file, pl.scan_parquet)
        written = _written_schema(footer, schema)
        recorded = memory.recorded_categories(schema) | memory.recorded_categories(written)
        if not all(_polars_decodes(field, recorded.get(field.name)) for field in schema):
            return _ParquetTable(file, schema, footer.num_row_groups, recorded)
        group = footer.row_group(0).num_rows if footer.num_row_groups > 1 else 0
        return _ScannedTable(file, pl.scan_parquet, (schema.names, footer.num_rows), group)


def arrow_table(file: File, reading: Reading) -> Table:
    """Arrow's file format, which is also called Feather, or its stream format."""
    with _errors(file), pa.OSFile(file.path) as source:
        if not file.start().startswith(b"ARROW1"):
            return _ArrowStreamTable(file, pa.ipc.open_stream(source).schema, 1)
        try:
            reader = pa.ipc.open_file(source)
        except pa.ArrowNotImplementedError:
            return _ScannedTable(file, pl.scan_ipc)
        return _ArrowFileTable(file, reader.schema, reader.num_record_batches)


def _errors(file: File) -> AbstractContextManager[None]:
    return reading_errors(file.name, (pa.ArrowException, KeyError))  # A name may repeat.


def _written_schema(footer: Any, schema: Any) -> Any:
    """The types before they were written. In reading, pyarrow forgets dictionaries of numbers."""
    stored = (footer.metadata or {}).get(b"ARROW:schema")
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else schema


def _polars_decodes(field: Any, chosen_order: bool | None) -> bool:
    """`chosen_order` is None for a column that is no category."""
    if chosen_order is not None:  # pyarrow restores only the dictionaries of text.
        return not chosen_order and pa.types.is_dictionary(field.type)
    return polars_reads(field.type) and b"ARROW:extension:name" not in (field.metadata or {})


class _FileTable(Table):
    def __init__(self, file: File, labels: Sequence[str]) -> None:
        self._file, self.name, self.stored_bytes = file, file.name, file.size
        self.columns, self.unnamed = clean_names(labels)
        self._places = {name: place for place, name in enumerate(self.columns)}
        self._step = frame_rows(len(labels))


class _ScannedTable(_FileTable):
    """A file that Polars reads, a window of rows at a time.

    Left to stream, Polars would hold several row groups of any size. A window costs only its own.
    """

    def __init__(
        self,
        file: File,
        scan: Callable[..., pl.LazyFrame],
        shape: tuple[Sequence[str], int] | None = None,
        group_rows: int = 0,
    ) -> None:
        self._scan = partial(scan, file.path, glob=False, hive_partitioning=False)
        labels, height = shape or (
            self._scan().collect_schema().names(),
            self._scan().select(pl.len()).collect().item(),
        )
        super().__init__(file, labels)
        # Frames end where row groups end. Most large groups have a power of two as their size.
        if 0 < group_rows < 2 * self._step:
            self._step = window = group_rows * max(1, self._step // group_rows)
        else:
            self._step = 2 ** round(math.log2(self._step))
            window = _WINDOW_FRAMES * self._step
        self._windows = range(0, max(height, 1), window)

    def _query(self, columns: Sequence[str]) -> pl.LazyFrame:
        names = columns or self.columns[:1]  # One column is needed to count the rows.
        return self._scan().select(pl.nth(self._places[name]).alias(name) for name in names)

    def _slice(self, columns: Sequence[str], start: int, size: int) -> pl.DataFrame:
        with _errors(self._file):
            return pick(self._query(columns).slice(start, size).collect(), columns)

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        with _errors(self._file):
            query = self._query(columns)
            query.collect_schema()  # The windows then share one reading of the file's footer.
            size = self._windows.step
            # Small windows are read ahead, so that no core waits between them.
            run = threads.ordered_map if size == self._step else map
            for window in run(lambda start: query.slice(start, size).collect(), self._windows):
                window = pick(window, columns)
                yield from window.iter_slices(self._step) if window.height else [window]

    def head(self) -> pl.DataFrame:
        """Numeric types speak for themselves, which spares decoding a row group twice."""
        with _errors(self._file):
            schema = self._query(self.columns).collect_schema()
        if all(dtype.is_numeric() for dtype in schema.dtypes()):
            return pl.DataFrame(schema=schema)
        return self._slice(self.columns, 0, HEAD_ROWS)

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        size = self._windows.step
        return [partial(self._slice, tuple(columns), start, size) for start in self._windows]


class _BatchedTable(_FileTable):
    """A file that pyarrow reads. Its pieces are row groups or record batches."""

    def __init__(
        self, file: File, schema: Any, pieces: int, recorded: Mapping[str, bool] | None = None
    ) -> None:
        super().__init__(file, schema.names)
        self._schema, self._pieces = schema, range(pieces)
        self._recorded = recorded or memory.recorded_categories(schema)
        self._labels = dict(zip(self.columns, schema.names, strict=True))

    @abstractmethod
    def _batches(self, labels: list[str], pieces: range, rows: int) -> Iterator[Any]:
        """Record batches with at least these columns, of about this many rows if that is free."""

    def _converted(self, batches: Any, columns: Sequence[str]) -> pl.DataFrame:
        """These columns of an Arrow table, under the names that this table gives them."""
        labels = [self._labels[name] for name in columns]
        frame = memory.arrow_table(batches.select(labels), self._recorded).whole()
        frame.columns = list(columns)
        return frame

    def _frames(self, columns: Sequence[str], pieces: range, rows: int) -> Iterator[pl.DataFrame]:
        labels = [self._labels[name] for name in columns or self.columns[:1]]
        with _errors(self._file):
            batches = _evenly_cut(self._batches(labels, pieces, rows), rows)
            for table in map(pa.Table.from_batches, runs(batches, rows)):
                yield self._converted(table, columns) if columns else no_columns(len(table))

    def _empty(self, columns: Sequence[str]) -> pl.DataFrame:
        with _errors(self._file):
            nothing = [pa.nulls(0, field.type) for field in self._schema]
            return self._converted(pa.Table.from_arrays(nothing, schema=self._schema), columns)

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        return at_least_one(self._frames(columns, self._pieces, self._step), self._empty(columns))

    def head(self) -> pl.DataFrame:
        first = next(self._frames(self.columns, self._pieces, HEAD_ROWS), None)
        return self._empty(self.columns) if first is None else first.head(HEAD_ROWS)

    def _piece(self, columns: Sequence[str], piece: int) -> pl.DataFrame:
        whole = self._frames(columns, self._pieces[piece : piece + 1], 2**31 - 1)
        return next(at_least_one(whole, self._empty(columns)))

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        return [partial(self._piece, tuple(columns), piece) for piece in self._pieces or [0]]


def _evenly_cut(batches: Iterable[Any], rows: int) -> Iterator[Any]:
    for batch in filter(len, batches):
        size = math.ceil(len(batch) / max(1, round(len(batch) / rows)))
        yield from (batch.slice(start, size) for start in range(0, len(batch), size))


class _ParquetTable(_BatchedTable):
    def _batches(self, labels: list[str], pieces: range, rows: int) -> Iterator[Any]:
        import pyarrow.parquet as pq

        options = {
            "read_dictionary": list(self._recorded),
            "pre_buffer": False,
            "buffer_size": 2**20,
        }
        with pq.ParquetFile(self._file.path, **options) as source:
            for group in pieces:
                yield from source.iter_batches(rows, [group], labels)


class _ArrowFileTable(_BatchedTable):
    def _batches(self, labels: list[str], pieces: range, rows: int) -> Iterator[Any]:
        wanted = set(labels)
        places = [place for place, label in enumerate(self._schema.names) if label in wanted]
        with pa.OSFile(self._file.path) as source:
            reader = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(included_fields=places))
            yield from map(reader.get_batch, pieces)


class _ArrowStreamTable(_BatchedTable):
    """A stream can be read only from its start, so it is all one piece."""

    def _batches(self, labels: list[str], pieces: range, rows: int) -> Iterator[Any]:
        with pa.OSFile(self._file.path) as source:
            yield from pa.ipc.open_stream(source)
