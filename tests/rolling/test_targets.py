import json
import warnings

import numpy as np
import polars as pl
import pytest

import lineal
from lineal import LinealError
from lineal.data.encoding.rows import RowReader
from lineal.fitting import exact

NAMES = ["b", "a", "c", "d"]


def make(rng, rows):
    x, z = rng.standard_normal((2, rows))
    kind = rng.choice(list("uvw"), rows)
    noise = rng.standard_normal((4, rows))
    return pl.DataFrame(
        {
            "a": 1e6 + x + noise[0] * np.exp(z),
            "x": x,
            "b": z + (kind == "v") + noise[1],
            "kind": kind,
            "c": (10 * noise[2]).astype(int),
            "z": z,
            "d": 2 * x + 1e-6 * noise[3],
        }
    )


def flattened(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, own in items for at, leaf in flattened(own, f"{path}/{key}").items()}


def check(data, tmp_path, **options):
    with warnings.catch_warnings(action="ignore"):
        models = lineal.fit_targets(data, NAMES, **options)
        assert list(models) == NAMES
        for name, model in models.items():
            own = lineal.fit(data, name, exclude=[n for n in NAMES if n != name], **options)
            assert model.notes == own.notes
            model.save(tmp_path / "ours.json"), own.save(tmp_path / "own.json")
            ours, theirs = (
                json.loads((tmp_path / f"{n}.json").read_text()) for n in ("ours", "own")
            )
            assert flattened(ours) == {
                path: pytest.approx(leaf, rel=1e-6, abs=1e-9) if type(leaf) is float else leaf
                for path, leaf in flattened(theirs).items()
            }
            np.testing.assert_allclose(model.coef, own.coef, rtol=1e-10, atol=1e-11)
    return models


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"features": ["z", "x"], "intercept": False},
        {"features": ["z", "x"], "weights": np.arange(900) % 3},
        {"cluster": "kind"},
        {"covariance": "HC3", "weights": np.arange(900) % 3, "unseen": "average"},
        {"weights": np.arange(900) % 3, "weight_type": "frequency"},
        {"test_size": 0.2},
        {"penalty": "ridge", "alpha": 0.1},
    ],
)
def test_each_model_equals_its_own_fit(rng, tmp_path, options):
    check(make(rng, 900), tmp_path, **options)


@pytest.mark.parametrize("missing", [None, "indicator"])
@pytest.mark.parametrize(
    "gaps",
    [
        {"x": [3]},
        {"a": [3]},
        {"b": [3], "a": [4], "x": [9]},
        {name: [3, 4] for name in NAMES},
        {name: [row] for row, name in enumerate(NAMES)},
    ],
)
def test_gaps(rng, tmp_path, gaps, missing):
    table = make(rng, 60)
    for name, rows in gaps.items():
        table[rows, name] = None
    check(table, tmp_path, missing=missing)


def test_more_targets_than_are_checked_at_once(rng):
    x = 1e6 + rng.standard_normal(900)
    targets = {f"y{k}": k * x + rng.standard_t(2, 900) for k in range(23)}
    table = pl.DataFrame({"x": x, "twice": 2 * x, **targets})
    with warnings.catch_warnings(action="ignore"):
        for name, model in lineal.fit_targets(table, list(targets)).items():
            own = lineal.fit(table["x", "twice", name], name)
            assert model.notes == own.notes
            for figure in ("mae", "durbin_watson", "breusch_pagan", "jarque_bera"):
                assert model.stats[figure] == pytest.approx(own.stats[figure], rel=1e-6)


def test_a_file_with_odd_columns(rng, tmp_path):
    table = make(rng, 30_000).with_columns(c=pl.col("c") > 0, twice=2 * pl.col("x"))
    table[list(range(0, 30_000, 9)), "a"] = -9999
    table.with_columns(b=pl.col("b").round().cast(int)).write_csv(tmp_path / "rows.csv")
    check(tmp_path / "rows.csv", tmp_path, na="-9999")


@pytest.mark.parametrize("terms", ["poly(x, 2) * kind", "x | kind", ". - z"])
def test_a_formula_without_a_left_side(rng, terms):
    table = make(rng, 90).rename({"b": "b ~ 2"}).drop("c", "d")
    models = lineal.fit_targets(table, ["a", "b ~ 2"], formula=f" ~ {terms}")
    for name, other in (("a", "b ~ 2"), ("b ~ 2", "a")):
        own = lineal.fit(table.drop(other), formula=f"`{name}` ~ {terms}")
        assert models[name].terms == own.terms
        np.testing.assert_allclose(models[name].coef, own.coef)


def test_a_large_category_and_an_update(rng, tmp_path):
    table = make(rng, 4000).with_columns(kind=pl.Series(np.arange(4000) % 1100))
    model = check(table, tmp_path, categorical="kind", diagnose=False)["a"].update(table[:50])
    whole = lineal.fit(
        pl.concat([table, table[:50]]), "a", exclude=["b", "c", "d"], categorical="kind"
    )
    np.testing.assert_allclose(model.coef, whole.coef, atol=1e-8)


@pytest.mark.parametrize("gap", [False, True])
def test_one_pass_and_one_factorisation(rng, monkeypatch, gap):
    table, calls = make(rng, 900).drop("d"), []
    if gap:
        table[5, "a"] = table[5, "b"] = table[5, "c"] = None
    for owner, name in ((RowReader, "read"), (exact, "solve")):
        real = getattr(owner, name)

        def counted(*arguments, real=real, name=name):
            calls.append(name)
            return real(*arguments)

        monkeypatch.setattr(owner, name, counted)
    with warnings.catch_warnings(action="ignore"):
        lineal.fit_targets(table, NAMES[:3])
    assert calls == ["read", "solve"]


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (["a", "A"], {}, "more than once"),
        ([], {}, "names of columns"),
        (None, {}, "names of columns"),
        (["a", "nope"], {}, "no column 'nope'"),
        (["a", "kind"], {}, "'kind' must hold"),
        (["a", "b"], {"formula": "a ~ x"}, "no left side"),
        (["a", "b"], {"formula": 3}, "no left side"),
        (["a", "b"], {"features": ["x", "b"]}, "'b' cannot be both"),
        (["a", "b"], {"exclude": "b"}, "'b' cannot be both"),
    ],
)
def test_refusals(rng, targets, options, message):
    with pytest.raises(LinealError, match=message):
        lineal.fit_targets(make(rng, 50), targets, **options)
