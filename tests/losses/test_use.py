"""The losses work wherever least squares does, or are refused by name."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import lineal
from lineal.cli.process import run
from tests.losses.oracles import nid_covariance, pinball, with_constant

LOSSES = [{"loss": "mae"}, {"loss": "quantile", "quantile": 0.83}, {"loss": "huber"}]
each_loss = pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss["loss"])


@pytest.fixture
def table(rng):
    x, g = rng.normal(size=1203), np.arange(1203) % 3
    y = 2 * x + g + rng.standard_t(2, 1203)
    return pl.DataFrame({"x": x, "g": np.array(["a", "b", "c"])[g], "y": y})


def assert_same(first, second):
    for name in ("estimate", "std_error", "p_value"):
        assert_allclose(first.coefficients()[name], second.coefficients()[name], 1e-8, 1e-12)
    assert first.stats["mae"] == pytest.approx(second.stats["mae"], rel=1e-9)
    assert first.stats["baseline"]["mae"] == pytest.approx(second.stats["baseline"]["mae"], 1e-6)


def test_results_of_r(reference_data):
    folder = reference_data / "research"
    cases = json.loads((folder / "expected.json").read_text("utf-8"))
    cases = [case for case in cases if "loss" in case["lineal"]]
    assert len(cases) == 3
    for case in cases:
        model = lineal.fit(folder / case["file"], **case["lineal"])
        found = {**model.coefficient_columns(), **model.stats}
        for name in case["result"].keys() - {"term"}:
            assert_allclose(found[name], case["result"][name], rtol=2e-9)


@each_loss
def test_every_source_gives_one_model(table, tmp_path, loss, route):
    import dask.dataframe

    X = np.column_stack([table["x"], table["g"] == "b", table["g"] == "c"])
    expected = lineal.fit(X, table["y"].to_numpy(), **loss)
    for index, part in enumerate(table.reverse().iter_slices(500)):
        part.write_csv(tmp_path / f"{index}.csv")
    assert_same(lineal.fit(str(tmp_path / "*.csv"), "y", **loss), expected)
    assert_same(lineal.fit(sparse.csr_array(X), table["y"].to_numpy(), **loss), expected)
    if route != "kept bands":
        partitions = dask.dataframe.from_pandas(table.to_pandas(), npartitions=2)
        assert_same(lineal.fit(partitions, "y", **loss), expected)


@each_loss
def test_frequency_weights_are_repeated_rows(table, rng, loss, route):
    counts = rng.integers(0, 4, len(table))
    weighted = lineal.fit(table, "y", weights=counts, weight_type="frequency", **loss)
    assert_same(weighted, lineal.fit(table[np.repeat(np.arange(len(table)), counts)], "y", **loss))


@each_loss
def test_rescaled_weights_change_nothing(table, rng, loss):
    weights = rng.lognormal(size=len(table))
    assert_same(*(lineal.fit(table, "y", weights=weights * k, **loss) for k in (1e-30, 1e20)))


def test_precision_weights_multiply_the_rows(rng):
    X, weights = rng.random((300, 2)), rng.lognormal(size=300)
    y = X.sum(axis=1) + rng.normal(size=300) / weights
    covariance = nid_covariance(with_constant(X) * weights[:, None], y * weights, 0.5)
    model = lineal.fit(X, y, weights=weights, loss="mae")
    assert_allclose(model.coefficients()["std_error"], covariance.diagonal() ** 0.5, rtol=1e-7)


def test_joint_tests_use_the_covariance(table):
    model = lineal.fit(table, "y", loss="mae")
    A = with_constant(np.column_stack([table["x"], table["g"] == "b", table["g"] == "c"]))
    covariance, levels = nid_covariance(A, table["y"].to_numpy(), 0.5), model.coef[1:]
    expected = levels @ np.linalg.solve(covariance[2:, 2:], levels) / 2
    assert model.joint_tests()["f"][1] == pytest.approx(expected, rel=1e-7)


def test_held_out_rows_and_folds_are_scored_by_the_loss(table):
    table = table.with_columns(day=np.arange(len(table)))
    options = {"loss": "quantile", "quantile": 0.83, "features": ["x", "g"]}
    model = lineal.fit(table, "y", test_size=0.25, time="day", **options)
    early, late = table[: model.stats["rows"]], table[model.stats["rows"] :]
    assert_same(model, lineal.fit(early, "y", **options))
    y, test = late["y"].to_numpy(), model.stats["test"]
    expected = pinball(y - model.predict(late), 0.83)
    assert test["mean_pinball_loss"] == pytest.approx(expected)
    assert model.evaluate(late)["mean_pinball_loss"] == pytest.approx(expected)
    constant = np.quantile(early["y"], 0.83, method="inverted_cdf")
    assert test["baseline"]["mean_pinball_loss"] == pytest.approx(pinball(y - constant, 0.83))

    halves = table.with_columns(half=(pl.col("day") % 2))
    folds = lineal.fit(halves, "y", cv=2, split_by="half", **options).stats["cv"]
    even, odd = table[::2], table[1::2]
    residuals = [
        scored["y"].to_numpy() - lineal.fit(trained, "y", **options).predict(scored)
        for trained, scored in ((even, odd), (odd, even))
    ]
    assert folds["mean_pinball_loss"] == pytest.approx(pinball(np.concatenate(residuals), 0.83))


@each_loss
def test_a_saved_model_is_the_same(table, tmp_path, loss):
    model = lineal.fit(table, "y", test_size=0.2, cv=3, **loss)
    model.save(tmp_path / "model.json")
    loaded = lineal.load(tmp_path / "model.json")
    assert repr(loaded) == repr(model)
    rows = loaded.diagnostics(table)
    assert rows.equals(model.diagnostics(table))
    assert rows["leverage"].null_count() == len(table)
    assert ("weight" in rows.columns) == (loss["loss"] == "huber")
    if loss["loss"] == "huber":
        assert rows["weight"].null_count() == model.stats["test"]["rows"]
    with pytest.raises(lineal.LinealError, match="loss"):
        loaded.update(table)
    with pytest.raises(lineal.LinealError, match="loss"):
        loaded.intervals(table)


@pytest.mark.parametrize(
    "loss, first, baseline",
    [
        (LOSSES[0], "MAE", "median"),
        (LOSSES[1], "Pinball", "quantile"),
        (LOSSES[2], "Huber", "best constant"),
    ],
)
def test_the_printed_fit_leads_with_its_loss(table, loss, first, baseline):
    text = repr(lineal.fit(table, "y", **loss))
    assert text.split("measured on")[1].split()[0] == first
    assert f"predicting the {baseline}" in text


def test_the_command_and_its_report(table, tmp_path, capsys):
    table.write_csv(data := tmp_path / "rows.csv")
    options = ["--loss", "quantile", "--quantile", "0.83", "--report", str(tmp_path / "page.html")]
    assert run(["fit", str(data), "-y", "y", *options]) == 0
    assert "at the quantile 0.83" in capsys.readouterr().out
    page = (tmp_path / "page.html").read_text("utf-8")
    assert '<dl class="headline"><div><dt>Pinball loss' in page and 'id="leverage"' not in page


@pytest.mark.parametrize(
    "options, message",
    [
        ({"loss": "quantile"}, "needs the quantile"),
        ({"loss": "quantile", "quantile": 1}, "`quantile` must be"),
        ({"loss": "quantile", "quantile": np.nan}, "`quantile` must be"),
        ({"quantile": 0.9}, 'loss="quantile"'),
        ({"loss": "mae", "quantile": 0.9}, '`quantile` cannot be used with loss="mae"'),
        ({"loss": "huber", "covariance": "HC3"}, "`covariance` cannot"),
        ({"loss": "mae", "cluster": "g"}, "`cluster` cannot"),
        ({"loss": "mae", "penalty": "lasso"}, "`penalty` cannot"),
        ({"loss": "huber", "solver": "sgd"}, "`solver` cannot"),
        ({"loss": "huber", "cv": "loo"}, "only for least squares"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(lineal.LinealError, match=message):
        lineal.fit(table, "y", **options)


def test_a_small_fit_loads_neither_numba_nor_scipy():
    code = (
        "import sys, lineal; X, y = [[1.], [2.], [4.], [5.], [9.]], [1, 2, 3, 7, 8.5];"
        "lineal.fit(X, y, loss='mae'); lineal.fit(X, y, loss='huber');"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
