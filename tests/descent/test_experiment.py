"""The textbook experiment, and telling plain descent from the accelerated kinds."""

import re
import sys

import numpy as np
import pytest

import lineal
from lineal.cli.process import run
from lineal.solvers.descent import rows as stored
from tests.descent.test_textbook import plain_loop

pytestmark = pytest.mark.filterwarnings("error", "ignore::lineal.LinealWarning")

# The final MSE on standardised California Housing, over 200 random starts.
RANGES = {"batch": (0.39377, 0.39387), "minibatch": (0.39698, 0.39740), "sgd": (0.40074, 0.40079)}


@pytest.fixture
def arrays(rng):
    X = rng.normal([5, -300, 0], [1, 40, 0.01], size=(203, 3))
    return X, X @ [2, 0.1, 50] + rng.normal(size=203)


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def test_the_demo_prints_the_known_errors(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert run(["demo", str(tmp_path)]) == 0
    line = r"^(exact|batch|minibatch|sgd) +\S+ +\S+ +\S+ +(0\.\d{6}) "
    printed = dict(re.findall(line, capsys.readouterr().out, re.MULTILINE))
    assert printed["exact"] == "0.393767"
    for solver, (low, high) in RANGES.items():
        assert low <= float(printed[solver]) <= high


@pytest.mark.parametrize("buffer_cells", [stored.BUFFER_CELLS, 250])
def test_each_descent_is_the_plain_loop(arrays, buffer_cells, monkeypatch, tmp_path):
    monkeypatch.setattr(stored, "BUFFER_CELLS", buffer_cells)
    comparison = lineal.compare(*arrays, textbook=True, seed=4, sgd={"learning_rate": 0.003})
    X, y = map(standardised, arrays)
    start, rows = np.random.default_rng(4).random(3), comparison.table().to_dicts()[1:]
    assert [(row["batch_size"], row["epochs"]) for row in rows] == [(203, 100), (64, 15), (1, 15)]
    for row in rows:
        weights = plain_loop(X, y, row["batch_size"], row["epochs"], row["learning_rate"], start)[0]
        assert row["standardized_mse"] == pytest.approx(np.mean((y - X @ weights) ** 2), rel=1e-9)

    comparison.models["sgd"].save(tmp_path / "model.json")
    within = lineal.load(tmp_path / "model.json").stats["losses_within_epochs"]
    assert len(within) == 15 * 20
    for check in within[:20]:
        seen, loss = int(check["epoch"] * 203), check["mse"] / arrays[1].var()
        weights = plain_loop(X[:seen], y[:seen], 1, 1, 0.003, start)[0]
        assert loss == pytest.approx(np.mean((y - X @ weights) ** 2), rel=1e-9)


@pytest.mark.parametrize("kind", ["sorted levels", "outlier", "copies", "three rows", "constant"])
def test_the_chosen_rates_are_stable_on_awkward_tables(kind, rng):
    x = rng.normal(size=3 if kind == "three rows" else 6401)
    table = {"x": x, "y": 1e6 * (x + rng.normal(size=len(x)))}
    if kind == "sorted levels":
        table["shop"] = [f"shop {row // 128}" for row in range(len(x))]
    elif kind == "outlier":
        x[-1] = 1e7
    elif kind == "copies":
        table |= {"twice": 2 * x, "nearly": x + 1e-6 * rng.normal(size=len(x))}
    elif kind == "constant":
        table["x"] = np.ones(len(x))
    models = lineal.compare(table, "y", textbook=True).models
    for solver in RANGES:
        assert models[solver].losses[-1] <= 1.05 * models[solver].losses[0]


def test_the_experiment_can_shuffle_and_hold_rows_out(arrays):
    ordered, shuffled = (
        lineal.compare(*arrays, textbook=True, test_size=0.3, sgd=settings).table()["test_mse"]
        for settings in ({}, {"shuffle": True})
    )
    assert (ordered == shuffled).to_list() == [True, True, True, False]


def test_a_divergence_names_its_solver_and_keeps_its_losses(arrays):
    with pytest.raises(lineal.LinealError, match=r'solver="minibatch".*epoch 1:') as refusal:
        lineal.compare(*arrays, textbook=True, minibatch={"learning_rate": 5})
    assert refusal.value.losses[-1] > arrays[1].var()


@pytest.mark.parametrize(
    ("solver", "name"), [("batch", "conjugate gradients"), ("minibatch", "SVRG"), ("sgd", "SVRG")]
)
def test_an_accelerated_model_says_so_everywhere(arrays, solver, name, tmp_path):
    lineal.fit(*arrays, solver=solver).save(tmp_path / "model.json")
    model = lineal.load(tmp_path / "model.json")
    assert model.method.endswith("gradient descent")
    model.report(tmp_path / "report.html", *arrays)
    figure = model.figures(*arrays)["losses"]
    plot = figure.axes[0].get_legend().get_texts()[0].get_text() + figure.get_supxlabel()
    for text in (str(model), (tmp_path / "report.html").read_text("utf-8"), plot):
        assert name in text
        assert "textbook=True" in text


def test_a_comparison_tells_plain_from_accelerated(arrays):
    comparison = lineal.compare(*arrays, sgd={"learning_rate": 0.001, "epochs": 2})
    assert comparison.table()["algorithm"][1:].to_list() == ["conjugate gradients", "SVRG", "plain"]
    assert "textbook=True" in str(comparison)
    assert "textbook=True" in comparison.figure().get_supxlabel()
    assert "ccelerated" not in str(comparison.models["sgd"])
    assert "ccelerated" not in str(lineal.compare(*arrays, textbook=True))


@pytest.mark.parametrize("options", [{"textbook": "no"}, {"textbook": True, "losses": True}])
def test_refusals(arrays, options):
    with pytest.raises(lineal.LinealError, match="textbook"):
        lineal.compare(*arrays, **options)
