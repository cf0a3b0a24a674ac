import numpy as np
import pytest
from scipy import stats

import lineal
from lineal import LinealError, LinealWarning
from lineal.summary import absorbed
from tests.inference.support import close, indicators, published, study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
FORMULA = "y ~ x + b | d + e ~ z + dose + c"


@pytest.fixture
def table(rng):
    table = study(rng)
    shared, own = rng.normal(size=(2, len(table)))
    table["d"] = table.z + (table.c == "l") + table.x + shared
    table["e"] = table.dose - table.z + shared + own
    table["y"] += table.d - table.e + shared
    return table


def matrix(table, *names):
    columns = [
        indicators(table[n])[:, 1:] if n in ("a", "b", "c", "firm") else table[n] for n in names
    ]
    return np.column_stack([np.ones(len(table)), *columns]) * np.sqrt(table.w.to_numpy())[:, None]


def fitted(X, y):
    return X @ np.linalg.lstsq(X, y, rcond=1e-11)[0]


def by_hand(table, X, Z, covariance="classical"):
    """The estimates and their errors, and the weighted residuals."""
    y, first = (table.y * np.sqrt(table.w)).to_numpy(), fitted(Z, X)
    influence = np.linalg.pinv(first)
    residual, (n, k) = y - X @ influence @ y, X.shape
    room = 1 - np.einsum("ij,ji->i", first, influence)
    pairs, same_firm = np.outer(residual, residual), np.equal.outer(*[table.firm.to_numpy()] * 2)
    lag = np.abs(np.subtract.outer(*[table.year.to_numpy()] * 2))
    middle = {
        "classical": np.eye(n) * (residual @ residual) / (n - k),
        "HC1": np.diag(residual**2) * n / (n - k),
        "HC3": np.diag((residual / np.maximum(room, 1e-6)) ** 2),
        "cluster": pairs * same_firm * 40 / 39 * (n - 1) / (n - k),
        "HAC": pairs * np.maximum(1 - lag / 3, 0) * 31 / 30 * (n - 1) / (n - k),
    }[covariance]
    return np.c_[influence @ y, np.sqrt(np.diag(influence @ middle @ influence.T))], residual


@pytest.mark.parametrize("covariance", ["classical", "HC1", "HC3", "cluster", "HAC"])
def test_estimates_and_errors(table, tmp_path, covariance):
    options = {
        "cluster": {"cluster": "firm"},
        "HAC": {"covariance": "HAC", "time": "year", "lags": 2},
    }
    options = options.get(covariance, {"covariance": covariance})
    lineal.fit(table, formula=FORMULA, weights="w", **options).save(tmp_path / "model.json")
    model, X = lineal.load(tmp_path / "model.json"), matrix(table, "x", "b", "d", "e")
    expected = by_hand(table, X, matrix(table, "x", "b", "z", "dose", "c"), covariance)[0]
    assert model.terms == ("x", "b[v]", "d", "e")
    close(model.coefficients()[:, 1:3], expected, rtol=1e-10)
    close(model.predict(table[["x", "b", "d", "e"]]), X @ expected[:, 0] / np.sqrt(table.w))
    close(model.test("d = 0")["f"], (expected[3, 0] / expected[3, 1]) ** 2)
    assert model.joint_tests()["sum_sq"].is_null().all()
    assert model.diagnostics(table)["leverage"].is_null().all()


def test_the_tests_of_the_instruments(table):
    figures, n = lineal.fit(table, formula=FORMULA, weights="w").stats, len(table)
    X, Z = matrix(table, "x", "b", "d", "e"), matrix(table, "x", "b", "z", "dose", "c")

    def f_test(y, small, large):
        less, more = (np.square(y - fitted(own, y)).sum() for own in (small, large))
        return (less / more - 1) * (n - large.shape[1]) / (large.shape[1] - small.shape[1])

    first = [f_test(X[:, at], X[:, :3], Z) for at in (3, 4)]
    assert figures["first_stage_f_by_term"] == pytest.approx(dict(zip("de", first, strict=True)))
    close(figures["first_stage_f"], min(first))
    residual = by_hand(table, X, Z)[1]
    sargan = n * np.square(fitted(Z, residual)).sum() / (residual @ residual)
    close([figures["sargan"], figures["sargan_p_value"]], [sargan, stats.chi2.sf(sargan, 2)])
    f = f_test(table.y * np.sqrt(table.w), X, np.c_[X, fitted(Z, X[:, 3:])])
    close([figures["wu_hausman"], figures["wu_hausman_p_value"]], [f, stats.f.sf(f, 2, n - 7)])


def test_instruments_may_give_a_sum_of_endogenous_terms_exactly(table):
    table["age"] = table.d + table.e + 6
    model = lineal.fit(table, formula="y ~ x | d + e ~ age + z", weights="w")
    expected = by_hand(table, matrix(table, "x", "d", "e"), matrix(table, "x", "age", "z"))[0]
    close(model.coefficients()[:, 1:3], expected)
    assert not any("liased" in note or "Among" in note for note in model.notes)
    assert np.isnan(model.stats["sargan"])


