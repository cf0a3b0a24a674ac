"""Merged cells, times and errors in a workbook."""

import datetime as dt
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

import lineal
from lineal.data.readers import open_table
from lineal.data.reading import Reading
from tests.readers.support import DATA, HEADER, rows_of, save_sheet, written


def test_merged_cells_all_have_the_value(tmp_path):
    rows = [(), ("", "Sales in May"), ("", "shop", "size", "", "y")]
    rows += [("", "" if at % 4 else f"s{at}", at, at + 1, at + 2) for at in range(8)]
    path = save_sheet(tmp_path / "t.xlsx", rows, ["B2:E2", "C3:D3", "B4:B7", "B8:B11"])
    table = open_table(path, Reading())
    assert table.columns == ("shop", "size", "size_2", "y")
    assert table.head()["shop"].to_list() == ["s0"] * 4 + ["s4"] * 4


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("gap", [[], [("-", 5)]])
@pytest.mark.parametrize("make", [dt.time, lambda hours: dt.timedelta(hours=hours)])
def test_times_in_a_sheet_are_hours(tmp_path, epoch, gap, make):
    rows = [("x", "y"), *[(make(hour), 2 * hour + 1) for hour in range(9)], *gap]
    model = lineal.fit(save_sheet(tmp_path / "t.xlsx", rows, epoch=epoch), "y")
    assert model.coef == pytest.approx([2])
    assert model.intercept == pytest.approx(1)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_in_a_sheet_may_pass_midnight(tmp_path, epoch):
    rows = [("x", "y"), *[(hour / 24, 2 * hour) for hour in (6, 18, 24, 30)]]
    book = openpyxl.load_workbook(save_sheet(tmp_path / "t.xlsx", rows, epoch=epoch))
    for cell in book.active["A"]:
        cell.number_format = "h:mm"
    book.save(tmp_path / "t.xlsx")
    assert lineal.fit(tmp_path / "t.xlsx", "y").coef == pytest.approx([2])


def test_an_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = "".join(f"<table:table-row>{cell(x)}{cell(y)}</table:table-row>" for _, x, y in DATA)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert rows_of(open_table(tmp_path / "t.ods", Reading())) == written(row[1:] for row in DATA)


@pytest.mark.parametrize("error", ["#SPILL!", "#NAME?", "#CALC!", "#DIV/0!"])
def test_an_error_in_a_sheet_is_a_missing_value(tmp_path, error):
    path = save_sheet(tmp_path / "t.xlsx", [HEADER, *DATA])
    book = openpyxl.load_workbook(path)
    for cell in (book.active["A3"], book.active["B3"]):
        cell.value, cell.data_type = error, "e"
    book.save(path)
    assert open_table(path, Reading()).head().row(1) == (None, None, 14)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("gap", ["NA", "-"])
def test_numbers_beside_a_word_in_a_sheet_keep_their_value(tmp_path, gap):
    rows = [("x", "y"), *[(x, 2 * x) for x in (1.125, 2.375, 4.625)], (gap, 1)]
    assert lineal.fit(save_sheet(tmp_path / "t.xlsx", rows), "y").coef == pytest.approx([2])
