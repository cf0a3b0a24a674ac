"""One chunk of a text file as a frame.

Polars parses it, but pads short rows and overlooks long ones, so its result is checked. A chunk
that fails goes through the `csv` module, which finds the line at fault. Within this file, columns
are named by their positions. PyArrow checks rows itself, but parses them 1.8 times more slowly.
"""

import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from lineal.data.readers.common import blank_rows
from lineal.data.readers.decoding import check_windows_1252, detect_encoding
from lineal.data.readers.dialect import (
    SPACES,
    BadLineError,
    Dialect,
    records,
    split_lines,
    wrong_width,
)
from lineal.data.readers.doubts import is_new_header, starts_another_table
from lineal.data.readers.stream import QUOTED, Chunk, File, count_byte
from lineal.data.table import no_columns
from lineal.errors import option, warn

_COMMENT = re.compile(r"#(?!\d|[A-Z/0]+!|N/A|NAME\?)")  # not #12, nor a spreadsheet's error
_AFTER_EMPTY_LINE = re.compile(rb"\n[,;\t\r]*+\n(?=([^\r\n]+))")
_ZERO_PADDED = r"^\s*0\d+$"


def parse(
    dialect: Dialect, columns: Sequence[str], plain_numbers: Collection[str], chunk: Chunk
) -> pl.DataFrame:
    places = {name: str(place) for place, name in enumerate(dialect.columns)}
    wanted = [places[name] for name in columns]
    numbers = {places[name] for name in columns if name in plain_numbers}
    offset, data = chunk
    data = _without_header(data[: max(dialect.end - offset, 0)], dialect.header)
    try:
        frame = _parse_regular(dialect, data, wanted, numbers)
        if frame is None and not data.isascii():
            data = _as_utf8(dialect.file, data)
            frame = _parse_regular(dialect, data, wanted, numbers)
        if frame is None:
            frame = _parse_by_line(dialect, data)
    except BadLineError as error:
        raise dialect.file.refusal(offset, error.before, error.fault) from None
    found = {
        name: plain_or_text(frame[key]) if key in numbers else frame[key]
        for name, key in zip(columns, wanted, strict=True)
    }
    return pl.DataFrame(found) if columns else no_columns(frame.height)


def _without_header(data: bytes, header: bytes) -> bytes:
    """Empty the lines that repeat the header. After an empty line, it starts another table."""
    # Looking for single bytes is twenty times as fast, and mostly settles it.
    if not (header and all(byte in data for byte in set(header)) and header in data):
        return data
    line = rb"(?m)(?<!\n\n)(?<!\n\r\n)^(?:\xef\xbb\xbf)?" + re.escape(header) + rb"(?=\r?$)"
    return re.sub(line, b"", data)


def _as_utf8(file: File, data: bytes) -> bytes:
    encoding = file.encoding or detect_encoding(data, file.name)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        fault = (
            f" is not {encoding} text, as the lines at the top are. "
            f"Save the file in one encoding, or name it with {option('encoding')}."
        )
        raise BadLineError(data.count(b"\n", 0, error.start), fault) from None
    if encoding == "cp1252" and not file.encoding:  # It is too late for a note.
        warn(f"{file.name}: {check_windows_1252(data, file.name)}")
    return text.encode()


def _parse_regular(
    dialect: Dialect, data: bytes, wanted: Sequence[str], numbers: set[str]
) -> pl.DataFrame | None:
    """The quick way, by Polars. It gives None if any row may have been misread."""
    quoted = b'"' in data
    if quoted and not _quotes_are_regular(data, dialect.separator):
        return None
    try:
        if dialect.width == 1:  # An empty line is a row here, so none is filtered out.
            odd = quoted or data[:1].isspace() or re.search(rb"\r(?!\n)", data) or b"#" in data
            return None if odd else _read(dialect, data, ["0"])
        if dialect.separator == SPACES:
            data = _single_spaces(data)
        spare = [str(place) for place in range(len(dialect.columns), dialect.width)]
        frame = _read_typed(dialect, data, {*wanted, *spare, str(dialect.width - 1)}, numbers)
        if (blank := blank_rows(frame)) is not None and frame.width < dialect.width:
            frame = _read(dialect, data, list(map(str, range(dialect.width))))
            blank = blank_rows(frame)  # The other columns may hold something.
    except pl.exceptions.PolarsError:
        return None
    if not _rows_are_whole(dialect, data, frame, blank):
        return None
    if quoted and pl.String in frame.dtypes:
        frame = frame.with_columns(pl.col(pl.String).replace("", None))
    if any(frame[key].count() for key in spare):
        return None
    if blank is None:
        return frame
    _refuse_another_table(dialect, data)
    return frame.filter(~blank)


def _refuse_another_table(dialect: Dialect, data: bytes) -> None:
    """Look for a header after an empty line. The limit spares files with one after every row."""
    for found in islice(_AFTER_EMPTY_LINE.finditer(data), 100):
        row = split_lines([dialect.file.decode(found[1])], dialect.separator)[1][0]
        if is_new_header(dialect.columns, dialect.first_row, row):
            raise BadLineError(data.count(b"\n", 0, found.start(1)), starts_another_table())


