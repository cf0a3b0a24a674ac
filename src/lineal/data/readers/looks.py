"""What a cell or a row looks like, before any column has a type."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lineal.errors import option

Row = Sequence[str]  # trimmed cells

_FIGURE = re.compile(r"[-+−($€£¥<>≤≥ ]*[.,]?\d[\d.,:/'\s-]*([eE][-+]?\d+|T[\d:.+Z-]+)?[%)$€£¥ ]*")
_NOT_A_WORD = re.compile(r"[-–—.?*_ ]*|#.*[!?A]|n/?a|nan|null|none|missing|[-+]?inf(inity)?", re.I)
_LONGEST_SHOWN = 50


@dataclass(frozen=True, slots=True)
class Sample:
    """The first rows of a text file or a sheet, without those that the user asks to skip."""

    name: str
    rows: Sequence[Row]
    lines: Sequence[int]  # the number in the file of each row's first line, and of the next line
    width: int  # of the table


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number, date or time, however it is spelled."""
    return _FIGURE.fullmatch(cell) is not None


def is_comment(row: Row) -> bool:
    return bool(row) and (row[0].startswith(("# ", "##")) or (row[0] == "#" and not any(row[1:])))


def is_word(cell: str) -> bool:
    """Whether a cell is text: neither a figure, nor empty, nor a mark for a missing value."""
    return not is_figure(cell) and not _NOT_A_WORD.fullmatch(cell)


def shown(row: Row) -> str:
    """The start of a row, by which a note lets the user find it."""
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…")


def skip_or_keep(row: Row, lines: int | str, header_line: int) -> str:
    """The end of a question about rows that may not be data."""
    return (
        f"{shown(row)}. Use {option('skip_lines', lines)} to leave such rows out, or "
        f"{option('header_line', header_line)} to keep them."
    )


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(row) and not is_comment(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def filled_length(row: Row) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)
