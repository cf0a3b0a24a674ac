"""A small table, and ways to save it and to read its rows back."""

import openpyxl
from openpyxl.utils.datetime import CALENDAR_WINDOWS_1900

HEADER = ("shop", "x", "y")
DATA = [("a", 1, 12), ("b", 2, 14), ("c", 4, 18), ("d", 7, 24)]
TOTAL = ("Total", 14, 68)
OTHER = [("region", "staff", "rent"), ("north", 5, 900), ("south", 6, 700)]


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def save_sheet(path, rows, merged=(), epoch=CALENDAR_WINDOWS_1900):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def rows_of(table):
    frames = table.frames(table.columns)
    return [tuple(map(str, row)) for frame in frames for row in frame.rows()]


def written(rows):
    return [tuple(map(str, row)) for row in rows]
