"""SQL at its edges: sizes, domains, spellings and refusals. predict is the oracle."""

import sqlite3
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

import lineal
from tests.serving.databases import DIALECTS, run

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def fit(columns, formula=None, **options):
    frame = pl.DataFrame(columns)
    frame = frame.with_columns(y=np.random.default_rng(0).uniform(1, 2, frame.height))
    return lineal.fit(frame, None if formula else "y", formula=formula, **options)


def assert_agrees(dialect, model, columns):
    """Row by row, with NULL where predict refuses."""
    new, wanted = pl.DataFrame(columns), []
    for row in new.iter_slices(1):
        try:
            wanted.append(model.predict(row)[0])
        except lineal.LinealError:
            wanted.append(np.nan)
    assert np.isfinite(wanted).any()
    wanted = np.where(np.isinf(wanted), np.nan, wanted)
    found = run(dialect, model.to_sql(dialect), new)
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-12)


@each_dialect
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ log(x) + sqrt(x - 0.1)",
        "y ~ I(1 / x) + I(x ** -2)",
        "y ~ I(x ** 0.5) + I(x ** x)",
        "y ~ exp(-x ** 2) + exp(x)",
        "y ~ clip(log(x), -1, 1) + I(1 / x > 1)",
        "y ~ ns(log(x), df=2) + cut(sqrt(x), [1])",
        "y ~ poly(x, 9)",
        "log(y) ~ x",
        "sqrt(y) ~ x",
        "I(1 / y) ~ x",
        "I(2 ** y) ~ x",
        "I(-y ** 2) ~ x",
    ],
)
def test_a_value_outside_a_domain_never_stops_the_query(dialect, formula):
    model = fit({"x": np.linspace(0.2, 3, 40)}, formula)
    far = [] if "x ** x" in formula else [1e5, -1e5]
    assert_agrees(dialect, model, {"x": [1.5, 0.0, -1.0, -0.5, 40.0, None, np.nan, *far]})


@each_dialect
def test_a_polynomial_of_a_column_with_an_outlier(dialect):
    columns = {"x": [*np.linspace(-2, 2, 40), 1e4]}
    model = fit(columns, "y ~ poly(x, 6)")
    assert_agrees(dialect, model, {"x": columns["x"][-3:]})


@each_dialect
def test_a_term_without_weight_still_needs_its_value(dialect):
    columns = {"x": np.arange(20.0), "town": ["York", "Bath"] * 10}
    model = fit(columns, penalty="lasso", alpha=100, missing="drop", unseen="average")
    assert not model.coef.any()
    assert_agrees(dialect, model, {"x": [1, None, 1, 1], "town": ["York", "York", None, "new"]})


@each_dialect
@pytest.mark.parametrize("spellings", [None, "keep", "join"])
@pytest.mark.parametrize(
    "levels",
    [
        ["York", "York", "york.", "Ｙｏｒｋ", "Évry", "Na", "None", "A"],
        ["AA", "Aa", "aa"],
        ["NA", "GB", "US", None],
        ["007", "010", "1"],
    ],
)
def test_spellings(dialect, spellings, levels):
    model = fit({"c": levels * 8}, spellings=spellings, unseen="average")
    others = [" YORK ", "york", "ÉVRY", "évry", "NA", "gb", "a", "A.", "7", "1.0", "", "none", None]
    assert_agrees(dialect, model, {"c": [*levels, *others]})


@each_dialect
@pytest.mark.parametrize(
    "levels",
    [
        pl.Series([0.1, 2.0, -3.5, 9.0]),
        pl.Series([2**60, 2**60 + 1, 3, 2**60 + 2]),
        pl.Series([date(2024, 1, day) for day in (1, 2, 3, 4)]),
        pl.Series([datetime(2024, 1, 1, hour, 0, 1) for hour in (0, 1, 2, 3)]),
        pl.Series([time(hour, 30) for hour in (0, 1, 2, 3)]),
        pl.Series(["13/01/2024", "14/01/2024", "15/01/2024", "16/01/2024"]),
    ],
    ids=lambda levels: str(levels[0]),
)
def test_categories_of_other_types(dialect, levels):
    model = fit({"c": levels.gather([0, 1, 2] * 4)}, "y ~ C(c)")
    assert_agrees(dialect, model, {"c": levels.extend_constant(None, 1)})


