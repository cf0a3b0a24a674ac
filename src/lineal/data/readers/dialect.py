"""How a text file is written, worked out from its first lines.

No library does this for us: CleverCSV takes 85 ms to import, `csv.Sniffer` finds the separator in
only 17 of 30 tables as people save them, and DuckDB finds the table in 11.
"""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from lineal.data.readers.common import clean_names
from lineal.data.readers.decoding import SAMPLE_BYTES, as_text, check_windows_1252
from lineal.data.readers.footer import Edge
from lineal.data.readers.heading import (
    SAMPLE_ROWS,
    Heading,
    MisfitHeaderError,
    find_heading,
)
from lineal.data.readers.looks import Row, Sample, is_comment, is_figure, is_word, usual_width
from lineal.data.readers.stream import LINE_LIMIT, File
from lineal.data.reading import FILE_END, Reading, line_in_file
from lineal.errors import LinealError, counted, option

SPACES = " "  # as a separator: any run of spaces and tabs
_DELIMITERS = "\t;|,"  # The earlier wins a tie, since commas also occur inside numbers.
_SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACES, "whitespace": SPACES, "\\s+": SPACES}
_SAMPLE_BYTES = 2**20
_SPACED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}( \d{3})*([.,]\d+)?|0")


@dataclass(frozen=True, slots=True)
class Dialect:
    file: File
    separator: str
    width: int  # fields in a data row; those past the columns are empty
    columns: tuple[str, ...]
    header: bytes  # its line, which comes again in files that were joined end to end
    first_row: Row  # of the data, with which a later row is compared to tell if it is a header
    start: int  # the offset of the first data row
    end: int = FILE_END  # the offset after the last


class BadLineError(Exception):
    """A fault at a line that is counted from the start of a chunk."""

    def __init__(self, before: int, fault: str) -> None:
        self.before, self.fault = before, fault


