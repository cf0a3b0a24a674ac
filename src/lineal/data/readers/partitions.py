"""Folders such as `year=2024`, which stand for a column that the files inside them lack."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from urllib.parse import unquote

import polars as pl

from lineal.data.table import Part, Table, TableView, pick

Keys = Mapping[str, pl.Series]  # each of one value

_MISSING = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{,17}")


def partition_keys(paths: Sequence[str], roots: Sequence[str]) -> list[Keys]:
    """The keys of each file, from the folders between its root and itself.

    A key is text as it is written, so `02134` keeps its zero, unless it is always a plain integer.
    """
    written = [_written_keys(path, root) for path, root in zip(paths, roots, strict=True)]
    pairs = {pair for keys in written for pair in keys.items()}
    texts = {name for name, value in pairs if value is not None and not _INTEGER.fullmatch(value)}
    cells = {
        (name, value): pl.Series(name, [value], pl.String).cast(str if name in texts else int)
        for name, value in pairs
    }
    return [{name: cells[name, value] for name, value in keys.items()} for keys in written]


def _written_keys(path: str, root: str) -> dict[str, str | None]:
    if "=" not in path:
        return {}
    folders = os.path.relpath(path, root or os.curdir).split(os.sep)[:-1]
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder.lstrip("="))
    return {
        unquote(key).strip(): None if text == _MISSING else unquote(text) for key, text in pairs
    }


class KeyedTable(TableView):
    """One file with its keys as columns. A column of the file itself wins over a key."""

    def __init__(self, table: Table, keys: Keys) -> None:
        super().__init__(table)
        self._keys = {name: value for name, value in keys.items() if name not in table.columns}
        self.columns = (*table.columns, *self._keys)
        self.totals = tuple(self._with_keys(self.columns, totals) for totals in table.totals)

    def _own(self, columns: Sequence[str]) -> Sequence[str]:
        return [name for name in columns if name not in self._keys] or self._table.columns[:1]

    def _with_keys(self, columns: Sequence[str], frame: pl.DataFrame) -> pl.DataFrame:
        keys = [value.new_from_index(0, frame.height) for value in self._keys.values()]
        return pick(frame.hstack(keys), columns)

    def _part(self, columns: Sequence[str], part: Part) -> pl.DataFrame:
        return self._with_keys(columns, part())

    def frames(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        own = self._table.frames(self._own(columns), set(plain_numbers) - self._keys.keys())
        return map(partial(self._with_keys, columns), own)

    def head(self) -> pl.DataFrame:
        return self._with_keys(self.columns, self._table.head())

    def parts(
        self, columns: Sequence[str], plain_numbers: Collection[str] = ()
    ) -> list[Part] | None:
        parts = self._table.parts(self._own(columns), set(plain_numbers) - self._keys.keys())
        return parts and [partial(self._part, tuple(columns), part) for part in parts]