def test_aliased_terms_and_spare_instruments_change_nothing(table):
    table = table.assign(twice=2 * table.x, spare=table.z - table.x, size=(table.c == "l") * 1.0)
    model = lineal.fit(table, formula="y ~ x + twice + size | d ~ z + spare + c", weights="w")
    expected = by_hand(table, matrix(table, "x", "size", "d"), matrix(table, "x", "z", "c"))[0]
    close(model.coefficients().drop_nulls("estimate")[:, 1:3], expected)
    assert sum("'twice'" in note or "'spare'" in note for note in model.notes) == 2


def test_offsets_and_units_cost_no_digits(table):
    table = table.assign(d=table.d.mul(64).round(), z=table.z.mul(64).round())
    moved = table.assign(d=table.d + 1e9, z=(table.z + 1e9) * 2.0**-40)
    near, far = (lineal.fit(own, formula=FORMULA, cluster="firm") for own in (table, moved))
    close(far.coefficients()[1:, 1:3], near.coefficients()[1:, 1:3], rtol=1e-11)


def test_a_very_large_category_among_the_terms(table, monkeypatch):
    formula = "y ~ x + C(firm) | d ~ z + c"
    dense = lineal.fit(table, formula=formula)
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 20)
    close(lineal.fit(table, formula=formula).coefficients()[:, 1:3], dense.coefficients()[:, 1:3])
    with pytest.raises(LinealError, match="too many levels"):
        lineal.fit(table, formula="y ~ x | d ~ C(firm)")


def test_held_out_rows_folds_counts_and_gaps(table, tmp_path):
    model = lineal.fit(table, formula=FORMULA, test_size=0.25, cv=3)
    test, rows = model.stats["test"], model.stats["rows"]
    close(
        model.stats["mse"] * rows + test["mse"] * test["rows"], model.evaluate(table)["mse"] * 240
    )
    assert 1 < model.stats["cv"]["mse"] / model.stats["mse"] < 1.5
    full = lineal.fit(table.loc[table.index.repeat(table.copies)], formula=FORMULA)
    counted = lineal.fit(table, formula=FORMULA, weights="copies", weight_type="frequency")
    for name in ("f_statistic", "first_stage_f", "sargan", "wu_hausman"):
        close(counted.stats[name], full.stats[name])
    gappy = table.assign(z=table.z.where(table.w > 0.5))
    lineal.fit(gappy, formula=FORMULA, missing="indicator").save(tmp_path / "model.json")
    assert lineal.load(tmp_path / "model.json").terms == ("x", "b[v]", "d", "e")


def test_weak_instruments_get_a_warning(table):
    with pytest.warns(LinealWarning, match="weak .first-stage F"):
        lineal.fit(table, formula="y ~ x | d ~ w")
    with pytest.warns(LinealWarning, match="weak .Cragg-Donald"):
        lineal.fit(table, formula="y ~ x | d + e ~ z + w")
    assert lineal.fit(table, formula=FORMULA).notes == ()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x | d + e ~ z", {}, "too few instruments"),
        ("y ~ x | a ~ z", {}, "too few instruments"),
        ("y ~ x | d ~ I(2 * x)", {}, "too few instruments"),
        ("y ~ x | I(2 * x) ~ z", {}, "already explain"),
        (FORMULA, {"penalty": "ridge"}, "only with least squares"),
        (FORMULA, {"cv": "loo"}, "only for least squares"),
    ],
)
def test_refusals(table, formula, options, message):
    with pytest.raises(LinealError, match=message):
        lineal.fit(table, formula=formula, **options)


def test_mroz_equals_fixest(reference_data):
    formula = "lwage ~ exper + expersq | educ ~ motheduc + fatheduc"
    path, expected = published(reference_data, "mroz.csv", formula=formula)
    model = lineal.fit(path, formula=formula)
    close(
        model.coefficients()[[0, 3, 1, 2], 1:3], np.c_[expected["estimate"], expected["std_error"]]
    )
    for name in ("rows", "first_stage_f", "sargan", "wu_hausman"):
        close(model.stats[name], expected[name])
    assert model.stats["residual_df"] == expected["t_df"]


@pytest.mark.parametrize("right", ["x + x:d | d ~ z", "x | d ~ z + I(d**2)"])
def test_a_term_made_from_an_endogenous_column_is_named(table, right):
    with pytest.warns(lineal.LinealWarning, match="made from the endogenous 'd'"):
        lineal.fit(table, formula=f"y ~ {right}")


def test_held_out_rows_out_of_range_are_named(table):
    table = table.assign(t=np.arange(len(table)), y=table.y + np.arange(len(table)) ** 3 / 1e3)
    table.loc[table.t > 220, "x"] += 1e4
    model = lineal.fit(table, formula="y ~ x | d ~ z + dose", time="t", test_size=0.2)
    assert any("outside the training range of 'x'" in note for note in model.notes)
