"""Decide what the user has passed, and which reader opens it."""

import codecs
import glob
import os
import re
import shutil
import sys
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import polars as pl

from lineal.data.readers.common import reading_errors, refuse_options
from lineal.data.readers.forking import refuse_if_stuck
from lineal.data.readers.lazy import LazyTable, ScannedTable
from lineal.data.readers.memory import is_instance, memory_table
from lineal.data.readers.several import JoinedTable
from lineal.data.readers.stream import File
from lineal.data.readers.text import DelimitedTable, JsonLinesTable
from lineal.data.reading import Reading
from lineal.data.table import Table
from lineal.errors import LinealError

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARROW_STREAM = b"\xff\xff\xff\xff"
_JSON = re.compile(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\[\s*)?\{\s*(?:"[^"]*"\s*:|\})')
_JSON_AFTER_REMARK = re.compile(rb'(?:```|//|#).*\s+(?:\[\s*)?\{\s*"')


def open_table(data: Any, reading: Reading) -> Table:
    """Open files, a stream or a data frame. No more than its first rows are read, as a rule."""
    if isinstance(data, Table):
        return data
    refuse_if_stuck(data)
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and all(isinstance(item, str | os.PathLike) for item in data):
        tables = [table for item in data for table in _open_name(os.fsdecode(item), reading)]
        if not tables:
            raise LinealError("No files were given.")
        return tables[0] if len(tables) == 1 else JoinedTable(tables)
    if callable(getattr(type(data), "read", None)) or hasattr(type(data), "__enter__"):
        if is_instance(data, "pyarrow", "RecordBatchReader"):
            return _spool(lambda copy: _write_batches(data, copy), "the table", reading)
        if hasattr(data, "read"):
            return _open_stream(data, "the stream", reading)
    table = LazyTable(data.lazy) if isinstance(data, pl.LazyFrame) else memory_table(data)
    if table is None:
        raise LinealError(
            f"Expected a file name, a data frame or a dict of columns, not {type(data).__name__}."
        )
    refuse_options(reading, "a data frame")
    return table


def _open_name(name: str, reading: Reading) -> list[Table]:
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise LinealError("'-' stands for standard input, but nothing is piped into it.")
        return [_open_stream(getattr(sys.stdin, "buffer", sys.stdin), "standard input", reading)]
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise LinealError(f"{name!r} is a URL. lineal reads local files only: download it first.")
    path = name if os.path.exists(name) else os.path.expanduser(name)
    paths = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
    if len(paths) > 1:  # a pattern such as ** matches folders as well as the files in them
        paths = [path for path in paths if not os.path.isdir(path)] or paths
    if not paths:
        raise LinealError(f"There is no file {'that matches ' * glob.has_magic(name)}{name!r}.")
    return [table for path in paths for table in _open_path(path, reading)]


def _open_path(path: str, reading: Reading) -> list[Table]:
    if os.path.isdir(path):
        return _open_folder(path, reading)
    name = path if path.isprintable() else repr(path)
    if not os.path.isfile(path) or path.startswith(("/dev/stdin", "/dev/fd/")):
        with reading_errors(name), open(path, "rb") as stream:
            return [_open_stream(stream, name, reading)]
    table = _open_file(File(os.path.realpath(path), name), reading)
    table.paths = (os.path.abspath(path),)
    return [table]


def _open_folder(folder: str, reading: Reading) -> list[Table]:
    """The Parquet files under it. Subfolders such as `year=2024` become columns."""
    found = sorted(glob.glob("**/*.parquet", root_dir=folder, recursive=True))
    names = [
        name
        for name in found
        if os.path.isfile(os.path.join(folder, name)) and f"{os.sep}_" not in os.sep + name
    ]
    if not names:
        pattern = os.path.join(folder, "*.csv")
        raise LinealError(
            f"The folder {folder!r} has no Parquet files. For others, use a glob: {pattern!r}."
        )
    refuse_options(reading, "Parquet files")
    tables: list[Table] = []
    for name in names:
        path = os.path.join(folder, name)
        file = File(os.path.abspath(path), path)
        tables.append(ScannedTable(file, pl.scan_parquet, hive="=" in os.path.dirname(name)))
        tables[-1].paths = (file.path,)
    return tables


def _open_file(file: File, reading: Reading) -> Table:
    """Choose the reader by the first bytes, since a stream has no name and names can be wrong."""
    start = file.start()
    if start.startswith(_WORKBOOKS):
        from lineal.data.readers.excel import excel_table

        refuse_options(reading, f"the workbook {file.name}", ("sheet", "header"))
        return excel_table(file, reading)
    parquet = start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in b",;_ \t"
    if parquet or start.startswith((b"ARROW1\0", _ARROW_STREAM)):
        refuse_options(reading, f"the {'Parquet' if parquet else 'Arrow'} file {file.name}")
        if file.compression:
            with file.open() as stream:
                return _open_stream(stream, file.name, reading)
        if start.startswith(_ARROW_STREAM):
            return _read_whole(file, pl.read_ipc_stream)
        return ScannedTable(file, pl.scan_parquet if parquet else pl.scan_ipc)
    if opening := _JSON.match(start.replace(b"\0", b"")):
        refuse_options(reading, f"the JSON file {file.name}", () if opening[1] else ("encoding",))
        if opening[1]:
            return _read_whole(file, lambda data: pl.read_json(data, infer_schema_length=None))
        return JsonLinesTable(file, reading)
    if _JSON_AFTER_REMARK.match(start):
        raise LinealError(f"{file.name}, line 1 is not JSON, as the lines after it are. Remove it.")
    refuse_options(reading, f"the text file {file.name}", ("separator", "encoding", "header"))
    return DelimitedTable(file, reading)


def _read_whole(file: File, read: Callable[[bytes], pl.DataFrame]) -> Table:
    with file.open() as stream:
        table = open_table(read(stream.read()), Reading())
    table.name = file.name
    return table


def _open_stream(stream: Any, name: str, reading: Reading) -> Table:
    def write(copy: IO[bytes]) -> None:
        is_binary = isinstance(stream.read(0), bytes)
        shutil.copyfileobj(stream, copy if is_binary else codecs.getwriter("utf-8")(copy), 2**20)

    table = _spool(write, name, reading)
    with suppress(OSError, AttributeError, ValueError):  # it may be a redirected file
        table.paths = (os.path.realpath(f"/dev/fd/{stream.fileno()}"),)
    return table


def _spool(write: Callable[[IO[bytes]], None], name: str, reading: Reading) -> Table:
    """Copy what can be read only once to a temporary file that lasts as long as the table."""
    with ExitStack() as cleanup, reading_errors(name):
        if os.path.isdir("/proc/self/fd"):  # A file with no name vanishes even if we are killed.
            path = f"/proc/self/fd/{cleanup.enter_context(TemporaryFile()).fileno()}"
        else:
            path = os.path.join(cleanup.enter_context(TemporaryDirectory(prefix="lineal-")), "copy")
        with open(path, "wb") as copy:
            write(copy)
        table = _open_file(File(path, name, private=True), reading)
        weakref.finalize(table, cleanup.pop_all().close)
    return table


def _write_batches(reader: Any, copy: IO[bytes]) -> None:
    import pyarrow as pa

    # An Arrow file allows one dictionary a column, where a stream may have one a batch.
    schema = pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in reader.schema
    )
    with pa.ipc.new_file(copy, schema) as writer:
        for batch in reader:
            writer.write_batch(batch.cast(schema))
