"""Splits and folds, against fits of the same rows by NumPy."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineal
from lineal import LinealError
from lineal.data.splits.ordered import borders_of
from lineal.summary import value_counts
from lineal.summary.value_counts import ValueCounts


@pytest.fixture
def visits(rng):
    shop, day, x = np.repeat(np.arange(12), 20), np.tile(np.arange(20), 12), rng.normal(size=240)
    y = 2 * x + rng.normal(size=12)[shop] + 0.1 * day + rng.normal(size=240)
    return pl.DataFrame({"shop": [f"s{k}" for k in shop], "day": day, "x": x, "y": y})


def errors_of(train, test):
    slope, constant = np.polyfit(train["x"], train["y"], 1)
    return (test["y"] - slope * test["x"] - constant).to_numpy()


def held_out(model, table):
    return model.diagnostics(table)["leverage"].is_null()


@pytest.mark.parametrize("option", ["split_by", "cluster"])
def test_a_group_is_on_one_side(visits, option, tmp_path):
    model = lineal.fit(visits, "y", exclude="day", test_size=0.25, **{option: "shop"})
    model.save(tmp_path / "model.json")
    held = held_out(lineal.load(tmp_path / "model.json"), visits)
    train, test = visits.filter(~held), visits.filter(held)
    assert model.terms == ("x",)
    assert test["shop"].n_unique() == 3 and not set(train["shop"]) & set(test["shop"])
    assert model.stats["test"]["mae"] == pytest.approx(np.abs(errors_of(train, test)).mean())


def test_the_latest_rows_are_held_out(visits):
    model = lineal.fit(
        visits.sample(fraction=1, shuffle=True, seed=1),
        "y",
        features="x",
        time="day",
        test_size=0.2,
    )
    errors = errors_of(visits.filter(pl.col("day") < 16), visits.filter(pl.col("day") >= 16))
    assert model.stats["test"]["mse"] == pytest.approx(np.mean(errors**2))
    assert (held_out(model, visits) == (visits["day"] >= 16)).all()


@pytest.mark.parametrize(
    "method", [{}, {"solver": "batch"}, {"penalty": "ridge", "alpha": 1e-12}, {"positive": True}]
)
def test_each_fold_in_time_trains_on_the_past(visits, method):
    cv = lineal.fit(visits, "y", features="x", time="day", cv=3, **method).stats["cv"]
    day = pl.col("day")
    errors = [
        errors_of(visits.filter(day < start), visits.filter(day.is_between(start, start + 4)))
        for start in (5, 10, 15)
    ]
    assert [fold["mse"] for fold in cv["each_fold"]] == pytest.approx(np.square(errors).mean(1))
    assert cv["mae"] == pytest.approx(np.abs(errors).mean())


def test_as_many_folds_as_groups_leaves_each_group_out(visits):
    cv = lineal.fit(visits, "y", features="x", split_by="shop", cv=12).stats["cv"]
    errors = [
        errors_of(visits.filter(pl.col("shop") != key), rows)
        for (key,), rows in visits.group_by("shop")
    ]
    assert cv["mse"] == pytest.approx(np.square(errors).mean())


def test_groups_govern_the_choice_of_alpha(visits):
    """A term for each shop helps only for rows of the shops that were trained on."""
    options = {"features": ["x", "shop"], "penalty": "ridge"}
    by_shop, by_row = (
        lineal.fit(visits, "y", split_by="shop", **options),
        lineal.fit(visits, "y", **options),
    )
    assert by_shop.stats["cv"]["mse"] > 1.2 * by_row.stats["cv"]["mse"]


@given(st.lists(st.integers(1, 500), min_size=2, max_size=12), st.integers(2, 12))
def test_no_part_is_empty_however_uneven_the_groups(sizes, parts):
    parts = min(parts, len(sizes))
    lots = ValueCounts.of(np.arange(len(sizes), dtype=float), np.array(sizes, float))
    borders = borders_of(lots, np.arange(1, parts) / parts)
    assert len(set(np.searchsorted(borders, lots.values, side="right"))) == parts


def test_very_many_times_split_alike_from_any_source(rng, monkeypatch, tmp_path):
    monkeypatch.setattr(value_counts, "MOST_VALUES", 500)
    table = pl.DataFrame({name: rng.normal(size=4000) for name in "txy"})
    for part in range(4):
        table[part::4].write_parquet(tmp_path / f"{part}.parquet")
    whole, parts = (lineal.fit(data, "y", time="t", test_size=0.3) for data in (table, tmp_path))
    assert (
        whole.stats["test"]["rows"] == parts.stats["test"]["rows"] == pytest.approx(1200, rel=0.05)
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_equals_refitting(visits, rng, weighted):
    x, y, w = (
        visits["x"].to_numpy()[:30],
        visits["y"].to_numpy()[:30],
        1 + weighted * rng.random(30),
    )
    errors = np.array(
        [
            y[row]
            - np.polyval(
                np.polyfit(*np.delete([x, y], row, 1), 1, w=np.delete(w, row) ** 0.5), x[row]
            )
            for row in range(30)
        ]
    )
    cv = lineal.fit(x, y, cv="loo", weights=w if weighted else None).stats["cv"]
    assert cv["mae"] == pytest.approx(np.average(np.abs(errors), weights=w))
    assert (cv["folds"], cv["mse"]) == (30, pytest.approx(np.average(errors**2, weights=w)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split_by": "shop", "cv": 13}, "12 groups cannot fill 13 folds"),
        ({"split_by": "one", "test_size": 0.2}, "1 group cannot fill"),
        ({"split_by": "gap", "cv": 2}, "no group"),
        ({"time": "one", "cv": 2}, "'one' has 1 distinct value"),
        ({"time": "gap", "test_size": 0.2}, "'gap' has no value in row 1"),
        ({"time": "shop", "cv": 2}, "'shop' must hold"),
        ({"time": "day"}, "needs `test_size` or `cv`"),
        ({"split_by": "shop"}, "needs `test_size` or `cv`"),
        ({"split_by": "shop", "time": "day", "cv": 2}, "cannot be used with `time`"),
        ({"cv": "loo", "cluster": "shop"}, "cannot be used with `cluster`"),
        ({"cv": "loo", "penalty": "lasso"}, "only for least squares"),
        ({"cv": "all"}, "or 'loo'"),
    ],
)
def test_refusals(visits, options, message):
    table = visits.with_columns(one=1, gap=pl.when(pl.col("day") > 0).then("day"))
    with pytest.raises(LinealError, match=message):
        lineal.fit(table, "y", features="x", **options)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ ns(x, df=4)"},
        {"formula": "y ~ bs(x, df=5) | shop"},
        {"formula": "y ~ 0 + poly(x, 2)"},
        {"formula": "y ~ poly(x, 2)"},
        {"formula": "y ~ scale(x):day"},
        {"formula": "y ~ x * gappy", "missing": "indicator"},
        {"formula": "y ~ ns(x, df=4)", "loss": "huber"},
        {"formula": "y ~ poly(x, 3) + shop", "penalty": "ridge", "alpha": 0.5},
        {"features": ["x", "gappy"], "missing": "indicator", "penalty": "lasso", "alpha": 0.1},
    ],
)
def test_each_fold_learns_its_own_fills_and_bases(visits, rng, options):
    gappy = np.where(rng.random(240) < 0.2, np.nan, visits["day"] + rng.normal(size=240))
    day = pl.col("day")
    table = visits.with_columns(x=pl.col("x") + 0.05 * day, gappy=gappy)
    target = None if "formula" in options else "y"
    data = table.filter(day < 15)
    cv = lineal.fit(data, target, time="day", cv=2, test_size=0.2, **options).stats["cv"]
    for start, fold in zip((4, 8), cv["each_fold"], strict=True):
        alone = lineal.fit(table.filter(day < start), target, **options)
        expected = alone.evaluate(table.filter(day.is_between(start, start + 3)))
        assert fold["mse"] == pytest.approx(expected["mse"], rel=1e-7)


def test_alpha_is_chosen_by_folds_with_their_own_bases(visits):
    table, options = visits.with_columns(x=pl.col("x") + pl.col("day")), {"time": "day", "cv": 3}
    searched = lineal.fit(table, "y ~ poly(x, 3)", penalty="ridge", **options)
    alpha, error = searched.path.select("alpha", "cv_mse").row(40)
    given = lineal.fit(table, "y ~ poly(x, 3)", penalty="ridge", alpha=alpha, **options)
    assert error == pytest.approx(given.stats["cv"]["mse"])
    assert searched.stats["cv"]["mse"] == pytest.approx(searched.path["cv_mse"].min())


def test_a_fold_that_cannot_learn_a_basis_is_named(visits):
    with pytest.raises(LinealError, match=r"fold 1 of .*must lie inside"):
        lineal.fit(visits, "y ~ ns(day, knots=[12])", time="day", cv=3)


@pytest.mark.parametrize("split", [{"time": "day"}, {"split_by": ["shop"]}])
def test_frequency_weights_split_as_repeated_rows_do(visits, split):
    counts = np.where((visits["day"] > 15) | (visits["shop"] < "s2"), 6, 1)
    options = {"formula": "y ~ x", "test_size": 0.3, "cv": 3, **split}
    counted = lineal.fit(visits, weights=counts, weight_type="frequency", **options).stats
    repeated = lineal.fit(visits[np.repeat(np.arange(240), counts)], **options).stats
    for rows in ("test", "cv"):
        assert counted[rows]["mse"] == pytest.approx(repeated[rows]["mse"])


def test_no_leverage_where_the_held_out_rows_cannot_be_told(visits):
    x, y = visits["x"].to_numpy(), visits["y"].to_numpy()
    model = lineal.fit(x, y, test_size=0.3, split_by=visits["shop"].to_numpy())
    with pytest.warns(lineal.LinealWarning, match="Leverage"):
        rows = model.diagnostics(x, y)
    assert rows["leverage"].is_null().all() and not rows["residual"].null_count()
