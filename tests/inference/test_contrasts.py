from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import lineal
from lineal import LinealError, LinealWarning
from tests.inference.support import close, published, study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
FIGURES = ["estimate", "std_error"]


@pytest.fixture
def table(rng):
    return study(rng)


@pytest.fixture
def reloaded(table, tmp_path):
    def fit(terms, data=table, **options):
        lineal.fit(data, formula=f"y ~ {terms}", **options).save(tmp_path / "model.json")
        return lineal.load(tmp_path / "model.json")

    return fit


def oracle(table, terms):
    model = smf.wls(f"y ~ {terms}", table, weights=table.w)
    return model.fit(cov_type="cluster", cov_kwds={"groups": table.firm}, use_t=True)


def mean_row(theirs, rows):
    """The mean of the oracle's own columns over these rows."""
    unit = np.eye(len(theirs.params))
    return np.array([np.mean(theirs.model.predict(own, design_of(theirs, rows))) for own in unit])


def design_of(theirs, rows):
    return theirs._transform_predict_exog(rows)[0]


def figures(theirs, rows):
    test = theirs.t_test(np.array(rows))
    return np.c_[test.effect, np.ravel(test.sd)]


def test_matrix_contrasts_and_tests_equal_statsmodels(table, reloaded):
    model, theirs = reloaded("a + x + z", weights="w", cluster="firm"), oracle(table, "a + x + z")
    matrix = model.covariance_matrix()
    assert matrix.columns == ["term", *matrix["term"]] == ["term", "(intercept)", *model.terms]
    close(matrix[:, 1:], theirs.cov_params())
    ours = model.contrast("(a[q] - a[r]) / 2 + 3*x - 1", "(intercept) + 5 * `x`", "a[r] - a[p]")
    expected = theirs.t_test(([[0, 0.5, -0.5, 3, 0], [1, 0, 0, 5, 0], [0, 0, 1, 0, 0]], [1, 0, 0]))
    assert ours.columns == model.coefficients().columns
    close(ours["t", "p_value"], np.c_[expected.tvalue, expected.pvalue])
    test = model.test("a[q] = a[r]", "x - 2 * z == 1.3", "2*a[r] - 2*a[q]")
    expected = theirs.f_test(([[0, 1, -1, 0, 0], [0, 0, 0, 1, -2]], [0, 1.3]))
    close(list(test.values()), [expected.fvalue, 2, expected.df_denom, expected.pvalue])


def test_names_of_any_spelling(table):
    names = {"x": "a - b", "z": "a", "w": "2", "dose": "term"}
    model = lineal.fit(table[["y", *names]].rename(columns=names), "y")
    coef = dict(zip(model.terms, model.coef, strict=True))
    close(
        model.contrast("a - b - a + 2.0 * `2`")["estimate"],
        [coef["a - b"] - coef["a"] + 2 * coef["2"]],
    )
    assert model.covariance_matrix().columns[0] == "term_"
    close(model.contrast("2", "`2` - 02")["estimate"], [coef["2"], coef["2"] - 2])
    assert model.test("(Intercept)") == model.test("(intercept)")
    with pytest.raises(LinealError, match="a number or the term"):
        model.test("a = 2")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["x * z"], "Cannot read"),
        (["x = z = 0"], "Cannot read"),
        (["x / 0"], "Cannot read"),
        (["x ** 2"], "Cannot read"),
        (["(" * 500 + "x"], "Cannot read"),
        ([""], "Cannot read"),
        (["print(x)"], "no term"),
        (["a[s]"], "no term 'a\\[s\\]'"),
        (["x - x"], "no coefficient"),
        (["a[q] = 0", "2 * a[q] = 1"], "contradicts"),
        (["z"], "not estimable"),
        (["total - x"], "not estimable"),
        ([], "one or more"),
    ],
)
def test_refusals(table, reloaded, texts, message):
    model = reloaded("a + x + z + total", table.assign(total=table.x + table.z))
    with pytest.raises(LinealError, match=message):
        model.test(*texts)


def test_what_is_estimable_beside_an_aliased_term(table, reloaded):
    model = reloaded("x + z + total", table.assign(total=1e6 * (table.x + table.z)))
    close(model.contrast("x + 1e6 * total")[FIGURES], reloaded("x + z").contrast("x")[FIGURES])
    assert model.covariance_matrix()["total"].is_null().all()


@pytest.mark.parametrize(
    "terms",
    [
        "a * b + c + a:x",
        "a * log(z) + b + I(x**2)",
        "a + b + flag",
        "a * I(x > 6) + b",
    ],
)
def test_means_average_the_fit_over_a_grid(table, reloaded, terms):
    table["flag"] = (table.z > 1.5) * 1
    model = reloaded(terms, weights="w", cluster="firm")
    theirs = oracle(table, terms.replace("log", "np.log"))
    grid = pd.DataFrame(product("pqr", "uv", "klm", [0, 1]), columns=["a", "b", "c", "flag"])
    grid = grid.assign(x=table.x.mean(), z=table.z.mean())
    rows = [mean_row(theirs, grid[grid.a == level]) for level in "pqr"]
    means, pairs = model.means("a"), model.means("a", pairwise=True)
    assert means["a"].to_list() == ["p", "q", "r"]
    close(means[FIGURES], figures(theirs, rows))
    assert pairs["pair"].to_list() == ["p - q", "p - r", "q - r"]
    close(pairs[FIGURES], figures(theirs, [left - right for left, right in combinations(rows, 2)]))
    held = mean_row(theirs, grid[(grid.a == "p") & (grid.b == "v")].assign(x=7.0, flag=1))
    at = {"b": "v", "flag" if "flag" in terms else "x": 1 if "flag" in terms else 7}
    close(model.means("a", at=at)[FIGURES][0], figures(theirs, [held]))


