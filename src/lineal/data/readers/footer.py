"""The rows at a table's ends that are not data: totals, and remarks such as its source."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from lineal.data.readers.looks import Row, is_comment, is_figure, is_word, shown, skip_or_keep
from lineal.data.readers.totals import AVERAGE, adds_up, stands_out, total_label
from lineal.errors import LinealError, counted, option

_PROSE = re.compile(r"\S \S|:")
_CLOSING = re.compile(r"```|\x1a|\(\d+ rows?( affected)?\)|[-+]{3,}\+")


@dataclass(frozen=True, slots=True)
class Edge:
    """The first or the last rows under a header.

    A place is an offset in a text file, or an index in a sheet.
    """

    rows: Sequence[Row]
    places: Sequence[int]  # where each row starts, and then where the last one ends


@dataclass(frozen=True, slots=True)
class Body:
    """All the rows under a header, in a text file or a sheet."""

    name: str
    width: int
    top: Edge
    bottom: Edge
    read: Callable[[int, int], Iterable[pl.DataFrame]]  # the rows between two places
    line_at: Callable[[int], int]
    guessed_header_line: int | None  # None if the user gave it, or there is no header


@dataclass(slots=True)
class Extent:
    """The places between which the data lies, and what was left out."""

    start: int
    end: int
    totals: dict[int, Row] = field(default_factory=dict)  # by their places
    notes: list[str] = field(default_factory=list)


def find_extent(body: Body) -> Extent:
    """Leave out remarks, and the rows that look like totals if they add up."""
    top, bottom = body.top, body.bottom
    totals, remarks = find_footer(bottom.rows, body.width)
    extent, above_totals = Extent(top.places[0], bottom.places[remarks]), bottom.places[totals]
    below = list(filter(any, top.rows[1:]))[:-1]  # The last row may be the same total.
    if below and _may_be_total(top.rows[0], below):
        if adds_up(top.rows[0], body.read(top.places[1], above_totals)):
            extent.totals[extent.start], extent.start = top.rows[0], top.places[1]
            extent.notes.append(f"Skipped 1 row of totals at the top: {shown(top.rows[0])}.")
        else:
            extent.notes += _keep_or_ask(body, top.rows[0], top.places[0], below)
    if rows := {bottom.places[at]: bottom.rows[at] for at in _filled(bottom.rows, totals, remarks)}:
        first, count = rows[above_totals], counted(len(rows), "row")
        if adds_up(first, body.read(extent.start, above_totals)):
            extent.totals, extent.end = extent.totals | rows, above_totals
            extent.notes.append(f"Skipped {count} of totals at the end: {shown(first)}.")
        else:
            above = [row for row in bottom.rows[:totals] if any(row) and not total_label(row)]
            extent.notes += _keep_or_ask(body, first, above_totals, above)
    if prose := _filled(bottom.rows, remarks, len(bottom.rows)):
        count, first = counted(len(prose), "row"), bottom.rows[prose[0]]
        extent.notes.append(f"Skipped {count} under the table: {shown(first)}.")
    return extent


def _keep_or_ask(body: Body, row: Row, place: int, others: Sequence[Row]) -> list[str]:
    """A row that does not add up is data, unless it has both the label and the size of a total."""
    if not total_label(row):
        return []
    if body.guessed_header_line and stands_out(row, others):
        line = body.line_at(place)
        ways = skip_or_keep(row, line, body.guessed_header_line)
        raise LinealError(
            f"{body.name}, line {line:,} looks like a total but does not add up: {ways}"
        )
    return [
        f"Kept the row {shown(row)} as data, since its figures are not the sums of the other rows. "
        f"If it is a summary, leave it out with {option('skip_lines')}."
    ]


def find_footer(rows: Sequence[Row], width: int) -> tuple[int, int]:
    """The indexes at which the possible totals and then the remarks start, among the last rows."""
    totals = remarks = _remarks_start(rows, width)
    filled = _filled(rows, 0, remarks)
    while len(filled) > 2:
        last = rows[filled[-1]]
        first = 0 if AVERAGE.search(total_label(last) or "") else 1  # It may be the same total.
        if not _may_be_total(last, [rows[at] for at in filled[first:-1]]):
            break
        if totals < remarks and not total_label(last):
            break  # Above a total, a large row is only the largest row of data.
        totals = filled.pop()
    return totals, remarks


def _may_be_total(row: Row, others: Sequence[Row]) -> bool:
    if label := total_label(row):  # If other rows have it too, it is a level of a category.
        return not any(label in other for other in others)
    return not all(map(is_figure, row)) and stands_out(row, others)


def _filled(rows: Sequence[Row], start: int, end: int) -> list[int]:
    return [at for at in range(start, end) if any(rows[at]) and not is_comment(rows[at])]


def _remarks_start(rows: Sequence[Row], width: int) -> int:
    """Prose counts as a remark only where something sets it apart from the data."""
    start = len(rows)
    for at in range(len(rows) - 1, 0, -1):
        row, above = rows[at], rows[at - 1]
        if not any(row):
            continue
        alone = not any(row[1:])
        if alone and _CLOSING.fullmatch(row[0]):
            start = at
        elif width == 1 or not _is_prose(row) or (len(row) == width and not alone):
            break
        elif not any(above) or total_label(above):
            start = at
    return start


def _is_prose(row: Row) -> bool:
    figures = sum(map(is_figure, row))
    return (
        is_word(row[0]) and 2 * figures < len(row) + (figures < 2) and bool(_PROSE.search(row[0]))
    )
