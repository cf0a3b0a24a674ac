"""Folders, patterns, other programs' files, and files that change."""

import gzip
import io
import os
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import lineal
from lineal import LinealError
from lineal.data.readers import open_table
from lineal.data.reading import Reading


def whole(data):
    table = open_table(data, Reading())
    return pl.concat(table.frames(table.columns))


def put(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"x": values}).write_parquet(path)


@pytest.mark.parametrize("pattern", ["", "*", "*/*", "**/*.parquet", "zip=*/part.parquet", None])
def test_partition_keys_are_kept_as_written(tmp_path, pattern):
    root = tmp_path / "run=7" / "sales"
    for number, key in enumerate(["02134", "10001", "A%2FB", "__HIVE_DEFAULT_PARTITION__"]):
        put(root / f"zip={key}" / "part.parquet", number)
    data = sorted(root.glob("*/*")) if pattern is None else root / pattern
    expected = {"x": [0, 1, 2, 3], "zip": ["02134", "10001", "A/B", None]}
    assert whole(data).to_dict(as_series=False) == expected
    assert whole(root / "zip=02134").columns == whole(root / "zip=02134" / "*").columns == ["x"]


def test_text_files_have_partition_keys_too(tmp_path):
    for year in (2020, 2021):
        (tmp_path / f"year={year}").mkdir()
        (tmp_path / f"year={year}" / "part.csv").write_text("x,y\n1,2\n")
    assert whole(tmp_path / "*" / "*.csv")["year"].to_list() == [2020, 2021]


@pytest.mark.parametrize("pattern", ["", "*", "**", None])
def test_a_folder_gives_all_its_tables(tmp_path, pattern):
    for number, name in enumerate(["000000_0", "a.parquet", "b.pq", "_temporary/0/c.parquet"]):
        put(tmp_path / name, number)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".a.parquet.crc").write_bytes(b"crc\0")
    table = open_table(
        sorted(tmp_path.iterdir()) if pattern is None else tmp_path / pattern, Reading()
    )
    assert (whole(table)["x"].to_list(), table.notes) == ([0, 1, 2], ())


def test_what_a_folder_skips_is_noted(tmp_path):
    put(tmp_path / "a.parquet", 1)
    (tmp_path / "more.csv").write_text("x\n2\n")
    assert "skipped 'more.csv'" in open_table(tmp_path, Reading()).notes[0]


@pytest.mark.parametrize("inside", ["", "data", "**/*.parquet", ".."])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_tables_that_keep_deleted_rows_are_refused(tmp_path, log, name, inside):
    root = tmp_path / "table"
    put(root / "data" / "a.parquet", 1)
    (root / log).parent.mkdir()
    (root / log).write_text("{}")
    with pytest.raises(LinealError, match=f"{name} table"):
        whole(root / inside)
    assert whole(root / "data" / "a.parquet").height == 1


