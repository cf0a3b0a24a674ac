"""Outputs that are written whole or not at all. Light enough for any command to import."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

from lineal.errors import LinealError

PathLike: TypeAlias = str | os.PathLike[str]

_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot take an output. Call it before long work, to refuse early."""
    name = os.fspath(path)
    if os.path.isdir(name) or not os.path.basename(name):
        raise LinealError(f"Cannot write {name!r}: it names a folder, not a file.")
    if not os.path.exists(name):
        if not os.path.isdir(os.path.dirname(os.path.realpath(name))):
            raise LinealError(f"Cannot write {name!r}: its folder does not exist.")
    elif os.path.isfile(name):
        if any(os.path.exists(source) and os.path.samefile(name, source) for source in inputs):
            raise LinealError(
                f"{name!r} is an input and is never overwritten. Choose another name."
            )
        if not os.access(name, os.W_OK):
            raise LinealError(f"Cannot write {name!r}: it is read-only.")


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """A binary file that becomes `path` only if the block ends without an error."""
    name = os.fspath(path)
    check_output(name, inputs)
    try:
        if name in _STREAMS:  # opening it afresh would empty a file that the shell appends to
            with open(_STREAMS[name], "wb", closefd=False) as file:
                yield file
        elif os.path.exists(name) and not os.path.isfile(name):  # a device or a pipe
            with open(name, "wb") as file:
                yield file
        else:
            with _replacing(os.path.realpath(name)) as replacement:
                yield replacement
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LinealError(f"Cannot write {name!r}: {error.strerror or error}.") from error


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    draft = os.path.join(os.path.dirname(target), f".lineal-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
