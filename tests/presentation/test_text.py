import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import lineal
from lineal.presentation.text import frame_text, mapping_text
from lineal.presentation.wording import number, printable, share


def figures_after(text, label):
    line = next(line.strip() for line in text.splitlines() if line.strip().startswith(label))
    return [float(word.strip("<").replace(",", "")) for word in line.removeprefix(label).split()]


def test_printed_figures_are_those_of_statsmodels(shops):
    text = str(lineal.fit(shops, "sales"))
    oracle = smf.ols("sales ~ area + age + town", shops.to_pandas()).fit()
    name = "town[T.Bath]"
    estimate, error, t, p, low, high, _ = figures_after(text, "town[Bath]")
    assert [estimate, low, high] == pytest.approx(
        [oracle.params[name], *oracle.conf_int().loc[name]], rel=1e-5
    )
    assert error == pytest.approx(oracle.bse[name], rel=1e-3)
    assert t == pytest.approx(oracle.tvalues[name], abs=0.005)
    assert p == pytest.approx(oracle.pvalues[name], abs=1e-4)
    mse = np.mean(oracle.resid**2)
    expected = [np.abs(oracle.resid).mean(), mse, mse**0.5, oracle.rsquared]
    assert figures_after(text, "training rows") == pytest.approx(expected, rel=1e-4)
    assert figures_after(text, "predicting the mean")[1] == pytest.approx(
        shops["sales"].var(ddof=0), rel=1e-5
    )
    assert "Reference level: town = Ayr" in text
    assert max(map(len, text.splitlines())) <= 100


def test_each_metric_names_its_rows_and_scale(shops):
    model = lineal.fit(shops, formula="log(sales) ~ area", test_size=0.3)
    test, held_out = model.stats["test"], str(model)[str(model).index("held-out rows") :]
    for label, figures in (("held-out rows", test), ("in original units", test["original"])):
        assert figures_after(held_out, label)[2] == pytest.approx(figures["rmse"], rel=1e-5)
    assert "on the scale of log(sales)" in held_out


def test_a_penalised_fit_shows_no_inference(shops):
    text = str(lineal.fit(shops, "sales", penalty="lasso"))
    assert text.splitlines()[3].split() == ["term", "estimate", "standardized"]
    assert "5-fold cross-validation" in text and "Alpha" in text


def test_many_levels_do_not_crowd_out_a_later_column(rng):
    table = pl.DataFrame({"shop": [f"s{i % 150}" for i in range(900)]}).with_columns(
        last=rng.normal(size=900), y=rng.normal(size=900)
    )
    text = str(lineal.fit(table, "y"))
    assert "\nlast " in text
    assert text.count("\nshop[") == 98
    assert "Not shown: 51 terms. model.coefficients() gives all." in text


def test_a_sparse_solution_shows_its_non_zero_terms(rng):
    X = rng.normal(size=(400, 150))
    text = str(lineal.fit(X, 5 * X[:, 140], penalty="lasso", alpha=1.0))
    assert "\nx140 " in text and "\nx0 " not in text
    assert "149 are zero" in text


def test_names_cannot_drive_the_terminal(awkward):
    text = str(lineal.fit(awkward, "$y$ & 価"))
    assert "\x1b" not in text and "\u202e" not in text
    assert r"東京\x1b[31m\u202e" in text and "<script>alert(1)</script>" in text


def test_wide_and_combining_characters_align():
    frame = pl.DataFrame({"name": ["東京", "e\u0301", "abcd"], "year": [1990, 7, None]})
    assert frame_text(frame.with_columns(empty=None)).splitlines() == [
        "name  year",
        "----  ----",
        "東京  1990",
        "e\u0301        7",
        "abcd     -",
    ]


def test_a_frame_without_rows_keeps_its_header():
    assert frame_text(pl.DataFrame(schema={"term": pl.String})) == "term\n----"


def test_mapping():
    text = mapping_text({"rows": 12000, "r2": float("nan"), "test": {"mae": 0.25}})
    assert text.splitlines() == ["rows   12,000", "r2          -", "test", "  mae    0.25"]


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters()))
def test_printable_text_is_one_harmless_line(text):
    shown = printable(text)
    assert len(shown.splitlines()) <= 1
    assert not any(ord(c) < 32 or 127 <= ord(c) < 160 or "\u202a" <= c <= "\u202e" for c in shown)
    assert printable(shown.encode().decode()) == shown


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300))
def test_numbers_keep_six_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-6, abs=0)


def test_a_nearly_perfect_fit_does_not_look_perfect():
    assert [share(value) for value in (0.9999993, 1.0, -1e-17)] == [
        "0.99999930",
        "1.0000",
        "0.0000",
    ]


def test_messages_load_no_numerical_library():
    code = "import sys, lineal.presentation.wording; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