def test_numeric_files_stay_numbers_and_small_ones_are_joined(tmp_path):
    for number in range(6):
        put(tmp_path / f"{number}.parquet", number + 0.5)
    table = open_table(tmp_path, Reading())
    assert table.head().dtypes == [pl.Float64]
    assert [frame.height for frame in table.frames(["x"])] == [6]
    assert table.locate(4) == f"row 1 of {tmp_path / '4.parquet'}"


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (x)")
        return connection.serialize()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (gzip.compress(b"X\n\0\0\0\x03\0\x04\x05\0"), "R data"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\x03"), "R data"),
        (database(), "SQLite"),
        (pickle.dumps(pd.DataFrame({"x": [1]})), "pickle"),
        (saved(lambda file: np.save(file, [1])), "NumPy array"),
        (saved(lambda file: np.savez(file, [1])), "NumPy arrays"),
        (saved(pl.DataFrame({"x": [1]}).write_avro), "Avro"),
        (saved(pd.DataFrame({"x": [1]}).to_orc), "ORC"),
        (b"\x89HDF\r\n\x1a\n\0", "HDF5"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\n<!DOCTYPE html>\n<html>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_as_what_they_are(content, name):
    with pytest.raises(LinealError, match=f"the stream is an? .*{name}"):
        whole(io.BytesIO(content))


@pytest.mark.parametrize("name", ["ORC", "ORCID", "X", "A", "PAR1", "PARENT", "CDF", "Obj", "$FL2"])
@pytest.mark.parametrize("rest", [",b\n2,3\n4,5\n", "\n2\n3\n"])
def test_a_header_is_not_taken_for_a_mark(name, rest):
    assert whole(io.StringIO(name + rest)).columns[0] == name


LABELS = {1: "low", 2: "mid", 3: "high"}


def test_stata_labels_are_levels_and_special_values_are_missing(tmp_path):
    frame = pd.DataFrame({"size": [3, 1, "a", 2], "age": [30.0, 99.0, 41.0, "b"]}, dtype=object)
    labels = {"size": LABELS | {"a": "refused"}, "age": {99: "unknown"}}
    special = {"size": ["a"], "age": ["b"]}
    path = tmp_path / "t"
    pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values=special)
    read = whole(path)
    assert read.rows() == [("high", 30), ("low", 99), (None, 41), ("mid", None)]
    assert read.schema["size"] == pl.Enum(LABELS.values())
    assert "'99 = unknown'" in open_table(path, Reading()).notes[0]


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_that_pandas_wrote(tmp_path, version):
    frame = pd.DataFrame(
        {"x": np.float32([0.1, np.nan]), "day": pd.to_datetime(["2020-01-02"] * 2)}
    )
    frame["size"] = pd.Categorical(["high", "low"], LABELS.values())
    frame.to_stata(tmp_path / "t.gz", write_index=False, version=version)
    read = whole(tmp_path / "t.gz")
    assert read.rows() == whole(frame).fill_nan(None).rows()
    assert (read.schema["x"], read.schema["size"]) == (pl.Float32, pl.Enum(LABELS.values()))


def test_spss_values_declared_missing(tmp_path):
    frame = pd.DataFrame({"size": [3.0, 9.0, 1.0], "y": [1.5, -99.0, 2.5]})
    options = {"missing_ranges": {"size": [9], "y": [-99]}}
    labels = {"size": LABELS | {9: "refused"}}
    pyreadstat.write_sav(frame, tmp_path / "t", variable_value_labels=labels, **options)
    assert whole(tmp_path / "t").rows() == [("high", 1.5), (None, None), ("low", 2.5)]


@pytest.mark.parametrize("write", [pyreadstat.write_xport, pyreadstat.write_por])
def test_transport_files(tmp_path, write):
    write(pd.DataFrame({"X": [1.5, np.nan], "W": ["a", "b"]}), tmp_path / "t")
    assert whole(tmp_path / "t").rows() == [(1.5, "a"), (None, "b")]


def append(path):
    with open(path, "a") as file:
        file.write("9,9\n")


def rewrite_in_secret(path):
    before = os.stat(path)
    while os.stat(path).st_ctime_ns == before.st_ctime_ns:  # The system's clock is coarse.
        path.write_bytes(path.read_bytes().replace(b"1", b"7"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", [append, rewrite_in_secret, os.remove])
@pytest.mark.parametrize("midway", [False, True])
def test_a_file_that_changes_is_an_error(tmp_path, change, midway):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("x,y\n1,2\n3,5\n4,4\n")
    table = open_table(tmp_path / "*.csv", Reading())
    assert whole(table).height == 6
    frames = table.frames(table.columns)
    if midway:
        next(frames)
    change(tmp_path / "b.csv")
    with pytest.raises(LinealError, match=r"b\.csv' changed while"):
        list(frames)


def test_a_query_that_changes_is_read_once(rng):
    runs = []

    def noisy(frame):
        runs.append(frame.with_columns(y=pl.col("x") + rng.normal(size=50) * 10 ** len(runs)))
        return runs[-1]

    query = pl.LazyFrame({"x": rng.normal(size=50), "y": 0.0})
    query = query.map_batches(noisy, projection_pushdown=False, slice_pushdown=False)
    model = lineal.fit(query, "y", covariance="HC1")
    expected = lineal.fit(runs[-1], "y", covariance="HC1")
    np.testing.assert_allclose(model.coefficients()[:, 1:], expected.coefficients()[:, 1:])
    table = open_table(query, Reading())
    list(table.frames(["y"]))
    with pytest.raises(LinealError, match="other rows"):
        list(table.frames(["x", "y"]))
