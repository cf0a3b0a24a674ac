"""A table with one more column, such as a target that is given apart from the features."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from lineal.arrays import Numbers
from lineal.data.readers.common import pick
from lineal.data.table import Table
from lineal.errors import LinealError, counted


class Extended(Table):
    def __init__(self, table: Table, column: str, values: Numbers, role: str) -> None:
        self._table, self._column, self._values, self._role = table, column, values, role
        self.describe_as(table)
        self.columns, self.rows = (*table.columns, column), table.rows

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        own = [name for name in columns if name != self._column] or self._table.columns[:1]
        start = 0
        for frame in self._table.frames(own, set(plain_numbers) - {self._column}):
            yield pick(self._extend(frame, start), columns)
            start += frame.height
        if start != len(self._values):
            raise self._mismatch()

    def head(self) -> pl.DataFrame:
        return self._extend(self._table.head(), 0)

    def locate(self, position: int) -> str:
        return self._table.locate(position)

    def _extend(self, frame: pl.DataFrame, start: int) -> pl.DataFrame:
        values = np.ascontiguousarray(self._values[start : start + frame.height], np.float64)
        if len(values) != frame.height:
            raise self._mismatch()
        return frame.hstack([pl.Series(self._column, values)])

    def _mismatch(self) -> LinealError:
        values = counted(len(self._values), "value")
        return LinealError(f"{self._role} has {values}, not one for each row of {self.name}.")
