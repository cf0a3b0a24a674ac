"""Formula functions and codings, through whole fits."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineal
from lineal import LinealError
from lineal.formula import parse
from lineal.summary import value_counts
from lineal.summary.value_counts import ValueCounts
from tests.inference.support import published

X = np.array([1, 2, 2, 3, 5, 8, 8, 9, 12, 15, 20, 21], float)


# The basis at 4.5 and at 30, beyond the data, from R 4.5's splines package.
@pytest.mark.parametrize(
    ("call", "x", "inside", "beyond"),
    [
        (
            "bs(x, df=5)",
            X,
            [0.3624727669, 0.5660836057, 0.0714406863, 2.9412e-06, 0],
            [0, -0.1988181818, 2.124342149, -6.936042374, 6.010518407],
        ),
        (
            "bs(x, knots=[4, 10], degree=2)",
            X,
            [0.5601851852, 0.4373638344, 0.0024509804, 0],
            [0, 0.4331550802, -2.738940204, 3.305785124],
        ),
        (
            "ns(x, df=3)",
            X,
            [-0.1426480013, 0.5384684282, -0.3243767994],
            [-1.185627028, 0.5274861615, 1.658140867],
        ),
        (
            "ns(x, knots=c(4, 10))",
            X,
            [-0.1342075001, 0.5425722501, -0.3293750986],
            [-1.174204355, 0.5343383585, 1.639865997],
        ),
        (
            "bs(x, 6)",
            np.r_[[0] * 6, X],
            [0, 0.1663661376, 0.6729564237, 0.1569374826, 0.0037399562, 0],
            [0, 0, -0.155493307, 1.664221865, -5.728704929, 5.21997637],
        ),
    ],
)
def test_splines_are_those_of_r(call, x, inside, beyond):
    (spline,) = parse(f"y ~ {call}").terms()[0].parts
    learned = spline.learn(spline.gather(x[:5], None).merge(spline.gather(x[5:], None)))
    columns = np.transpose(spline.evaluate(np.array([4.5, 30]), learned))
    np.testing.assert_allclose(columns, [inside, beyond], atol=1e-9)


@pytest.mark.parametrize(
    ("curve", "oldest"), [("bs(age, knots=[25, 40, 60])", 75), ("ns(age, df=4)", 90)]
)
def test_wage_curves_match_r(reference_data, tmp_path, curve, oldest):
    formula, rows = f"wage ~ {curve}", {"age": [20, 50, oldest]}
    path, expected = published(
        reference_data, "wage.csv", formula=formula, then=f"intervals({rows})"
    )
    lineal.fit(path, formula=formula).save(tmp_path / "m.json")
    intervals = lineal.load(tmp_path / "m.json").intervals(rows)
    np.testing.assert_allclose(
        intervals[list(expected)].transpose(), [*expected.values()], rtol=1e-9
    )


@given(st.integers(0, 2**32), st.integers(1, 299), st.sampled_from([16, 1000]))
def test_value_counts_do_not_depend_on_the_cut(seed, cut, most):
    values = np.random.default_rng(seed).normal(size=300).round(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(value_counts, "MOST_VALUES", most)
        whole, merged = (
            ValueCounts.of(values),
            ValueCounts.of(values[cut:]).merge(ValueCounts.of(values[:cut])),
        )
    shares = np.array([0.1, 0.5, 0.77])
    assert len(whole.values) <= most
    np.testing.assert_array_equal(whole.quantiles(shares), merged.quantiles(shares))
    if most > 300:
        np.testing.assert_allclose(whole.quantiles(shares), np.quantile(values, shares), atol=1e-14)


@pytest.fixture
def table(rng):
    start = dt.datetime(1969, 11, 3)
    return pl.DataFrame(
        {
            "x": rng.uniform(0, 10, 400),
            "z": rng.normal(size=400),
            "colour": rng.choice(["red", "green", "blue"], 400),
            "when": [start + dt.timedelta(hours=int(h)) for h in rng.integers(0, 500_000, 400)],
            "count": rng.integers(1, 13, 400),
            "y": rng.normal(size=400),
        }
    )


x, when = pl.col("x"), pl.col("when")


@pytest.mark.parametrize(
    ("term", "by_hand", "use"),
    [
        ("scale(x)", (x - x.mean()) / x.std(), "hand"),
        ("clip(x, 2, 7)", x.clip(2, 7), "hand"),
        ('I(colour == "red")', (pl.col("colour") == "red").cast(int), "hand"),
        ('I(2 * ("red" != colour))', 2 * (pl.col("colour") != "red").cast(int), "hand"),
        ("cut(x, [2, 5.5])", (x > 2).cast(int) + (x > 5.5).cast(int), "C(hand)"),
        (
            "cut(count, [-inf, 3, 10, inf])",
            (pl.col("count") > 3).cast(int) + (pl.col("count") > 10).cast(int),
            "C(hand)",
        ),
        ("month(when)", when.dt.month(), "C(hand)"),
        ("C(month(when), ref=6)", when.dt.month(), "C(hand, ref=6)"),
        ("weekday(when)", when.dt.weekday(), "C(hand)"),
        ("hour(when)", when.dt.hour(), "C(hand)"),
        ("sin(hour(when))", when.dt.hour(), "sin(hand)"),
    ],
)
def test_a_function_equals_the_column_made_by_hand(table, tmp_path, term, by_hand, use):
    lineal.fit(table, formula=f"y ~ {term}").save(tmp_path / "m.json")
    model, table = lineal.load(tmp_path / "m.json"), table.with_columns(hand=by_hand)
    expected = lineal.fit(table, formula=f"y ~ {use}")
    np.testing.assert_allclose(model.coef, expected.coef, rtol=1e-9)
    np.testing.assert_allclose(model.predict(table[:3]), expected.predict(table[:3]), rtol=1e-9)


@pytest.mark.parametrize(
    "test", ['town == "York"', 'town == "york"', 'town == "YORK"', 'flag == "TRUE"']
)
def test_a_comparison_takes_any_spelling_of_a_level(test):
    towns = ["York", "York", "york", "Hull", "Hull", "Bath"]
    table = {"town": towns, "flag": [True] * 3 + [False] * 3, "y": [5, 6, 7, 1, 2, 3]}
    model = lineal.fit(table, formula=f"y ~ I({test})")
    np.testing.assert_allclose(model.predict(table), [6, 6, 6, 2, 2, 2])
    assert model.predict_one({"town": "york", "flag": True}) == pytest.approx(6)


def test_a_reference_takes_any_spelling_of_a_level():
    table = {"town": ["York", "York", "york", "Hull", "Hull", "Bath"], "y": [5, 6, 7, 1, 2, 3]}
    model = lineal.fit(table, formula='y ~ C(town, ref="york")')
    assert model.terms == ("town[Bath]", "town[Hull]")


def test_levels_of_functions_have_plain_names(table):
    model = lineal.fit(table, formula="y ~ cut(x, [2, 5.5]) + weekday(when)")
    assert model.terms[:3] == (
        "cut(x, [2, 5.5])[(2,5.5]]",
        "cut(x, [2, 5.5])[(5.5,inf]]",
        "weekday(when)[Tue]",
    )


@pytest.mark.parametrize("term", ["poly(x, 2)", "bs(x, df=5)", "ns(x, df=3)", "scale(x)"])
def test_frequency_weights_give_the_repeated_rows_basis(table, term):
    weighted = lineal.fit(table, formula=f"y ~ {term}", weights="count", weight_type="frequency")
    repeated = lineal.fit(table[np.repeat(np.arange(400), table["count"])], formula=f"y ~ {term}")
    np.testing.assert_allclose(weighted.coef, repeated.coef, rtol=1e-9)


def test_a_comparison_in_a_product_has_a_slope_on_each_side(table):
    table = table.with_columns(y=1 + x * pl.when(pl.col("z") > 0).then(5).otherwise(2))
    model = lineal.fit(table, formula="y ~ x:I(z > 0)")
    assert model.terms == ("x:I(z > 0)[false]", "x:I(z > 0)[true]")
    np.testing.assert_allclose(model.coef, [2, 5])
    np.testing.assert_allclose(lineal.fit(table, formula="y ~ x + x:I(z > 0)").coef, [2, 3])


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("bs(x, df=2)", "df from 3"),
        ("bs(x, df=5, knots=[1])", "not both"),
        ("ns(x, knots=[50])", "inside the data's range"),
        ("cut(x, 3)", "list of breaks"),
        ("cut(x, [3, 1])", "rising"),
        ("month(x)", "needs dates"),
        ("clip(x, 1)", "lowest, highest"),
        ("log(scale(x))", "stand alone"),
        ("x[1]", "back-quotes"),
        ("x | log(z)", "absorbed effect is a column"),
        ("x | colour | count", "after one bar"),
        ("x | z ~ x", "already stands"),
    ],
)
def test_refusals(table, right, message):
    with pytest.raises(LinealError, match=message):
        lineal.fit(table, formula=f"y ~ {right}")


def test_terms_after_a_bar_have_roles():
    formula = parse("y ~ . | firm + region^year | educ ~ z1 + z2")
    terms = formula.terms(["x", "firm", "z1", "educ"])
    assert [(term.name, term.role[:3]) for term in terms] == [
        ("x", "reg"),
        ("educ", "end"),
        ("z1", "ins"),
        ("z2", "ins"),
        ("firm", "eff"),
        ("region^year", "eff"),
    ]
    assert parse(str(formula)) == formula
