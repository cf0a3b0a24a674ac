"""Write frames one after another, in the format that the file's name asks for."""

import gzip
import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, cast

import polars as pl
import polars.selectors as cs

from lineal import threads
from lineal.data.atomic import PathLike, atomic_output
from lineal.errors import LinealError, counted, listed, warn

Frames = Iterator[pl.DataFrame]
Writer = Callable[[Frames, BinaryIO], None]

# What a spreadsheet would run. -5, +1(555)0100 and @name are not among them.
_FORMULA = r"^\s*(=\s*[^\s=]|[-+@].*([A-Za-z][\w.]*\(|\|.*!))"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def write_frames(
    frames: Iterable[pl.DataFrame], path: PathLike | None = None, inputs: Iterable[PathLike] = ()
) -> None:
    """Write at least one frame to `path`, whole or not at all, or as CSV to standard output."""
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        _write_delimited(",", iter(frames), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    write = _writer(os.fspath(path))
    with atomic_output(path, inputs) as file:
        try:
            write(iter(frames), file)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            raise LinealError(f"Cannot write {os.fspath(path)!r}: {reason!r}.") from error


def _writer(name: str) -> Writer:
    stem, suffix = os.path.splitext(name.lower())
    if suffix == ".gz":
        if stem.endswith((".xlsx", ".parquet", ".pq", ".arrow", ".feather", ".ipc")):
            raise LinealError(f"Cannot write {name!r}: only text formats take '.gz'.")
        return partial(_write_gzip, _writer(stem))
    writers: dict[str, Writer] = {
        **dict.fromkeys((".csv", ".txt", ""), partial(_write_delimited, ",")),
        ".tsv": partial(_write_delimited, "\t"),
        **dict.fromkeys((".parquet", ".pq"), partial(_sink, pl.LazyFrame.sink_parquet)),
        **dict.fromkeys((".arrow", ".feather", ".ipc"), partial(_sink, pl.LazyFrame.sink_ipc)),
        **dict.fromkeys((".jsonl", ".ndjson"), _write_json_lines),
        ".xlsx": _write_workbook,
    }
    if suffix not in writers:
        known = listed(filter(None, writers), most=len(writers))
        raise LinealError(f"Cannot write {suffix!r} files. End the name with one of {known}.")
    return writers[suffix]


def _write_gzip(write: Writer, frames: Frames, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
        write(frames, cast(BinaryIO, packed))


def _write_delimited(separator: str, frames: Frames, file: BinaryIO) -> None:
    terminal, guarded = file.isatty(), 0
    first = next(frames)
    header = pl.DataFrame([first.columns], orient="row")
    pieces = chain([header, first], frames)
    del first
    for data, count in threads.ordered_map(partial(_delimited, separator), pieces):
        guarded += count
        if terminal:
            data = _CONTROL.sub(lambda found: repr(found[0])[1:-1], data.decode()).encode()
        file.write(data)
    if guarded:
        warn(
            f"Put an apostrophe before {counted(guarded, 'cell')} that a spreadsheet would run as "
            "a formula. To keep such text unchanged, write .xlsx, .parquet or .jsonl."
        )


def _delimited(separator: str, frame: pl.DataFrame) -> tuple[bytes, int]:
    """The rows as text, and how many cells were kept from being formulas."""

    def render(rows: pl.DataFrame) -> bytes:
        buffer = io.BytesIO()
        rows.write_csv(buffer, include_header=False, separator=separator)
        return buffer.getvalue()

    frame = _flat(frame)
    data = render(frame)
    if not any(mark in data for mark in (b"=", b"(", b"|")):
        return data, 0
    text = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    risky = cs.string().str.contains(_FORMULA)
    count = sum(int(cells.sum()) for cells in text.select(risky))
    if count:
        data = render(text.with_columns(cs.string().str.replace(_FORMULA, "'$0")))
    return data, count


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn to text the types that a cell cannot hold."""
    odd = [
        pl.Series(cells.name, [None if v is None else str(v) for v in cells.to_list()], pl.String)
        for cells in frame
        if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary, pl.Object)
    ]
    return frame.with_columns(odd) if odd else frame


def _write_json_lines(frames: Frames, file: BinaryIO) -> None:
    for frame in frames:
        file.write(frame.write_ndjson().encode())


def _sink(sink: Callable[..., Any], frames: Frames, file: BinaryIO) -> None:
    """Feed a Polars writer, which pulls the frames from a thread of its own."""
    from polars.io.plugins import register_io_source

    first = next(frames)
    failures: list[BaseException] = []
    context = copy_context()

    def source(*_: object) -> Frames:
        yield first
        try:
            while (frame := context.run(next, frames, None)) is not None:
                yield _conformed(frame, first.schema)
        except BaseException as error:  # Polars would wrap it beyond recognition
            failures.append(error)

    sink(register_io_source(source, schema=first.schema), file)
    if failures:
        raise failures[0]


def _conformed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The frame in the first one's types, if that changes no value."""
    for cells in frame:
        if cells.dtype != (dtype := schema[cells.name]):
            changed = cells.cast(dtype, strict=False)
            if not changed.cast(cells.dtype, strict=False).equals(cells):
                raise LinealError(
                    f"The column {cells.name!r} is {dtype} in one input and {cells.dtype} in "
                    "another, and this format has one type a column. Write .csv or .jsonl."
                )
            frame = frame.with_columns(changed)
    return frame


def _write_workbook(frames: Frames, file: BinaryIO) -> None:
    import xlsxwriter

    options = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "nan_inf_to_errors": True,
        "remove_timezone": True,
    }
    with (
        tempfile.TemporaryDirectory(prefix="lineal-") as folder,
        xlsxwriter.Workbook(file, {**options, "tmpdir": folder}) as book,
    ):
        sheet = book.add_worksheet()
        for number, row in enumerate(_sheet_rows(frames)):
            for place, value in enumerate(row):
                if isinstance(value, int) and abs(value) >= 10**15:  # more digits than Excel has
                    value = str(value)
                if not isinstance(value, str):
                    sheet.write(number, place, value if value == value else None)
                elif sheet.write_string(number, place, value):
                    raise LinealError(
                        f"Row {number:,} has a cell longer than Excel's {_CELL_CHARACTERS:,} "
                        "characters. Write .csv or .parquet."
                    )


def _sheet_rows(frames: Frames) -> Iterator[Iterable[Any]]:
    rows = 1
    for index, frame in enumerate(frames):
        rows += frame.height
        if rows > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise LinealError(
                f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and the "
                "output is larger. Write .csv or .parquet."
            )
        if index == 0:
            yield frame.columns
        yield from _flat(frame).iter_rows()
