"""Which of a sheet's or text file's first rows are titles, the header, and the first data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lineal.errors import counted, option

Row = Sequence[str]  # trimmed cells
SAMPLE_ROWS = 150  # how many rows are looked at, at each end of a table

_FIGURE = re.compile(r"[-+−($€£¥ ]*[.,]?\d[\d.,:/'\s-]*([eE][-+]?\d+|T[\d:.+Z-]+)?[%)$€£¥ ]*")
_NOT_A_WORD = re.compile(r"[-–—.?*_ ]*|#.*[!?A]|n/?a|nan|null|none|missing|[-+]?inf(inity)?", re.I)
_RULE = re.compile(r":?-{3,}[-+]*:?|-+\+[-+]+")
_UNIT = re.compile(r"\(.*\)|\[.*\]|\D*[$€£¥%°²³]\D*")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")
_LONGEST_SHOWN = 50


@dataclass(frozen=True, slots=True)
class Heading:
    labels: Row | None  # None if there is no header
    first_data: int  # an index into the rows
    width: int  # of the data rows, with their empty cells at the end
    notes: tuple[str, ...]


class BadLineError(Exception):
    """A fault in some text, after `before` lines or rows of it."""

    def __init__(self, before: int, fault: str = "") -> None:
        self.before, self.fault = before, fault


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number, date or time, however it is spelled."""
    return _FIGURE.fullmatch(cell) is not None


def is_comment(row: Row) -> bool:
    return bool(row) and (row[0].startswith(("# ", "##")) or (row[0] == "#" and not any(row[1:])))


def is_word(cell: str) -> bool:
    return not is_figure(cell) and not _NOT_A_WORD.fullmatch(cell)


def shown(row: Row) -> str:
    """The start of a row, by which a note lets the user find it."""
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…")


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(row) and not is_comment(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def find_heading(rows: Sequence[Row], width: int, header: bool | None) -> Heading:
    """Find the table, `width` fields wide. A row of another width right above it is an error."""
    grid = _Grid(rows, width)
    top = grid.top()
    if header is False:
        top = grid.climb(top)
    elif not grid.is_header(top):
        top = grid.climb(top)
        above = grid.above(top)
        if above is not None and grid.fits(rows[above]) and grid.heads_data(above):
            top = above
        elif above == top - 1 and not is_comment(rows[top - 1]):
            raise BadLineError(top - 1)
        elif header is None:
            header = False
    if header is False:
        note = (
            "There is no header, so the columns are column_1, column_2 and so on. "
            f"If the first row holds names, use {option('header', True)}."
        )
        return Heading(None, top, width, (*_skipped(rows[:top]), note))
    return _under_header(grid, top)


def _under_header(grid: "_Grid", top: int) -> Heading:
    rows, labels = grid.rows, grid.rows[top]
    notes, first_data = _skipped(rows[:top]), top + 1
    if first_data < len(rows) and _is_rule(rows[first_data]):
        first_data += 1
    elif grid.is_second_header(top + 1):
        first_data += 1
        lower = rows[top + 1]
        groups_above = len(set(labels) - {""}) < len(set(lower) - {""})
        if groups_above or (labels[0].startswith("#") and labels[0] != "#"):
            labels = [name or group for name, group in zip(lower, labels, strict=False)]
            notes += ("The header has two rows; the names are taken from the second.",)
        else:
            notes += (f"Skipped the row under the header as units or more names: {shown(lower)}.",)
    named = max(_length(labels), grid.used)
    return Heading([*labels, *[""] * named][:named], first_data, max(grid.width, named), notes)


def _skipped(rows: Sequence[Row]) -> tuple[str, ...]:
    count = sum(map(any, rows))
    return (f"Skipped {counted(count, 'row')} above the table.",) if count else ()


def _length(row: Row) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def _is_rule(row: Row) -> bool:
    """Whether a row is the line that Markdown and database clients draw under a header."""
    return any(row) and all(_RULE.fullmatch(cell) for cell in row if cell)


class _Grid:
    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows, self.width = rows, width
        full = [row for row in rows if len(row) == width and not is_comment(row)]
        self.used = max(map(_length, full), default=0)
        self._typical = sorted(sum(map(bool, row)) for row in full if any(row)) or [0]

    def fits(self, row: Row) -> bool:
        return 0 < _length(row) <= self.width and len(row) >= self.used

    def top(self) -> int:
        """The first row that is as wide and as full as the table's rows."""
        typical = self._typical[len(self._typical) // 2]
        solid = [
            self.fits(row)
            and not is_comment(row)
            and sum(map(bool, row)) >= min(typical, max(3, typical // 2 + 1))
            for row in self.rows
        ]
        top = solid.index(True) if True in solid else 0
        for at in range(top + 1, len(solid) - 1):
            starts_paragraph = solid[at] and not any(self.rows[at - 1])
            if starts_paragraph and self._is_preamble(at, solid) and self._words_over_figures(at):
                return at
        return top

    def _is_preamble(self, end: int, solid: Sequence[bool]) -> bool:
        """Whether the rows before `end` are prose, or a few labelled values."""
        filled = [at for at in range(end) if any(self.rows[at])]
        if 2 * sum(solid[:end]) < len(filled):
            return True
        return len(filled) <= 6 and all(
            _length(self.rows[at]) <= 2 and is_word(self.rows[at][0]) for at in filled
        )

    def above(self, at: int) -> int | None:
        return next((row for row in range(at - 1, -1, -1) if any(self.rows[row])), None)

    def climb(self, top: int) -> int:
        """Take in the data rows above `top`, which were passed over for their empty cells."""
        while (above := self.above(top)) is not None:
            row = self.rows[above]
            if not self.fits(row) or is_comment(row) or self._words_over_figures(above):
                break
            top = above
        return top

    def heads_data(self, at: int) -> bool:
        """Whether a row with gaps, or marked as a comment, names the columns."""
        row = self.rows[at]
        if is_comment(row):
            return all(row[: self.used]) and self.used > 1
        return self.is_header(at)

    def is_header(self, at: int) -> bool:
        row = self.rows[at]
        figures = {place: cell for place, cell in enumerate(row) if is_figure(cell)}
        if not figures or self._words_over_figures(at):
            return True
        below = [cell for place in figures for cell in self._below(at, place)]
        names = list(figures.values())
        if all(map(_YEAR.fullmatch, names)) and len(set(names)) == len(names):
            return len(row) > 1 and 2 * sum(bool(_YEAR.fullmatch(c)) for c in below) < len(below)
        counting = len(names) > 1 and names == [str(number) for number in range(len(names))]
        return counting and not all(cell.isdecimal() for cell in below)

    def is_second_header(self, at: int) -> bool:
        if at >= len(self.rows) or not self.fits(self.rows[at]):
            return False
        if any(map(is_figure, self.rows[at])):
            return False
        if any(is_word(c) and c in self._below(at, place) for place, c in enumerate(self.rows[at])):
            return False  # a level of a category, so this is data
        words = self._words_over_figures(at)
        return len(words) > 1 or any(map(_UNIT.fullmatch, words))

    def _below(self, at: int, place: int) -> list[str]:
        rows = self.rows[at + 1 : at + 21]
        return [row[place] for row in rows if place < len(row) and row[place]]

    def _words_over_figures(self, at: int) -> list[str]:
        """The row's words that stand over columns of figures."""
        found = []
        for place, cell in enumerate(self.rows[at]):
            if is_word(cell):
                below = self._below(at, place)
                if any(map(is_figure, below)) and not any(map(is_word, below[:5])):
                    found.append(cell)
        return found
