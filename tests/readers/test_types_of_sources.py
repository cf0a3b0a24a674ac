"""Categories and less common types, from every source that can record them."""

import datetime
import io
import json
import pickle
import uuid
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import lineal
from lineal import LinealError
from lineal.data.dask_tables import dask_table
from lineal.data.readers import open_table
from lineal.data.reading import Reading

LEVELS = ["low", "mid", "high", "unused"]


def whole(data):
    table = open_table(data, Reading())
    frame = pl.concat(table.frames(table.columns))
    assert table.head().dtypes == frame.dtypes
    if parts := table.parts(table.columns):
        assert pl.concat(part() for part in pickle.loads(pickle.dumps(parts))).equals(frame)
    return frame


def parquet(table, folder):
    pq.write_table(table, folder / "t", row_group_size=2)
    return folder / "t"


def feather(table, folder, new=pa.ipc.new_file):
    with new(folder / "t", table.schema) as writer:
        writer.write_table(table, 2)
    return folder / "t"


ARROW_SOURCES = {
    "table": lambda table, _: table,
    "reader": lambda table, _: table.to_reader(2),
    "parquet": parquet,
    "feather": feather,
    "stream": lambda table, folder: feather(table, folder, pa.ipc.new_stream),
}
PANDAS_SOURCES = {
    "pandas": lambda frame, _: frame,
    "series": lambda frame, _: dict(frame.items()),
    "categoricals": lambda frame, _: {name: column.array for name, column in frame.items()},
    "dask": lambda frame, _: dask_table(dd.from_pandas(frame, npartitions=2)),
    "ParquetFile": lambda frame, folder: pq.ParquetFile(parquet(pa.table(frame), folder)),
    "dataset": lambda frame, folder: pa.dataset.dataset(parquet(pa.table(frame), folder)),
    **{
        name: lambda frame, folder, make=make: make(pa.table(frame), folder)
        for name, make in ARROW_SOURCES.items()
    },
}


@pytest.mark.parametrize("source", PANDAS_SOURCES)
@pytest.mark.parametrize("ordered", [True, False])
def test_pandas_categories_keep_their_order(tmp_path, source, ordered):
    sizes, doses = ["high", None, "low", "mid", "low"], [20, 10, None, 30, 10]
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(sizes, LEVELS, ordered),
            "dose": pd.Categorical(doses, [10, 20, 30], ordered),
        }
    )
    read = whole(PANDAS_SOURCES[source](frame, tmp_path))
    assert read.schema["size"] == pl.Enum(LEVELS)
    assert read.schema["dose"] in (pl.Enum(["10", "20", "30"]), pl.Categorical)
    assert read.rows() == list(zip(sizes, ["20", "10", None, "30", "10"], strict=True))


@pytest.mark.parametrize("source", ARROW_SOURCES)
def test_only_an_ordered_dictionary_declares_its_order(tmp_path, source):
    def coded(levels, ordered):
        return pa.DictionaryArray.from_arrays([2, 0, 1], levels, ordered=ordered)

    columns = {"a": coded(LEVELS, True), "b": coded(LEVELS, False), "c": coded([5, 3, 1], False)}
    read = whole(ARROW_SOURCES[source](pa.table(columns), tmp_path))
    assert read.dtypes == [pl.Enum(LEVELS), pl.Categorical, pl.Categorical]
    assert read.row(0) == ("high", "high", "1")


@pytest.mark.parametrize("form", ["parquet", "ipc", "lazy"])
@pytest.mark.parametrize("number", [pl.Int8, pl.Int128])
def test_polars_types_come_back(tmp_path, form, number):
    schema = {"a": pl.Enum(LEVELS), "b": pl.Categorical, "c": number}
    frame = pl.DataFrame({"a": ["high", "mid"], "b": ["x", None], "c": [1, 2]}, schema)
    if form != "lazy":
        getattr(frame, f"write_{form}")(tmp_path / "t")
    read = whole(frame.lazy() if form == "lazy" else tmp_path / "t")
    assert (read.schema, read.rows()) == (frame.schema, frame.rows())


def test_categories_that_dask_has_not_seen_have_no_order():
    frame = dd.from_pandas(pd.DataFrame({"a": list("cbab")}), npartitions=2).astype("category")
    read = whole(dask_table(frame))
    assert (read.dtypes, read["a"].to_list()) == ([pl.Categorical], list("cbab"))


ID = uuid.UUID(int=7)
NOON = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.UTC)
ODD_COLUMNS = {
    "decimal256": (pa.array([Decimal("0.10"), None], pa.decimal256(50, 2)), 0.1),
    "offset": (pa.array([NOON, None], pa.timestamp("ms", "+05:30")), "2020-01-01 17:30:00+05:30"),
    "whole hours": (pa.array([NOON, None], pa.timestamp("ms", "-03:00")), NOON),
    "uuid": (pa.array([ID.bytes, None], pa.uuid()), str(ID)),
    "bool8": (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, None], pa.int8())), True),
    "period": (pa.array(pd.array(["2020Q2", None], "period[Q]")), datetime.datetime(2020, 4, 1)),
    "runs": (pa.RunEndEncodedArray.from_arrays([1, 2], [2.5, None]), 2.5),
}


@pytest.mark.parametrize("source", ["table", "parquet", "feather"])
@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_arrow_types_that_polars_lacks(tmp_path, capfd, source, kind):
    if (source, kind) == ("parquet", "runs"):
        pytest.skip("Parquet has no such type")
    column, value = ODD_COLUMNS[kind]
    read = whole(ARROW_SOURCES[source](pa.table({"a": column, "x": [1, 2]}), tmp_path))
    assert read.rows() == [(value, 1), (None, 2)]
    assert capfd.readouterr().err == ""


