import datetime
import gzip
import io
import os
import pickle
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lineal import LinealError
from lineal.data.readers import array_table, common, open_table, to_polars
from lineal.data.reading import Reading

FRAME = pl.DataFrame({" a ": np.arange(200) / 7, "^b$": ["x", "y"] * 100})


def whole(data, **options):
    table = open_table(data, Reading(**options))
    return pl.concat(table.frames(table.columns))


@pytest.fixture(autouse=True)
def small_frames(monkeypatch):
    monkeypatch.setattr(common, "_FRAME_CELLS", 16)


@pytest.mark.parametrize(
    ("make", "heights"),
    [
        (lambda: FRAME, [100] * 2),
        (FRAME.lazy, [67, 67, 66]),
        (FRAME.to_pandas, [100] * 2),
        (FRAME.to_arrow, [100] * 2),
        (FRAME.to_dict, [100] * 2),
        (lambda: FRAME.to_dict(as_series=False), [100] * 2),
        (lambda: FRAME.to_arrow().to_reader(30), [60, 60, 60, 20]),  # between its batches
    ],
)
def test_frames_in_memory_can_be_read_twice(make, heights):
    table = open_table(make(), Reading())
    assert table.columns == ("a", "^b$")
    assert pl.concat(table.frames(table.columns)).rows() == table.head().rows() == FRAME.rows()
    for columns in (["a"], []):
        assert [frame.height for frame in table.frames(columns)] == heights


@pytest.mark.parametrize("kind", ["parquet", "ipc", "ipc_stream", "ndjson"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_formats_are_known_by_content(tmp_path, monkeypatch, kind, pack):
    buffer = io.BytesIO()
    getattr(FRAME, f"write_{kind}")(buffer)
    path = tmp_path / "data[1]"
    path.write_bytes(pack(buffer.getvalue()))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert whole(path).rows() == whole("-").rows() == FRAME.rows()


def test_a_pipe_is_read_twice_but_not_by_workers():
    reader, writer = os.pipe()
    os.write(writer, b"a,b\n1,2\n")
    os.close(writer)
    table = open_table(f"/dev/fd/{reader}", Reading())
    os.close(reader)
    assert whole(table).rows() == whole(table).rows() == [("1", "2")]
    assert table.parts(["a"]) is None
    assert whole(io.StringIO("a,b\né,2\n")).rows() == [("é", "2")]


def test_several_files_match_by_name(tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "2.csv").write_bytes(gzip.compress(b"b;c;a\n6;0;5\n"))
    table = open_table(tmp_path / "*.csv", Reading())
    assert table.locate(2) == f"row 1 of {tmp_path / '2.csv'}"
    parts = pickle.loads(pickle.dumps(table.parts(["a", "b"], ["a", "b"])))
    assert pl.concat(part() for part in parts).rows() == [(1, 2), (3, 4), (5, 6)]
    assert len(table.paths) == 2
    with pytest.raises(LinealError, match=r"1\.csv lacks 'c'"):
        whole(table)


def test_a_folder_of_parquet_keeps_its_partition_column(tmp_path):
    frame = pl.DataFrame({"x": range(2000), "year": [2020] * 1000 + [2021] * 1000})
    frame.to_pandas().to_parquet(tmp_path, partition_cols=["year"])
    table = open_table(tmp_path, Reading())
    parts = pickle.loads(pickle.dumps(table.parts(table.columns)))
    assert whole(table).rows() == pl.concat(part() for part in parts).rows() == frame.rows()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("absent.csv", {}, "no file 'absent.csv'"),
        ("absent*.csv", {}, "no file that matches"),
        ("memory://table.csv", {}, "local files only"),
        ([], {}, "No files"),
        (3, {}, "not int"),
        ({"a": [1], "b": [1, 2]}, {}, "differ in length"),
        (FRAME, {"separator": ";"}, "separator.* does not apply"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(LinealError, match=message):
        open_table(data, Reading(**options))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([1, None], "Int64"), [1, None]),
        (pd.array([1.5, None], "Float32"), [1.5, None]),
        (pd.array([True, None], "boolean"), [True, None]),
        (pd.array(["a", None], pd.StringDtype("python")), ["a", None]),
        (pd.array([1.5, None], pd.ArrowDtype(pa.float64())), [1.5, None]),
        (pd.Categorical([7, None]), ["7", None]),
        (pd.Categorical([None, None]), [None, None]),
        (pd.Series([1, "a", np.nan, pd.NA], dtype=object), ["1", "a", None, None]),
        (pd.Series([1, 2.5, Decimal("0.5"), None], dtype=object), [1, 2.5, 0.5, None]),
        (pd.Series([datetime.date(2020, 1, 2), pd.NaT]), [datetime.date(2020, 1, 2), None]),
        (pd.to_datetime(["2020-01-02", None]), [datetime.datetime(2020, 1, 2), None]),
        (
            pd.to_datetime(["2020-01-02T01:00+01:00"]),
            [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)],
        ),
        (pd.arrays.SparseArray([0, 2]), [0, 2]),
        (np.array([1, 2], ">f8"), [1, 2]),
    ],
)
def test_pandas_columns(column, expected):
    assert to_polars(pd.DataFrame({3: column}))["3"].to_list() == expected


def test_numeric_pandas_columns_are_not_copied(rng):
    frame = pd.DataFrame(rng.normal(size=(2, 50)).T)  # columns in one piece, in any pandas
    assert np.shares_memory(to_polars(frame)["1"].to_numpy(), frame[1].to_numpy())


@pytest.mark.parametrize("order", "CF")
def test_arrays_keep_their_precision(rng, order):
    X, y = rng.normal(size=(300, 3)).astype(np.float32, order=order), np.arange(300)
    frame = whole(array_table(X).with_column("y", y, "y"))
    assert frame.schema == {"x0": pl.Float32, "x1": pl.Float32, "x2": pl.Float32, "y": pl.Int64}
    assert np.array_equal(frame.to_numpy(), np.c_[X, y])


def test_a_workbook_with_a_title_an_empty_sheet_and_a_late_word(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    small = 1.23456789012e-7
    body = [[None, "007", small, 1]] * 1100 + [[], [None, "008", "many", "#DIV/0!"]]
    for row in [[], ["Report"], [], [None, "code", "x", 2020], *body]:
        sheet.append(row)
    book.create_sheet("Other").append(["a", "b"])
    book.save(path := tmp_path / "t.xlsx")
    frame = whole(path)
    assert (frame.columns, frame.height) == (["code", "x", "2020"], 1101)
    assert (frame["code"][0], float(frame["x"][0]), frame["x"][-1]) == ("007", small, "many")
    assert frame["2020"][-1] is None
    assert whole(path, sheet="other").columns == whole(path, sheet=3).columns == ["a", "b"]
    with pytest.raises(LinealError, match=r"no sheet 'x'.*'Data'"):
        whole(path, sheet="x")
