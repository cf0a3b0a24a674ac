import numpy as np
import polars as pl
import pytest

import lineal
from lineal import LinealError, LinealWarning
from tests.oracle import conditioned, exact_least_squares

TERMS = ["(intercept)", "x0", "x1", "x2"]


def make(rng, rows):
    X = rng.standard_normal((rows, 3))
    return X, 1 + X @ [1, -2, 3] + rng.standard_normal(rows)


def table_of(X, y, **more):
    return pl.DataFrame(X, TERMS[1:], orient="row").with_columns(y=y, **more)


def check_row(fits, X, y, row, first, weights=None):
    """Each coefficient to 9 digits, against rational arithmetic."""
    own = slice(max(first, 0), row + 1)
    weights = np.ones(len(y)) if weights is None else weights
    truth, _, mse = exact_least_squares(X[own], y[own], weights[own])
    np.testing.assert_allclose(fits[TERMS].row(row), truth, rtol=1e-9)
    variance = exact_least_squares(X[own, :0], y[own], weights[own])[2]
    assert fits["r2"][row] == pytest.approx(1 - mse / variance, abs=1e-10)
    assert fits["rows"][row] == np.count_nonzero(weights[own])
    if row + 1 < len(y):
        assert fits["prediction"][row + 1] == pytest.approx(truth @ [1, *X[row + 1]], rel=1e-8)


@pytest.mark.parametrize("window", [7, 60, 61, 251, 701, 5000, None])
def test_each_window_equals_its_own_fit(rng, window):
    X, y = make(rng, 1100)
    weights = rng.integers(1, 9, 1100) / 4
    fits = lineal.fit_rolling(
        table_of(X, y, w=weights), "y", window=window, min_rows=5, weights="w"
    )
    assert fits.columns == [*TERMS, "rows", "r2", "prediction"]
    assert fits[TERMS].null_count().row(0) == (4,) * 4 and fits["prediction"].null_count() == 5
    root = np.sqrt(weights)
    for row in range(6, 1100):
        own = slice(max(row + 1 - (window or 1100), 0), row + 1)
        columns = np.column_stack([np.ones(1100), X])[own] * root[own, None]
        expected = np.linalg.lstsq(columns, (y * root)[own], rcond=None)[0]
        assert np.abs(fits.row(row)[:4] - expected).max() < 1e-10
    check_row(fits, X, y, 900, 901 - (window or 1100), weights)


@pytest.mark.parametrize("hazard", ["offset", "spike", "spikes", "collinear"])
def test_nine_digits_where_updating_sums_loses_them(rng, hazard):
    X, y = make(rng, 420)
    if hazard == "offset":
        X, y = X + 1e6, y + 1e6
    elif hazard == "collinear":
        X = conditioned(rng, 420, 3, 1e5)
    else:
        X[199, : 1 if hazard == "spike" else 2] = y[199] = 1e8
    fits = lineal.fit_rolling(X, y, window=100)
    assert fits["x0"].null_count() == 99
    inside = [199, 250, 298] if hazard != "spikes" else []
    for row in [99, 198, *inside, 299, 300, 419]:
        check_row(fits, X, y, row, row - 99)


@pytest.mark.parametrize("level", [0, 0.1, 1e6 + 0.1])
def test_a_flat_stretch_has_no_coefficient(rng, level):
    X, y = make(rng, 500)
    X[:, 1] += level
    X[150:350, 1] = level
    fits = lineal.fit_rolling(X, y, window=60)
    assert fits["x1"].is_null().arg_true().to_list() == [*range(59), *range(209, 350)]
    assert fits["prediction"].is_null().arg_true().to_list() == [*range(60), 350]
    for row in (208, 350):
        check_row(fits, X, y, row, row - 59)
    truth = exact_least_squares(X[241:301, ::2], y[241:301])[0]
    np.testing.assert_allclose(fits["(intercept)", "x0", "x2"].row(300), truth, rtol=1e-11)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_column_that_others_explain_to_rounding_is_null(rng, dtype):
    X, y = make(rng, 900)
    X[:, :2] += 100
    X[:, 2] = 0.3 * X[:, 0] - 0.3 * X[:, 1]
    for options in ({"window": 300}, {"min_rows": 9}, {"half_life": 20, "min_rows": 9}):
        fits = lineal.fit_rolling(X.astype(dtype), y, **options)[300:]
        assert fits.null_count().row(0) == (0, 0, 0, 600, 0, 0, 0)


def test_too_few_rows_identify_nothing(rng):
    fits = lineal.fit_rolling(*make(rng, 9), min_rows=1)
    assert fits[TERMS].null_count().row(0) == (3,) * 4


def test_half_life(rng):
    X, y = make(rng, 900)
    X += 1e6
    fits = lineal.fit_rolling(X, y, half_life=64)
    for row in (30, 400):
        check_row(fits, X, y, row, 0, 0.5 ** ((row - np.arange(900)) / 64))
    whole = lineal.fit(X, y, weights=0.5 ** (np.arange(900)[::-1] / 64))
    np.testing.assert_allclose(fits.row(-1)[1:4], whole.coef, rtol=1e-10)


def test_a_faded_reference_level_gives_null_and_never_noise(rng):
    kinds = [*rng.choice(list("abc"), 50), *rng.choice(list("bc"), 950)]
    y = rng.standard_normal(1000) + [ord(kind) - 97 for kind in kinds]
    fits = lineal.fit_rolling({"kind": kinds, "y": y}, "y", half_life=5)
    assert fits["kind[b]"][60] is not None and fits["kind[b]"][-1] is None
    assert fits["kind[b]"].abs().max() < 8 and fits["prediction"][100:].null_count() == 0


