"""Decide what the user has passed, and which reader opens it."""

import codecs
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import IO, Any

import polars as pl

from lineal.data.changes import WatchedTable, stamp
from lineal.data.readers.common import reading_errors, refuse_options
from lineal.data.readers.finding import find_files
from lineal.data.readers.forking import refuse_if_stuck
from lineal.data.readers.formats import TEXT, format_of
from lineal.data.readers.lazy import LazyTable
from lineal.data.readers.memory import memory_table
from lineal.data.readers.partitions import Keys, partition_keys
from lineal.data.readers.several import JoinedTable
from lineal.data.readers.spooling import spooled
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.series import is_instance
from lineal.data.table import Table
from lineal.errors import LinealError


def open_table(data: Any, reading: Reading) -> Table:
    """Open files, a stream or a data frame. No more than its first rows are read, as a rule."""
    if isinstance(data, Table):
        return data
    refuse_if_stuck(data)
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and all(isinstance(item, str | os.PathLike) for item in data):
        return _open_names([os.fsdecode(item) for item in data], reading)
    if (batches := _record_batches(data)) is not None:
        return spooled(partial(_write_batches, batches), "the table", partial(_open_file, reading))
    if _is_stream(data):
        return _open_stream(data, "the stream", reading)
    table = LazyTable(data) if isinstance(data, pl.LazyFrame) else memory_table(data)
    if table is None:
        raise LinealError(
            f"Expected a file name, a data frame or a dict of columns, not {type(data).__name__}."
        )
    refuse_options(reading, "a data frame")
    return table


def _open_names(names: Sequence[str], reading: Reading) -> Table:
    found, here = find_files(names), os.getcwd()
    stored = {path: os.path.join(here, path) for path in found.paths if _is_stored(path)}
    stamps = {path: stamp(path) for path in stored.values()}
    keys_of = dict(zip(found.paths, partition_keys(found.paths, found.roots), strict=True))
    files = {path: File(stored[path], _shown(path)) for path in stored}

    def is_plain_text(path: str) -> bool:
        return path in files and not keys_of[path] and format_of(files[path]) is TEXT

    opened: list[tuple[Table, Keys]] = []
    for are_texts, paths in groupby(found.paths, is_plain_text):
        if are_texts:  # Text files in a row are opened together, which is quicker.
            opened += [(table, {}) for table in _open_texts([files[p] for p in paths], reading)]
        else:
            opened += [(_open_path(p, files.get(p), reading), keys_of[p]) for p in paths]
    tables, keys = zip(*opened, strict=True)
    table = JoinedTable(tables, keys) if len(tables) > 1 or keys[0] else tables[0]
    # A table that was read whole can no longer change.
    return WatchedTable(table, stamps if table.rows is None else {}, found.notes)


def _open_texts(files: Sequence[File], reading: Reading) -> list[Table]:
    from lineal.data.readers.batches import text_tables

    TEXT.check(files[0], reading)
    return text_tables(files, reading)


def _is_stored(path: str) -> bool:
    return path != "-" and not path.startswith(("/dev/stdin", "/dev/fd/")) and os.path.isfile(path)


def _shown(path: str) -> str:
    return path if path.isprintable() else repr(path)


def _open_file(reading: Reading, file: File) -> Table:
    known = format_of(file)
    if known.seeks and file.compression:
        with file.open() as stream:
            return _open_stream(stream, file.name, reading)
    return known.open(file, reading)


def _open_path(path: str, file: File | None, reading: Reading) -> Table:
    """A path that is no stored file is a pipe, or standard input."""
    if file is not None:
        table = _open_file(reading, file)
        table.paths = (file.path,)
        return table
    if path != "-":
        with reading_errors(_shown(path)), open(path, "rb") as stream:
            return _open_stream(stream, _shown(path), reading)
    if sys.stdin is None or sys.stdin.isatty():
        raise LinealError("'-' stands for standard input, but nothing is piped into it.")
    return _open_stream(getattr(sys.stdin, "buffer", sys.stdin), "standard input", reading)


def _is_stream(data: Any) -> bool:
    """A frame may have a column named `read`, and other readers have a method of that name."""
    if not (callable(getattr(type(data), "read", None)) or hasattr(type(data), "__enter__")):
        return False
    with reading_errors("the stream", (ValueError,)), suppress(AttributeError, TypeError):
        return isinstance(data.read(0), bytes | str)
    return False


def _open_stream(stream: Any, name: str, reading: Reading) -> Table:
    def write(copy: IO[bytes]) -> None:
        is_binary = isinstance(stream.read(0), bytes)
        shutil.copyfileobj(stream, copy if is_binary else codecs.getwriter("utf-8")(copy), 2**20)

    table = spooled(write, name, partial(_open_file, reading))
    with suppress(OSError, AttributeError, ValueError):  # A redirected file is an input too.
        table.paths = (os.path.realpath(f"/dev/fd/{stream.fileno()}"),)
    return table


def _record_batches(data: Any) -> Any:
    """A reader of the rows, if this is one of pyarrow's objects that do not hold them."""
    if is_instance(data, "pyarrow.parquet", "ParquetFile"):
        groups = range(data.num_row_groups)
        batches: Iterator[Any] = (b for at in groups for b in data.iter_batches(row_groups=[at]))
        return sys.modules["pyarrow"].RecordBatchReader.from_batches(data.schema_arrow, batches)
    if is_instance(data, "pyarrow.dataset", "Dataset"):
        return data.scanner().to_reader()
    if is_instance(data, "pyarrow.dataset", "Scanner"):
        return data.to_reader()
    return data if is_instance(data, "pyarrow", "RecordBatchReader") else None


def _write_batches(reader: Any, copy: IO[bytes]) -> None:
    import pyarrow as pa

    errors = reading_errors("the table", (pa.ArrowException,))
    with errors, pa.ipc.new_stream(copy, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
