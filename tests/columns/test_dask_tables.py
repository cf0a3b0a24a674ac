import os
import socket
from operator import add, or_

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from lineal import LinealError
from lineal.data import dask_tables
from lineal.data.inputs import is_dask
from lineal.data.readers import open_table, stream
from lineal.data.reading import Reading
from lineal.errors import on_command_line
from tests.columns.support import encoded


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local:
        yield local


@pytest.fixture
def client(workers):
    with Client(workers) as connected:
        yield connected


@pytest.fixture
def shops(rng):
    frame = pd.DataFrame({"a": rng.normal(size=70), "y": rng.normal(size=70)})
    frame["shop"] = [f"shop {row // 12}" for row in range(70)]
    frame["price"] = [f"${row}.50" for row in range(70)]
    frame["name"] = [f"name {row}" for row in range(70)]
    frame.loc[40, "a"] = np.nan
    return frame


def assert_same(ours, whole):
    assert (ours.columns, ours.positions) == (whole.columns, whole.positions)
    assert (ours.y.tolist(), ours.notes) == (whole.y.tolist(), whole.notes)


def test_only_dask_collections_are_dask(shops):
    assert is_dask(dd.from_pandas(shops)) and is_dask(da.ones(3))
    assert not is_dask(shops)


@pytest.mark.parametrize("partitions", [1, 7, 20])
def test_any_partitioning_gives_the_blocks_of_memory(client, shops, partitions):
    frame = dd.from_pandas(shops, npartitions=partitions)
    table = dask_tables.dask_table(frame[frame["shop"] != "shop 0"])
    whole = encoded(open_table(shops[shops["shop"] != "shop 0"], Reading()))
    ours = encoded(table)
    assert_same(ours, whole)
    streamed = np.concatenate([block.targets[:, 0] for block in ours.source.blocks()])
    assert streamed.tolist() == whole.y.tolist()


def test_the_work_runs_on_the_workers(client, shops):
    table = dask_tables.dask_table(dd.from_pandas(shops, npartitions=4))
    assert table.head().height == 0
    assert os.getpid() not in table.reduce(["a"], (), lambda frame, start: {os.getpid()}, or_)


def test_refusals_name_the_row_and_the_command_line_option(client, shops):
    shops.loc[36, "a"] = np.inf
    frame = dd.from_pandas(shops, npartitions=2)
    token = on_command_line.set(True)
    try:
        with pytest.raises(LinealError, match=r"row 37\. .* --na inf"):
            encoded(dask_tables.dask_table(frame))
        with pytest.raises(LinealError, match="row 2 of partition 1"):
            encoded(dask_tables.dask_table(frame, numbered=False))
    finally:
        on_command_line.reset(token)


def test_arrays_with_other_and_unknown_chunks(client, rng):
    X, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    lazy, keep = da.from_array(X, chunks=(7, 2)), np.arange(50) >= 14
    mask = da.from_array(keep, chunks=7)
    table = dask_tables.dask_array_table(lazy.rechunk({1: 3})[mask]).with_column("y", y[keep], "y")
    table = table.with_column("weights", np.ones(36), "weights")
    ours = encoded(table, weights="weights")
    assert (list(ours.columns.values()), ours.y.tolist()) == (X[14:].T.tolist(), y[14:].tolist())
    ours = encoded(
        dask_tables.dask_array_table(lazy).with_column("y", da.from_array(y, chunks=20), "y")
    )
    assert (ours.columns["x2"], ours.positions) == (X[:, 2].tolist(), list(range(50)))
    with pytest.raises(LinealError, match="y has 49 values, but the table has 50 rows"):
        encoded(dask_tables.dask_array_table(lazy).with_column("y", y[1:], "y"))


def test_predictions_stay_lazy(client, shops, rng):
    frame = dd.from_pandas(shops, npartitions=7)
    doubled = dask_tables.lazy_map(
        frame[frame["shop"] != "shop 0"], lambda rows: rows["y"].to_numpy() * 2
    )
    pd.testing.assert_series_equal(doubled.compute(), shops["y"][12:].rename("prediction") * 2)
    X = rng.normal(size=(20, 3))
    last = dask_tables.lazy_map(da.from_array(X, chunks=(6, 2)), lambda rows: rows["x2"].to_numpy())
    assert last.compute().tolist() == X[:, 2].tolist()


def test_workers_read_files(workers, shops, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1024)
    shops.to_csv(tmp_path / "shops.csv", index=False)
    table = open_table(tmp_path / "shops.csv", Reading())
    scheduled = dask_tables.scheduled_table(table, workers.scheduler_address)
    assert scheduled.reduce(["a"], (), lambda frame, start: 1, add) > 1
    assert_same(encoded(scheduled), encoded(table))


def test_an_absent_scheduler_is_named(shops, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_tables.files, "_CONNECT_SECONDS", 0.2)
    shops.to_csv(tmp_path / "shops.csv", index=False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        table = dask_tables.scheduled_table(open_table(tmp_path / "shops.csv", Reading()), address)
        with pytest.raises(LinealError, match="Cannot reach a Dask scheduler"):
            encoded(table)
