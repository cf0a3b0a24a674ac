"""A file's bytes: decompressed, decoded, and cut into chunks of whole records."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any

import numpy as np

from lineal.data.readers.common import reading_errors
from lineal.errors import LinealError, option

CHUNK_BYTES = 2**23
LINE_LIMIT = 2**24

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_COMPRESSIONS = {  # by the name of their module
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",
    "bz2": rb"BZh[1-9]1AY&SY",
    "lzma": rb"\xfd7zXZ\x00",
}

# A quote opens a cell only at the cell's start. The group is empty if it never closes.
QUOTED = rb'"(?<![^,;|\s]")(?:[^"]++|"")*+("|\Z)'


@dataclass(frozen=True, slots=True)
class File:
    """Where the bytes are, and how to unwrap them."""

    path: str
    name: str  # for messages
    private: bool = False  # a copy of a stream, which only this process can open
    encoding: str | None = None  # set where the text must be recoded before it is cut into lines

    @property
    def compression(self) -> str | None:
        with reading_errors(self.name), open(self.path, "rb") as file:
            magic = file.read(10)
        return next((name for name, mark in _COMPRESSIONS.items() if re.match(mark, magic)), None)

    @property
    def size(self) -> int:
        return os.path.getsize(self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            opener, errors = _opener(self.compression)
            stack.enter_context(reading_errors(self.name, errors))
            stream = stack.enter_context(opener(self.path, "rb"))
            if self.encoding:
                stream = io.BufferedReader(_Recoded(io.TextIOWrapper(stream, self.encoding)))
            yield stream

    def start(self, size: int = 4096) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def line_at(self, offset: int) -> int:
        """The number of the line that starts at this byte. It reads the file up to there."""
        line = 1
        with self.open() as stream:
            while offset > 0 and (data := stream.read(min(offset, CHUNK_BYTES))):
                line += data.count(b"\n")
                offset -= len(data)
        return line

    def read_line(self, stream: IO[bytes]) -> bytes:
        line = stream.readline(LINE_LIMIT + 1)
        if len(line) > LINE_LIMIT:
            raise LinealError(
                f"{self.name} has a line longer than the limit of {LINE_LIMIT >> 20} MiB. "
                "Is it a table, with one row a line?"
            )
        return line

    def chunks(self, offset: int, size: int, quoting: bool = True) -> Iterator[Chunk]:
        """From `offset` on, in pieces of about `size` bytes that end where a record ends."""
        with self.open() as stream:
            stream.read(offset)
            direct = not (self.compression or self.encoding)
            while data := self._read_lines(stream, size, direct):
                while quoting and (opened := _open_quote(data)) is not None:
                    data += self._rest_of_cell(stream, offset, data[:opened])
                yield Chunk(offset, data, last=len(data) < size)
                offset += len(data)

    def _read_lines(self, stream: IO[bytes], size: int, direct: bool) -> bytes:
        if not direct:
            return stream.read(size) + self.read_line(stream)
        start = stream.tell()  # finding the end first saves a copy
        stream.seek(start + size)
        size += len(self.read_line(stream))
        stream.seek(start)
        return stream.read(size)

    def _rest_of_cell(self, stream: IO[bytes], offset: int, before: bytes) -> bytes:
        rest = bytearray()
        while len(rest) <= LINE_LIMIT and (line := self.read_line(stream)):
            rest += line
            if line.count(b'"') % 2:
                return bytes(rest)
        number = self.line_at(offset) + before.count(b"\n")
        raise LinealError(f"{self.name}, line {number:,}: a quote opens and is never closed.")


@dataclass(frozen=True, slots=True)
class Chunk:
    offset: int
    data: bytes
    last: bool


def detect_encoding(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    if (best := match.best()) is None:
        raise LinealError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor another format that lineal "
            f"reads. If it is text, give its encoding with {option('encoding')}."
        )
    return best.encoding


def windows_note(text: str) -> str:
    """Bytes cannot tell Windows-1252 from its kin, so the user is shown what came of them."""
    word = re.search(r"\w{0,20}[^\x00-\x7f][\w\x80-\uffff]{0,20}", text)
    return (
        f"Read as Windows-1252, which gives {word[0] if word else ''!r}. "
        f"If that is misspelled, set {option('encoding')}."
    )


def count_byte(data: bytes, byte: bytes) -> int:
    """Like `bytes.count`, but vectorised, and without holding other threads up."""
    values, step = np.frombuffer(data, np.uint8), 2**19
    return sum(
        int(np.count_nonzero(values[at : at + step] == ord(byte)))
        for at in range(0, len(values), step)
    )


def _open_quote(data: bytes) -> int | None:
    """Where the cell starts that is still inside its quotes at the end of `data`."""
    if b'"' not in data or count_byte(data, b'"') % 2 == 0:
        return None
    return next((cell.start() for cell in re.finditer(QUOTED, data) if not cell[1]), None)


def _opener(compression: str | None) -> tuple[Callable[..., Any], tuple[type[Exception], ...]]:
    if compression is None:
        return open, ()
    if compression != "zstd":
        module = import_module(compression)
        return module.open, (module.LZMAError,) if compression == "lzma" else ()
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.open, (zstd.ZstdError,)


class _Recoded(io.RawIOBase):
    """Text as UTF-8 bytes, with every kind of line end as a line feed."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._ready.readinto(buffer):
            return size
        self._ready = io.BytesIO(self._text.read(2**16).encode())
        return self._ready.readinto(buffer)
