"""Columns given apart from a Dask frame must meet their own rows, on the default scheduler."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import lineal
from lineal import LinealError
from lineal.data.dask_tables import dask_table


@pytest.fixture(autouse=True)
def local_threads():
    with dask.config.set(scheduler="threads", num_workers=4):
        yield


@pytest.fixture
def rows(rng):
    frame = pd.DataFrame({"k": rng.integers(0, 300, 3000), "x": rng.normal(size=3000)})
    frame["w"] = rng.random(3000) + 0.1
    frame["y"] = 2 * frame.x + rng.normal(size=3000) / frame.w / 100
    return frame.assign(town=[f"town {k % 30}" for k in frame.k])


def merged(rows):
    others = pd.DataFrame({"k": range(300), "e": np.cos(range(300))})
    return dd.from_pandas(rows, npartitions=4).merge(dd.from_pandas(others, npartitions=3), on="k")


def stored(rows, folder):
    dd.from_pandas(rows, npartitions=5).to_parquet(folder, write_index=False)
    return dd.read_parquet(folder)


FRAMES = {
    "merge": lambda rows, _: merged(rows),
    "shuffle": lambda rows, _: dd.from_pandas(rows, npartitions=4).shuffle("k"),
    "parquet": stored,
}


def assert_same(model, expected):
    np.testing.assert_allclose(model.coefficients()[:, 1:], expected.coefficients()[:, 1:], 1e-8)


@pytest.mark.parametrize("kind", FRAMES)
def test_series_meet_their_own_rows(rows, tmp_path, kind):
    frame = FRAMES[kind](rows, tmp_path)
    X = frame.drop(columns=["y", "w", "town", "k"])
    known = frame.compute().reset_index(drop=True)
    expected = lineal.fit(known, "y", features=list(X.columns), weights="w", cluster="town")
    model = lineal.fit(X, frame.y, weights=frame.w, cluster=frame.town)
    assert_same(model, expected)
    assert model.coef[0] == pytest.approx(2, abs=0.01)
    assert model.evaluate(X, frame.y)["mse"] == pytest.approx(model.evaluate(known)["mse"])


def test_a_column_read_apart_from_the_same_files(rows, tmp_path):
    X, y = stored(rows, tmp_path)[["x", "w", "k"]], dd.read_parquet(tmp_path, columns=["y"]).y
    assert_same(lineal.fit(X, y), lineal.fit(rows[["x", "w", "k"]], rows.y))


def test_shuffled_rows_keep_their_positions(rows):
    seeds = itertools.count()
    frame = merged(rows).map_partitions(lambda part: part.sample(frac=1, random_state=next(seeds)))
    first, second = (lineal.fit(frame[["x", "y"]], "y", test_size=0.5) for _ in range(2))
    assert_same(first, second)


def test_rows_in_no_fixed_order_are_not_paired_by_position(rows):
    frame = merged(rows)
    X, y = frame[["x"]], frame.y
    other = dd.from_pandas(rows, npartitions=4).y
    for pair in [(X, rows.y.to_numpy()), (X, y.values), (X.values, y.values), (X, other)]:
        with pytest.raises(LinealError, match="no fixed order"):
            lineal.fit(*pair)
    kept, both = frame.persist(), frame[["x", "y"]].to_dask_array(lengths=True)
    for pair in [(kept[["x"]].values, kept.y.values), (kept[["x"]], kept.y.compute().to_numpy())]:
        assert lineal.fit(*pair).coef[0] == pytest.approx(2, abs=0.01)
    assert lineal.fit(both[:, :1], both[:, 1]).coef[0] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        lambda part, run: part[run:],
        lambda part, run: part.assign(y=part.y + run * (part.index == 7)),
        lambda part, run: part.assign(town=part.town + "x" * run),
        lambda part, run: part.sample(frac=1, random_state=run),
    ],
)
def test_a_frame_that_changes_between_passes_is_an_error(rows, change):
    runs = itertools.count()
    frame = dd.from_pandas(rows, npartitions=1)
    table = dask_table(frame.map_partitions(lambda part: change(part, next(runs)), meta=frame))
    assert table.reduce(table.columns, (), lambda frame, start: 1, max) == 1
    with pytest.raises(LinealError, match="changed while"):
        table.reduce(table.columns, (), lambda frame, start: 1, max)


@pytest.mark.filterwarnings("ignore:Dropped 1 of")
@pytest.mark.parametrize("gap", [0.0, np.nan])
@pytest.mark.parametrize(
    "options",
    [{}, {"covariance": "HC3"}, {"cv": 3, "test_size": 0.2}, {"penalty": "ridge"}],
)
def test_arrays_give_the_fit_in_memory(rows, options, gap):
    X, y, weights = rows[["x", "k"]].to_numpy(copy=True), rows.y.to_numpy(), rows.w.to_numpy()
    X[2000, 0] += gap
    lazy = [da.from_array(values, size) for values, size in [(X, 700), (y, 900), (weights, 800)]]
    model = lineal.fit(lazy[0], lazy[1], weights=lazy[2], **options)
    expected = lineal.fit(X, y, weights=weights, **options)
    np.testing.assert_allclose(model.coef, expected.coef, 1e-8, 1e-14)
    assert model.stats["rows"] == expected.stats["rows"]


def test_an_array_that_changes_between_passes_is_an_error(rows):
    runs = itertools.count()
    y = da.from_array(rows.y.to_numpy(), 1000)
    drifting = y.map_blocks(lambda chunk: chunk + next(runs), meta=np.empty(0))
    with pytest.raises(LinealError, match="changed while"):
        lineal.fit(da.from_array(rows[["x"]].to_numpy(), 1000), drifting, covariance="HC1")


def test_a_series_can_be_the_only_feature(rows):
    frame = merged(rows)
    model = lineal.fit(frame.x, frame.y)
    assert_same(model, lineal.fit(rows[["x"]], rows.y))
    assert model.predict(frame.x).sum().compute() == pytest.approx(rows.y.sum())


def test_a_pandas_series_must_have_the_frames_index(rows):
    table = dask_table(dd.from_pandas(rows[["x"]], npartitions=3))
    frames = table.with_column("y", rows.y, "y").frames(["y"])
    assert [value for frame in frames for value in frame["y"]] == rows.y.tolist()
    with pytest.raises(LinealError, match="different indexes"):
        table.with_column("y", rows.y.sort_values(), "y")
