import contextlib
import json
import pickle
from functools import reduce
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineal
from lineal import LinealError
from lineal.formula import Category, Column, full_coding, parse
from lineal.formula.poly import Recurrence


def evaluated(numeric, columns):
    return numeric.evaluate(SimpleNamespace(number=columns.get))


@pytest.mark.parametrize(
    ("right", "names", "intercept"),
    [
        ("a * b + c", "a b c a:b", True),
        ("b:a + a:b + a:a", "a b:a", True),
        ("(a + b + c)^2 - a:b", "a b c a:c b:c", True),
        ("(a + b) / c", "a b a:b:c", True),
        ("-1 + a", "a", False),
        ("0 + a + 1", "a", True),
        ("a + -1", "a", False),
        ("1", "", True),
        (". - b", "a c", True),
        (".**2 + 0", "a b c a:b a:c b:c", False),
        ("np.log(Sepal.Length) + I(a^2)", "log(Sepal.Length) I(a**2)", True),
        ("`a-b` + Q('a-b'):C(c)", "a-b a-b:c", True),
    ],
)
def test_terms_come_in_the_order_of_r(right, names, intercept):
    formula = parse(f"y ~ {right}")
    assert [term.name for term in formula.terms(["a", "y", "b", "c"])] == names.split()
    assert formula.intercept is intercept
    assert parse(str(formula)) == formula == pickle.loads(pickle.dumps(formula))


@pytest.mark.parametrize(
    "text", ['C(x, Treatment("b"))', "C(x, Treatment(reference='b'))", 'factor(x, ref="b")']
)
def test_reference_level(text):
    assert parse(f"y ~ {text}").terms()[0].parts == (Category("x", "b"),)


def test_renaming_reaches_every_column_and_survives_as_text():
    formula = parse("log(y) ~ poly(a, 2, raw=TRUE):C(b, ref=-1) - c").rename(lambda n: f"`\\ {n}")
    assert formula.columns == tuple(f"`\\ {name}" for name in "yabc")
    poly, category = parse(str(formula)).terms()[0].parts
    assert (poly.raw, poly.degree, category) == (True, 2, Category("`\\ b", "-1"))


@pytest.mark.parametrize(
    "text",
    ["-a**2", "a - b - 1", "a - (b - 1)", "a / b / 2", "a / -b * 3", "2**-a * b", "b**a**2"],
)
def test_arithmetic_is_that_of_python(text, rng):
    columns = {"a": rng.uniform(1, 2, 5), "b": rng.uniform(1, 2, 5)}
    formula = parse(str(parse(f"{text} ~ 1")))
    np.testing.assert_allclose(evaluated(formula.target, columns), eval(text, {}, columns), 1e-14)


def test_comparison_keeps_missing_values_missing():
    values = evaluated(parse("I(a > 1) ~ 1").target, {"a": np.array([0, 2, np.nan])})
    np.testing.assert_array_equal(values, [0, 1, np.nan])


@pytest.mark.parametrize(
    "text",
    ["y", "log(y + 1)", "log10(y)", "sqrt(y)", "1 / y", "I((2 - y)**3 / 7)", "2**y", "y**-0.5"],
)
def test_target_inverts(text, rng):
    target, y = parse(f"{text} ~ x").target, rng.uniform(0.5, 5, 20)
    np.testing.assert_allclose(target.invert(evaluated(target, {"y": y})), y, 1e-12)


@pytest.mark.parametrize("text", ["abs(y)", "y / z", "y * y", "0 * y", "I(y > 1)"])
def test_target_that_cannot_be_inverted(text):
    assert not parse(f"{text} ~ x").target.invertible


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + b", "target ~ terms"),
        ("y ~ floor area", "character 11.*back-quotes"),
        ("y ~ a +", "character 8"),
        ("y ~ (a", r"Expected '\)'"),
        ("y ~ x**2", r"I\(x\*\*2\)"),
        ("y ~ 2 * x", "no term"),
        ("y ~ poly(x, 2.5)", "whole degree"),
        ("y ~ C(x, Sum)", "reference level"),
        ("y ~ __import__('os')", "no function"),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "nests"),
        ("y ~ I(a" + "*a" * 5000 + ")", "nests"),
        ("y ~ " + "*".join("abcdefghijklmnopqrst"), "too large"),
        ("y ~ a" + " + a" * 30_000, "characters"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_say_where_and_why(text, message):
    with pytest.raises(LinealError, match=message):
        parse(text)


@given(st.lists(st.sampled_from([*"ab1.+-*/:^(),='|~[]", "I(", "C(", "poly(", "cut("]), max_size=9))
def test_any_text_is_refused_or_round_trips(pieces):
    formula = parse("y ~ a")
    with contextlib.suppress(LinealError):
        formula = parse("y ~ " + " ".join(pieces))
    assert parse(str(formula)) == formula


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("a * b", [[0], [0], [0, 0]]),
        ("0 + x + a + b", [[0], [1], [0]]),
        ("a / b", [[0], [1, 0]]),
        ("x:a", [[0, 1]]),
        ("x + x:a", [[0], [0, 0]]),
        ("x:z + x:a", [[0, 0], [0, 1]]),
    ],
)
def test_full_coding(right, expected):
    formula = parse(f"y ~ {right}")
    categories = {Column("a"), Column("b")}
    coding = full_coding(formula.terms(), categories.__contains__, formula.intercept)
    assert [list(flags) for flags in coding] == expected


@pytest.mark.parametrize("offset", [0, 1.7e12])
@pytest.mark.parametrize("blocks", [1, 7, 250])
def test_poly_basis_is_the_qr_of_the_powers(offset, blocks, rng):
    x = np.sort(rng.integers(0, 40, 200)).astype(float)
    q, r = np.linalg.qr(np.vander(x - x.mean(), 6, increasing=True))
    parts = (Recurrence.of(part + offset, 5) for part in np.array_split(x, blocks))
    (poly,) = parse("y ~ poly(x, 5)").terms()[0].parts
    learned = json.loads(json.dumps(poly.learn(reduce(Recurrence.merge, parts))))
    expected = (q * np.sign(np.diag(r))).T[1:]
    np.testing.assert_allclose(poly.evaluate(x + offset, learned), expected, atol=1e-11)


def test_poly_needs_more_distinct_values_than_its_degree():
    x = np.array([0.1, 0.7, 0.7, 5.3])
    with pytest.raises(LinealError, match="there are 3"):
        lineal.fit({"x": x, "y": x}, formula="y ~ poly(x, 3)")