def test_groups_and_times_in_any_order(rng):
    X, y = make(rng, 1500)
    shop, day = rng.choice(list("abc"), 1500, p=[0.8, 0.19, 0.01]), rng.integers(400, size=1500)
    table = table_of(X, y, shop=pl.Series(shop), day=day)
    fits = lineal.fit_rolling(table, "y", window=130, by="shop", time="day", min_rows=8)

    def fit_of(row, days):
        own = (shop == shop[row]) & np.isin(day, days[-130:])
        columns = np.column_stack([np.ones(1500), X])[own]
        return (
            np.linalg.lstsq(columns, y[own], rcond=None)[0]
            if own.sum() >= 8
            else np.full(4, np.nan)
        )

    for row in range(0, 1500, 7):
        days = np.unique(day[(shop == shop[row]) & (day <= day[row])])
        np.testing.assert_allclose(fits[TERMS][row].to_numpy()[0], fit_of(row, days), atol=1e-10)
        predicted = fits["prediction"].to_numpy()[row]
        np.testing.assert_allclose(predicted, fit_of(row, days[:-1]) @ [1, *X[row]], atol=1e-10)


@pytest.mark.parametrize("options", [{"window": 20}, {}, {"half_life": 9}])
def test_a_prediction_sees_neither_its_own_time_nor_a_later_one(rng, options):
    X, y = make(rng, 600)
    day, kind = np.arange(600) // 3, rng.choice(list("bc"), 600)
    before = lineal.fit_rolling(
        table_of(X, y, day=day, k=pl.Series(kind)), "y", time="day", **options
    )
    y[300:], X[303:] = 1e9 * y[300:], -X[303:]
    after = lineal.fit_rolling(
        table_of(X, y, day=day, k=pl.Series(kind)), "y", time="day", **options
    )
    assert before["prediction"][:303].equals(after["prediction"][:303])
    assert before[:300].equals(after[:300])


def test_a_row_with_a_gap_keeps_its_place(rng, tmp_path):
    X, y = make(rng, 80)
    table = table_of(X, y, day=np.arange(80), shop=pl.lit("a"))
    table[40, "y"], table[45, "x0"], table[79, "y"] = None, None, None
    table.reverse().write_csv(tmp_path / "rows.csv")
    with pytest.warns(LinealWarning, match="Dropped 3"):
        fits = lineal.fit_rolling(
            tmp_path / "rows.csv", "y", window=20, time="day", by="shop"
        ).reverse()
    assert fits["prediction"].is_null().arg_true().to_list() == [*range(20), 45]
    for row in (39, 40, 45, 59, 60, 78):
        check_row(fits, X, y, row, row - 19, 1.0 * ~np.isin(np.arange(80), [40, 45, 79]))


@pytest.mark.parametrize("formula", ["log(y) ~ x0 * kind + I(x1**2)", "y ~ 0 + x0 + kind"])
def test_formulas_and_levels(rng, formula):
    X, y = make(rng, 200)
    kind = [*rng.choice(list("ab"), 60), *rng.choice(list("abc"), 80), *rng.choice(list("bc"), 60)]
    table = table_of(X, np.exp(y / 5), kind=pl.Series(kind))
    fits = lineal.fit_rolling(table, formula=formula, window=50)
    for row in (55, 120, 198):
        model = lineal.fit(table[row - 49 : row + 1], formula=formula)
        assert fits["prediction"][row + 1] == pytest.approx(model.predict(table[row + 1])[0])
        assert fits["r2"][row] == pytest.approx(model.stats["r2"])
        given = {name: value for name, value in fits[row, :-3].row(0, named=True).items() if value}
        own = dict(model.coefficients()["term", "estimate"].rows())
        if row == 198 and "(intercept)" in own:  # without the reference level
            own = {name: own[name] for name in own if "x1" in name}
        assert given == pytest.approx(own)
    assert fits["prediction"][kind.index("c")] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 5, "half_life": 2}, "window.*half_life"),
        ({"window": 0}, "window"),
        ({"window": 5, "min_rows": 6}, "min_rows"),
        ({"penalty": "ridge"}, "penalty"),
        ({"missing": "indicator"}, "later rows"),
        ({"formula": "y ~ scale(x0)"}, r"scale\(x0\).*later rows"),
        ({"formula": "y ~ x0 | rows"}, r"'\|'"),
        ({"categorical": "x0"}, "up to 100 terms"),
        ({}, "'rows' of its own"),
    ],
)
def test_refusals(rng, options, message):
    table = table_of(*make(rng, 200), rows=np.arange(200) % 7)
    with pytest.raises(LinealError, match=message):
        lineal.fit_rolling(table, None if "formula" in options else "y", **options)


def test_a_window_longer_than_the_table_warns(rng):
    with pytest.warns(LinealWarning, match="min_rows"):
        assert lineal.fit_rolling(*make(rng, 30), window=10**30)["x0"].null_count() == 30


@pytest.mark.parametrize("form", ["integers", "nanoseconds"])
@pytest.mark.parametrize("in_a_file", [False, True])
def test_times_that_a_float_cannot_tell_apart(rng, tmp_path, form, in_a_file):
    (X, y), steps = make(rng, 300), rng.permutation(300) // 2
    wanted = lineal.fit_rolling(table_of(X, y, t=steps), "y", window=10, time="t")
    ticks = pl.Series(1_700_000_000_000_000_000 + 3 * steps)
    data = table_of(X, y, t=ticks if form == "integers" else ticks.cast(pl.Datetime("ns")))
    if in_a_file:
        data.write_csv(tmp_path / "ticks.csv", datetime_format="%FT%T%.f")
        data = tmp_path / "ticks.csv"
    assert lineal.fit_rolling(data, "y", window=10, time="t").equals(wanted)
