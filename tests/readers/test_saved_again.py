"""The same table, as other programs save it, through fitting and prediction."""

import datetime as dt

import openpyxl
import polars as pl
import pytest

import lineal
from lineal import LinealError, LinealWarning
from lineal.data.readers import open_table
from lineal.data.reading import Reading


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        else:
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(tmp_path / name)
        return tmp_path / name

    return save


def test_a_sheet_gives_what_it_shows(saved):
    rows = [(day, dt.date(2024, 5, day), dt.time(day, 30), day + 0.5) for day in (1, 2, 3)]
    table = open_table(saved("t.xlsx", [list("abcd"), *rows]), Reading())
    assert repr(table.head().rows()) == repr(rows)


def test_a_time_in_a_sheet_is_hours(saved):
    rows = [(dt.time(hour, 30), 2 * hour) for hour in range(9)]
    assert lineal.fit(saved("t.xlsx", [("x", "y"), *rows]), "y").coef == pytest.approx([2])


@pytest.mark.parametrize(("last", "height"), [(("Total", 6, 12), 3), (("Total", 4, 8), 4)])
def test_totals_and_remarks_in_a_sheet(saved, last, height):
    rows = [("shop", "x", "y"), ("a", 1, 2), ("b", 2, 4), ("c", 3, 6), last, (), ("Source: us",)]
    assert open_table(saved("t.xlsx", rows), Reading()).rows == height


def test_files_may_differ_in_the_case_of_names(saved):
    table = open_table([saved("a", "x,y\n1,2\n"), saved("b", "Y,X\n4,3\n")], Reading())
    expected = [{"x": "1", "y": "2"}, {"x": "3", "y": "4"}]
    assert pl.concat(table.frames(table.columns)).to_dicts() == expected
    assert pl.concat(part() for part in table.parts(table.columns)).to_dicts() == expected


def test_a_file_that_comes_twice_is_named(saved):
    path = saved("a.csv", "x,y\n1,2\n")
    assert "more than once" in open_table([path, path.parent / "*.csv"], Reading()).notes[0]


def test_one_file_does_not_settle_the_decimal_mark_of_an_unlike_one(saved):
    files = [saved("a", "x,y\n1.500,1\n2.500,3\n"), saved("b", "x;y\n4,5;7\n5,5;9\n")]
    with pytest.raises(LinealError, match=r"'1\.500' in column 'x' can be read two ways"):
        lineal.fit(files, "y")


def test_new_rows_that_went_through_a_spreadsheet(saved):
    model = lineal.fit(
        saved("a", "zip,on,y\n007,TRUE,1\n007,FALSE,2\n010,TRUE,11\n010,FALSE,12\n"), "y"
    )
    assert model.predict(saved("b", "zip,on\n7,0\n10,1\n")) == pytest.approx([2, 11])


def test_prediction_tells_of_rows_that_it_skips(saved):
    model = lineal.fit({"x": [1, 2, 3], "y": [2, 4, 6]}, "y")
    with pytest.warns(LinealWarning, match="Skipped 1 row of totals"):
        predictions = model.predict(saved("a", "shop,x\na,1\nb,2\nTotal,3\n"))
    assert predictions == pytest.approx([2, 4])


def test_percentages_and_shares_are_not_confused(saved, tmp_path):
    percentages = saved("a", "rate,y\n10%,1\n20%,2\n40%,4\n")
    shares = saved("b.xlsx", [("rate", "y"), (0.1, 1), (0.2, 2), (0.4, 4)])
    lineal.fit(percentages, "y").save(tmp_path / "m.json")
    model = lineal.load(tmp_path / "m.json")
    assert model.predict({"rate": [30, 0.5]}) == pytest.approx([3, 0.05])
    assert model.predict({"rate": ["0.5%"]}) == pytest.approx([0.05])
    with pytest.raises(LinealError, match="fitted on percentages in 'rate'"):
        model.predict(shares)
    with pytest.raises(LinealError, match="which may mean 58% or"):
        lineal.fit(shares, "y").predict(percentages)


def test_a_file_with_no_percentages_yet_goes_with_the_others(saved):
    files = [saved("a", "rate,y\n10%,1\n20%,2\n40%,4\n"), saved("b", "rate,y\n,5\n")]
    with pytest.warns(LinealWarning, match="Dropped 1 of 4"):
        assert lineal.fit(files, "y").coef == pytest.approx([0.1])


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_totals_come_back_without_a_prediction(saved, name):
    rows = [("shop", "x"), ("a", 1), ("b", 2), ("c", 4), ("Total", 7)]
    path = saved(name, rows if name == "t.xlsx" else "".join(f"{a},{b}\n" for a, b in rows))
    model = lineal.fit({"x": [1, 2, 3], "y": [2, 4, 6]}, "y")
    with pytest.warns(LinealWarning, match="totals"):
        written = pl.concat(model.predict_frames(path))
    assert written["shop"].to_list() == ["a", "b", "c", "Total"]
    assert written["prediction"].to_list() == pytest.approx([2, 4, 8, None])