def _read(
    dialect: Dialect, data: bytes, keys: Collection[str], numbers: Collection[str] = ()
) -> pl.DataFrame:
    # Polars would take these first bytes for a mark of encoding or compression.
    if data.startswith((b"\xef\xbb\xbf", b"x\x01", b"x^", b"x\x9c", b"x\xda")):
        raise pl.exceptions.ComputeError
    names = map(str, range(dialect.width))
    return pl.read_csv(
        data.lstrip(b"\r\n"),
        has_header=False,
        separator=dialect.separator,
        schema={key: pl.Float64 if key in numbers else pl.String for key in names},
        columns=sorted(map(int, keys)) if len(keys) < dialect.width else None,
    )


def _read_typed(dialect: Dialect, data: bytes, keys: set[str], numbers: set[str]) -> pl.DataFrame:
    """With `numbers` as Float64, unless one of them holds a word or a code such as 007."""
    with suppress(pl.exceptions.PolarsError):
        frame = _read(dialect, data, keys, numbers)
        whole = [key for key in numbers if _is_whole(frame[key])]
        if not whole or not _has_leading_zero(data, ord(dialect.separator)):
            return frame
        if not any(cells.str.contains(_ZERO_PADDED).any() for cells in _read(dialect, data, whole)):
            return frame
    return _read(dialect, data, keys)


def _rows_are_whole(
    dialect: Dialect, data: bytes, frame: pl.DataFrame, blank: pl.Series | None
) -> bool:
    """Whether every row but the empty lines has the table's number of fields."""
    last = frame.get_column(str(dialect.width - 1))
    if frame.width == dialect.width and not last.null_count():
        return True  # With no column left out, Polars refuses long rows itself.
    separator = dialect.separator.encode()
    # If no row can be short, or none can be long, the total count of separators shows any fault.
    one_sided = not last.null_count() or (frame.width == dialect.width and blank is None)
    if one_sided and b'"' not in data:
        return count_byte(data, separator) == frame.height * (dialect.width - 1)
    values = np.frombuffer(data, np.uint8)
    separators = np.flatnonzero(values == ord(separator))
    ends = np.flatnonzero(values == ord("\n"))
    if b'"' in data:
        quotes = np.flatnonzero(values == ord('"'))
        separators = separators[np.searchsorted(quotes, separators) & 1 == 0]
        ends = ends[np.searchsorted(quotes, ends) & 1 == 0]
    counts = np.diff(np.searchsorted(separators, ends), prepend=0, append=len(separators))
    empty_at_top = data.count(b"\n", 0, len(data) - len(data.lstrip(b"\r\n")))
    counts = counts[empty_at_top:][: frame.height]
    right = counts == dialect.width - 1
    return len(right) == frame.height and bool(
        (right if blank is None else right | blank.to_numpy()).all()
    )


def _quotes_are_regular(data: bytes, separator: str) -> bool:
    """Whether quotes come in pairs that enclose whole cells, as Polars assumes."""
    if separator == SPACES:
        return False
    values = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(values == ord('"'))
    opening, closing = quotes[::2], quotes[1::2]
    borders = np.zeros(256, np.bool_)
    borders[list(f'{separator}"\r\n'.encode())] = True
    before = values.take(opening - 1, mode="clip")
    after = values.take(closing + 1, mode="clip")
    return len(opening) == len(closing) and bool(borders[before].all() and borders[after].all())


def _single_spaces(data: bytes) -> bytes:
    """Space-aligned text with one space between cells."""
    text = pl.Series([data]).cast(pl.String)
    text = text.str.replace_all(r"[ \t]{2,}|\t", " ").str.replace_all(r" ?\r?\n ?", "\n")
    return bytes(text.str.strip_chars(" ").cast(pl.Binary).item())


def _is_whole(cells: pl.Series) -> bool:
    """Whether the first values are whole numbers, as codes are."""
    return not any(value and value % 1 > 0 for value in cells.head(64).to_list())


def _has_leading_zero(data: bytes, separator: int) -> bool:
    """Whether any cell may start with a zero and another digit."""
    values, step = np.frombuffer(data, np.uint8), 2**18  # A block of this size stays in the cache.
    for block in (values[at : at + step + 2] for at in range(0, len(values), step)):
        # Spaces, line ends and quotes sort below the comma. A false alarm costs only time.
        found = block[:-2] <= ord(",")
        if separator > ord(","):
            found |= block[:-2] == separator
        found &= block[1:-1] == ord("0")
        found &= block[2:] - np.uint8(ord("0")) < 10
        if found.any():
            return True
    return data.startswith(b"0") and data[1:2].isdigit()


def plain_or_text(cells: pl.Series) -> pl.Series:
    """The cells as Float64 if each is empty or a plain number, otherwise unchanged."""
    if cells.dtype != pl.String:
        return cells
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        return cells
    return cells if _is_whole(numbers) and cells.str.contains(_ZERO_PADDED).any() else numbers


def _parse_by_line(dialect: Dialect, data: bytes) -> pl.DataFrame:
    """The slow way, by the `csv` module. All columns come as text."""
    if dialect.separator != SPACES and b'" ' in data:  # spaces after a closing quote
        data = re.sub(b"(" + QUOTED + b") +", rb"\1", data)
    width = len(dialect.columns)
    rows = []
    for before, row in records(io.StringIO(data.decode(), newline=""), dialect.separator, True):
        if not "".join(row).strip():
            if width == 1:  # Here an empty line is the only way to write a missing value.
                rows.append([""])
        elif len(row) >= width and not "".join(row[width:]).strip():
            rows.append(row[:width])
        elif not _COMMENT.match(row[0]):
            raise BadLineError(before, wrong_width(len(row), width, dialect.separator))
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.all().replace("", None))
