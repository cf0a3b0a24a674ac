"""Write frames one after another, in the format that the file's name asks for."""

import datetime
import gzip
import io
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, cast

import numpy as np
import polars as pl

from lineal import threads
from lineal.data.atomic import PathLike, atomic_output
from lineal.data.series import as_text, is_text
from lineal.data.writing_columnar import write_arrow, write_parquet
from lineal.errors import LinealError, counted, listed, warn

Frames = Iterator[pl.DataFrame]
Writer = Callable[[Frames, BinaryIO], None]

# A spreadsheet runs a cell that starts with an equals sign or a sign, and some that start with @.
_FORMULA = r"^\s*(=\s*[^\s=]|[-+].*[\p{L}\d]|@.*[(|!+*/&^]|@\$?[A-Z]{1,3}\$?\d+\s*$)"
# These start with a sign too, but are values: amounts with their units, times and phone numbers.
_SIGNED_VALUE = (
    r"^\s*([-+] ?\p{Sc}? ?[\d.,][\d.,:'\s]*([eE][-+]?\d+)?[\p{L}\p{Sc}%°\s]*"
    r"|[-+](?i:inf|infinity|nan)|\+\d[\d ().-]{7,})\s*$"
)
_EXPONENT = re.compile(rb"\de-?\d+[,\t\n]")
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
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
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
        **dict.fromkeys((".parquet", ".pq"), write_parquet),
        **dict.fromkeys((".arrow", ".feather", ".ipc"), write_arrow),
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
    columns, guarded = list(map(_flat, frame)), 0
    texts = [at for at, cells in enumerate(columns) if is_text(cells.dtype)]
    data = _rendered(separator, columns)
    if not (texts and _may_hold_formula(separator, data)):
        return data, 0
    for at in texts:
        columns[at], count = _without_formulas(columns[at].cast(pl.String))
        guarded += count
    return _rendered(separator, columns) if guarded else data, guarded


def _rendered(separator: str, columns: Iterable[pl.Series]) -> bytes:
    buffer = io.BytesIO()
    _renumbered(columns).write_csv(buffer, include_header=False, separator=separator)
    return buffer.getvalue()


def _may_hold_formula(separator: str, data: bytes) -> bool:
    """A quick look at the bytes, which spares most tables a search of each cell.

    Without the other signs, a formula needs a minus that is followed by more than a number.
    """
    if any(sign in data for sign in b'=+@"'):
        return True
    values, step = np.frombuffer(data, np.uint8), 2**19  # A block of this size stays in the cache.
    for start in range(0, len(values), step):
        block = values[start : start + step + 1]
        is_figure = (block - np.uint8(ord("0")) < 10) | (block == ord("."))
        is_end = (block == ord(separator)) | (block == ord("\n"))
        goes_on = (is_figure | (block == ord("-")))[:-1] & ~(is_figure | is_end)[1:]
        places = (start + np.flatnonzero(goes_on)).tolist()
        if len(places) > 500 or not all(_EXPONENT.match(data, at) for at in places):
            return True
    return False


def _renumbered(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Polars would take a name such as `^a$` for a pattern."""
    return pl.DataFrame([cells.alias(str(place)) for place, cells in enumerate(columns)])


def _without_formulas(cells: pl.Series) -> tuple[pl.Series, int]:
    """Put an apostrophe before each cell that a spreadsheet would run, and count those."""
    # Most columns of a text file hold numbers, and parsing those is quicker than searching them.
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells, 0
    cells = cells.alias("")
    risky = cells.str.contains(_FORMULA).fill_null(False)
    if risky.any():
        risky &= ~cells.str.contains(_SIGNED_VALUE).fill_null(True)
    count = int(risky.sum())
    return ("'" + cells).zip_with(risky, cells) if count else cells, count


def _flat(cells: pl.Series) -> pl.Series:
    """Turn to text the types that a cell cannot hold."""
    is_odd = cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary, pl.Object)
    return as_text(cells) if is_odd else cells


def _write_json_lines(frames: Frames, file: BinaryIO) -> None:
    for frame in frames:
        columns = [as_text(c) if _holds_bytes(c.dtype) else c for c in frame.get_columns()]
        file.write(pl.DataFrame(columns).write_ndjson().encode())


def _holds_bytes(dtype: Any) -> bool:
    """Whether JSON has no way to write the type, or a part of it."""
    if isinstance(dtype, pl.Struct):
        return any(_holds_bytes(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return _holds_bytes(dtype.inner)
    return dtype in (pl.Binary, pl.Object)


def _write_workbook(frames: Frames, file: BinaryIO) -> None:
    import xlsxwriter

    options = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "nan_inf_to_errors": True,
        "remove_timezone": True,
    }
    # The archive is made in memory, since one that fails on disk complains again when it is freed.
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="lineal-") as folder:
        book = xlsxwriter.Workbook(archive, {**options, "tmpdir": folder})
        _fill_sheet(book.add_worksheet(), frames)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # This frees the archive now.
            raise error.args[0] from None
    file.write(archive.getbuffer())


def _fill_sheet(sheet: Any, frames: Frames) -> None:
    for number, row in enumerate(_sheet_rows(frames)):
        for place, value in enumerate(row):
            if _is_beyond_excel(value):
                value = str(value)
            if not isinstance(value, str):
                sheet.write(number, place, value if value == value else None)
            elif sheet.write_string(number, place, value):
                raise LinealError(
                    f"Row {number:,} has a cell longer than Excel's {_CELL_CHARACTERS:,} "
                    "characters. Write .csv or .parquet."
                )


def _is_beyond_excel(value: object) -> bool:
    """Excel keeps 15 digits of a whole number, and its calendar is right from March 1900."""
    if isinstance(value, datetime.date):
        return (value.year, value.month) < (1900, 3)
    return isinstance(value, int) and abs(value) >= 10**15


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
        yield from _renumbered(map(_flat, frame)).iter_rows()
