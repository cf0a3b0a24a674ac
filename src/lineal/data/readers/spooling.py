"""A temporary copy of what can be read only once, since a fit may need several passes."""

import os
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from lineal.data.readers.common import reading_errors
from lineal.data.readers.stream import File
from lineal.data.table import Table, TableView


def spooled(
    write: Callable[[IO[bytes]], object], name: str, read: Callable[[File], Table]
) -> Table:
    """The table in the bytes that `write` gives. Their file lasts as long as the table does."""
    with ExitStack() as cleanup:
        with reading_errors(name):
            path = _temporary_path(cleanup)
            with open(path, "wb") as copy:
                write(copy)
        table = TableView(read(File(path, name)))  # It offers workers no parts: the file is ours.
        weakref.finalize(table, cleanup.pop_all().close)
    return table


def _temporary_path(cleanup: ExitStack) -> str:
    if os.path.isdir("/proc/self/fd"):  # A file with no name vanishes even if we are killed.
        return f"/proc/self/fd/{cleanup.enter_context(TemporaryFile()).fileno()}"
    return os.path.join(cleanup.enter_context(TemporaryDirectory(prefix="lineal-")), "copy")