def test_an_extension_type_inside_a_polars_frame():
    assert whole(pl.from_arrow(pa.table({"a": ODD_COLUMNS["bool8"][0]})))["a"][0] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nan_in_a_json_array(encoding):
    text = json.dumps([{"a": 1.5, "b": "é NaN"}, {"a": np.nan, "b": None}], ensure_ascii=False)
    assert whole(io.BytesIO(text.encode(encoding))).rows() == [(1.5, "é NaN"), (None, None)]


def test_rows_by_name():
    rows = [{"a": 1, "b": "x"}, {"b": None, "a": 2.5, "c": True}]
    assert whole(rows).rows() == [(1, "x", None), (2.5, None, True)]
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": pd.to_datetime(["2020-01-02"] * 2)})
    assert whole(frame.iloc[1]).to_dicts() == whole(frame[1:]).to_dicts()


DAYS = [datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 2)]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Series(["a", np.nan], dtype=object), ["a", None]),
        (pd.Series(["a", None], dtype="string"), ["a", None]),
        (pd.period_range("2020-01-01", periods=2), DAYS),
        (pd.interval_range(0, 2), ["(0, 1]", "(1, 2]"]),
        (pd.cut([1, 3], [0, 2, 4]), ["(0, 2]", "(2, 4]"]),
        (np.array(DAYS, "datetime64[s]"), DAYS),
        (list(np.array(DAYS, "datetime64[D]")), DAYS),
        (np.ma.masked_equal([1, 2], 2), [1, None]),
        (np.array([[2**60 + 1], [2]]), [2**60 + 1, 2]),
        (pd.DataFrame({"v": [True, False]}), [True, False]),
        (pl.DataFrame({"v": [1.5, None]}), [1.5, None]),
        (pa.array(["a", None]), ["a", None]),
        (dd.from_pandas(pd.Series(["a", "b"]), npartitions=2), ["a", "b"]),
        (range(2), [0, 1]),
    ],
)
def test_any_column_can_be_given_apart(values, expected, lazy):
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    table = (
        dask_table(dd.from_pandas(frame, npartitions=2)) if lazy else open_table(frame, Reading())
    )
    assert whole(table.with_column("v", values, "cluster"))["v"].to_list() == expected


@pytest.mark.parametrize("data", [{"x": [1, 2, 3]}, pl.LazyFrame({"x": [1, 2, 3]})])
@pytest.mark.parametrize("count", [2, 4])
def test_a_column_of_another_length_is_refused(data, count):
    with pytest.raises(LinealError, match=f"y has {count} values, but the table has 3 rows"):
        whole(open_table(data, Reading()).with_column("y", range(count), "y"))


def test_names_like_patterns_are_only_names(tmp_path):
    frame = pl.DataFrame({"^a$": [1, 2, 3, 5], "*": [0, 1, 0, 1], "a": [3, 8, 7, 14]})
    (tmp_path / "t.csv").write_text(frame.to_pandas().to_csv(index=False))
    for data in (frame, frame.lazy(), tmp_path / "t.csv", parquet(frame.to_arrow(), tmp_path)):
        model = lineal.fit(data, "a")
        np.testing.assert_allclose(model.coef, [2, 3])
        predicted = pl.concat(model.predict_frames(data))["prediction"]
        np.testing.assert_allclose(predicted, frame["a"])


def test_a_long_frame_converts_only_the_columns_that_are_used():
    class Costly:
        def __str__(self):
            raise AssertionError("converted")

    rows = 60_000
    late = {"unused": ["a"] * rows + [Costly()], "mixed": [1] * rows + ["b"]}
    table = open_table(pd.DataFrame({**late, "empty": [None] * rows + [1.5]}), Reading())
    assert table.head().dtypes == [pl.String, pl.String, pl.Float64]
    assert pl.concat(table.frames(["mixed", "empty"])).row(-1) == ("b", 1.5)


@pytest.mark.parametrize("holder", [list, pd.Series, pa.array])
@pytest.mark.parametrize("offset", ["+02:00", "-08:00", "+05:30", "-03:30"])
def test_a_time_with_an_offset_keeps_its_clock_and_its_instant(holder, offset):
    hours = [3, 10, 14, 23]
    text = [f"2024-03-0{day}T{hour:02}:00:00{offset}" for day, hour in enumerate(hours, 1)]
    times = [datetime.datetime.fromisoformat(cell) for cell in text]
    by_clock = lineal.fit({"d": holder(times), "y": hours}, formula="y ~ hour(d)")
    assert by_clock.terms == ("hour(d)[10]", "hour(d)[14]", "hour(d)[23]")
    days = [time.timestamp() / 86_400 for time in times]
    assert lineal.fit({"d": holder(times), "y": days}, "y").intercept == pytest.approx(0, abs=1e-6)


def test_times_with_several_offsets_keep_their_clocks():
    text = ["2024-01-01T10:00+01:00", "2024-06-01T12:00+02:00", "2024-07-01T17:00+02:00"]
    times = [datetime.datetime.fromisoformat(cell) for cell in text]
    model = lineal.fit({"d": times, "y": [10, 12, 17]}, formula="y ~ hour(d)")
    assert model.terms == ("hour(d)[12]", "hour(d)[17]")