@each_dialect
def test_a_time_zone(dialect):
    hours = pl.Series([datetime(2024, 1, 1) + timedelta(hours=7.01 * step) for step in range(30)])
    zoned = {"at": hours.dt.replace_time_zone("Asia/Tokyo")}
    assert_agrees(dialect, fit(zoned), zoned)


@each_dialect
def test_thousands_of_levels(dialect):
    steps = np.arange(6_000)
    columns = {"firm": [f"firm {step % 1_500}" for step in steps], "year": steps % 7}
    model = fit(columns, "y ~ year | firm", unseen="average")
    new = pl.DataFrame(columns)[:1_500].extend(pl.DataFrame({"firm": ["a", "z"], "year": [1, 1]}))
    np.testing.assert_allclose(run(dialect, model.to_sql(dialect), new), model.predict(new), 1e-9)


@each_dialect
def test_more_terms_than_an_expression_may_be_deep(dialect):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 46)))
    model = fit(frame, f"y ~ ({' + '.join(frame.columns)})^2", penalty="ridge", alpha=1)
    assert len(model.terms) > 1_000
    found = run(dialect, model.to_sql(dialect), frame)
    np.testing.assert_allclose(found, model.predict(frame), 1e-9)


def test_sqlite_does_not_read_an_absent_column_as_text():
    expression = fit({"x": np.arange(5.0)}).to_sql("sqlite")
    with pytest.raises(sqlite3.OperationalError, match="no such column: x"):
        run("sqlite", expression, pl.DataFrame({"z": [1.0]}))


def test_sqlite_does_not_read_a_word_as_zero():
    model = fit({"x": np.arange(6.0), "flag": [True, False] * 3})
    text = {"x": ["2.5", "NA", "", "1", "1"], "flag": ["true", "1", "0", "NA", "FALSE"]}
    assert_agrees("sqlite", model, text)


@each_dialect
def test_quotes_in_a_name(dialect):
    columns = {"a`b\"c'] --": np.arange(9.0)}
    assert_agrees(dialect, fit(columns), columns)


@pytest.mark.parametrize(
    ("columns", "formula", "dialect", "message"),
    [
        ({"x": [1, 2, 4]}, None, "oracle", "one of 'duckdb', 'postgres', 'sqlite'"),
        ({"x": [1, 2, 4], "X": [1, 0, 0]}, None, "sqlite", "cannot tell the columns 'x', 'X'"),
        ({"n" * 63: [1, 2, 4], "n" * 64: [1, 0, 0]}, None, "postgres", "cannot tell the columns"),
        ({"c": ["a\0b", "c"] * 2}, None, "duckdb", r"'a\\x00b' has a character"),
        ({"c": [timedelta(1), timedelta(2)] * 2}, "y ~ C(c)", "duckdb", "durations in 'c'"),
        ({"x": [1, 2, 4]}, f"y ~ I({' + '.join('x' * 300)})", "sqlite", "nested too deeply"),
        ({"x": range(30)}, "y ~ poly(x, 13)", "duckdb", "limit is degree 12"),
    ],
)
def test_refusals(columns, formula, dialect, message):
    with pytest.raises(lineal.LinealError, match=message):
        fit(columns, formula).to_sql(dialect)


@each_dialect
def test_a_row_that_mixes_unlinked_sets_of_effects_gets_no_prediction(dialect):
    rows = np.arange(48)
    model = fit({"x": rows**0.5, "firm": rows % 6, "year": rows % 8}, "y ~ x | firm + year")
    new = {"x": [1.0] * 4, "firm": [0, 0, 1, 1], "year": [0, 1, 0, 1]}
    assert_agrees(dialect, model, new)
    each = [model.predict_one(row, unseen="missing") for row in pl.DataFrame(new).to_dicts()]
    assert np.isnan(each).tolist() == [False, True, True, False]
