"""Tables whose rows stay on Dask's workers. Dask schedules and retries; only results travel."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Floats, as_numbers, require_aligned
from lineal.data.readers import array_table, to_polars
from lineal.data.readers.common import clean_names, frame_rows
from lineal.data.readers.memory import MemoryTable
from lineal.data.table import Part, Table, pick
from lineal.errors import LinealError, needs_extra, on_command_line, option

Result = TypeVar("Result")
Loader = Callable[[Any], Iterator[pl.DataFrame]]  # cuts a computed partition into frames

_FAN_IN = 8
_PARTITION_SPAN = 2**36  # positions set aside for a partition whose length is not counted
_CONNECT_SECONDS = 15


def delayed(value: Any, traverse: bool = True) -> Any:
    """Dask's `delayed`, imported on first use because Dask is optional."""
    from dask.delayed import delayed

    return delayed(value, traverse=traverse)


def dask_table(frame: Any, numbered: bool = True) -> Table:
    """A Dask frame as a table.

    Numbering the rows takes a pass that counts them. Without it, positions are still distinct
    and in order, but depend on the partitions, so they suit no split and no array of weights.
    """
    return _FrameTable(frame, numbered)


def dask_array_table(X: Any) -> Table:
    """A Dask matrix as the columns x0, x1, ..."""
    return _ArrayTable(_with_known_chunks(_as_rows(X)), {})


def scheduled_table(table: Table, address: str, numbered: bool = True) -> Table:
    """Files that the workers of the scheduler at `address` read under the same paths."""
    return _ScheduledTable(table, address, numbered)


def lazy_map(data: Any, function: Callable[[pl.DataFrame], Floats]) -> Any:
    """One number a row, as a Dask series for a frame and as a Dask array for an array."""
    if hasattr(data, "columns"):
        return data.map_partitions(partial(_map_frame, function), meta=("prediction", "float64"))
    meta = np.empty(0)
    return _as_rows(data).map_blocks(partial(_map_matrix, function), drop_axis=1, meta=meta)


def _map_frame(function: Callable[[pl.DataFrame], Floats], partition: Any) -> Any:
    import pandas as pd

    with threads.serial():
        return pd.Series(function(to_polars(partition)), partition.index, name="prediction")


def _map_matrix(function: Callable[[pl.DataFrame], Floats], block: Any) -> Floats:
    table = array_table(block)
    with threads.serial():
        return np.concatenate([function(frame) for frame in table.frames(table.columns)])


class _Job(Generic[Result]):
    """The caller's functions, as they run on a worker. Dask would take a dataclass apart."""

    def __init__(
        self, work: Callable[[pl.DataFrame, int], Result], merge: Callable[[Result, Result], Result]
    ) -> None:
        self._work, self._merge = work, merge
        self._on_command_line = on_command_line.get()

    @contextmanager
    def _as_on_the_client(self) -> Iterator[None]:
        token = on_command_line.set(self._on_command_line)
        try:
            with threads.serial():
                yield
        finally:
            on_command_line.reset(token)

    def summarise(self, load: Loader, start: int, partition: Any) -> Result:
        def results() -> Iterator[Result]:
            position = start
            for frame in load(partition):
                yield self._work(frame, position)
                position += frame.height

        with self._as_on_the_client():
            return reduce(self._merge, results())

    def merge(self, *results: Result) -> Result:
        with self._as_on_the_client():
            return reduce(self._merge, results)


