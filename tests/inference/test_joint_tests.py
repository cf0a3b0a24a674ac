import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

import lineal
from lineal import LinealError
from tests.inference.support import close, indicators, published, residual_and_rank, study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
ERRORS = [{}, {"covariance": "HC3"}, {"cluster": "firm"}]


@pytest.fixture
def table(rng):
    return study(rng)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_moore_equals_r(reference_data, kind):
    formula = "conformity ~ fcategory * partner.status"
    then = "joint_tests()" if kind == 2 else f"joint_tests(type={kind})"
    path, expected = published(reference_data, "moore.csv", formula=formula, then=then)
    model = lineal.fit(path, formula=formula)
    tests = model.joint_tests() if kind == 2 else model.joint_tests(type=kind)
    assert tests["term"].to_list() == expected["term"]
    close(tests["sum_sq", "f"], np.c_[expected["sum_sq"], expected["f"]])


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("terms", ["{a} * {b} * {c}", "{a} * {b} + x + {a}:x"])
@pytest.mark.parametrize("robust", [None, "HC3"])
def test_each_type_equals_statsmodels(table, terms, kind, robust):
    if robust and kind == 1:
        return  # statsmodels has no robust sequential tests
    model = lineal.fit(table, formula="y ~ " + terms.format(a="a", b="b", c="c"), covariance=robust)
    summed = terms.format(**{name: f"C({name}, Sum)" for name in "abc"})
    theirs = smf.ols(f"y ~ {summed}", table).fit()
    expected = anova_lm(theirs, typ=kind, robust=robust and robust.lower())
    expected.index = expected.index.str.replace(r"C\((\w), Sum\)", r"\1", regex=True)
    tests = model.joint_tests(type=kind).to_pandas().set_index("term")
    if kind == 1:  # statsmodels puts numbers after all categories
        tests = tests.drop(["x", "a:b"] if "x" in terms else [])
    close(tests[["df", "f", "p_value"]], expected.loc[tests.index, ["df", "F", "PR(>F)"]])
    if not robust:
        close(tests["sum_sq"], expected.loc[tests.index, "sum_sq"])


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize(
    "terms",
    [
        "a * b * x",
        "a / b",
        "a:b + a:c",
        "a:x + b:x",
        "0 + a + b",
        "x + a:b",
        "a * c + twin",
        "a * I(x > 5)",
    ],
)
@pytest.mark.parametrize("empty_cell", [False, True])
def test_no_test_depends_on_the_reference_level(table, terms, errors, empty_cell):
    table = table.assign(twin=(table.a == "q") * 2.0)
    if empty_cell:
        table = table[(table.a != "p") | (table.c != "k")]
    renamed = table.replace({"p": "zp", "u": "zu", "k": "zk"})
    models = [lineal.fit(own, formula=f"y ~ {terms}", **errors) for own in (table, renamed)]
    for kind in (1, 2) if empty_cell else (1, 2, 3):
        close(*(model.joint_tests(kind)[:, 1:] for model in models), rtol=1e-7)


def test_aliased_terms_are_tested_by_what_they_add_to_the_span(table, tmp_path):
    table = table[(table.a != "p") | (table.b != "u")]
    table = table.assign(size=(table.c == "l") * 3.0, total=table.x + table.z)
    lineal.fit(table, formula="y ~ size + x + z + total + c + a * b").save(tmp_path / "model.json")
    model = lineal.load(tmp_path / "model.json")
    spans = {name: table[name] for name in ("size", "x", "z", "total")}
    spans |= {
        name: indicators(*(table[own] for own in name.split(":")))
        for name in ["c", "a", "b", "a:b"]
    }
    for term, df, sum_sq, *_ in model.joint_tests().rows():
        others = [own for name, own in spans.items() if term not in (name, *name.split(":"))]
        without = residual_and_rank(table.y, np.ones(len(table)), *others)
        within = residual_and_rank(table.y, np.ones(len(table)), *others, spans[term])
        assert df == within[1] - without[1]
        assert sum_sq == (pytest.approx(without[0] - within[0], rel=1e-8) if df else None)
    assert model.joint_tests(type=1)["df"].to_list() == [1, 1, 1, 0, 1, 2, 1, 1]
    with pytest.raises(LinealError, match="no rows"):
        model.joint_tests(type=3)
    with pytest.raises(LinealError, match="1, 2 or 3"):
        model.joint_tests(type="II")
