"""Delimited and space-aligned text files as tables, and the chunks that any text is read in."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import polars as pl

from lineal import threads
from lineal.data.readers import stream
from lineal.data.readers.common import at_least_one, clean_names
from lineal.data.readers.dialect import Dialect, sniff, split_lines
from lineal.data.readers.footer import Body, Edge, find_extent, find_footer
from lineal.data.readers.heading import SAMPLE_ROWS
from lineal.data.readers.records import parse
from lineal.data.readers.stream import Chunk, File
from lineal.data.reading import Reading
from lineal.data.table import HEAD_ROWS, Part, Table
from lineal.errors import LinealError

Parser = Callable[[Chunk], pl.DataFrame]

HEAD_BYTES = 2**17
_TAIL_BYTES = 2**16
_WHOLE_PART_BYTES = 2**26  # the largest compressed or recoded file that a worker reads whole


class ChunkedTable(Table):
    """Rows that are cut into chunks in order, and parsed on any thread or worker."""

    def __init__(self, file: File, offset: int, quoting: bool) -> None:
        self._file, self._offset, self._quoting = file, offset, quoting
        self.name, self.stored_bytes = file.name, file.size

    def _chunks(self, size: int | None = None) -> Iterator[Chunk]:
        return self._file.chunks(self._offset, size or stream.CHUNK_BYTES, self._quoting)

    @abstractmethod
    def _parser(self, columns: Sequence[str], plain_numbers: Collection[str]) -> Parser: ...

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        parser = self._parser(columns, plain_numbers)
        return at_least_one(threads.ordered_map(parser, self._chunks()), columns)

    def head(self) -> pl.DataFrame:
        size = min(max(HEAD_BYTES, 2048 * len(self.columns)), stream.CHUNK_BYTES)
        frames = map(self._parser(self.columns, ()), self._chunks(size))
        return next(at_least_one(frames, self.columns)).head(HEAD_ROWS)

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        file, parser = self._file, self._parser(columns, plain_numbers)
        whole: list[Part] = [partial(_read_whole, self, tuple(columns), tuple(plain_numbers))]
        if not file.direct:
            return whole if file.size <= _WHOLE_PART_BYTES else None
        ranges: list[Part] = [
            partial(_read_range, file, parser, offset, len(data)) for offset, data in self._chunks()
        ]
        return ranges or whole


def _read_range(file: File, parser: Parser, offset: int, size: int) -> pl.DataFrame:
    with file.open() as opened:
        opened.seek(offset)
        data = opened.read(size)
    if len(data) < size:
        raise LinealError(f"{file.name} is shorter on a worker than it is here.")
    return parser((offset, data))


def _read_whole(table: Table, columns: Sequence[str], numbers: Collection[str]) -> pl.DataFrame:
    frames = list(table.frames(columns, numbers))
    if any(frame.schema != frames[0].schema for frame in frames):
        frames = list(table.frames(columns))
    return pl.concat(frames)


class DelimitedTable(ChunkedTable):
    def __init__(self, file: File, reading: Reading) -> None:
        dialect, heading, top = sniff(file, reading)
        super().__init__(dialect.file, dialect.start, quoting=True)
        self.dialect, self.columns, self.separator = dialect, dialect.columns, dialect.separator
        self.unnamed = clean_names(heading.labels or ())[1]
        bottom, line_at = _last_rows(dialect), dialect.file.line_at
        extent = find_extent(
            Body(self.name, dialect.width, top, bottom, self._rows, line_at, heading.guessed_line)
        )
        self._limit(extent.start, extent.end)
        self.notes = (*heading.notes, *extent.notes)
        if extent.totals:
            filled = [[cell or None for cell in row] for row in extent.totals.values()]
            named = [dict(zip(self.columns, row, strict=False)) for row in filled]
            self.totals = (pl.DataFrame(named, dict.fromkeys(self.columns, pl.String)),)

    def _limit(self, start: int, end: int) -> None:
        self._offset, self.dialect = start, replace(self.dialect, end=end)

    def _rows(self, start: int, end: int) -> Iterator[pl.DataFrame]:
        self._limit(start, end)
        return self.frames(self.columns)

    def _parser(self, columns: Sequence[str], plain_numbers: Collection[str]) -> Parser:
        return partial(parse, self.dialect, tuple(columns), frozenset(plain_numbers))


def _last_rows(dialect: Dialect) -> Edge:
    """A file that cannot be read from its end is read through for them."""
    file = dialect.file
    with file.open() as opened:
        if file.direct:
            end = opened.seek(max(dialect.start, file.size - _TAIL_BYTES))
        else:
            end = len(opened.read(dialect.start))
        tail = b""
        while more := opened.read(2**20):
            tail, end = (tail + more)[-_TAIL_BYTES:], end + len(more)
    if dialect.width == 1:  # Here only the empty lines between values are missing values.
        end, tail = end - len(tail) + len(tail.rstrip()), tail.rstrip()
    lines = tail.splitlines(keepends=True)[-SAMPLE_ROWS:]
    starts, rows = split_lines(list(map(file.decode, lines)), dialect.separator)
    starts.append(len(lines))
    footer = lines[starts[find_footer(rows, dialect.width)[0]] :]
    if any(line.count(b'"') % 2 for line in footer):  # These may be the inside of a quoted cell.
        return Edge([], [end])
    offsets = list(accumulate(map(len, lines), initial=end - sum(map(len, lines))))
    return Edge(rows, [offsets[start] for start in starts])