class _DistributedTable(Table):
    name = "the table"

    def __init__(self, numbered: bool) -> None:
        self._numbered = numbered

    @abstractmethod
    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        """At least one delayed partition, and the way from a computed one to these columns."""

    @abstractmethod
    def _lengths(self) -> Sequence[int]:
        """The number of rows in each partition that `_partitions` last returned."""

    def _compute(self, delayed: Any) -> Any:
        return delayed.compute()

    def _count(self, partitions: Sequence[Any]) -> list[int]:
        return list(self._compute(delayed([delayed(len)(part) for part in partitions])))

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        partitions, load = self._partitions(columns, plain_numbers)
        for partition in partitions:
            yield from load(self._compute(partition))

    @staticmethod
    def locate(position: int) -> str:  # static, so that it travels without the table
        partition, row = divmod(position, _PARTITION_SPAN)
        return f"row {row + 1:,}" + (f" of partition {partition - 1:,}" if partition else "")

    def reduce(
        self,
        columns: Sequence[str],
        plain_numbers: Collection[str],
        work: Callable[[pl.DataFrame, int], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        partitions, load = self._partitions(columns, plain_numbers)
        starts: Sequence[int] = [_PARTITION_SPAN * (k + 1) for k in range(len(partitions))]
        if self._numbered:
            starts = [0, *accumulate(self._lengths()[:-1])] if len(partitions) > 1 else [0]
        # One node each, so that they are pickled once rather than once a partition.
        job, loader = delayed(_Job(work, merge), traverse=False), delayed(load, traverse=False)
        summarise, merge_some = delayed(_Job.summarise), delayed(_Job.merge)
        level = [summarise(job, loader, *pair) for pair in zip(starts, partitions, strict=True)]
        while len(level) > 1:
            level = [
                merge_some(job, *level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)
            ]
        result: Result = self._compute(level[0])
        return result


def _cut(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(frame_rows(frame.width)) if frame.height else iter([frame])


class _FrameTable(_DistributedTable):
    def __init__(self, frame: Any, numbered: bool) -> None:
        super().__init__(numbered)
        self._frame, self._empty = frame, to_polars(frame._meta)
        self.columns, self.unnamed = tuple(self._empty.columns), clean_names(frame.columns)[1]
        self._chosen: list[str] = []
        self._delayed: list[Any] = []
        self._counted: list[int] | None = None

    def head(self) -> pl.DataFrame:
        """Only the types: no row leaves the workers."""
        return self._empty

    def with_column(self, name: str, values: Any, role: str) -> Table:
        import dask.dataframe as dd

        if not (hasattr(values, "npartitions") and getattr(values, "ndim", None) == 1):
            raise LinealError(
                f"With a Dask frame, {role} must be a column's name or a Dask series."
            )
        ours, theirs = self._frame.to_delayed(), values.to_delayed()
        if len(ours) != len(theirs):
            raise LinealError(f"The Dask frame and {role} have different partitions.")
        parts = [delayed(_with_series)(*pair, name) for pair in zip(ours, theirs, strict=True)]
        meta = _with_series(self._frame._meta, values._meta, name)
        return _FrameTable(dd.from_delayed(parts, meta, verify_meta=False), self._numbered)

    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        # Dask may cut another choice of columns at other rows, so a choice is kept while it serves.
        if not (self._delayed and set(columns) <= set(self._chosen)):
            labels = dict(zip(self.columns, self._frame.columns, strict=True))
            self._chosen = list(columns or self.columns[:1])
            self._delayed = self._frame[[labels[name] for name in self._chosen]].to_delayed()
            self._counted = None
        return self._delayed, partial(_load_frame, tuple(self._chosen), tuple(columns))

    def _lengths(self) -> Sequence[int]:
        if self._counted is None:
            self._counted = self._count(self._delayed)
        return self._counted


def _with_series(partition: Any, values: Any, name: str) -> Any:
    require_aligned(partition, values)
    return partition.assign(**{name: values.array})


def _load_frame(
    chosen: Sequence[str], columns: Sequence[str], partition: Any
) -> Iterator[pl.DataFrame]:
    return _cut(pick(to_polars(partition.set_axis(chosen, axis=1)), columns))


def _as_array(values: Any) -> Any:
    import dask.array as da

    return values.to_dask_array() if hasattr(values, "to_dask_array") else da.asarray(values)


def _as_rows(X: Any) -> Any:
    """A Dask matrix whose chunks hold whole rows."""
    matrix = _as_array(X)
    if matrix.ndim != 2:
        raise LinealError(f"X must have two dimensions, not {matrix.ndim}.")
    return matrix if matrix.numblocks[1] == 1 else matrix.rechunk({1: -1})


def _with_known_chunks(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _aligned(values: Any, matrix: Any, name: str) -> Any:
    vector, rows = _with_known_chunks(_as_array(values)), matrix.shape[0]
    if vector.shape not in ((rows,), (rows, 1)):
        raise LinealError(f"X has {rows:,} rows, but {name} has the shape {vector.shape}.")
    return (vector[:, 0] if vector.ndim == 2 else vector).rechunk((matrix.chunks[0],))


class _ArrayTable(_DistributedTable):
    def __init__(self, matrix: Any, vectors: dict[str, Any]) -> None:
        super().__init__(numbered=True)
        self._arrays, self._vectors = (matrix, *vectors.values()), vectors
        self.columns = (*array_table(np.empty((0, matrix.shape[1]))).columns, *vectors)

    def with_column(self, name: str, values: Any, role: str) -> Table:
        matrix = self._arrays[0]
        return _ArrayTable(matrix, {**self._vectors, name: _aligned(values, matrix, role)})

    def head(self) -> pl.DataFrame:
        empty = [np.empty((0, *array.shape[1:]), array.dtype) for array in self._arrays]
        return next(_load_arrays(self.columns, self.columns, empty))

    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        chunks = zip(*(array.to_delayed().ravel() for array in self._arrays), strict=True)
        load = partial(_load_arrays, self.columns, tuple(columns))
        return [delayed(list(together)) for together in chunks], load

    def _lengths(self) -> Sequence[int]:
        return list(self._arrays[0].chunks[0])


def _load_arrays(
    names: Sequence[str], columns: Sequence[str], chunks: Sequence[Any]
) -> Iterator[pl.DataFrame]:
    matrix, *vectors = chunks
    values = [*as_numbers(matrix, "X").T, *(as_numbers(vector, "y") for vector in vectors)]
    return MemoryTable(names, values.__getitem__, len(matrix)).frames(columns)


class _ScheduledTable(_DistributedTable):
    def __init__(self, table: Table, address: str, numbered: bool) -> None:
        super().__init__(numbered)
        with needs_extra("dask", option("scheduler")):
            import distributed  # noqa: F401
        self._table, self._address = table, address
        self._counted: list[int] | None = None
        self.describe_as(table)
        if numbered:
            setattr(self, "locate", table.locate)  # noqa: B010

    def with_column(self, name: str, values: Any, role: str) -> Table:
        raise LinealError(f"With {option('scheduler')}, {role} must be a column's name.")

    def head(self) -> pl.DataFrame:
        return self._table.head()

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        return self._table.frames(columns, plain_numbers)

    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        parts = self._table.parts(columns, plain_numbers)
        if not parts:
            raise LinealError(
                f"Workers cannot read {self.name} in parts. Give plain CSV or Parquet files, or "
                f"leave out {option('scheduler')}."
            )
        return [delayed(_read_part)(delayed(part, traverse=False)) for part in parts], _cut

    def _lengths(self) -> Sequence[int]:
        if self._counted is None:
            self._counted = self._count(self._partitions((), ())[0])
        return self._counted

    def _compute(self, delayed: Any) -> Any:
        from distributed import Client

        try:
            client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LinealError(
                f"Cannot reach a Dask scheduler at {self._address!r}. Check {option('scheduler')}."
            ) from error
        with client:
            return client.compute(delayed).result()


def _read_part(part: Part) -> pl.DataFrame:
    with threads.serial():
        return part()
