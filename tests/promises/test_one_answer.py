"""The same rows give the same model, however they are stored, named, ordered or weighted."""

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lineal

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

METHODS = {
    "exact": {},
    "robust": {"covariance": "HC1"},
    "clustered": {"cluster": "firm"},
    "batch": {"solver": "batch"},
    "ridge": {"penalty": "ridge", "alpha": 0.1},
    "lasso": {"penalty": "lasso", "alpha": 0.03},
    "elastic net by groups": {"penalty": "elasticnet", "split_by": "firm", "cv": 3},
    "positive": {"positive": True},
    "quantile": {"loss": "quantile", "quantile": 0.37},
    "huber": {"loss": "huber"},
}
FEATURES = ["x", "kind", "z", "side"]


def across_methods(test):
    drawn = settings(max_examples=3)(given(seed=st.integers(0, 2**32 - 1))(test))
    return pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)(drawn)


def table_of(seed, rows=90):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows)) * [[1], [300]] + [[0], [1e4]]
    kind = rng.permutation(np.arange(rows) % 3)
    return pl.DataFrame(
        {
            "x": x,
            "kind": np.array(["ash", "elm", "oak"])[kind],
            "z": z,
            "side": rng.choice(["left", "right"], rows),
            "firm": rng.permutation(np.arange(rows) % 9),
            "count": rng.integers(1, 5, rows),
            "w": rng.uniform(0.5, 2, rows),
            "y": x + z / 200 + np.array([0, 2, -1])[kind] + rng.standard_t(4, rows),
        }
    )


def fitted(data, options, **more):
    """Uneven weights leave a quantile fit one optimum."""
    return lineal.fit(data, "y", **{"features": FEATURES, "weights": "w", **options, **more})


def answers(model, table):
    """What must not change: predictions and, where the method has them, intervals and tests."""
    found = [model.predict(table), [model.stats["mse"], model.alpha or 0]]
    if model.method == "Least squares":
        found += [model.intervals(table).to_numpy(), model.joint_tests().sort("term")["f"]]
    return np.concatenate([np.ravel(part) for part in found])


def assert_same(ours, theirs, options):
    np.testing.assert_allclose(ours, theirs, rtol=1e-5 if "solver" in options else 1e-8)


@pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)
def test_every_kind_of_source(options, tmp_path):
    table = table_of(7)
    table.write_csv(tmp_path / "all.csv")
    table[:31].write_parquet(tmp_path / "part-1.parquet")
    table[31:].write_ndjson(tmp_path / "part-2.jsonl")
    sources = [
        table.to_pandas(),
        table.to_arrow(),
        table.to_dicts(),
        table.lazy(),
        tmp_path / "all.csv",
        tmp_path / "part-*",
        dd.from_pandas(table.to_pandas(), npartitions=3),
    ]
    expected = answers(fitted(table, options), table)
    for source in sources:
        assert_same(answers(fitted(source, options), table), expected, options)


@across_methods
def test_an_array_with_gaps_equals_its_frame(options, seed):
    table = table_of(seed).with_columns(pl.col("x").shift(2))
    X = table["x", "z"].to_numpy()
    labels = {name: table[options[name]] for name in options.keys() & {"cluster", "split_by"}}
    array = lineal.fit(X, table["y"], weights=table["w"], **options | labels)
    assert_same(array.coef, fitted(table, options, features=["x", "z"]).coef, options)
    whole = lineal.fit(
        X[2:, 1],
        table["y"][2:],
        weights=table["w"][2:],
        **options | {k: v[2:] for k, v in labels.items()},
    )
    assert array.stats.keys() == whole.stats.keys()


@across_methods
def test_renaming_levels(options, seed):
    table = table_of(seed)
    renamed = table.with_columns(
        pl.col("kind").replace("ash", "yew"), pl.col("side").replace("right", "far")
    )
    assert_same(
        answers(fitted(renamed, options), renamed), answers(fitted(table, options), table), options
    )


@across_methods
def test_rescaling_the_weights(options, seed):
    table = table_of(seed)
    scaled = table.with_columns(pl.col("w") * 1000)
    ours, theirs = fitted(scaled, options), fitted(table, options)
    assert_same(answers(ours, scaled), answers(theirs, table), options)
    assert_same(answers(ours, table.drop("w")), answers(theirs, table.drop("w")), options)


@across_methods
def test_reordering_rows_and_columns(options, seed):
    table = table_of(seed)
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)[table.columns[::-1]]
    ours = fitted(shuffled, options, features=FEATURES[::-1])
    assert_same(answers(ours, table), answers(fitted(table, options), table), options)


@across_methods
def test_frequency_weights_equal_repeated_rows(options, seed):
    table = table_of(seed)
    repeated = table[np.repeat(np.arange(table.height), table["count"])]
    if "cv" in options:  # folds are balanced by the rows as they are stored
        options = {"penalty": options["penalty"], "alpha": 0.05}
    counted = fitted(table, options, weights="count", weight_type="frequency")
    ours, theirs = answers(counted, table), answers(fitted(repeated, options, weights=None), table)
    assert_same(ours, theirs, options)


@across_methods
def test_held_out_rows_touch_nothing_that_is_learned(options, seed):
    table = table_of(seed).with_columns(pl.col("x").shift(5))
    split = {"time": "day"} if "split_by" not in options else {}
    table = table.with_row_index("day")
    keywords = {"formula": "y ~ x * kind + ns(z, df=3) + poly(w, 2)", "missing": "indicator"}
    keywords |= {"test_size": 0.2, "weights": "w", **options, **split}
    model = lineal.fit(table, **keywords)
    held = pl.col("day") >= 72
    if not split:
        held = pl.lit(
            lineal.fit(table, formula="y ~ z", test_size=0.2, split_by="firm")
            .diagnostics(table)["leverage"]
            .is_null()
        )
    moved = table.with_columns(
        pl.when(held).then(pl.col(name) + 100).otherwise(name) for name in "xzwy"
    )
    np.testing.assert_allclose(lineal.fit(moved, **keywords).coef, model.coef, rtol=1e-12)
