import re
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.exceptions import UndefinedMetricWarning

from lineal import LinealError, LinealWarning, datasets, metrics
from lineal.metrics.totals import ErrorTotals

SUMMED = {
    "mae": "mean_absolute_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "r2": "r2_score",
    "explained_variance": "explained_variance_score",
    "mape": "mean_absolute_percentage_error",
    "msle": "mean_squared_log_error",
    "rmsle": "root_mean_squared_log_error",
}
NAMES = [*SUMMED.values(), "median_absolute_error", "mean_pinball_loss"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rows", [2, 101, 600_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_scikit_learn_on_the_float64_values(name, rows, weighted, rng):
    actual, predicted = rng.exponential(size=(2, rows)).astype(np.float32)
    weights = rng.integers(rows == 2, 4, rows) if weighted else None
    if weighted and rows > 1000:
        weights[:140_000] = 0
    wide = actual.astype(float), predicted.astype(float)
    expected = getattr(oracle, name)(*wide, sample_weight=weights)
    found = getattr(metrics, name)(actual, predicted, sample_weight=weights)
    assert found == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("multioutput", ["raw_values", "uniform_average", [1, 0, 3]])
def test_several_outputs(name, multioutput, rng):
    pair = rng.exponential(size=(2, 30, 3))
    expected = getattr(oracle, name)(*pair, multioutput=multioutput)
    np.testing.assert_allclose(getattr(metrics, name)(*pair, multioutput=multioutput), expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["r2_score", "explained_variance_score"])
@pytest.mark.parametrize("multioutput", ["raw_values", "variance_weighted"])
@pytest.mark.parametrize("force_finite", [False, True])
def test_constant_targets(name, multioutput, force_finite):
    pair = [[1, 2, 3], [1, 2, 5]], [[1, 2, 4], [1, 3, 4]]
    options = {"multioutput": multioutput, "force_finite": force_finite}
    expected = getattr(oracle, name)(*pair, **options)
    np.testing.assert_allclose(getattr(metrics, name)(*pair, **options), expected)


def test_shapes_and_small_integers():
    assert metrics.mse([[1], [2], [3]], [1, 2, 3]) == 0
    pair = np.uint8([10, 200]), np.uint8([30, 100])
    assert (metrics.mse(*pair), metrics.mae(*pair), metrics.max_error(*pair)) == (5200, 60, 100)
    with pytest.warns(LinealWarning, match="single row"):
        assert np.isnan(metrics.r2_score([1], [2]))


def test_an_offset_changes_nothing(rng):
    actual = rng.integers(0, 50, 200_000).astype(float)
    predicted = actual + rng.integers(-3, 9, len(actual))
    far = metrics.summary(actual + 1.7e15, predicted + 1.7e15)
    assert far["r2"] == pytest.approx(oracle.r2_score(actual, predicted), rel=1e-13)
    assert far["rmsle"] * 1.7e15 == pytest.approx(far["rmse"], rel=1e-12)


def test_median_when_the_sample_misleads(rng):
    errors, weights = rng.random(300_000), np.ones(300_000)
    weights[errors.argmax()] = 1e6
    assert metrics.median_absolute_error(errors, 0 * errors, sample_weight=weights) == errors.max()


@given(st.lists(st.integers(0, 40), max_size=5))
def test_merged_totals_equal_the_metrics_of_the_whole(cuts):
    rows = np.random.default_rng(0).exponential(size=(3, 40))
    rows[2, :9] = 0
    parts = (ErrorTotals.of(*part) for part in np.split(rows, sorted(cuts), axis=1))
    actual, predicted, weights = rows[:, 9:]
    expected = {
        key: getattr(oracle, name)(actual, predicted, sample_weight=weights)
        for key, name in SUMMED.items()
    }
    expected["bias"] = np.average(predicted - actual, weights=weights)
    expected |= {"rows": 31, "max_error": oracle.max_error(actual, predicted)}
    assert reduce(ErrorTotals.merge, parts).summary() == pytest.approx(expected, rel=1e-11)


def test_no_rows_leave_every_metric_undefined():
    figures = ErrorTotals.of(np.empty(0), np.empty(0)).summary()
    assert figures.pop("rows") == 0
    assert np.isnan(list(figures.values())).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*NAMES, "max_error", "summary"])
@pytest.mark.parametrize("rows", [5, 600_000])
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_bad_value_is_located(name, rows, bad):
    predicted = np.ones(rows)
    predicted[-2] = bad
    with pytest.raises(LinealError, match=rf"y_pred\[{rows - 2}\] is {bad}"):
        getattr(metrics, name)(np.ones(rows), predicted)


