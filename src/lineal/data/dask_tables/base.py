"""What Dask frames, Dask arrays and files on a scheduler share: passes over partitions."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl

from lineal.data.changes import Fingerprint
from lineal.data.dask_tables.graphs import delayed, reduction, shuffles
from lineal.data.inputs import is_dask
from lineal.data.readers.common import frame_rows
from lineal.data.series import as_column, as_series
from lineal.data.table import Table, length_mismatch, pick
from lineal.errors import LinealError

Result = TypeVar("Result")
Loader = Callable[[Any], Iterator[pl.DataFrame]]  # cuts a computed partition into frames

_PARTITION_SPAN = 2**36  # positions set aside for a partition whose length is not counted


@dataclass(frozen=True, slots=True)
class _PairedColumn:
    """A column that was given apart from the table, and is paired with its rows by position."""

    name: str
    values: Any  # a column in memory, or a Dask array of known length
    role: str

    def sample(self) -> pl.Series:
        values = np.empty(0, self.values.dtype) if is_dask(self.values) else self.values[:0]
        return as_series(values, self.role).alias(self.name)

    def pieces(self, lengths: Sequence[int]) -> list[Any]:
        if is_dask(self.values):
            return list(self.values.rechunk((tuple(lengths),)).to_delayed(optimize_graph=False))
        edges = pairwise([0, *accumulate(lengths)])
        return [delayed(self.values[start:end], traverse=False) for start, end in edges]


class DistributedTable(Table):
    """A table whose partitions are read and worked on by Dask's workers.

    If rows must be `numbered` as in one process, as for a split, a pass counts them first.
    Otherwise their positions are distinct and in order, but depend on the partitions.
    """

    name = "the table"
    _shuffles: frozenset[str] = frozenset()
    _can_differ = True  # whether only a fingerprint would show that a pass had other rows

    def __init__(self, numbered: bool) -> None:
        self._numbered = numbered
        self._paired_columns: tuple[_PairedColumn, ...] = ()
        self._seen: Fingerprint | None = None
        self._counted: list[int] | None = None

    @abstractmethod
    def _head(self) -> pl.DataFrame:
        """`head`, without the columns that are paired by position."""

    @abstractmethod
    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        """At least one delayed partition, and the way from a computed one to these columns."""

    def _lengths(self) -> Sequence[int]:
        """The number of rows in each partition."""
        if self._counted is None:
            counts = [delayed(len)(part) for part in self._partitions((), ())[0]]
            self._counted = self._compute(delayed(counts))
        return self._counted

    def _compute(self, task: Any) -> Any:
        return task.compute()

    def with_column(self, name: str, values: Any, role: str) -> Table:
        if shuffles(values) != self._shuffles:
            raise unordered(role)
        values = as_vector(values, role) if is_dask(values) else as_column(values, role)
        table = copy.copy(self)
        table.columns, table._numbered = (*self.columns, name), True
        table._paired_columns = (*self._paired_columns, _PairedColumn(name, values, role))
        return table

    def head(self) -> pl.DataFrame:
        head = self._head()
        if not self._paired_columns:
            return head
        return head.clear().hstack([column.sample() for column in self._paired_columns])

    def _inputs(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[Callable[..., Iterator[pl.DataFrame]], list[tuple[Any, ...]]]:
        """A function that gives one partition's frames, and its delayed arguments for each."""
        paired = [column for column in self._paired_columns if column.name in columns]
        names = tuple(column.name for column in paired)
        own = [name for name in columns if name not in names] or self.columns[:1]
        partitions, load = self._partitions(own, set(plain_numbers) - set(names))
        pieces = [self._pieces(column) for column in paired]
        arguments = list(zip(partitions, *pieces, strict=True))
        return partial(_frames, load, names, tuple(columns)), arguments

    def _pieces(self, column: _PairedColumn) -> list[Any]:
        lengths = self._lengths()
        if sum(lengths) != len(column.values):
            raise length_mismatch(column.role, len(column.values), self, sum(lengths))
        return column.pieces(lengths)

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        frames, arguments = self._inputs(columns, plain_numbers)
        tasks = [delayed(list(row)) for row in arguments]
        if self._shuffles:  # Otherwise each partition would run the whole shuffle again.
            from dask.base import persist

            tasks = list(persist(*tasks))
        for task in tasks:
            yield from frames(*self._compute(task))

    @staticmethod
    def locate(position: int) -> str:  # It is static so that it travels without the table.
        partition, row = divmod(position, _PARTITION_SPAN)
        return f"row {row + 1:,}" + (f" of partition {partition - 1:,}" if partition else "")

    def reduce(
        self,
        columns: Sequence[str],
        plain_numbers: Collection[str],
        work: Callable[[pl.DataFrame, int], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        frames, arguments = self._inputs(columns, plain_numbers)
        starts: Sequence[int] = [_PARTITION_SPAN * (k + 1) for k in range(len(arguments))]
        if self._numbered:
            starts = [0, *accumulate(self._lengths()[:-1])] if len(arguments) > 1 else [0]
        merge_checked = partial(merge_pairs, merge, Fingerprint.merge)
        mark = partial(Fingerprint.of, ordered=self._numbered) if self._can_differ else _count_rows
        task = reduction(
            partial(_reduce_partition, frames, work, mark, merge_checked),
            merge_checked,
            [(start, *row) for start, row in zip(starts, arguments, strict=True)],
        )
        found: tuple[Result, Fingerprint] = self._compute(task)
        self._seen = self._seen or found[1]
        if not found[1].matches(self._seen):
            raise changed()
        return found[0]


def changed() -> LinealError:
    return LinealError(
        "The data changed while it was being read: Dask gave other rows, or another order, when "
        "it computed them again. Pass the result of .persist()."
    )


def unordered(role: str) -> LinealError:
    return LinealError(
        f"The rows cannot be paired with {role}: after a merge, sort or shuffle, Dask gives them "
        f"in no fixed order. Make {role} a column of the Dask frame, or .persist() the frame first."
    )


def as_array(values: Any) -> Any:
    import dask.array as da

    return values.to_dask_array() if hasattr(values, "to_dask_array") else da.asarray(values)


def with_known_chunks(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def as_vector(values: Any, role: str) -> Any:
    vector = with_known_chunks(as_array(values))
    if vector.ndim == 0 or vector.shape[1:] not in ((), (1,)):
        raise LinealError(f"{role} must hold one value a row, but its shape is {vector.shape}.")
    return vector[:, 0] if vector.ndim == 2 else vector


def cut(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(frame_rows(frame.width)) if frame.height else iter([frame])


def _frames(
    load: Loader, names: Sequence[str], columns: Sequence[str], partition: Any, *pieces: Any
) -> Iterator[pl.DataFrame]:
    paired = [as_series(piece, name) for name, piece in zip(names, pieces, strict=True)]
    start = 0
    for frame in load(partition):
        if any(start + frame.height > len(column) for column in paired):
            raise changed()
        yield pick(frame.hstack([c.slice(start, frame.height) for c in paired]), columns)
        start += frame.height


def _reduce_partition(
    frames: Callable[..., Iterator[pl.DataFrame]],
    work: Callable[[pl.DataFrame, int], Any],
    mark: Callable[[pl.DataFrame, int], Fingerprint],
    merge: Callable[[Any, Any], Any],
    start: int,
    *arguments: Any,
) -> Any:
    """The result of the work on one partition, and the fingerprint of its rows."""
    result = None
    for frame in frames(*arguments):
        found = work(frame, start), mark(frame, start)
        result, start = found if result is None else merge(result, found), start + frame.height
    return result


def _count_rows(frame: pl.DataFrame, start: int) -> Fingerprint:
    return Fingerprint(frame.height, {})


def merge_pairs(
    first: Callable[[Any, Any], Any], second: Callable[[Any, Any], Any], left: Any, right: Any
) -> Any:
    """Merge two results that each come with a check. None, which stands for a fault, spreads."""
    return left and right and (first(left[0], right[0]), second(left[1], right[1]))
