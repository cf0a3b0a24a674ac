"""A slip with one plain meaning is accepted. Any other says what to write instead."""

import inspect
import pydoc

import numpy as np
import pandas as pd
import pytest

import lineal
from lineal import LinealError, LinealWarning
from lineal.cli.group import commands
from lineal.errors import flag_of
from lineal.keywords import KEYWORDS


@pytest.fixture
def frame(rng):
    a, b = rng.normal(size=(2, 40))
    return pd.DataFrame({"a": a, "b": b, "y": a - b + rng.normal(size=40)})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("lr", "learning_rate"), ("epoch", "epochs"), ("sep", "separator"), ("testsize", "test_size")],
)
def test_a_misspelt_keyword(frame, typed, meant):
    with pytest.raises(TypeError, match=f"`{typed}`. Did you mean `{meant}`"):
        lineal.fit(frame, "y", **{typed: 1})


def test_arguments_with_one_plain_meaning(frame):
    expected = lineal.fit(frame, "y").coef
    for arguments in [
        (frame, "y ~ a + b"),
        ("y ~ a + b", frame),
        (frame, ["y"]),
        (frame.to_dict("records"), "y"),
    ]:
        np.testing.assert_allclose(lineal.fit(*arguments).coef, expected)
    assert lineal.fit(frame.rename(columns={"y": "y ~ a"}), "y ~ a").terms == ("a", "b")


def test_a_formula_may_come_before_a_file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n1,3\n2,5\n3,7\n")
    assert lineal.fit("y ~ x", str(path)).coef == pytest.approx([2])
    assert lineal.compare("y ~ x", path, losses="mse").models["mse"].coef == pytest.approx([2])


def test_several_targets(frame):
    with pytest.raises(LinealError, match="fit_targets"):
        lineal.fit(frame, ["y", "b"])


def test_a_yes_or_no_target(frame):
    X, expected = frame[["a", "b"]], lineal.fit(frame.assign(y=frame.y > 0), "y").coef
    words = np.where(frame.y > 0, "yes", "no")
    for arguments in [(X.assign(y=words), "y"), (X, words), (X.to_numpy(), list(words))]:
        np.testing.assert_allclose(lineal.fit(*arguments).coef, expected)


def test_one_row_or_one_column(frame):
    X = frame[["a", "b"]].to_numpy()
    named, positional = lineal.fit(frame, "y"), lineal.fit(X, frame.y.to_numpy())
    expected = named.predict(frame)[3:4]
    for model, row in [(named, frame.iloc[3, ::-1]), (named, X[3]), (positional, list(X[3]))]:
        np.testing.assert_allclose(model.predict(row), expected)
    assert lineal.fit(frame.a, frame.y).predict([1, 2]).shape == (2,)


def test_help_and_the_command_have_every_option():
    text, parameters = pydoc.render_doc(lineal.fit), inspect.signature(lineal.fit).parameters
    flags = {flag for option in commands.commands["fit"].params for flag in option.opts}
    assert {"separator", "skip_lines", "alpha"} <= KEYWORDS.keys() <= parameters.keys()
    for name, keyword in KEYWORDS.items():
        assert keyword.option.help in text and flag_of(name) in flags


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 3}, 'epochs` needs a method such as solver="batch"'),
        ({"solver": "batch", "shuffle": False}, '`shuffle` cannot be used with solver="batch"'),
        ({"solver": "sgd", "penalty": "ridge"}, '`penalty` cannot be used with solver="sgd"'),
        ({"penalty": "lasso", "l1_ratio": 0.2}, 'such as penalty="elasticnet"'),
        ({"cluster": "a", "covariance": "HC1"}, "`covariance` cannot be used with `cluster`"),
        ({"quantile": 0.9}, 'such as loss="quantile"'),
        ({"lags": 2}, "`lags`.*HAC"),
    ],
)
def test_no_option_is_ignored(frame, options, message):
    with pytest.raises(LinealError, match=message):
        lineal.fit(frame, "y", **options)


def test_a_model_with_no_terms_says_why(frame):
    with pytest.warns(LinealWarning, match="same level of 'kind'.*no terms"):
        lineal.fit({"kind": ["oak"] * 40, "y": frame.y}, "y")


def test_a_formula_as_the_target_keeps_its_instruments(frame):
    frame = frame.assign(z=frame.a + frame.b**2)
    assert lineal.fit(frame, "y ~ 1 | a ~ z").method == "Two-stage least squares"