def records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of lines before it."""
    csv.field_size_limit(max(csv.field_size_limit(), LINE_LIMIT))
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    before = 0
    try:
        for row in reader:
            yield before, row
            before = reader.line_num
    except csv.Error as error:
        raise BadLineError(before, " has a quote that does not end where its cell ends.") from error


def wrong_width(found: int, expected: int, separator: str) -> str:
    return (
        f" has {counted(found, 'field')} where the table has {expected:,}, with {separator!r} as "
        f"the separator. Mend the line (a cell that holds the separator needs quotes), leave it "
        f"out with {option('skip_lines')}, or set {option('separator')} or {option('header_line')}."
    )


def sniff(file: File, reading: Reading) -> tuple[Dialect, Heading, Edge]:
    """How to parse the file, what stands above its data, and the first rows of that data."""
    file = as_text(file, reading)
    raw = _first_lines(file)
    sample = b"".join(raw)
    lines = [file.decode(line).lstrip("\ufeff") for line in raw]
    if not any(line.strip() for line in lines):
        raise LinealError(
            f"{file.name} is empty{' but for skipped lines' * bool(reading.skipped)}."
        )
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", sample[:4096])) > 2 + len(sample[:4096]) // 20:
        raise LinealError(f"{file.name} is not text, nor another format that lineal reads.")
    notes: tuple[str, ...] = ()
    if file.encoding == "cp1252" and not (start := file.start(SAMPLE_BYTES)).isascii():
        notes = (check_windows_1252(start, file.name),)
    separator = _given(reading.separator)
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*', lines[0].rstrip("\r\n"), re.I):
        separator, lines[0] = separator or declared[1], "\n"
    separator = separator or _unless_thousands(file, lines, _choose_separator(lines))
    heading, starts, rows = _find_table(file, lines, separator, reading)
    line_offsets = list(accumulate(map(len, raw), initial=0))
    line_offsets[0] = 3 * sample.startswith(codecs.BOM_UTF8)
    offsets = [line_offsets[start] for start in starts]
    top, first, header = heading.top, heading.first_data, b""
    if heading.labels and sum(map(is_word, rows[top])) > 1:
        header = sample[offsets[top] : offsets[top + 1]].rstrip(b"\r\n")
    first_row = rows[first] if first < len(rows) else ()
    columns = clean_names(heading.labels or [""] * heading.width)[0]
    return (
        Dialect(file, separator, heading.width, columns, header, first_row, offsets[first]),
        replace(heading, notes=(*heading.notes, *notes)),
        Edge(rows[first:], offsets[first:]),
    )


def _first_lines(file: File) -> list[bytes]:
    lines: list[bytes] = []
    filled = size = 0
    with file.open() as stream:
        while filled < SAMPLE_ROWS and size < (_SAMPLE_BYTES if filled > 5 else 4 * LINE_LIMIT):
            if not (line := file.read_line(stream)):
                break
            lines += line.splitlines(keepends=True)
            size += len(line) + 64
            filled += bool(line.strip()) and not line.startswith(b"#")
    return lines


def _given(separator: str | None) -> str | None:
    if separator is None:
        return None
    separator = _SPELLED.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise LinealError(
            f"{option('separator')} must be one ASCII character, 'tab' or 'space', "
            f"not {separator!r}."
        )
    return separator


def split_lines(lines: list[str], separator: str) -> tuple[list[int], list[Row]]:
    """The line at which each row starts, and its trimmed cells."""
    if separator == SPACES:  # Keep a comment's mark on its first word.
        lines = [re.sub(r"^\s*#\s+", "#\0", line) for line in lines]
    found = list(records(lines, separator, strict=False))
    rows: list[Row] = [[cell.replace("#\0", "# ").strip() for cell in row] for _, row in found]
    return [start for start, _ in found], rows


def _filled_rows(lines: list[str], separator: str) -> list[Row]:
    return [row for row in split_lines(lines, separator)[1] if any(row) and not is_comment(row)]


def _choose_separator(lines: list[str]) -> str:
    """The one that gives the most rows the same number of fields."""
    best, best_share, first_row_splits = ",", 0.0, False
    for separator in _DELIMITERS:
        if any(separator in line for line in lines):
            rows = _filled_rows(lines, separator)
            if (share := _agreement(rows)) > best_share:
                best, best_share, first_row_splits = separator, share, len(rows[0]) > 1
    if best == "\t" and all(re.search(r"\d  +[-\d]", line) for line in lines if line.strip()):
        best_share, first_row_splits = 0.0, False  # Spaces align it, with a tab here and there.
    if first_row_splits:
        return best
    rows = _filled_rows(lines, SPACES)
    has_figures = any(len(row) > 1 and any(map(is_figure, row)) for row in rows[-3:])
    return SPACES if has_figures and len(rows[0]) > 1 and _agreement(rows) > best_share else best


def _unless_thousands(file: File, lines: list[str], separator: str) -> str:
    """Keep one column of numbers such as 1 250 from being read as two."""
    body = [line.strip() for line in lines[1:] if line.strip()]
    if separator != SPACES or not body or not all(map(_SPACED_THOUSANDS.fullmatch, body)):
        return separator
    if len({len(line.split()) for line in (lines[0], *body)}) > 1:
        return "\t"
    raise LinealError(
        f"In {file.name}, the space in {body[0]!r} may separate columns or thousands. Use "
        f"{option('separator', 'space')} for columns, or {option('separator', 'tab')} for one."
    )


def _agreement(rows: list[Row]) -> float:
    """The share of rows that split alike, or 0 if they do not look like a table."""
    width, count = usual_width([row for row in rows if len(row) > 1])
    closes = len(rows) > 1 and len(rows[-1]) == len(rows[-2]) > 1
    return count / len(rows) if width and (2 * count >= len(rows) or closes) else 0.0


def _find_table(
    file: File, lines: list[str], separator: str, reading: Reading
) -> tuple[Heading, list[int], list[Row]]:
    """The heading, the line at which each of the first rows starts, and those rows."""
    starts, rows = split_lines(lines, separator)
    split = [row for row in rows if len(row) > 1]
    width = usual_width(split if _agreement([row for row in rows if any(row)]) else rows)[0]
    if separator == SPACES:
        width = _align(rows, width)
    elif _has_row_labels(lines, rows, width):
        rows[0] = ["", *rows[0]]
    if not width:
        raise LinealError(f"{file.name} holds no table.")
    if reading.header is None and len(rows) > 1 and len(rows[0]) == width > 1:
        # R quotes every name, even one that looks like a number, and no number in the data.
        quoted = lines[0].count('"') >= 2 * width > lines[starts[1]].count('"')
        reading = replace(reading, header=True) if quoted else reading
    starts.append(len(lines))
    numbers = [line_in_file(start + 1, reading.skipped) for start in starts]
    try:
        heading = find_heading(Sample(file.name, rows, numbers, width), reading)
    except MisfitHeaderError as error:
        fault = wrong_width(len(rows[error.row]), width, separator)
        fault += f" If it is a title and there is no header, use {option('header', False)}."
        raise file.refusal(0, starts[error.row], fault) from None
    return heading, starts, rows


def _has_row_labels(lines: list[str], rows: list[Row], width: int) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes them."""
    body = [row for row in rows[1:] if row]
    if width < 3 or len(rows[0]) != width - 1 or not all(map(is_word, rows[0])):
        return False
    labels = {row[0] for row in body}
    named = all(map(is_word, labels)) or lines[-1].startswith('"') or "\t" in lines[0]
    full = all(len(row) == width for row in body[:-1]) and any(row[-1] for row in body)
    return named and full and len(labels) == len(body) > 1 and any(map(is_figure, body[0]))


def _align(rows: list[Row], width: int) -> int:
    """Give a space-aligned header as many cells as the data has, and return that number."""
    figures = [row for row in rows if len(row) > 1 and all(map(is_figure, row))]
    width = usual_width(figures)[0] if len(figures) > 1 else width
    for at, row in enumerate(rows[:-1]):
        if len(row) == width and is_comment(row) and rows[at + 1] in figures[:1]:
            rows[at] = [row[0].lstrip("# "), *row[1:]]  # as NumPy writes a header
        if len(row) == width + 1 and row[0].endswith(":"):  # a caption, such as "Data:"
            rows[at] = row[1:]
    if len(rows[0]) == width - 1 and len(rows) > 1 and not any(map(is_figure, rows[0])):
        rows[0] = ["", *rows[0]] if any(map(is_figure, rows[1])) else rows[0]  # R's row labels
    return width
