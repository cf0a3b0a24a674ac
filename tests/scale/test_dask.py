import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import lineal
from tests.oracle import conditioned, exact_least_squares, standardised_error


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture
def table(rng):
    a, b = rng.standard_normal((2, 700))
    kind = np.sort(rng.choice(list("uvw"), 700))
    y = 100 + 2 * a - 3 * b + (kind == "v") + rng.standard_normal(700)
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "town": np.arange(700) % 40, "y": y})


def assert_same(model, expected):
    assert model.terms == expected.terms
    np.testing.assert_allclose(model.coefficients()[:, 1:], expected.coefficients()[:, 1:], 1e-8)


@pytest.mark.parametrize("partitions", [1, 2, 7])
def test_any_partitioning_with_an_emptied_partition(client, table, partitions):
    frame = dd.from_pandas(
        table.assign(y=100 + 2 * table.a - 3 * table.b, k=range(700)), partitions
    )
    model = lineal.fit(frame[frame.k // 100 != 3], "y", features=["a", "b"])
    np.testing.assert_allclose([model.intercept, *model.coef], [100, 2, -3], rtol=1e-13)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 4, "test_size": 0.2},
        {"covariance": "HC3"},
        {"cluster": "town"},
        {"penalty": "lasso"},
        {"solver": "batch"},
    ],
)
def test_every_method_equals_the_fit_in_memory(client, table, options):
    model, expected = (lineal.fit(t, "y", **options) for t in (dd.from_pandas(table, 5), table))
    assert_same(model, expected)
    if "cv" in options:
        ours, theirs = model.stats["cv"], expected.stats["cv"]
        for name, value in theirs.items():
            if isinstance(value, list):  # each fold's figures
                assert ours[name] == [pytest.approx(fold) for fold in value]
            else:
                assert ours[name] == pytest.approx(value)


def test_arrays_take_the_precise_path(client, rng):
    X = conditioned(rng, 900, 3, 1e8)
    y, weights = X @ [1, 2, 3] + rng.standard_normal(900), rng.random(900)
    lazy = da.from_array(X, (200, 2))
    model = lineal.fit(lazy, da.from_array(y, 300), weights=da.from_array(weights, 250))
    assert standardised_error(model.coef, exact_least_squares(X, y, weights)[0][1:], X) < 1e-10
    np.testing.assert_allclose(model.predict(lazy).compute(), model.predict(X), atol=1e-6)
    scored = model.evaluate(lazy, da.from_array(y, 100))
    assert scored["mse"] == pytest.approx(model.evaluate(X, y)["mse"])


def test_predictions_stay_lazy_and_scores_agree(client, table):
    frame, model = dd.from_pandas(table, 4), lineal.fit(table, "y")
    predictions = model.predict(frame)
    assert isinstance(predictions, dd.Series)
    np.testing.assert_allclose(predictions.compute(), model.predict(table))
    assert model.evaluate(frame) == pytest.approx(model.evaluate(table))
    assert_same(lineal.fit(frame.drop(columns="y"), frame.y), model)


def test_files_on_a_scheduler(client, table, tmp_path):
    table[:300].to_csv(tmp_path / "1.csv", index=False)
    table[300:].to_csv(tmp_path / "2.csv", index=False)
    model = lineal.fit(tmp_path / "*.csv", "y", scheduler=client.scheduler.address)
    assert_same(model, lineal.fit(table, "y"))


def test_a_worker_killed_in_mid_fit_changes_nothing(client, table, tmp_path):
    marker = tmp_path / "killed"

    def die_once(partition):
        if 350 in partition.index and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    frame = dd.from_pandas(table, 7)
    model = lineal.fit(frame.map_partitions(die_once, meta=table[:0]), "y")
    assert marker.exists()
    assert (model.coef == lineal.fit(frame, "y").coef).all()


def test_mismatched_collections_are_refused(client, table):
    frame = dd.from_pandas(table[["a", "b"]], 2)
    with pytest.raises(lineal.LinealError, match="different indexes"):
        lineal.fit(frame, dd.from_pandas(table.y.set_axis(table.index + 100), 2))
    with pytest.raises(lineal.LinealError, match="5 columns"):
        lineal.fit(table[["a", "b"]].to_numpy(), table.y).predict(da.ones((4, 5)))
