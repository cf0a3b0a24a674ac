"""A Dask frame as a table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from lineal.arrays import require_aligned
from lineal.data.dask_tables.base import DistributedTable, Loader, cut, unordered
from lineal.data.dask_tables.graphs import delayed, shuffles
from lineal.data.readers import to_polars
from lineal.data.readers.common import clean_names
from lineal.data.series import is_instance
from lineal.data.table import Table, pick
from lineal.errors import LinealError


def dask_table(frame: Any, numbered: bool = True) -> Table:
    """A split needs `numbered` rows, which takes a pass that counts them."""
    return _FrameTable(as_frame(frame), numbered)


def as_frame(data: Any) -> Any:
    """A Dask series is a frame of one column."""
    return data.to_frame() if data.ndim == 1 else data


class _FrameTable(DistributedTable):
    def __init__(self, frame: Any, numbered: bool, has_series: bool = False) -> None:
        super().__init__(numbered)
        self._frame, self._has_series, self._shuffles = frame, has_series, shuffles(frame)
        empty = to_polars(_without_rows(frame))
        self.columns, self.unnamed = tuple(empty.columns), clean_names(frame.columns)[1]
        self._labels = dict(zip(self.columns, frame.columns, strict=True))
        # Where Dask does not know the categories, each partition lists its own, in no chosen order.
        self._undeclared = tuple(
            name
            for name, label in self._labels.items()
            if isinstance(empty.schema[name], pl.Enum)
            and frame.dtypes[label].name == "category"
            and not (frame[label].cat.known or frame.dtypes[label].ordered)
        )
        self._empty = _as_undeclared(empty, self._undeclared)
        self._chosen: list[str] = []
        self._delayed: list[Any] = []

    def _head(self) -> pl.DataFrame:
        """Only the types: no row leaves the workers."""
        return self._empty

    def with_column(self, name: str, values: Any, role: str) -> Table:
        if is_instance(values, "dask.dataframe", "DataFrame") and len(values.columns) == 1:
            values = values[values.columns[0]]
        if is_instance(values, "dask.dataframe", "Series"):
            return self._with_series(name, values, role)
        if self._shuffles:  # Even an array made from this frame has a shuffle of its own.
            raise unordered(role)
        if hasattr(type(values), "iloc"):
            self._require_same_index(values)
        return super().with_column(name, values, role)

    def _require_same_index(self, values: Any) -> None:
        """An index that starts again in each partition, as after reading files, names no rows."""
        index = self._frame.index.compute()
        if index.is_unique:
            require_aligned(index.to_series(), values)

    def _with_series(self, name: str, values: Any, role: str) -> Table:
        """Pair the partitions inside one graph, where a step that both share runs only once."""
        import dask.dataframe as dd

        frame, apart = self._frame, shuffles(values) != self._shuffles
        if apart and not (frame.known_divisions and values.known_divisions):
            raise unordered(role)
        if frame.npartitions != values.npartitions:
            raise LinealError(f"The Dask frame and {role} have different partitions.")
        pair = partial(_pair, name, role if apart else None)
        meta = pair(_without_rows(frame), _without_rows(values))
        options = {"align_dataframes": False, "enforce_metadata": False}
        both = dd.map_partitions(pair, frame, values, meta=meta, **options)
        table = _FrameTable(both, self._numbered, has_series=True)
        table._paired_columns = self._paired_columns
        table.columns = (*self.columns, name)
        return table

    def _partitions(
        self, columns: Sequence[str], plain_numbers: Collection[str]
    ) -> tuple[list[Any], Loader]:
        # Dask may cut another choice of columns at other rows, so a choice is kept while it serves.
        if not (self._delayed and set(columns) <= set(self._chosen)):
            self._chosen = sorted({*self._chosen, *columns})
            self._delayed, self._counted = self._select(self._chosen), None
        undeclared = tuple(name for name in self._undeclared if name in columns)
        return self._delayed, partial(_load, tuple(self._chosen), tuple(columns), undeclared)

    def _select(self, columns: Sequence[str]) -> list[Any]:
        import dask

        chosen = self._frame[[self._labels[name] for name in columns]]
        # The optimiser could give each side of a pair its own copy of a shuffle, or join their
        # partitions in different ways.
        with dask.config.set({"optimization.tune.active": False} if self._has_series else {}):
            partitions = chosen.to_delayed(optimize_graph=not (self._has_series and self._shuffles))
        if self._shuffles and self._numbered:
            return [delayed(_in_fixed_order)(part, chosen.known_divisions) for part in partitions]
        return list(partitions)


def _without_rows(collection: Any) -> Any:
    """The empty pandas object that has a Dask frame's or series' types."""
    # Dask documents the function under this name, but does not mark it as exported.
    from dask.dataframe.utils import make_meta  # type: ignore[attr-defined]

    return make_meta(collection)


def _pair(name: str, shuffled_role: str | None, partition: Any, values: Any) -> Any:
    """Rows that were shuffled apart can be matched only by an index that names each one."""
    require_aligned(partition, values)
    if shuffled_role and not partition.index.is_unique:
        raise unordered(shuffled_role)
    paired = partition.copy(deep=False)
    paired[name] = values.array
    return paired


def _in_fixed_order(partition: Any, sorted_by_index: bool) -> Any:
    """Order shuffled rows by their contents, so that each keeps its position from pass to pass."""
    from pandas.util import hash_pandas_object

    hashes = hash_pandas_object(partition, index=False, categorize=False).to_numpy()
    ordered = partition.iloc[hashes.argsort()]
    return ordered.sort_index(kind="stable") if sorted_by_index else ordered


def _as_undeclared(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    for name in names:
        unordered_levels = frame.get_column(name).cast(pl.String).cast(pl.Categorical)
        frame.replace_column(frame.get_column_index(name), unordered_levels)
    return frame


def _load(
    chosen: Sequence[str], columns: Sequence[str], undeclared: Sequence[str], partition: Any
) -> Iterator[pl.DataFrame]:
    frame = pick(to_polars(partition.set_axis(chosen, axis=1)), columns)
    return cut(_as_undeclared(frame, undeclared))
