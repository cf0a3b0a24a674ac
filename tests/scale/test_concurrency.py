import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info

import lineal
from lineal import threads
from lineal.data.readers import forking


def slopes(seed):
    X = np.random.default_rng(seed).standard_normal((300_000, 5))
    return lineal.fit(X[:, 1:], X[:, 0], covariance="HC1").coef


def test_fits_from_several_threads():
    expected = [slopes(seed) for seed in range(4)]
    before = [pool["num_threads"] for pool in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(slopes, range(4))), expected)
    assert [pool["num_threads"] for pool in threadpool_info()] == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fits_after_a_fork():
    expected = slopes(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(slopes, [0]).get(60), expected)


def test_the_thread_count_follows_the_environment_and_changes_no_answer(monkeypatch):
    expected = slopes(0)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads.thread_count() == 1
    np.testing.assert_allclose(slopes(0), expected, rtol=1e-11)


def fit_table(table):
    return lineal.fit(table, "y").coef


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_after_polars_started_never_hangs(rng, tmp_path):
    table = pd.DataFrame({"x": rng.random(50), "y": rng.random(50)})
    table.to_csv(tmp_path / "rows.csv", index=False)
    expected = fit_table(tmp_path / "rows.csv")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_allclose(pool.apply_async(fit_table, [table]).get(60), expected)
        with pytest.raises(lineal.LinealError, match="spawn"):
            pool.apply_async(fit_table, [tmp_path / "rows.csv"]).get(60)


FORKED_CALLS = {
    "text labels": lambda table, model: lineal.fit(table, "y", cluster=table.k.astype(str)),
    "labels of arrays": lambda table, model: lineal.fit(table.x.values, table.y, cluster=table.k),
    "a text target": lambda table, model: lineal.fit(table[["x"]], table.y.astype(str)),
    "frames": lambda table, model: list(model.predict_frames(table)),
    "groups": lambda table, model: lineal.fit_groups(table, "y", by="k"),
    "float levels": lambda table, model: lineal.fit(table, "y", cluster="k"),
    "a code for missing": lambda table, model: lineal.fit(table, "y", na="17"),
    "gaps": lambda table, model: lineal.fit(table.convert_dtypes().mask(table > 3.9), "y"),
}


def works_or_refuses(name, table, model):
    try:
        FORKED_CALLS[name](table, model)
    except lineal.LinealError as error:
        assert "spawn" in str(error)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork", "ignore::lineal.LinealWarning")
def test_nothing_hangs_after_a_fork(rng, monkeypatch):
    monkeypatch.setattr(forking, "_PATIENCE_SECONDS", 0.2)
    table = pd.DataFrame({"x": rng.random(50), "k": np.arange(50) % 9 / 2, "y": rng.random(50)})
    model = lineal.fit(table, "y")
    pl.read_csv(b"a\n1\n").sort("a")  # Polars starts its threads.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for name in FORKED_CALLS:
            pool.apply_async(works_or_refuses, [name, table, model]).get(30)
