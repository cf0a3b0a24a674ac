"""A private temporary file for what does not fit in memory."""

import errno
import pickle
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from functools import cached_property
from typing import IO, Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """The file has no name, so it vanishes with this object, or if the process is killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._size = 0

    def put(self, item: Item) -> int:
        """The number to `get` it by. It raises OSError rather than take half of the free space."""
        with self._lock:
            if shutil.disk_usage(tempfile.gettempdir()).free < self._size:
                raise OSError(errno.ENOSPC, "Too little space is left on the disk")
            place = self._file.seek(self._size)
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
            self._size = self._file.tell()
        return place

    def get(self, place: int) -> Item:
        with self._lock:
            self._file.seek(place)
            item: Item = pickle.load(self._file)  # Only this object writes that file.
        return item

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, file)
        return file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries once more to write what a full disk has refused.
        file.close()
