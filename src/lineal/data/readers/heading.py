"""Which of a sheet's or text file's first rows are titles, the header, and the first data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from lineal.data.readers.doubts import (
    ask_about_other_tables,
    ask_about_properties,
    ask_about_subtotals,
)
from lineal.data.readers.grid import Grid, is_rule
from lineal.data.readers.looks import Row, Sample, filled_length, is_comment, shown
from lineal.data.reading import Reading
from lineal.errors import LinealError, counted, option

SAMPLE_ROWS = 150  # how many rows are looked at, at each end of a table


@dataclass(frozen=True, slots=True)
class Heading:
    labels: Row | None  # None if there is no header
    top: int  # the index of the table's first row
    first_data: int
    width: int  # of the data rows, with their empty cells at the end
    notes: tuple[str, ...]
    guessed_line: int | None = None  # of the header, unless the user gave it


class MisfitHeaderError(Exception):
    """The row right above the data has another number of fields."""

    def __init__(self, row: int) -> None:
        self.row = row


def find_heading(sample: Sample, reading: Reading) -> Heading:
    grid = Grid(sample.rows, sample.width)
    if reading.header_line is not None:
        if not any(sample.rows[0]):
            raise LinealError(f"{sample.name} has no header on line {reading.header_line:,}.")
        if len(sample.rows[0]) < grid.used:
            raise MisfitHeaderError(0)
        top, header = 0, True
    else:
        top, header = _find_top(grid, reading.header)
    if header:
        heading = _under_header(grid, top)
    else:
        note = (
            "There is no header, so the columns are column_1, column_2 and so on. "
            f"If the first row holds names, use {option('header', True)}."
        )
        heading = Heading(None, top, top, sample.width, (*_skipped(sample.rows[:top]), note))
    ask_about_other_tables(sample, top, heading.first_data)
    if header and reading.header_line is None:
        ask_about_properties(sample, top, heading.first_data)
        ask_about_subtotals(sample, top, heading.first_data)
        return replace(heading, guessed_line=sample.lines[top])
    return heading


def _find_top(grid: Grid, header: bool | None) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    top = grid.top()
    if header is False:
        return grid.climb(top), False
    if grid.is_header(top):
        return top, True
    start, top = top, grid.climb(top)
    above = grid.above(top)
    if above is not None and grid.fits(grid.rows[above]) and grid.heads_data(above):
        return above, True
    if header is None and (late := grid.late_header(start)) is not None:
        return late, True
    if above == top - 1 and not is_comment(grid.rows[top - 1]):
        raise MisfitHeaderError(top - 1)
    return top, bool(header)


def _under_header(grid: Grid, top: int) -> Heading:
    rows, notes = grid.rows, _skipped(grid.rows[:top])
    first_data = grid.header_end(top)
    labels, *lower = [rows[top], *filterfalse(is_rule, rows[top + 1 : first_data])]
    if lower and (names := _names_from_two_rows(labels, lower[0])):
        labels, lower = names, lower[1:]
        notes += ("The header has two rows; the names are taken from the second.",)
    if lower := list(filter(any, lower)):
        what = "the row" if len(lower) == 1 else counted(len(lower), "row")
        notes += (f"Skipped {what} under the header as units or more names: {shown(lower[0])}.",)
    while grid.width > 1 and first_data < len(rows) and not any(rows[first_data]):
        first_data += 1
    named = max(filled_length(labels), grid.used)
    labels = [*labels, *[""] * named][:named]
    return Heading(labels, top, first_data, max(grid.width, named), notes)


def _names_from_two_rows(upper: Row, lower: Row) -> Row | None:
    """The names, if the upper row only groups the columns."""
    if len(lower) < filled_length(upper):
        return None
    groups_above = len(set(upper) - {""}) < len(set(lower) - {""})
    if groups_above or (upper[0].startswith("#") and upper[0] != "#"):
        return [name or group for name, group in zip(lower, upper, strict=False)]
    return None


def _skipped(rows: Sequence[Row]) -> tuple[str, ...]:
    count = sum(map(any, rows))
    return (f"Skipped {counted(count, 'row')} above the table.",) if count else ()
