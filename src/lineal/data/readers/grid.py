"""Telling names from data in a table's first rows, by where words stand over figures."""

import re
from collections.abc import Sequence
from itertools import takewhile

from lineal.data.readers.looks import Row, filled_length, is_comment, is_figure, is_word

MOST_HEADER_ROWS = 20

_RULE = re.compile(r":?-{3,}[-+]*:?|-+\+[-+]+")
_UNIT = re.compile(r"\(.*\)|\[.*\]|.+ .+\?|\D*[$€£¥%°²³]\D*")
_JSON_OBJECT = re.compile(r"\{.*:.*\}")
YEAR = re.compile(r"(1[89]|2[01])\d\d")


def is_rule(row: Row) -> bool:
    """Whether a row is the line that Markdown and database clients draw under a header."""
    return any(row) and all(_RULE.fullmatch(cell) for cell in row if cell)


def _is_json(row: Row) -> bool:
    return len(row) > 1 and all(map(_JSON_OBJECT.fullmatch, row))


class Grid:
    """The first rows of a file, in which a table of this width is to be found."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows, self.width = rows, width
        full = [row for row in rows if len(row) == width and not is_comment(row)]
        self.used = max(map(filled_length, full), default=0)  # Later columns are empty.
        counts = sorted(sum(map(bool, row)) for row in full if any(row)) or [0]
        self._typical = counts[len(counts) // 2]  # the median number of filled cells

    def fits(self, row: Row) -> bool:
        """Whether a row has a cell for each column, and nothing beyond them."""
        return 0 < filled_length(row) <= self.width and len(row) >= self.used

    def top(self) -> int:
        """The first row that is as wide and as full as the table's rows."""
        enough_cells = min(self._typical, max(3, self._typical // 2 + 1))
        solid = [
            self.fits(row) and not is_comment(row) and sum(map(bool, row)) >= enough_cells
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
            filled_length(self.rows[at]) <= 2 and is_word(self.rows[at][0]) for at in filled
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
        """Whether a row has words over figures, years over other figures, or 0, 1, 2 and so on."""
        row = self.rows[at]
        figures = {place: cell for place, cell in enumerate(row) if is_figure(cell)}
        if not figures or self._words_over_figures(at):
            return True
        below = [cell for place in figures for cell in self._below(at, place)]
        names = list(figures.values())
        if all(map(YEAR.fullmatch, names)) and len(set(names)) == len(names):
            return len(row) > 1 and 2 * sum(bool(YEAR.fullmatch(c)) for c in below) < len(below)
        counting = len(names) > 1 and names == [str(number) for number in range(len(names))]
        return counting and not all(cell.isdecimal() for cell in below)

    def late_header(self, top: int) -> int | None:
        """A row of names just under a few rows with figures, such as totals or settings."""
        for at, row in enumerate(self.rows[top : top + 5], top):
            names = row[: self.used]
            distinct = len(set(filter(is_word, names))) == self.used
            if distinct and self.fits(row) and len(self._words_over_figures(at)) > 1:
                return at
        return None

    def header_end(self, top: int) -> int:
        """Where the data starts, under any rows of units, questions or more names."""
        rows, first = self.rows, top + 1
        if first < len(rows) and is_rule(rows[first]):
            return first + 1
        for at in range(first, min(first + 2, len(rows) - 1)):  # Survey tools end theirs with JSON.
            if _is_json(rows[at]) and not _is_json(rows[at + 1]):
                return at + 1
        under = rows[first : first + MOST_HEADER_ROWS]
        last = top + len(list(takewhile(lambda row: not any(map(is_figure, row)), under)))
        end = first
        for at in range(first, last + 1):
            words = self._words_over_figures(at, last)
            recurs = any(is_word(c) and c in self._below(last, p) for p, c in enumerate(rows[at]))
            if filled_length(rows[at]) > self.width or recurs:
                break  # A word that comes again is a level of a category, so this is data.
            if len(words) > 1 or any(map(_UNIT.fullmatch, words)):
                end = at + 1
            elif words and (end > first or len(rows[at]) < self.used):
                end = at + 1  # One word is enough in a row that is too short to be data.
            elif any(rows[at]) and not words:
                break
        return end

    def _below(self, at: int, place: int) -> list[str]:
        """The filled cells of one column, in the 20 rows under this one."""
        rows = self.rows[at + 1 : at + 21]
        return [row[place] for row in rows if place < len(row) and row[place]]

    def _words_over_figures(self, at: int, under: int = 0) -> list[str]:
        """The row's words that stand over columns of figures, which start below the row `under`."""
        found = []
        for place, cell in enumerate(self.rows[at]):
            if is_word(cell):
                below = self._below(max(at, under), place)
                if any(map(is_figure, below)) and not any(map(is_word, below[:5])):
                    found.append(cell)
        return found
