"""Explanations, a model's own `unseen`, and the commands."""

import io

import numpy as np
import polars as pl
import pytest
import scipy.sparse

import lineal
from lineal.cli.process import run as command
from tests.serving.databases import run

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

# y = 3 + 2x, and 10 more in York, which has a quarter of the rows.
TRAIN = pl.DataFrame({"x": [0.0, 1, 2, 5] * 2, "town": ["York"] * 2 + ["Bath"] * 6})
TRAIN = TRAIN.with_columns(y=3 + 2 * pl.col("x") + 10 * (pl.col("town") == "York"))
NEW = pl.DataFrame({"x": [4.0, 1, 2, None], "town": ["York", "Bath", "Leeds", "York"], "y": 1.0})


def test_explain_measures_from_the_training_average():
    moves = lineal.fit(TRAIN, "y").explain(NEW, unseen="average")
    assert moves.columns == ["baseline", "x", "town"]
    np.testing.assert_allclose(moves[:3], [[9.5, 4, 7.5], [9.5, -2, -2.5], [9.5, 0, 0]], atol=1e-12)
    assert moves.row(3) == (None, None, None)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ poly(x, 2) * town", ["poly(x, 2)", "town", "poly(x, 2):town"]),
        ("y ~ x | town", ["x", "town"]),
        ("y ~ baseline + x:town - 1", ["`baseline`", "x:town"]),
    ],
)
def test_each_term_averages_zero_on_the_weighted_training_rows(formula, names):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.uniform(1, 2, 40) for name in ("x", "baseline", "w", "y")})
    frame = frame.with_columns(town=random.choice(["York", "Bath", "Hull"], 40))
    moves = lineal.fit(frame, formula=formula, weights="w").explain(frame)
    assert moves.columns == ["baseline", *names]
    np.testing.assert_allclose(frame["w"].to_numpy() @ moves.to_numpy()[:, 1:], 0, atol=1e-10)


@pytest.mark.parametrize("form", [np.float32, np.int64, scipy.sparse.csr_array])
def test_explain_an_array(form):
    X = np.random.default_rng(0).integers(0, 5, (30, 3))
    model = lineal.fit(form(X), X @ [1.0, 2, 3])
    moves = model.explain(form(X)).to_numpy()
    np.testing.assert_allclose(moves[:, 1:], (X - X.mean(axis=0)) * [1, 2, 3], atol=1e-9)


def test_the_plot_steps_from_the_baseline_to_the_prediction():
    model = lineal.fit(TRAIN, "y")
    (axes,) = model.explain_figure({"x": 4, "town": "York"}).axes
    bars = [(bar.get_x(), bar.get_width()) for bar in axes.patches]
    np.testing.assert_allclose(bars, [(9.5, 7.5), (17, 4)])
    assert {"town", "+7.5", "21"} <= {text.get_text() for text in axes.texts}
    with pytest.raises(lineal.LinealError, match="one row, not 8 rows"):
        model.explain_figure(TRAIN)
    with pytest.raises(lineal.LinealError, match="no prediction to explain"):
        model.explain_figure(NEW[3])


def test_the_plot_sums_the_smallest_of_many_columns():
    X = np.random.default_rng(0).normal(size=(60, 20))
    model = lineal.fit(X, X.sum(axis=1))
    (axes,) = model.explain_figure(X[:1]).axes
    assert "9 others" in [text.get_text() for text in axes.texts]
    assert axes.patches[-1].get_x() + axes.patches[-1].get_width() == pytest.approx(X[0].sum())


def test_unseen_is_saved_and_followed(tmp_path):
    lineal.fit(TRAIN, "y", unseen="average").update(TRAIN).save(tmp_path / "model.json")
    model, leeds = lineal.load(tmp_path / "model.json"), NEW[2]
    ways = [
        lambda **how: model.predict(leeds, **how)[0],
        lambda **how: model.predict_one(leeds.row(0, named=True), **how),
        lambda **how: model.intervals(leeds, **how)["prediction"][0],
        lambda **how: next(model.predict_frames(leeds, **how))["prediction"][0],
        lambda **how: model.evaluate(leeds, **how)["mae"] + 1,
        lambda **how: sum(model.explain(leeds, **how).row(0)),
    ]
    for predict in ways:
        assert predict() == pytest.approx(9.5)
        with pytest.raises(lineal.LinealError, match="did not see in training"):
            predict(unseen="error")
    assert run("sqlite", model.to_sql("sqlite"), leeds) == pytest.approx([9.5])
    assert np.isnan(run("sqlite", model.to_sql("sqlite", unseen="error"), leeds)).all()


def test_the_commands(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    TRAIN.write_csv("train.csv")
    NEW.write_csv("new.csv")

    def printed(line):
        assert command(line.split()) == 0
        return capfd.readouterr().out

    printed("fit train.csv -y y --unseen average --save model.json")
    table = pl.read_csv(io.StringIO(printed("predict model.json new.csv --explain")))
    assert table.columns == [*NEW.columns, "prediction", "baseline", "effect_x", "effect_town"]
    np.testing.assert_allclose(table.row(0)[3:], [21, 9.5, 4, 7.5])
    expression = printed("export model.json --sql duckdb")
    np.testing.assert_allclose(run("duckdb", expression, NEW), [21, 5, 9.5, np.nan])
