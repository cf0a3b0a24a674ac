import numpy as np
import polars as pl
import pytest

import lineal
from lineal import LinealError
from tests.oracle import conditioned, exact_least_squares, standardised_error


@pytest.mark.parametrize("condition", [3, 1e8])
@pytest.mark.parametrize("cut", [20, 700])
def test_updates_keep_the_accuracy_promise(rng, condition, cut):
    X = conditioned(rng, 1000, 3, condition)
    y = X @ [1, 2, 3] + rng.standard_normal(1000)
    model = lineal.fit(X[:cut], y[:cut]).update(X[cut:900], y[cut:900]).update(X[900:], y[900:])
    truth, errors, _ = exact_least_squares(X, y)
    assert standardised_error(model.coef, truth[1:], X) < 1e-10
    np.testing.assert_allclose(model.coefficients()["std_error"], errors, rtol=1e-8)


def test_far_rows_that_make_the_columns_collinear(rng):
    X = rng.standard_normal((1500, 2))
    X[1000:] += 1e6
    y = X @ [1, 2] + rng.standard_normal(1500)
    model = lineal.fit(X[:1000], y[:1000]).update(X[1000:], y[1000:])
    truth, _, mse = exact_least_squares(X, y)
    assert standardised_error(model.coef, truth[1:], X) < 1e-10
    assert model.stats["mse"] == pytest.approx(mse, rel=1e-9)


def test_a_saved_model_takes_new_levels(rng, tmp_path):
    table = pl.DataFrame(
        {
            "x": rng.random(90),
            "kind": [*rng.choice(["b", "c"], 60), *rng.choice(["a", "c"], 30)],
            "side": rng.choice(["l", "r"], 90),
            "w": rng.random(90),
            "y": rng.random(90),
        }
    )
    lineal.fit(table[:60], "y", weights="w").save(tmp_path / "m.json", updatable=True)
    model, whole = (
        lineal.load(tmp_path / "m.json").update(table[60:]),
        lineal.fit(table, "y", weights="w"),
    )
    assert model.terms == whole.terms == ("x", "kind[b]", "kind[c]", "side[r]")
    np.testing.assert_allclose(model.coefficients()[:, 1:], whole.coefficients()[:, 1:])
    assert model.stats["aic"] == pytest.approx(whole.stats["aic"])


def test_what_needs_the_earlier_rows_is_refused_by_name(rng):
    X, y = rng.random((30, 2)), rng.random(30)
    with pytest.raises(LinealError, match=r"covariance.*earlier rows"):
        lineal.fit(X, y, covariance="HC1").update(X, y)
    with pytest.raises(LinealError, match="weights"):
        lineal.fit(X, y, weights=y).update(X, y)


def test_a_close_fit_keeps_its_residual_through_an_update(rng):
    X = rng.standard_normal((3000, 2))
    y = X @ [1, 2] + 1e-6 * rng.standard_normal(3000)
    model = lineal.fit(X[:2000], y[:2000]).update(X[2000:], y[2000:])
    assert model.stats["mse"] == pytest.approx(exact_least_squares(X, y)[2], rel=1e-8, abs=0)


def test_a_first_gap_in_an_update_is_not_filled_unseen(rng):
    table = pl.DataFrame({"a": rng.random(40), "y": rng.random(40)})
    model = lineal.fit(table[:20], "y", missing="indicator")
    table[30, "a"] = None
    with pytest.warns(lineal.LinealWarning, match="Dropped 1"):
        assert model.update(table[20:]).stats["rows"] == 39


@pytest.mark.parametrize("noise", [1, 1e-6])
@pytest.mark.parametrize("rows", [90, 3000])
def test_decay_equals_a_weighted_fit(rng, tmp_path, rows, noise):
    x, third = rng.standard_normal(rows), rows // 3
    table = pl.DataFrame({"x": x, "y": 2 * x + noise * rng.standard_normal(rows)})
    table = table.with_columns(pl.Series(name, rng.choice(list("abc"), rows)) for name in "gh")
    first = lineal.fit(table[:third], "y").update(table[third:-third], decay=0.9)
    first.save(tmp_path / "m.json", updatable=True)
    model = lineal.load(tmp_path / "m.json").update(table[-third:], decay=0.3)
    whole = lineal.fit(table, "y", weights=np.repeat([0.27, 0.3, 1], third))
    np.testing.assert_allclose(model.coef, whole.coef, atol=1e-12)
    errors = [own.coefficients()["std_error"] for own in (model, whole)]
    np.testing.assert_allclose(*errors, rtol=1e-7)
    spans = [own.intervals(table[:9]) for own in (model, whole)]
    np.testing.assert_allclose(*(span["high"] - span["low"] for span in spans), rtol=1e-6)
    for name in ("mse", "aic", "total_weight", "rows"):
        assert model.stats[name] == pytest.approx(whole.stats[name], rel=1e-7, abs=0)


def test_a_decay_that_means_nothing_is_refused(rng):
    X, y, counts = rng.random((30, 2)), rng.random(30), np.ones(30)
    for decay in (0, 1.5, "0.9"):
        with pytest.raises(LinealError, match="decay"):
            lineal.fit(X, y).update(X, y, decay=decay)
    model = lineal.fit(X, y, weights=counts, weight_type="frequency")
    with pytest.raises(LinealError, match=r"decay.*frequency"):
        model.update(X, y, weights=counts, decay=0.5)
