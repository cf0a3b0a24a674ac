"""One sheet of a workbook as a table. A sheet has at most a million rows, so it is read whole."""

import datetime
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from lineal.data.readers.common import blank_rows, reading_errors
from lineal.data.readers.doubts import is_new_header, starts_another_table
from lineal.data.readers.footer import Body, Edge, find_extent
from lineal.data.readers.heading import SAMPLE_ROWS, Heading, find_heading
from lineal.data.readers.looks import Row, Sample
from lineal.data.readers.memory import MemoryTable
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.table import Table
from lineal.errors import LinealError, listed, option

Cells = list[Any]

_EPOCHS = {1900: datetime.datetime(1899, 12, 31), 1904: datetime.datetime(1904, 1, 1)}


def excel_table(file: File, reading: Reading) -> Table:
    with reading_errors(file.name, (CalamineError,)):
        sheet, notes = _choose_sheet(_open_book(file), file.name, reading.sheet)
        stored = sheet.to_python(empty_as_none=True)
    if not (lines := _wanted_lines(sheet, reading)):
        raise LinealError(f"{file.name} is empty but for skipped lines.")
    # Titles and totals are told by their empty cells, so they are looked for in the stored rows.
    rows, spread = (_at_lines(sheet, r, lines) for r in (stored, _spread_merged(sheet, stored)))
    sample = Sample(file.name, _as_text(rows[:SAMPLE_ROWS]), [*lines, lines[-1] + 1], sheet.width)
    heading = find_heading(sample, reading)
    extent = find_extent(_body(sample, rows, heading))
    for at in range(max(SAMPLE_ROWS, extent.start + 1), extent.end):
        if rows[at - 1].count(None) < sheet.width:
            continue  # Only an empty row sets another table apart.
        if is_new_header(*_as_text([rows[heading.top], rows[extent.start], rows[at]])):
            raise LinealError(f"{file.name}, line {lines[at]:,}{starts_another_table()}")
    frame = _frame(spread[extent.start : extent.end], sheet.width)
    labels = [""] * sheet.width
    if heading.labels is not None:
        header = _as_text([spread[heading.top]])[0]
        labels = [own or merged for own, merged in zip_longest(heading.labels, header)]
    kept = [place for place, cells in enumerate(frame) if labels[place] or cells.count()]
    table = MemoryTable(
        [labels[place] for place in kept], lambda at: frame.to_series(kept[at]), frame.height
    )
    table.name, table.notes = file.name, (*notes, *heading.notes, *extent.notes)
    if extent.totals:
        columns = _frame([rows[at] for at in extent.totals], sheet.width)[:, kept]
        table.totals = (pl.DataFrame(dict(zip(table.columns, columns, strict=True))),)
    if heading.labels is None:
        table.unnamed = frozenset()
    return table


def _wanted_lines(sheet: CalamineSheet, reading: Reading) -> list[int]:
    """The numbers of the sheet's rows, without those that the user asks to skip."""
    empty_at_top = sheet.start[0] if sheet.start else 0
    lines = list(range(1, empty_at_top + sheet.height + 1))
    for span in reversed(reading.skipped):
        del lines[span.start - 1 : span.stop - 1]
    return [line for line in lines if line > empty_at_top or reading.header_line]


def _at_lines(sheet: CalamineSheet, stored: list[Cells], lines: list[int]) -> list[Cells]:
    """The stored rows start at the first one that is not empty."""
    rows = [[None] * sheet.width] * (sheet.start[0] if sheet.start else 0) + stored
    return [rows[line - 1] for line in lines]


def _spread_merged(sheet: CalamineSheet, stored: list[Cells]) -> list[Cells]:
    """The rows with a merged cell's value in every cell that it covers."""
    rows, (top, left) = list(stored), sheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (first, start), (last, end) in sheet.merged_cell_ranges:
            first, last, start, end = first - top, last - top, start - left, end - left
            if not (0 <= first < sheet.height and 0 <= start < sheet.width):
                continue
            if start < end and stored[first].count(None) >= sheet.width - 1:
                continue  # Alone in its row, it is the title of a section and no value.
            end = min(end + 1, sheet.width)
            values = [stored[first][start]] * (end - start)
            for at in range(first, min(last + 1, sheet.height)):
                rows[at] = [*rows[at][:start], *values, *rows[at][end:]]
    return rows