@pytest.mark.parametrize(
    ("actual", "predicted", "options", "message"),
    [
        ([], [], {}, "y_true is empty"),
        ([1, 2], [1], {}, "2 rows, but y_pred has 1"),
        ([1, 2], [[1, 2], [1, 2]], {}, "1 output, but y_pred has 2"),
        ([1, "a"], [1, 2], {}, r"y_true\[1\] is 'a'"),
        ([1, -2], [1, -3], {}, r"y_true\[1\] is -2.*above -1"),
        ([1, 2], [1, 2], {"sample_weight": [1, -1]}, r"sample_weight\[1\]"),
        ([1, 2], [1, 2], {"sample_weight": [0, 0]}, "is zero"),
        ([1, 2], [1, 2], {"multioutput": "mean"}, "multioutput"),
        (pd.Series([1, 2]), pd.Series([2, 1], index=[1, 0]), {}, "different indexes"),
    ],
)
def test_refusals(actual, predicted, options, message):
    with pytest.raises(LinealError, match=message):
        metrics.mean_squared_log_error(actual, predicted, **options)


def test_california_housing_has_its_known_optimum():
    X, y = datasets.california_housing(return_X_y=True, standardize=True)
    assert datasets.california_housing().shape == (20_640, 9)
    assert metrics.mse(y, X @ np.linalg.lstsq(X, y)[0]) == pytest.approx(0.3937673, abs=1e-7)


@pytest.mark.parametrize("scale", [1e-310, 1e308])
def test_only_the_ratios_of_weights_count(scale):
    weights = np.array([1.0, 1.0]) * scale
    assert metrics.mse([0, 1], [1e-10, 1], sample_weight=weights) == pytest.approx(5e-21, 1e-12, 0)


def test_values_whose_squares_vanish():
    actual, predicted = np.array([1, 2, 3]) * 1e-200, np.array([2, 4, 5]) * 1e-200
    assert metrics.rmse(actual, predicted) == pytest.approx(3**0.5 * 1e-200, 1e-12, 0)
    assert metrics.r2_score(actual, predicted) == pytest.approx(1 - 9 / 2)


def test_frames_whose_columns_differ_in_order_are_refused():
    frame = pd.DataFrame({"a": [1, 2], "b": [5, 6]})
    with pytest.raises(LinealError, match="different orders"):
        metrics.mse(frame, frame[["b", "a"]])
    assert metrics.mse(frame, frame.add_suffix("_hat")) == 0


@pytest.mark.parametrize("alpha", [0, 0.1, 0.75, 1])
def test_the_pinball_loss_at_each_quantile(alpha, rng):
    actual, predicted, weights = rng.exponential(size=(3, 50))
    options = {"alpha": alpha, "sample_weight": weights}
    expected = oracle.mean_pinball_loss(actual, predicted, **options)
    assert metrics.mean_pinball_loss(actual, predicted, **options) == pytest.approx(expected, 1e-13)


@pytest.mark.parametrize("alpha", [-0.1, 90, np.nan, "0.5", None])
def test_the_pinball_loss_needs_a_quantile(alpha):
    with pytest.raises(LinealError, match="alpha must be a quantile"):
        metrics.mean_pinball_loss([1], [2], alpha=alpha)


@pytest.mark.parametrize("name", [*NAMES, "max_error"])
@pytest.mark.parametrize(
    "pair",
    [([0.0], [0.0]), ([0], [1]), ([[1, 2]], [[1, 3]]), ([1, 1], [1, 1]), ([1, -1], [1, 2])],
    ids=str,
)
def test_limits_give_scikit_learns_values_warnings_and_errors(name, pair, recwarn):
    try:
        expected = getattr(oracle, name)(*pair)
    except ValueError as error:
        words = re.escape(str(error)) if "log" in name else None
        with pytest.raises(ValueError, match=words):
            getattr(metrics, name)(*pair)
        return
    if recwarn:
        with pytest.warns(UndefinedMetricWarning, match=re.escape(str(recwarn[0].message))):
            found = getattr(metrics, name)(*pair)
    else:
        found = getattr(metrics, name)(*pair)
    assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", [*NAMES, "max_error", "summary"])
@pytest.mark.parametrize("argument", ["y_true", "y_pred", "sample_weight"])
def test_a_masked_entry_counts_as_nan(name, argument):
    given = dict.fromkeys(["y_true", "y_pred", "sample_weight"], np.ma.masked_equal([1, 2, 3], 9))
    getattr(metrics, name)(**given)
    with pytest.raises(LinealError, match=rf"{argument}\[1\] is nan"):
        getattr(metrics, name)(**given | {argument: np.ma.masked_equal([1, 9, 3], 9)})


def test_a_list_of_masked_rows_keeps_its_masks():
    with pytest.raises(LinealError, match=r"y_true\[1, 0\] is nan"):
        metrics.mse(list(np.ma.masked_equal([[1, 2], [9, 4]], 9)), [[1, 2], [3, 4]])
