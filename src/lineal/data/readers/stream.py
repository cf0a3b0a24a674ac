"""A file's bytes: unpacked, recoded where needed, and cut into chunks of whole records."""

import io
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import IO, Any

import numpy as np

from lineal.data.readers.common import reading_errors
from lineal.data.reading import FILE_END, line_in_file
from lineal.errors import LinealError

CHUNK_BYTES = 2**23
LINE_LIMIT = 2**24

_PACKED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)"
)

# A quoted cell. A quote opens one only at the cell's start. The group is empty if it never closes.
QUOTED = rb'"(?<![^,;|\s]")(?:[^"]++|"")*+("|\Z)'


Chunk = tuple[int, bytes]  # whole records, and the offset at which they start


@dataclass(frozen=True, slots=True)
class Recoding:
    """How to make bytes that can be cut at line feeds, and hold only the lines that are wanted."""

    source: str
    target: str
    skipped: tuple[range, ...]

    def blocks(self, text: IO[str]) -> Iterator[bytes]:
        lines, number = iter(partial(text.readline, LINE_LIMIT + 1), ""), 1
        for span in self.skipped:
            for line in islice(lines, span.start - number):
                yield line.encode(self.target)
            if span.stop == FILE_END:
                return
            deque(islice(lines, len(span)), maxlen=0)
            number = span.stop
        while block := text.read(2**16):
            yield block.encode(self.target)


@dataclass(frozen=True)
class File:
    """Where the bytes are, and how to unwrap them."""

    path: str
    name: str  # for messages
    encoding: str | None = None  # of the bytes that `open` gives; None while only ASCII was seen
    recoding: Recoding | None = None

    @cached_property
    def compression(self) -> str | None:
        with reading_errors(self.name), open(self.path, "rb") as file:
            packed = _PACKED.match(file.read(10))
        return packed.lastgroup if packed else None

    @property
    def size(self) -> int:
        return os.path.getsize(self.path)

    @property
    def direct(self) -> bool:
        """Whether `open` gives the bytes as they are stored, so that a reader can seek."""
        return not (self.compression or self.recoding)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            # Each unpacking library has its own class of error for damaged data.
            stack.enter_context(reading_errors(self.name, (Exception,) if self.compression else ()))
            stream: IO[bytes] = stack.enter_context(open(self.path, "rb"))
            if self.compression:
                from xopen import xopen

                unpacked = xopen(stream, "rb", threads=0, format=self.compression)
                stream = stack.enter_context(unpacked)
            if self.recoding:
                text = stack.enter_context(io.TextIOWrapper(stream, self.recoding.source))
                stream = io.BufferedReader(_Joined(self.recoding.blocks(text)))
            yield stream

    def start(self, size: int = 4096) -> bytes:
        """The first bytes that `open` gives."""
        with self.open() as stream:
            return stream.read(size)

    def decode(self, data: bytes) -> str:
        """Bytes from `open` as text, for a first look. Faults are reported when rows are read."""
        return data.decode(self.encoding or "utf-8", "replace")

    def read_line(self, stream: IO[bytes]) -> bytes:
        line = stream.readline(LINE_LIMIT + 1)
        if len(line) > LINE_LIMIT:
            raise LinealError(
                f"{self.name} has a line longer than the limit of {LINE_LIMIT >> 20} MiB. "
                "Is it a table, with one row a line?"
            )
        return line

    def refusal(self, offset: int, lines_after: int, fault: str) -> LinealError:
        return LinealError(f"{self.name}, line {self.line_at(offset, lines_after):,}{fault}")

    def line_at(self, offset: int, lines_after: int = 0) -> int:
        """The number that an editor gives the line. This reads the file up to the offset."""
        line = 1 + lines_after
        with self.open() as stream:
            while offset > 0 and (data := stream.read(min(offset, CHUNK_BYTES))):
                line += data.count(b"\n")
                offset -= len(data)
        return line_in_file(line, self.recoding.skipped if self.recoding else ())

    def chunks(self, offset: int, size: int, quoting: bool) -> Iterator[Chunk]:
        """From `offset` on, in pieces of about `size` bytes that end where a record ends."""
        with self.open() as stream:
            stream.read(offset)
            while data := self._read_lines(stream, size):
                while quoting and (opened := _open_quote(data)) is not None:
                    if not (rest := self._rest_of_cell(stream)):
                        fault = ": a quote opens and is never closed."
                        raise self.refusal(offset, data.count(b"\n", 0, opened), fault)
                    data += rest
                yield offset, data
                offset += len(data)

    def _read_lines(self, stream: IO[bytes], size: int) -> bytes:
        if not self.direct:
            return stream.read(size) + self.read_line(stream)
        start = stream.tell()  # Finding the last line's end first saves copying the chunk.
        stream.seek(start + size)
        size += len(self.read_line(stream))
        stream.seek(start)
        return stream.read(size)

    def _rest_of_cell(self, stream: IO[bytes]) -> bytes | None:
        rest = bytearray()
        while len(rest) <= LINE_LIMIT and (line := self.read_line(stream)):
            rest += line
            if line.count(b'"') % 2:
                return bytes(rest)
        return None


def count_byte(data: bytes, byte: bytes) -> int:
    """Like `bytes.count`, but vectorised, and without holding other threads up."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _open_quote(data: bytes) -> int | None:
    """Where the cell starts that is still inside its quotes at the end of `data`."""
    if b'"' not in data or count_byte(data, b'"') % 2 == 0:
        return None
    return next((cell.start() for cell in re.finditer(QUOTED, data) if not cell[1]), None)


class _Joined(io.RawIOBase):
    """Blocks of bytes as a stream."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._ready.readinto(buffer):
            return size
        self._ready = io.BytesIO(next(self._blocks, b""))
        return self._ready.readinto(buffer)
