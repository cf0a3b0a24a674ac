"""One sheet of a workbook as a table. A sheet has at most a million rows, so it is read whole."""

import datetime
import logging

import fastexcel
import polars as pl

from lineal.data.readers.common import blank_rows, reading_errors
from lineal.data.readers.footer import adds_up, find_footer
from lineal.data.readers.heading import find_heading
from lineal.data.readers.memory import MemoryTable
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.table import Table
from lineal.errors import LinealError, listed, option

# Otherwise it reports every empty column on standard error.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

_DAY_ONE = datetime.datetime(1900, 1, 1)


def excel_table(file: File, reading: Reading) -> Table:
    with reading_errors(file.name, (fastexcel.FastExcelError,)):
        book = _open_book(file)
        sheet, top, notes = _choose_sheet(book, file.name, reading.sheet)
        heading = find_heading(_as_text(top), top.width, reading.header)
        frame = _cells(book, sheet, heading.first_data, top.width)
    frame, totals, footer_notes = _without_footer(frame)
    labels = [*(heading.labels or []), *[""] * frame.width][: frame.width]
    kept = [
        place
        for place, cells in enumerate(frame)
        if labels[place] or cells.null_count() < frame.height
    ]
    if (blank := blank_rows(frame)) is not None:
        frame = frame.filter(~blank)
    notes += (*heading.notes, *footer_notes)
    shown = [_as_shown(frame.to_series(place)) for place in kept]
    table = MemoryTable([labels[place] for place in kept], lambda at: shown[at], frame.height)
    table.name, table.notes = file.name, notes
    if totals.height:
        table.totals = (
            pl.DataFrame(
                _as_shown(totals.to_series(place)).alias(name)
                for place, name in zip(kept, table.columns, strict=True)
            ),
        )
    if heading.labels is None:
        table.unnamed = frozenset()
    return table


def _open_book(file: File) -> fastexcel.ExcelReader:
    with file.open() as stream:
        data = stream.read()  # as bytes, so that any file name will do
    try:
        return fastexcel.read_excel(data)
    except fastexcel.FastExcelError as error:
        raise LinealError(
            f"Cannot read {file.name} as a workbook. If it is a zip archive, unpack it; if it has "
            "a password, save it without one."
        ) from error


def _without_footer(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, tuple[str, ...]]:
    """The data, the totals, and the notes on what was left out."""
    rows = _as_text(pl.DataFrame([_as_shown(cells) for cells in frame.tail(150)]))
    footer, above = find_footer(rows, frame.width), frame.height - len(rows)
    data = frame.head(above + footer.start)
    summed = bool(footer.totals) and adds_up(footer.totals[0], [data])
    frame = frame.head(above + footer.remarks_start)
    height = data.height if summed else frame.height
    totals = frame.slice(height).filter(pl.any_horizontal(pl.all().is_not_null()))
    return frame.head(height), totals, footer.notes(summed)


def _as_shown(cells: pl.Series) -> pl.Series:
    """A sheet stores a whole number as a float, and a date or a time of day as a timestamp."""
    if cells.dtype == pl.Float64 and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    if cells.dtype == pl.Datetime:
        if (cells < _DAY_ONE).all():
            return cells.dt.time()
        if (cells.dt.time() == datetime.time()).all():
            return cells.dt.date()
    return cells


def _as_text(frame: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in frame.rows()]


def _choose_sheet(
    book: fastexcel.ExcelReader, name: str, asked: str | int | None
) -> tuple[str, pl.DataFrame, tuple[str, ...]]:
    """The sheet's name, its first rows as text, and a note if there was a choice."""
    names = book.sheet_names
    candidates = names if asked is None else [_named_sheet(names, name, asked)]
    filled = []
    for sheet in candidates:
        loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=150, dtypes="string")
        if loaded.width and loaded.height:
            filled.append(
                (loaded.visible != "visible", min(loaded.width, loaded.height) < 2, loaded)
            )
    if not filled:
        raise LinealError(f"{name} has nothing in {listed(candidates)}.")
    chosen = min(filled, key=lambda item: item[:2])[2]  # the first, but not a hidden or cover sheet
    others = [loaded.name for *_, loaded in filled if loaded is not chosen]
    note = f"Read the sheet {chosen.name!r}, not {listed(others)}. Choose with {option('sheet')}."
    return chosen.name, chosen.to_polars(), (note,) if others else ()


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


def _cells(book: fastexcel.ExcelReader, sheet: str, skip: int, width: int) -> pl.DataFrame:
    """The rows under the header, each column typed by all of its cells."""

    def load(dtypes: fastexcel.DType | None) -> pl.DataFrame:
        return book.load_sheet(
            sheet, header_row=None, skip_rows=skip, schema_sample_rows=None, dtypes=dtypes
        ).to_polars()

    frame = load(None)
    if not frame.height:
        return pl.DataFrame(schema=dict.fromkeys(map(str, range(width)), pl.String))
    mixed = [
        cells
        for cells in frame
        if cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).count()
    ]
    if not mixed:
        return frame
    numbers = load("float")
    return frame.with_columns(_with_all_digits(cells, numbers[cells.name]) for cells in mixed)


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Mend the numbers in a column of text, which fastexcel rounds as it writes them out."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
