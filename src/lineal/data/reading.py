"""The options for reading files."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from lineal.errors import LinealError, option

LineNumbers = int | str | range | Iterable[int | str | range]
FILE_END = sys.maxsize  # where a span of lines such as "40-" stops

_SPAN = re.compile(r"(\d{1,15})(?:\s*([-–])\s*(\d{1,15})?)?")
_MOST_SPANS = 10**6


@dataclass(frozen=True)
class Reading:
    """An option that is None is worked out from the file."""

    na: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    century: int | None = None
    spellings: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    header_line: int | None = None
    skip_lines: LineNumbers | None = None

    def __post_init__(self) -> None:
        if self.skip_lines is not None:
            object.__setattr__(self, "skip_lines", _merged(_spans(self.skip_lines)) or None)
        if (line := self.header_line) is None:
            return
        if not _is_line_number(line):
            raise LinealError(f"{option('header_line')} is a line counted from 1, not {line!r}.")
        if self.header is False:
            raise LinealError(f"{option('header_line')} contradicts {option('header', False)}.")
        if any(int(line) in span for span in self.skipped):
            raise LinealError(f"{option('skip_lines')} includes the header's line, {line}.")

    @cached_property
    def skipped(self) -> tuple[range, ...]:
        """The lines that are not read, in order: `skip_lines`, and all above `header_line`."""
        return _merged([range(1, self.header_line or 1), *_spans(self.skip_lines or ())])


def line_in_file(line: int, skipped: Iterable[range]) -> int:
    """The number that a line had before the skipped lines were taken out."""
    for span in skipped:
        if span.start <= line and span.stop != FILE_END:
            line += len(span)
    return line


def _is_line_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 < int(value) < FILE_END


def _spans(lines: object) -> Iterator[range]:
    if isinstance(lines, str):
        yield from (_written_span(part.strip()) for part in lines.split(","))
    elif isinstance(lines, range) and lines.step == 1 and lines.start >= 1:
        yield range(lines.start, min(lines.stop, FILE_END))
    elif isinstance(lines, Iterable) and not isinstance(lines, bytes):
        for count, item in enumerate(lines):
            if count == _MOST_SPANS:
                raise LinealError(f"{option('skip_lines')} lists over {_MOST_SPANS:,} lines.")
            yield from _spans(item)
    elif isinstance(lines, Integral) and _is_line_number(lines):
        yield range(int(lines), int(lines) + 1)
    else:
        raise _not_lines(lines)


def _written_span(text: str) -> range:
    if found := _SPAN.fullmatch(text):
        first, dash, last = found.groups()
        span = range(int(first), FILE_END if dash and not last else int(last or first) + 1)
        if span and span.start >= 1:
            return span
    raise _not_lines(text)


def _not_lines(value: object) -> LinealError:
    return LinealError(
        f"{option('skip_lines')} takes lines counted from 1, such as 2, '2-3' or '40-' for the "
        f"rest of the file, not {value!r}."
    )


def _merged(spans: Iterable[range]) -> tuple[range, ...]:
    merged: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return tuple(merged)
