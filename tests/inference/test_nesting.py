import numpy as np
import pytest
import statsmodels.formula.api as smf

import lineal
from lineal import LinealError
from tests.inference.support import close, published, study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

# The smaller model, the larger, and the terms that complete the smaller to the larger's span.
NESTED = [
    ("b + dose", "b + C(dose)", "I(dose**2) + I(dose**3)"),
    ("log(dose) * b", "C(dose) * b", "I(dose**2) * b + I(dose**3) * b"),
    ("I(x + z)", "x + z", "z"),
    ("x", "I(x + z) + I(x - z)", "z"),
    ("log(x * z)", "log(x) + log(z)", "log(z)"),
    ("a * b", "C(a, ref='r') * C(b, ref='v') + x", "x"),
    ("a", "0 + a + x", "x"),
    ("0 + x", "x + z", "I(0 * x + 1) + z"),
    ("a + b", "a:b", "a:b"),
    ("year + I(year**2)", "poly(year, 3)", "I((year - 2015)**3)"),
    ("poly(x, 2)", "poly(x, 3, raw=True)", "I(x**3)"),
    ("I(dose > 1)", "C(dose)", "dose + I(dose**2)"),
]


@pytest.fixture
def table(rng):
    return study(rng)


def test_tooth_growth_equals_r(reference_data):
    formula, then = "len ~ supp + C(dose)", "f_test against len ~ supp + dose"
    path, expected = published(reference_data, "toothgrowth.csv", formula=formula, then=then)
    test = lineal.fit(path, formula=formula).f_test(lineal.fit(path, formula="len ~ supp + dose"))
    close([test[name] for name in expected], list(expected.values()))


@pytest.mark.parametrize(("small", "large", "added"), NESTED)
@pytest.mark.parametrize("covariance", ["classical", "HC1"])
def test_nesting_is_a_matter_of_spans(table, tmp_path, small, large, added, covariance):
    for name, terms in (("small", small), ("large", large)):
        model = lineal.fit(table, formula=f"y ~ {terms}", weights="w", covariance=covariance)
        model.save(tmp_path / f"{name}.json")
    test = lineal.load(tmp_path / "small.json").f_test(lineal.load(tmp_path / "large.json"))

    def oracle(terms):
        terms = terms.replace("log", "np.log").replace("poly(x, 2)", "x + I(x**2)")
        terms = terms.replace("year + I(year**2)", "I(year - 2015) + I((year - 2015)**2)")
        model = smf.wls(f"y ~ {terms}", table, weights=table.w)
        return model.fit(cov_type=covariance.replace("classical", "nonrobust"))

    whole, part = oracle(f"{small} + {added}"), oracle(small)
    extra = [at for at, name in enumerate(whole.params.index) if name not in part.params.index]
    expected = whole.f_test(np.eye(len(whole.params))[extra])
    close([test["f"], test["df"]], [expected.fvalue, expected.df_num], rtol=1e-7)


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("z", "x + a"),
        ("log(z)", "poly(z, 5)"),
        ("I(year**3)", "poly(year, 2)"),
        ("I(x * z)", "x + z"),
        ("C(dose)", "poly(dose, 2) + x + z"),
        ("a:b", "a + b + c + x + z"),
        ("x", "0 + x + z + w"),
        ("I(z > 1e5) + I(z > 1)", "z + x + w"),
    ],
)
def test_models_that_are_not_nested_are_refused(table, small, large):
    with pytest.raises(LinealError, match="not nested"):
        lineal.fit(table, formula=f"y ~ {small}").f_test(lineal.fit(table, formula=f"y ~ {large}"))


def test_a_column_of_the_same_name_and_other_values_is_refused(table):
    small = lineal.fit(table.assign(x=table.z), formula="y ~ x")
    with pytest.raises(LinealError, match="not nested"):
        small.f_test(lineal.fit(table, formula="y ~ x + a"))
    with pytest.raises(LinealError, match="adds nothing"):
        lineal.fit(table, formula="y ~ a").f_test(lineal.fit(table, formula="y ~ C(a, ref='q')"))


def test_nesting_with_empty_cells_and_filled_gaps(table):
    table = table[(table.a != "p") | (table.c != "k")]
    table = table.assign(x=table.x.where(table.z > 0.6))
    small, alike, large = (
        lineal.fit(table, formula=f"y ~ {terms}", missing="indicator", covariance="HC1")
        for terms in ("I(2 * x) + C(a, ref='q') * c", "x + a * c", "x + a * c + w")
    )
    close(small.f_test(large)["f"], large.coefficients().filter(term="w")["t"][0] ** 2)
    close(alike.f_test(large)["f"], small.f_test(large)["f"])


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("x", "bs(x, df=5)"),
        ("bs(x, knots=[5])", "bs(x, knots=[4, 5, 6])"),
        ("ns(z, knots=[1, 2])", "bs(z, knots=[1, 2])"),
        ("cut(year, [2010])", "cut(year, [2005, 2010, 2020])"),
        ("cut(dose, [1])", "C(dose)"),
        ("scale(x)", "x + z"),
        ("I(a == 'q')", "a"),
    ],
)
def test_functions_nest_in_finer_ones(table, small, large):
    small, large = (lineal.fit(table, formula=f"y ~ {terms}") for terms in (small, large))
    df = large.stats["rank"] - small.stats["rank"]
    gain = small.stats["mse"] / large.stats["mse"] - 1
    close(small.f_test(large)["f"], gain / df * large.stats["residual_df"])


def test_other_losses_get_a_wald_test_of_the_same_quantile(table):
    small, large = (lineal.fit(table, formula=f, loss="mae") for f in ("y ~ x", "y ~ x + z"))
    close(small.f_test(large)["f"], large.coefficients()["t"][2] ** 2)
    with pytest.raises(LinealError, match="different"):
        lineal.fit(table, formula="y ~ x", loss="quantile", quantile=0.9).f_test(
            lineal.fit(table, formula="y ~ x + z", loss="quantile", quantile=0.2)
        )
