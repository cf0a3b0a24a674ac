"""One chunk of a text file as a frame.

Polars parses a chunk whose rows are all in order. It pads short rows and overlooks long ones,
so its result is checked, and a chunk that fails goes through the `csv` module line by line.
"""

import io
import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from lineal.data.readers.common import blank_rows
from lineal.data.readers.dialect import SPACES, BadLineError, Dialect, records, wrong_width
from lineal.data.readers.stream import QUOTED, Chunk, count_byte, detect_encoding, windows_note
from lineal.data.table import pick
from lineal.errors import option, warn

_COMMENT = re.compile(r"#(?!\d|[A-Z/0]+!|N/A|NAME\?)")  # not #12, nor a spreadsheet's error
_ZERO_PADDED = r"^\s*0\d+$"


def parse(
    dialect: Dialect, columns: Sequence[str], plain_numbers: Collection[str], chunk: Chunk
) -> pl.DataFrame:
    places = {name: str(place) for place, name in enumerate(dialect.columns)}
    wanted = [places[name] for name in columns]
    numbers = {places[name] for name in columns if name in plain_numbers}
    data = chunk.data if dialect.end is None else chunk.data[: max(dialect.end - chunk.offset, 0)]
    if chunk.last and dialect.width == 1:
        data = data.rstrip(b"\r\n")
    try:
        frame = _parse_bytes(dialect, data, wanted, numbers)
    except BadLineError as error:
        raise error.refusal(dialect.file, chunk.offset) from None
    if not columns:
        return pick(frame, ())
    cells = (frame.get_column(key) for key in wanted)
    return pl.DataFrame(
        [
            (plain_or_text(column) if column.name in numbers else column).alias(name)
            for name, column in zip(columns, cells, strict=True)
        ]
    )


def _parse_bytes(
    dialect: Dialect, data: bytes, wanted: Sequence[str], numbers: set[str]
) -> pl.DataFrame:
    frame = _parse_regular(dialect, data, wanted, numbers)
    if frame is None and not data.isascii():
        data = _decoded(dialect, data).encode()
        frame = _parse_regular(dialect, data, wanted, numbers)
    return _parse_by_line(dialect, data) if frame is None else frame


def _decoded(dialect: Dialect, data: bytes) -> str:
    encoding = dialect.encoding or detect_encoding(data, dialect.file.name)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        fault = (
            f"is not {error.encoding.replace('charmap', encoding)} text, as the lines at the top "
            f"are. Save the file in one encoding, or name it with {option('encoding')}."
        )
        raise BadLineError(data.count(b"\n", 0, error.start), fault) from None
    if encoding == "cp1252" and not dialect.encoding:  # too late for a note
        warn(f"{dialect.file.name}: {windows_note(text)}")
    return text


def _parse_regular(
    dialect: Dialect, data: bytes, wanted: Sequence[str], numbers: set[str]
) -> pl.DataFrame | None:
    """The wanted columns and perhaps others, or None unless every row is known to be right."""
    quoted = b'"' in data
    if quoted and not _quotes_are_regular(data, dialect.separator):
        return None
    if dialect.width == 1:  # an empty line is a row here, so none is filtered out
        odd = quoted or data[:1].isspace() or re.search(rb"\r(?!\n)", data) or b"#" in data
        return None if odd else _read(dialect, data, ["0"], set())
    if dialect.separator == SPACES and not (data := _single_spaces(data)):
        return None
    spare = [str(place) for place in range(len(dialect.columns), dialect.width)]
    keys = {*wanted, *spare, str(dialect.width - 1)}
    frame = _read(dialect, data, keys, numbers) if numbers else None
    if frame is None or _hides_codes(dialect, data, frame):
        frame = _read(dialect, data, keys, set())
    if (
        frame is not None
        and (blank := blank_rows(frame)) is not None
        and frame.width < dialect.width
    ):
        frame = _read(dialect, data, [str(place) for place in range(dialect.width)], set())
        blank = None if frame is None else blank_rows(frame)
    if frame is None or not _rows_are_whole(dialect, data, frame, blank):
        return None
    if quoted and pl.String in frame.dtypes:
        frame = frame.with_columns(pl.col(pl.String).replace("", None))
    if any(frame.get_column(key).null_count() < frame.height for key in spare):
        return None
    return frame if blank is None else frame.filter(~blank)


def _read(
    dialect: Dialect, data: bytes, keys: Collection[str], numbers: set[str]
) -> pl.DataFrame | None:
    # Polars would take these first bytes for a mark of encoding or compression.
    if data.startswith((b"\xef\xbb\xbf", b"x\x01", b"x^", b"x\x9c", b"x\xda")):
        return None
    names = map(str, range(dialect.width))
    try:
        return pl.read_csv(
            data.lstrip(b"\r\n"),
            has_header=False,
            separator=dialect.separator,
            schema={key: pl.Float64 if key in numbers else pl.String for key in names},
            columns=sorted(map(int, keys)) if len(keys) < dialect.width else None,
        )
    except pl.exceptions.PolarsError:
        return None


