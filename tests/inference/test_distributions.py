"""P-values and critical values, against mpmath in 50 digits."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lineal.inference.distributions import chi_squared_p_value, f_p_value, t_critical, t_p_value

DFS = [0.5, 1, 1.5, 2, 3, 7.3, 23.9, 24, 100, 1234.5, 1e5, 1e7 + 0.25, 1e9]
TS = np.array([1e-9, 0.01, 0.5, 1, 1.7, 2.12, 2.13, 2.6, 3.2, 5, 7, 12, 30, 1e3, 1e8, 1e40])


@mpmath.workdps(50)
def exact_tail(f, tested_df, df):
    """Zero stands for a tail that no float could hold."""
    f, a, b = mpmath.mpf(f), mpmath.mpf(df) / 2, mpmath.mpf(tested_df) / 2
    if df == math.inf:
        return float(mpmath.gammainc(b, b * f, mpmath.inf, regularized=True))
    x = a / (a + b * f)
    front = x**a * (1 - x) ** b / mpmath.beta(a, b)
    if front < mpmath.mpf("1e-330"):
        return float(f < 1)
    if x < 0.5:
        return float(front / a * series(a, b, x))
    with mpmath.workdps(50 - int(mpmath.log10(front))):  # A small tail is a difference from 1.
        x = a / (a + b * f)
        return float(1 - x**a * (1 - x) ** b / mpmath.beta(a, b) / b * series(b, a, 1 - x))


def series(a, b, x):
    """The incomplete beta function's power series, whose terms are all positive."""
    total, term, n = 0, 1, 0
    while term > mpmath.eps * total:
        total, term, n = total + term, term * x * (a + b + n) / (a + 1 + n), n + 1
    return total


def assert_tails(found, expected):
    """Thirteen digits. Far out, rounding the statistic alone costs a part of the last one."""
    found, expected = np.array(found), np.array(expected)
    near = expected > 1e-100
    assert_allclose(found[near], expected[near], rtol=1e-13)
    assert_allclose(found, expected, rtol=3e-13, atol=1e-300)


def test_t_tails_alone_and_in_a_long_table():
    expected = [[exact_tail(t * t, 1, df) for t in TS] for df in DFS]
    assert_tails([t_p_value(-TS, df) for df in DFS], expected)
    assert_tails([t_p_value(np.tile(TS, 9), df)[-len(TS) :] for df in DFS], expected)
    ts, dfs = np.tile(TS, 200 * len(DFS)), np.tile(np.repeat(DFS, len(TS)), 200)
    assert_tails(t_p_value(ts, dfs), np.tile(np.ravel(expected), 200))


@pytest.mark.parametrize("tested_df", [1, 2, 3, 4.5, 10, 61, 500])
def test_f_and_chi_squared_tails(tested_df):
    steps = np.array([-6, -2, -0.3, 0, 0.4, 1, 2, 4, 9])
    for df in [*DFS, math.inf]:
        fs = np.exp(steps * math.sqrt(2 / tested_df + 2 / df))
        expected = [exact_tail(f, tested_df, df) for f in fs]
        assert_tails([f_p_value(f, tested_df, df) for f in fs], expected)
    assert_tails([chi_squared_p_value(f * tested_df, tested_df) for f in fs], expected)


def test_as_many_restrictions_as_a_large_panel_has_effects():
    assert f_p_value(1, 1e6, 1e6) == pytest.approx(0.5, rel=1e-12)
    for f in (0.99, 1.001, 1.03):
        assert f_p_value(f, 1e5, 1e6) == pytest.approx(exact_tail(f, 1e5, 1e6), rel=1e-12)


@pytest.mark.parametrize("level", [1e-3, 0.5, 0.9, 0.95, 0.999, 1 - 1e-12])
def test_critical_values_leave_the_rest_outside(level):
    criticals = t_critical(level, np.array(DFS))
    outside = [exact_tail(t * t, 1, df) for t, df in zip(criticals, DFS, strict=True)]
    assert_allclose(outside, 1 - level, rtol=1e-13)
    assert_allclose([t_critical(level, df) for df in DFS], criticals, rtol=1e-13)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copies", [1, 100])
def test_the_ends_and_what_is_undefined(copies):
    t = np.tile([0, 1e-200, np.inf, -1e200, np.nan, 2, 2, 2], copies)
    df = np.tile([5, 5, 5, 5, 5, 0, -1, np.nan], copies)
    assert_array_equal(t_p_value(t, df), np.tile([1, 1, 0, 0, *[np.nan] * 4], copies))
    assert_array_equal(np.isnan(t_critical(0.95, df)), ~(df > 0))
    assert t_critical(0.95, math.inf) == pytest.approx(1.959963984540054, rel=1e-14)
    assert len(t_p_value(np.empty(0), 3)) == len(t_critical(0.95, np.empty(0))) == 0
    for arguments in [(-1, 2, 3), (math.nan, 2, 3), (1, 0, 3), (1, 2, 0), (1, 2, math.nan)]:
        assert math.isnan(f_p_value(*arguments))
    assert [f_p_value(f, 3, 7) for f in (0, 1e-299, 1e307, math.inf)] == [1, 1, 0, 0]
    assert math.isnan(chi_squared_p_value(1, 0))
    assert math.isnan(f_p_value(1, 1e40, 1e40))


@pytest.mark.filterwarnings("error")
def test_less_than_one_degree_of_freedom_as_decayed_weights_leave():
    criticals = t_critical(0.95, np.array([0.02, 0.1, 1e-3, 1e-12]))
    assert_allclose(
        [exact_tail(t * t, 1, df) for t, df in zip(criticals[:2], [0.02, 0.1], strict=True)], 0.05
    )
    assert (criticals[2:] > 1e100).all()
    for df in (1e-20, 1e-3, 0.2):
        expected = [exact_tail(t * t, 1, df) for t in TS]
        assert_tails(t_p_value(TS, df), expected)
        assert_tails(t_p_value(np.tile(TS, 9), df), expected * 9)
