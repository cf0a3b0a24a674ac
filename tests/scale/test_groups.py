import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import lineal
from lineal import LinealError
from lineal.fitting import groups as fitting_groups
from tests.oracle import exact_least_squares

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")


@pytest.mark.parametrize("groups", [6, 300])
@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"weights": "w"}])
@pytest.mark.parametrize("files", [0, 3])
def test_each_group_equals_its_own_fit(rng, tmp_path, groups, options, files):
    key = rng.integers(2, groups, 30 * groups)
    key[0], key[1:4] = 0, 1
    a, b = rng.standard_normal((2, len(key)))
    b[key == 2] = 2 * a[key == 2]
    b[key == 3] = a[key == 3] + 1e-7 * b[key == 3]
    a[key == 4] += 1e9
    y = a + key * b + rng.standard_normal(len(key))
    table = pl.DataFrame({"key": key, "a": a, "b": b, "w": rng.random(len(key)), "y": y})
    for index in range(files):
        table[index::files].write_parquet(tmp_path / f"{index}.parquet")
    options = {"features": ["a", "b"], **options}
    result = lineal.fit_groups(tmp_path if files else table, "y", by="key", **options)

    assert result["key"].unique(maintain_order=True).to_list() == list(range(groups))
    for group in range(1, 6):
        own = lineal.fit(table.filter(key=group), "y", **options).coefficients()
        assert result.columns == ["key", *own.columns, "note"]
        np.testing.assert_allclose(result.filter(key=group)[:, 2:-1], own[:, 1:], rtol=1e-8)
    assert result.filter(key=0)["estimate"].is_null().all()
    assert "Too small" in result["note"][0]
    assert "Aliased" in result.filter(key=2)["note"][0]
    assert result.filter(key=5)["note"].is_null().all()


@pytest.mark.parametrize("groups", [8, 400], ids=["one by one", "stacked"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("width", [1, 5])
def test_groups_agree_with_exact_arithmetic(rng, groups, intercept, weights, width):
    key = rng.permutation(np.arange(20 * groups) % groups)
    X = rng.standard_normal((len(key), width)) + key[:, None] % 4
    X[key == 1] += 1e7
    X[key == 2, 1:] = X[key == 2, :1] + 1e-6 * X[key == 2, 1:]
    y, w = X.sum(axis=1) * (key % 5) + rng.standard_normal(len(key)), rng.random(len(key))
    table = pl.DataFrame(X).with_columns(key=key, w=w, y=y)
    options = {"features": table.columns[:width], "intercept": intercept, "weights": weights}
    result = lineal.fit_groups(table, "y", by="key", **options)

    for group in [*range(7), groups - 1]:
        own, found = key == group, result.filter(key=group)
        coef, errors, _ = exact_least_squares(
            X[own], y[own], w[own] if weights else None, intercept
        )
        t = stats.t(20 - len(coef))
        np.testing.assert_allclose(found["estimate"], coef, rtol=1e-9)
        np.testing.assert_allclose(found["std_error"], errors, rtol=1e-8)
        np.testing.assert_allclose(found["p_value"], 2 * t.sf(abs(coef / errors)), rtol=1e-6)
        np.testing.assert_allclose(found["ci_low"], coef - t.isf(0.025) * errors, rtol=1e-7)


def test_groups_of_two_columns_with_a_category(rng):
    columns = {name: rng.choice(["p", "q"], 200) for name in ("u", "v", "kind")}
    table = pl.DataFrame({**columns, "y": rng.random(200)})
    result = lineal.fit_groups(table, "y", by=["u", "v"])
    means = table.group_by("u", "v", "kind").mean().sort("u", "v", "kind")["y"].to_numpy()
    np.testing.assert_allclose(result["estimate"][::2], means[::2])
    np.testing.assert_allclose(result["estimate"][1::2], means[1::2] - means[::2])
    with pytest.raises(LinealError, match=r"penalty.*by"):
        lineal.fit_groups(table, "y", by="u", penalty="ridge")


def test_no_group_vanishes_and_no_term_changes_its_meaning(rng):
    kind = [*"pqr" * 5, *"qr" * 6, *"pqr"]
    y = [*rng.random(27), None, None, None]
    table = pl.DataFrame({"key": [1] * 15 + [2] * 12 + [3] * 3, "kind": kind, "y": y})
    result = lineal.fit_groups(table, "y", by="key")
    assert result.filter(key=1)["term"].to_list() == ["(intercept)", "kind[q]", "kind[r]"]
    assert result.filter(key=2)["term"].to_list() == ["(intercept)", "kind(vs q)[r]"]
    assert "0 rows" in result.filter(key=3)["note"][0]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + kind", {}),
        ("y ~ kind + x + side", {"weights": "w"}),
        ("y ~ 0 + kind + x", {}),
        ("y ~ x * kind", {}),
        ("y ~ kind * side", {}),
        ("y ~ x + C(kind, ref='r')", {}),
    ],
)
def test_stacked_groups_with_categories_equal_those_fitted_one_by_one(
    rng, monkeypatch, formula, options
):
    """The groups are small, so they lack levels and references, and some are too small."""
    key = rng.integers(0, 60, 500)
    words = {"kind": rng.choice([*"pqrs"], 500), "side": rng.choice([*"uv"], 500)}
    table = pl.DataFrame(rng.random((500, 3)), ["x", "w", "y"]).with_columns(key=key, **words)
    alone = lineal.fit_groups(table, formula=formula, by="key", **options)
    monkeypatch.setattr(fitting_groups, "_FEW_GROUPS", 0)
    left = []
    one_group = fitting_groups._one_group
    monkeypatch.setattr(fitting_groups, "_one_group", lambda *a: left.append(a) or one_group(*a))
    stacked = lineal.fit_groups(table, formula=formula, by="key", **options)
    assert_frame_equal(stacked, alone, rel_tol=1e-7)
    assert len(left) < (50 if "*" in formula else 10)  # an interaction is often aliased here


