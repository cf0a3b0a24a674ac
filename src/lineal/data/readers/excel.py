"""One sheet of a workbook as a table. A sheet has at most a million rows, so it is read whole."""

import datetime
import io
from collections.abc import Sequence
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from lineal.data.readers.common import blank_rows, reading_errors
from lineal.data.readers.footer import find_footer
from lineal.data.readers.heading import SAMPLE_ROWS, Row, find_heading
from lineal.data.readers.memory import MemoryTable
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.table import Table
from lineal.errors import LinealError, listed, option

Cells = Sequence[Any]


def excel_table(file: File, reading: Reading) -> Table:
    with reading_errors(file.name, (CalamineError,)):
        sheet, notes = _choose_sheet(_open_book(file), file.name, reading.sheet)
        rows = sheet.to_python(empty_as_none=True)
    heading = find_heading(_as_text(rows[:SAMPLE_ROWS]), sheet.width, reading.header)
    rows = rows[heading.first_data :]
    last = _as_text(rows[-SAMPLE_ROWS:])
    footer, above = find_footer(last, sheet.width), len(rows) - len(last)
    frame = _frame(rows[: above + footer.start], sheet.width)
    summed = footer.adds_up([frame])
    if footer.totals and not summed:
        frame = _frame(rows[: above + footer.remarks_start], sheet.width)
    labels = [*(heading.labels or []), *[""] * frame.width][: frame.width]
    kept = [place for place, cells in enumerate(frame) if labels[place] or cells.count()]
    table = MemoryTable(
        [labels[place] for place in kept], lambda at: frame.to_series(kept[at]), frame.height
    )
    table.name, table.notes = file.name, (*notes, *heading.notes, *footer.notes(summed))
    if summed:
        totals = _frame(rows[above + footer.start : above + footer.remarks_start], sheet.width)
        table.totals = (pl.DataFrame(dict(zip(table.columns, totals[:, kept], strict=True))),)
    if heading.labels is None:
        table.unnamed = frozenset()
    return table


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
    sheets = (book.get_sheet_by_name(sheet, load_merged_cells=False) for sheet in names)
    if not (filled := [sheet for sheet in sheets if sheet.height]):
        raise LinealError(f"{name} has nothing in {listed(names)}.")
    chosen = min(filled, key=lambda one: (one.name not in shown, min(one.width, one.height) < 2))
    others = [sheet.name for sheet in filled if sheet is not chosen]
    note = f"Read the sheet {chosen.name!r}, not {listed(others)}. Choose with {option('sheet')}."
    return chosen, (note,) if others else ()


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


def _column(cells: Cells) -> pl.Series:
    """The cells in the type that they share, or else as text."""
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


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # A sheet stores a whole number as a float.
    return "" if cell is None else str(cell)


def _as_text(rows: Sequence[Cells]) -> list[Row]:
    return [[_text(cell).strip() for cell in row] for row in rows]
