"""A Polars LazyFrame as a table.

A query need not give the same rows, or the same order, each time that it runs. So the columns
that are needed are streamed to a temporary file once, and every pass reads that file.
"""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from lineal.data.changes import Fingerprint
from lineal.data.readers.common import clean_names, reading_errors
from lineal.data.readers.formats import ARROW
from lineal.data.readers.memory import to_polars
from lineal.data.readers.spooling import spooled
from lineal.data.reading import Reading
from lineal.data.table import HEAD_ROWS, Table
from lineal.errors import LinealError


class LazyTable(Table):
    name = "the table"

    def __init__(self, query: pl.LazyFrame) -> None:
        self._query = query
        with reading_errors(self.name):
            self.columns, self.unnamed = clean_names(query.collect_schema().names())
        self._places = {name: place for place, name in enumerate(self.columns)}
        self._copy: Table | None = None

    def head(self) -> pl.DataFrame:
        with reading_errors(self.name):
            return to_polars(self._query.head(HEAD_ROWS).collect())

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        return self._copy_with(columns or self.columns[:1]).frames(columns)

    def _copy_with(self, columns: Sequence[str]) -> Table:
        earlier = self._copy
        if earlier is not None and set(columns) <= set(earlier.columns):
            return earlier
        names = dict.fromkeys([*(earlier.columns if earlier else ()), *columns])
        query = self._query.select(pl.nth(self._places[name]).alias(name) for name in names)
        self._copy = copy = spooled(query.sink_ipc, self.name, lambda f: ARROW.open(f, Reading()))
        if earlier is not None:
            before, after = (Fingerprint.of_table(t, earlier.columns) for t in (earlier, copy))
            if not before.matches(after):
                raise LinealError(
                    "The LazyFrame gave other rows, or another order, when it ran again. "
                    "Pass the result of its .collect()."
                )
        return copy