@pytest.mark.parametrize("few_groups", [0, 200], ids=["stacked", "one by one"])
@pytest.mark.parametrize("formula", ["y ~ side + shop + x + size", "y ~ 0 + shop + x"])
def test_groups_with_many_levels_equal_their_own_fits(
    rng, tmp_path, monkeypatch, few_groups, formula
):
    """Each group has its own run of shops, and `size` is constant in every other group."""
    monkeypatch.setattr(fitting_groups, "_FEW_GROUPS", few_groups)
    key = rng.integers(0, 6, 2400)
    shop, x = 30 * key + rng.integers(0, 80, 2400), rng.normal(1e5 * key)
    columns = {"key": key, "shop": [f"s{k:03}" for k in shop], "side": rng.choice([*"uv"], 2400)}
    columns |= {"x": x, "size": np.where(key % 2, key / 7, rng.random(2400))}
    table = pl.DataFrame(columns | {"w": rng.integers(0, 4, 2400), "y": rng.normal(x + shop)})
    for index in range(3 * (not few_groups)):
        table[index::3].write_parquet(tmp_path / f"{index}.parquet")
    source = table if few_groups else tmp_path
    result = lineal.fit_groups(source, formula=formula, by="key", weights="w")

    for group in range(6):
        own = lineal.fit(table.filter(key=group), formula=formula, weights="w")
        found, wanted = result.filter(key=group), own.coefficients()
        np.testing.assert_allclose(found[:, 2:-1], wanted[:, 1:], rtol=1e-7)
        if "0 +" in formula or not group:
            assert found["term"].equals(wanted["term"])
            assert found["note"].is_null().all()
            continue
        first = table.filter(pl.col("w") > 0, key=group)["shop"].min()
        assert found["term"].equals(wanted["term"].str.replace("shop", f"shop(vs {first})"))
        assert found["note"][0].endswith(f"so it is {first!r} here.")
        assert found["note"][0].startswith(own.notes[0] if group % 2 else "No row has")


def test_a_category_that_only_a_pass_reveals_is_stacked(rng, monkeypatch):
    """A Dask frame's columns are all taken for numbers until its rows have been read."""
    dask_frames = pytest.importorskip("dask.dataframe")
    table = pl.DataFrame(rng.random((600, 2)), ["x", "y"])
    table = table.with_columns(key=np.arange(600) % 5, kind=rng.choice([*"pqr"], 600))
    alone = lineal.fit_groups(table, "y", by="key")
    monkeypatch.setattr(fitting_groups, "_one_group", None)
    stacked = lineal.fit_groups(dask_frames.from_pandas(table.to_pandas(), 3), "y", by="key")
    assert_frame_equal(stacked, alone, rel_tol=1e-9)