def _rows_are_whole(
    dialect: Dialect, data: bytes, frame: pl.DataFrame, blank: pl.Series | None
) -> bool:
    """Whether every row but the empty lines has the table's number of fields."""
    last = frame.get_column(str(dialect.width - 1))
    if frame.width == dialect.width and not last.null_count():
        return True  # with no column left out, Polars refuses long rows itself
    separator = dialect.separator.encode()
    if not last.null_count() and b'"' not in data:  # no short row can make up for a long one
        return count_byte(data, separator) == frame.height * (dialect.width - 1)
    values = np.frombuffer(data, np.uint8)
    separators = np.flatnonzero(values == ord(separator))
    ends = np.flatnonzero(values == ord("\n"))
    if b'"' in data:
        quotes = np.flatnonzero(values == ord('"'))
        separators = separators[np.searchsorted(quotes, separators) & 1 == 0]
        ends = ends[np.searchsorted(quotes, ends) & 1 == 0]
    counts = np.diff(np.searchsorted(separators, ends), prepend=0, append=len(separators))
    counts = counts[_leading_lines(data) :][: frame.height]
    right = counts == dialect.width - 1
    return len(right) == frame.height and bool(
        (right if blank is None else right | blank.to_numpy()).all()
    )


def _leading_lines(data: bytes) -> int:
    return data.count(b"\n", 0, len(data) - len(data.lstrip(b"\r\n")))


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
    """Space-aligned text with one space between cells, or nothing if it is not UTF-8."""
    try:
        text = pl.Series([data]).cast(pl.String)
    except pl.exceptions.PolarsError:
        return b""
    text = text.str.replace_all(r"[ \t]{2,}|\t", " ").str.replace_all(r" ?\r?\n ?", "\n")
    return bytes(text.str.strip_chars(" ").cast(pl.Binary).item())


def _hides_codes(dialect: Dialect, data: bytes, frame: pl.DataFrame) -> bool:
    """Whether a column that was parsed as numbers has a code such as 007."""
    whole = [cells.name for cells in frame if cells.dtype == pl.Float64 and _is_whole(cells)]
    if not whole or not _has_leading_zero(data, ord(dialect.separator)):
        return False
    text = _read(dialect, data, whole, set())
    return text is None or any(cells.str.contains(_ZERO_PADDED).any() for cells in text)


def _is_whole(cells: pl.Series) -> bool:
    """Whether the first values are whole numbers, as codes are."""
    return not any(value and value % 1 > 0 for value in cells.head(64).to_list())


def _has_leading_zero(data: bytes, separator: int) -> bool:
    """Whether any cell may start with a zero and another digit."""
    values, step = np.frombuffer(data, np.uint8), 2**19
    blocks = [np.frombuffer(b"\n" + data[:2], np.uint8)]
    blocks += [values[at : at + step + 2] for at in range(0, len(values), step)]
    for block in blocks:
        found = block[1:-1] == ord("0")
        if separator <= ord(","):  # a false alarm, as for 1e+05, costs only time
            found &= block[:-2] <= ord(",")
        else:
            found &= (block[:-2] <= ord('"')) | (block[:-2] == separator)
        found &= block[2:] - np.uint8(ord("0")) < 10
        if found.any():
            return True
    return False


def plain_or_text(cells: pl.Series) -> pl.Series:
    """The cells as Float64 if each is empty or a plain number, otherwise unchanged."""
    if cells.dtype != pl.String:
        return cells
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        return cells
    return cells if _is_whole(numbers) and cells.str.contains(_ZERO_PADDED).any() else numbers


def _parse_by_line(dialect: Dialect, data: bytes) -> pl.DataFrame:
    """All columns as text."""
    if dialect.separator != SPACES and b'" ' in data:  # spaces after a closing quote
        data = re.sub(b"(" + QUOTED + b") +", rb"\1", data)
    width = len(dialect.columns)
    rows = []
    for before, row in records(io.StringIO(data.decode(), newline=""), dialect.separator, True):
        if not "".join(row).strip():
            if width == 1:  # here an empty line is the only way to write a missing value
                rows.append([""])
        elif len(row) >= width and not "".join(row[width:]).strip():
            rows.append(row[:width])
        elif not _COMMENT.match(row[0]):
            raise BadLineError(before, wrong_width(len(row), width, dialect.separator))
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.all().replace("", None))
