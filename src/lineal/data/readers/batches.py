"""Many small text files that are written alike, parsed together.

Working out a dialect and calling Polars take about a millisecond, which is ten times what it
takes to read a small file.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from lineal.data.readers import stream
from lineal.data.readers.dialect import split_lines
from lineal.data.readers.doubts import PROPERTY
from lineal.data.readers.looks import is_figure
from lineal.data.readers.records import parse, plain_or_text
from lineal.data.readers.several import locate_among
from lineal.data.readers.stream import File, count_byte
from lineal.data.readers.text import HEAD_BYTES, DelimitedTable
from lineal.data.readers.totals import total_label
from lineal.data.reading import FILE_END, Reading
from lineal.data.table import HEAD_ROWS, Part, Table
from lineal.errors import LinealError

_SMALL_BYTES = 2**20
_DOUBTS = (b"\n\n", b"\n\r", b"total")  # signs of another table, or of subtotals


def text_tables(files: Sequence[File], reading: Reading) -> list[Table]:
    """The files' rows in order, as one table for each file or run of small files."""
    tables: list[Table] = []
    batch = None
    for file in files:
        if batch is not None and batch.is_full:
            batch = _Batch(batch.model, reading)
        if batch is not None and batch.add(file):
            tables += [] if tables[-1] is batch else [batch]
            continue
        table = DelimitedTable(file, reading)
        table.paths = (file.path,)
        # If one file has totals then the next may too, under a label that only the sums give away.
        batch = _Batch(table, reading) if len(files) > 1 and not table.totals else None
        tables.append(batch if batch is not None and batch.add(file) else table)
    return tables


class _Batch(Table):
    """Files that start with the same bytes as a model file, and hold only rows after them."""

    def __init__(self, model: DelimitedTable, reading: Reading) -> None:
        self.model, self._reading, dialect = model, reading, model.dialect
        self._dialect = replace(dialect, file=replace(dialect.file, encoding="utf-8"), end=FILE_END)
        self.columns, self.unnamed = model.columns, model.unnamed
        self.notes, self.separator = model.notes, model.separator
        self._files: list[File] = []
        self._heights: list[int] = []
        self._heading = dialect.file.start(dialect.start)

    @property
    def is_full(self) -> bool:
        return self.stored_bytes >= stream.CHUNK_BYTES

    def add(self, file: File) -> bool:
        """Take the file in, if opening it on its own would find nothing new."""
        if self._dialect.width == 1 or self._heading[-1:] not in (b"", b"\n"):
            return False
        try:
            data = self._content(file, _SMALL_BYTES)
        except LinealError:  # It may have another encoding than the model.
            return False
        if len(data) == _SMALL_BYTES or not data.startswith(self._heading):
            return False
        if not self._is_only_rows(data[len(self._heading) :].rstrip(b"\r\n")):
            return False
        self._files.append(file)
        self.paths += (file.path,)
        self.stored_bytes += len(data)
        others = len(self._files) - 1
        self.name = f"{self._files[0].name} and {others:,} more" if others else file.name
        return True

    def _content(self, file: File, size: int = -1) -> bytes:
        recoding = self._dialect.file.recoding
        return (replace(file, recoding=recoding) if recoding else file).start(size)

    def _is_only_rows(self, body: bytes) -> bool:
        top = body[: 2**14].lower()
        if any(sign in top for sign in _DOUBTS) or (b'"' in body and count_byte(body, b'"') % 2):
            return False
        try:
            text = body.decode()
        except UnicodeDecodeError:
            return False
        ends = text.partition("\n")[0], text.rpartition("\n")[2]
        return not text.startswith("\ufeff") and all(map(self._is_data, ends))

    def _is_data(self, line: str) -> bool:
        """Whether a first or last line is surely no total, remark or further header."""
        if "\r" in line.rstrip("\r"):
            return False
        rows = split_lines([line], self._dialect.separator)[1]
        if len(rows) != 1 or len(row := rows[0]) != self._dialect.width:
            return False
        labelled = total_label(row) or PROPERTY.fullmatch(row[0])
        return bool(row[0]) and not labelled and any(map(is_figure, row))

    def _read(
        self, files: Sequence[File], columns: Sequence[str], numbers: Collection[str]
    ) -> pl.DataFrame:
        bodies = (self._content(file)[len(self._heading) :].rstrip(b"\r\n") for file in files)
        with suppress(LinealError):
            return parse(self._dialect, columns, numbers, (0, b"\n".join(bodies)))
        # On its own, the file at fault is named with its line.
        frame = pl.concat(frame for table in self._tables(files) for frame in table.frames(columns))
        return frame.with_columns(plain_or_text(frame[name]) for name in columns if name in numbers)

    def _tables(self, files: Sequence[File]) -> list[Table]:
        return [DelimitedTable(file, self._reading) for file in files]

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        yield self._read(self._files, columns, plain_numbers)

    def head(self) -> pl.DataFrame:
        count = 1 + len(self._files) * HEAD_BYTES // self.stored_bytes
        return self._read(self._files[:count], self.columns, ()).head(HEAD_ROWS)

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        return [partial(self._read, self._files, tuple(columns), tuple(plain_numbers))]

    def locate(self, position: int) -> str:
        return locate_among(self._tables(self._files), self._heights, position)
