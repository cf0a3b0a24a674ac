"""Folders such as `year=2024`, which stand for a column that the files inside them lack."""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

import polars as pl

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