def test_pairs_of_one_category_equal_tukey(table, reloaded):
    pairs = reloaded("c").means("c", pairwise=True)
    theirs, upper = (
        stats.tukey_hsd(*(own for _, own in table.groupby("c").y)),
        np.triu_indices(3, 1),
    )
    close(pairs["p_value"], theirs.pvalue[upper])
    close(pairs["ci_low"], theirs.confidence_interval().low[upper])


def test_a_mean_over_an_empty_cell_is_null(table, reloaded):
    whole = table[(table.a != "p") | (table.b != "u")]
    model = reloaded("a * b", whole)
    with pytest.warns(LinealWarning, match="1 of 3 results are not estimable"):
        means = model.means("a")
    assert means["estimate"][0] is None
    close(means["estimate"][1:], whole.groupby(["a", "b"]).y.mean()[1:].groupby("a").mean())
    with pytest.raises(LinealError, match="not estimable"):
        model.means("b", pairwise=True)
    with pytest.raises(LinealError, match="no category"):
        model.means("x")
    with pytest.raises(LinealError, match="a value for each column"):
        model.means("a", at=3)


def test_tukey_counts_only_the_means_that_are_compared(table, reloaded):
    model = reloaded("a * b", table[(table.a != "p") | (table.b != "u")])
    with pytest.warns(LinealWarning, match="2 of 3"):
        (pair,) = model.means("a", pairwise=True).drop_nulls().to_dicts()
    close(pair["p_value"], 2 * stats.t.sf(abs(pair["t"]), model.stats["residual_df"]), rtol=1e-6)


@pytest.mark.parametrize(
    "terms",
    [
        "a * x + I(x**2):b + log(z)",
        "poly(x, 3) * b + sqrt(z * x) + abs(x - 5) + a",
        "bs(x, df=5) + ns(z, df=3):a + clip(x, 4, 6):b + I(z > 1):x",
    ],
)
def test_slopes_equal_changes_in_the_predictions(table, reloaded, terms):
    model = reloaded(terms, covariance="HC1")
    slopes = dict(model.slopes(table)["term", "estimate"].rows())

    def mean(**changes):
        return model.predict(table.assign(**changes)).mean()

    for name in "xz":
        change = mean(**{name: table[name] + 1e-6}) - mean(**{name: table[name] - 1e-6})
        close(slopes[name], change / 2e-6, rtol=1e-6)
    close(slopes["a[r]"], mean(a="r") - mean(a="p"))
    close(slopes["b[v]"], mean(b="v") - mean(b="u"))


def test_the_errors_of_slopes(table, reloaded):
    terms = "a * x + I(x**2)"
    model, theirs = reloaded(terms, weights="w", cluster="firm"), oracle(table, terms)
    changes = [
        ({"x": table.x + 0.5}, {"x": table.x - 0.5}),
        *(({"a": a}, {"a": "p"}) for a in "qr"),
    ]
    rows = [np.subtract(*(mean_row(theirs, table.assign(**own)) for own in c)) for c in changes]
    close(model.slopes(table)[FIGURES], figures(theirs, rows))
    repeated = table.loc[table.index.repeat(table.copies)]
    counted = reloaded(terms, weights="copies", weight_type="frequency")
    close(counted.slopes(table)[FIGURES], reloaded(terms, repeated).slopes(repeated)[FIGURES])


def test_slopes_of_an_array_are_its_coefficients(table):
    X = table[["x", "z"]].to_numpy()
    model = lineal.fit(X, table.y.to_numpy())
    close(model.slopes(X)[FIGURES], model.coefficients()[FIGURES][1:])


def test_prestige_equals_r(reference_data):
    formula, then = "prestige ~ education + income + type", "contrast('type[prof] - type[wc]')"
    path, expected = published(reference_data, "prestige.csv", formula=formula)
    model = lineal.fit(path, formula=formula)
    assert model.stats["rows"] == expected["rows"]
    close(model.coefficients()[FIGURES], np.transpose([expected[name] for name in FIGURES]))
    expected = published(reference_data, "prestige.csv", formula=formula, then=then)[1]
    close(model.contrast("type[prof] - type[wc]")[FIGURES], [[expected[own] for own in FIGURES]])


@pytest.mark.parametrize("pairwise", [False, True])
def test_anorexia_equals_emmeans(reference_data, pairwise):
    formula, then = "Postwt ~ Prewt + Treat", f"means('Treat'{', pairwise=True' * pairwise})"
    path, expected = published(reference_data, "anorexia.csv", formula=formula, then=then)
    means = lineal.fit(path, formula=formula).means("Treat", pairwise=pairwise)
    assert means[:, 0].to_list() == expected.pop("pair" if pairwise else "level")
    if pairwise:  # R integrates the studentized range to about ten decimals
        np.testing.assert_allclose(means["p_value"], expected.pop("p_value"), rtol=0, atol=1e-10)
    close(means[list(expected)], np.transpose(list(expected.values())))
