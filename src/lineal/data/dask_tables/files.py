"""Files that the workers of a Dask scheduler read, under the same paths as the client."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from lineal import threads
from lineal.data.dask_tables.base import DistributedTable, Loader, cut
from lineal.data.dask_tables.graphs import delayed
from lineal.data.table import Part, Table
from lineal.errors import LinealError, needs_extra, option

_CONNECT_SECONDS = 15


def scheduled_table(table: Table, address: str, numbered: bool = True) -> Table:
    return _ScheduledTable(table, address, numbered)


class _ScheduledTable(DistributedTable):
    _can_differ = False  # The files' stamps show any change.

    def __init__(self, table: Table, address: str, numbered: bool) -> None:
        super().__init__(numbered)
        with needs_extra("dask", option("scheduler")):
            import distributed  # noqa: F401
        self._table, self._address = table, address
        self.describe_as(table)
        if numbered:
            setattr(self, "locate", table.locate)  # noqa: B010

    def _head(self) -> pl.DataFrame:
        return self._table.head()

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        if self._paired_columns:
            return super().frames(columns, plain_numbers)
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
        return [delayed(_read_part)(delayed(part, traverse=False)) for part in parts], cut

    def _compute(self, task: Any) -> Any:
        from distributed import Client

        try:
            client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LinealError(
                f"Cannot reach a Dask scheduler at {self._address!r}. Check {option('scheduler')}."
            ) from error
        try:
            with client:
                return client.compute(task).result()
        finally:
            self._table.require_unchanged()


def _read_part(part: Part) -> pl.DataFrame:
    with threads.serial():
        return part()
