"""Open a command's data, once it is sure that the results have somewhere safe to go."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from lineal.data.atomic import check_output
from lineal.errors import LinealError
from lineal.keywords import Options
from lineal.options import FileOptions

if TYPE_CHECKING:
    from lineal.data.table import Table


def open_input(
    data: Sequence[str],
    keywords: Mapping[str, Any],
    outputs: Sequence[str | None] = (),
    model_file: str | None = None,
) -> Table:
    """One table for the whole command, since standard input can be read only once."""
    from lineal.data.inputs import reading_of
    from lineal.data.readers import open_table

    files = {name: keywords[name] for name in keywords.keys() & FileOptions.__annotations__}
    named = [path for path in outputs if path is not None and path != "-"]
    kept = [model_file] if model_file else []
    _check_outputs(named, [*data, *kept])
    table = open_table(data, reading_of(Options(files)))
    _check_outputs(named, table.paths)  # only now are the files behind a pattern known
    return table


def check_standard_output(table: Table) -> None:
    """With `>> data.csv`, a command that writes as it reads would never come to the end."""
    with suppress(OSError):  # standard output need not be a file
        written = os.fstat(sys.stdout.fileno())
        if any(os.path.isfile(p) and os.path.samestat(written, os.stat(p)) for p in table.paths):
            raise LinealError("Standard output goes to an input file. Choose another name.")


def _check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    places = [os.path.realpath(path) for path in outputs]
    for path, place in zip(outputs, places, strict=True):
        check_output(path, inputs)
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a device or a pipe is written in place
        if places.count(place) > 1:
            raise LinealError(f"Two outputs would both be written to {path!r}. Rename one.")
        if not os.access(os.path.dirname(place), os.W_OK):
            raise LinealError(f"Cannot write {path!r}: its folder is read-only.")