def _body(sample: Sample, rows: list[Cells], heading: Heading) -> Body:
    def read(start: int, end: int) -> list[pl.DataFrame]:
        return [_frame(rows[start:end], sample.width)]

    starts = heading.first_data, max(heading.first_data, len(rows) - SAMPLE_ROWS)
    top, bottom = (
        Edge(_as_text(rows[start : start + SAMPLE_ROWS]), range(start, len(rows) + 1))
        for start in starts
    )
    line_at = sample.lines.__getitem__
    return Body(sample.name, sample.width, top, bottom, read, line_at, heading.guessed_line)


def _open_book(file: File) -> CalamineWorkbook:
    with file.open() as stream:
        data = io.BytesIO(stream.read())  # Given a path, calamine would trust its extension.
    try:
        return CalamineWorkbook.from_filelike(data)
    except CalamineError as error:
        raise LinealError(
            f"Cannot read {file.name} as a workbook. If it is a zip archive, unpack it; if it has "
            "a password, save it without one."
        ) from error


def _choose_sheet(
    book: CalamineWorkbook, name: str, asked: str | int | None
) -> tuple[CalamineSheet, tuple[str, ...]]:
    """The first sheet that is neither hidden nor a cover, and a note if there was a choice."""
    names = book.sheet_names if asked is None else [_named_sheet(book.sheet_names, name, asked)]
    shown = {tab.name for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible}
    sheets = (_load_sheet(book, sheet) for sheet in names)
    if not (filled := [sheet for sheet in sheets if sheet.height]):
        raise LinealError(f"{name} has nothing in {listed(names)}.")
    chosen = min(filled, key=lambda one: (one.name not in shown, min(one.width, one.height) < 2))
    others = [sheet.name for sheet in filled if sheet is not chosen]
    note = f"Read the sheet {chosen.name!r}, not {listed(others)}. Choose with {option('sheet')}."
    return chosen, (note,) if others else ()


def _load_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # as in OpenDocument files
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(names: list[str], name: str, asked: str | int) -> str:
    if isinstance(asked, str):
        for sheet in names:
            if sheet.strip().casefold() == asked.strip().casefold():
                return sheet
    if str(asked).isdecimal() and 1 <= int(asked) <= len(names):
        return names[int(asked) - 1]
    raise LinealError(
        f"{name} has no sheet {asked!r}. Give {option('sheet')} one of {listed(names)}, "
        "or a position counted from 1."
    )


def _frame(rows: Sequence[Cells], width: int) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * width
    frame = pl.DataFrame({str(place): _column(cells) for place, cells in enumerate(columns)})
    return frame if (blank := blank_rows(frame)) is None else frame.filter(~blank)


def _column(cells: Sequence[Any]) -> pl.Series:
    """The cells in the type that they share, or else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if datetime.time in kinds and kinds & {datetime.date, datetime.datetime, datetime.timedelta}:
        cells = list(map(_elapsed, cells))
        kinds = set(map(type, cells)) - {type(None)}
    if kinds & {float, int} and kinds <= {float, int, bool}:
        numbers = pl.Series(cells, dtype=pl.Float64, strict=False)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if kinds == {datetime.date, datetime.datetime}:  # A timestamp at midnight comes as a date.
        return pl.Series(cells, dtype=pl.Datetime, strict=False)
    if len(kinds) == 1 and str not in kinds:
        return pl.Series(cells)
    return pl.Series([_text(cell) or None for cell in cells], dtype=pl.String)


def _elapsed(cell: Any) -> Any:
    """A time as a duration. From 24:00 on, a sheet gives it as a date just after its epoch."""
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min
    if isinstance(cell, datetime.date) and cell.year in _EPOCHS:
        return datetime.datetime.fromisoformat(cell.isoformat()) - _EPOCHS[cell.year]
    return cell


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # A sheet stores a whole number as a float.
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (cell.days < 0) + clock
    return "" if cell is None else str(cell)


def _as_text(rows: Sequence[Cells]) -> list[Row]:
    return [[_text(cell).strip() for cell in row] for row in rows]
