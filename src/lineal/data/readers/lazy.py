"""Tables that Polars streams: LazyFrames, Parquet files and Arrow files."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import polars as pl

from lineal.data.readers.common import at_least_one, clean_names, frame_rows, reading_errors
from lineal.data.readers.stream import File
from lineal.data.table import Part, Table, pick

_WINDOW_FRAMES = 4  # frames read at a time, so that little of a row group is decoded twice


class LazyTable(Table):
    def __init__(self, scan: Callable[[], pl.LazyFrame], name: str = "the table") -> None:
        self._scan, self.name = scan, name
        with reading_errors(name):
            labels = scan().collect_schema().names()
        self.columns, self.unnamed = clean_names(labels)
        self._places = {name: place for place, name in enumerate(self.columns)}
        self._step = frame_rows(len(labels))

    def _query(self, columns: Sequence[str]) -> pl.LazyFrame:
        names = columns or self.columns[:1]  # one column is needed to count the rows
        return self._scan().select(pl.nth(self._places[name]).alias(name) for name in names)

    def _slice(self, columns: Sequence[str], start: int, size: int) -> pl.DataFrame:
        with reading_errors(self.name):
            return pick(self._query(columns).slice(start, size).collect(), columns)

    def _batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self._query(columns).collect_batches(chunk_size=self._step)

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        with reading_errors(self.name):
            empty = pl.DataFrame(schema=self._query(columns).collect_schema())
            for frame in at_least_one(self._batches(columns), empty):
                yield frame if columns else pick(frame, ())

    def head(self) -> pl.DataFrame:
        return self._slice(self.columns, 0, 1000)


class ScannedTable(LazyTable):
    """A Parquet or Arrow file."""

    def __init__(self, file: File, scan: Callable[..., pl.LazyFrame], hive: bool = False) -> None:
        super().__init__(partial(scan, file.path, glob=False, hive_partitioning=hive), file.name)
        self._file, self.stored_bytes = file, file.size
        self._step = self._aligned(self._step)

    def _aligned(self, step: int) -> int:
        """A size near `step` that cuts between row groups, so that none is decoded twice."""
        first = self._slice(self.columns[:1], 0, 2 * step)
        group, *others = first.to_series().chunk_lengths() if first.width else [0]
        if others and group:
            return group * max(1, step // group)
        return int(2 ** round(math.log2(step)))  # as most large row groups are

    def head(self) -> pl.DataFrame:
        """Numeric types speak for themselves, which spares decoding a row group twice."""
        with reading_errors(self.name):
            schema = self._query(self.columns).collect_schema()
        numeric = all(dtype.is_numeric() for dtype in schema.dtypes())
        return pl.DataFrame(schema=schema) if numeric else super().head()

    def _windows(self) -> range:
        with reading_errors(self.name):
            height = int(self._scan().select(pl.len()).collect().item())
        return range(0, max(height, 1), _WINDOW_FRAMES * self._step)

    def _batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        # Left to stream, Polars holds several row groups, of any size. A slice costs only its own.
        query, windows = self._query(columns), self._windows()
        query.collect_schema()  # the slices then share one reading of the file's footer
        for start in windows:
            yield from query.slice(start, windows.step).collect().iter_slices(self._step)

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        if self._file.private:
            return None
        windows = self._windows()
        return [partial(self._slice, tuple(columns), start, windows.step) for start in windows]
