import re
import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import lineal
from lineal import LinealError, LinealWarning
from lineal.solvers.descent import forms, rows
from lineal.summary import absorbed

TOLERANCES = {"batch": 1e-12, "minibatch": 1e-3, "sgd": 1e-3}
solvers = pytest.mark.parametrize("solver", TOLERANCES)


@pytest.fixture(scope="module")
def california():
    return lineal.datasets.california_housing(return_X_y=True)


def assert_converged(model, data, design, y, solver, weights=None):
    roots = np.ones(len(y)) if weights is None else np.sqrt(weights)
    design = design / np.abs(design).max(axis=0)
    best = design @ np.linalg.lstsq(design * roots[:, None], y * roots)[0]
    predictions = model.predict(data)
    optimum = np.average((best - y) ** 2, weights=weights)
    assert np.average((predictions - best) ** 2, weights=weights) <= TOLERANCES[solver] * optimum
    assert model.losses[-1] == pytest.approx(np.average((predictions - y) ** 2, weights=weights))
    assert (np.diff(model.losses) <= 1e-12 * optimum).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("solver", "options"),
    [(solver, options) for solver in TOLERANCES for options in ({}, {"intercept": False})]
    + [(solver, {"shuffle": False}) for solver in ("minibatch", "sgd")],
)
def test_defaults_converge_on_raw_california(california, solver, ordered, options):
    X, y = (part[np.argsort(california[1])] if ordered else part for part in california)
    design = X if "intercept" in options else np.column_stack([X, np.ones(len(X))])
    assert_converged(lineal.fit(X, y, solver=solver, **options), X, design, y, solver)


@solvers
@pytest.mark.filterwarnings("error")
def test_a_perfect_line(solver):
    x = np.arange(1.0, 201)
    model = lineal.fit(x[:, None], 4 * x + 9, solver=solver)
    np.testing.assert_allclose([model.intercept, *model.coef], [9, 4], rtol=1e-6)


@solvers
def test_sorted_file_larger_than_the_buffer(solver, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BUFFER_CELLS", 30_000)
    x, level, w = rng.normal(50, 3, 6000), rng.geometric(0.5, 6000), rng.integers(0, 9, 6000)
    y = 2 * x + np.sin(level) + rng.normal(size=6000)
    columns = {"x": x, "kelvin": x + 273.15, "one": 1.5, "w": w, "y": y}
    table = pl.DataFrame(columns | {"shop": [f"s{min(k, 9)}" for k in level]})
    table.sort("y").write_csv(tmp_path / "sorted.csv")
    with pytest.warns(LinealWarning, match="kelvin"):
        model = lineal.fit(tmp_path / "sorted.csv", "y", weights="w", solver=solver)
    design = np.column_stack([x, table["shop"].to_dummies().to_numpy()])
    assert_converged(model, table, design, y, solver, w)
    assert model.coef[model.terms.index("kelvin")] == 0


@pytest.mark.parametrize(("solver", "size"), [("batch", 20_640), ("minibatch", 32), ("sgd", 1)])
def test_given_settings_are_the_textbook_steps(california, solver, size, monkeypatch):
    monkeypatch.setattr(rows, "BUFFER_CELLS", 50_000)
    X, y = california
    with pytest.warns(LinealWarning, match="not converged after 3 epochs.*gap"):
        model = lineal.fit(
            X, y, solver=solver, epochs=3, learning_rate=2e-5, shuffle=solver == "batch"
        )
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    weights, _ = lineal.gradient_descent(standard, y - y.mean(), size, 3, 2e-5, np.zeros(8))
    np.testing.assert_allclose(model.coef * X.std(axis=0), weights, rtol=1e-9)


@solvers
@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_divergence_suggests_a_rate_that_works(california, solver):
    with pytest.raises(LinealError, match="diverged") as refusal:
        lineal.fit(*california, solver=solver, learning_rate=0.6)
    rate = float(re.search(r"Try learning_rate=([^,]+)", str(refusal.value))[1])
    assert lineal.fit(*california, solver=solver, learning_rate=rate, epochs=99).stats["mse"] < 0.54


def test_the_seed_decides(california):
    a, b, c = (lineal.fit(*california, solver="sgd", seed=seed).coef for seed in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).all()


@solvers
def test_hopeless_conditioning_is_reported(solver, rng):
    X = np.vander(rng.uniform(3, 9, 80), 11)[:, :-1]
    with pytest.warns(LinealWarning, match="not converged"):
        lineal.fit(X, rng.normal(size=80), solver=solver)


@pytest.mark.parametrize("solver", ["minibatch", "sgd"])
def test_a_close_fit_is_not_taken_for_a_perfect_one(rng, solver):
    X = rng.normal(size=(500, 4))
    y = X @ [1, 2, 3, 4] + 1e-7 * rng.normal(size=500)
    model = lineal.fit(X, y, solver=solver)
    assert np.mean((model.predict(X) - y) ** 2) <= 1.001 * lineal.fit(X, y).stats["mse"]


@solvers
@pytest.mark.parametrize("form", ["sparse", "dask"])
def test_sparse_and_dask_rows(rng, solver, form):
    X = rng.normal(size=(900, 6)) * (rng.random((900, 6)) < 0.3)
    y, weights = X.sum(axis=1) + rng.normal(size=900), rng.integers(0, 4, 900)
    if form == "sparse":
        model = lineal.fit(sparse.csc_array(X), y, weights=weights, solver=solver)
    else:
        chunked = pytest.importorskip("dask.array").from_array
        model, weights = lineal.fit(chunked(X, 200), chunked(y, 200), solver=solver), None
    assert_converged(model, X, np.column_stack([X, np.ones(900)]), y, solver, weights)


def shops(rng, count, levels):
    """Some shops are rare, so SVRG visits their rows several times."""
    shop = np.append(np.arange(levels), rng.integers(0, levels // 2, count - levels))
    x, w = rng.normal(1e4, 2, count), rng.integers(1, 5, count) / 2
    y = x + np.sin(shop) + rng.normal(size=count)
    columns = {"x": x, "u": rng.normal(size=count), "side": rng.choice([*"lr"], count)}
    return pl.DataFrame(columns | {"shop": shop, "w": w, "y": y})


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("formula", ["y ~ x + C(shop) + u:side", "y ~ 0 + C(shop) + u"])
@pytest.mark.parametrize(
    "options",
    [
        {"solver": "batch"},
        {"solver": "batch", "learning_rate": 0.1},
        {"solver": "sgd", "learning_rate": 1e-4, "shuffle": False},
        {"solver": "minibatch", "batch_size": 37, "shuffle": False},
        {"solver": "minibatch", "batch_size": 37, "textbook": True, "shuffle": False},
    ],
)
def test_many_levels_take_the_steps_of_their_indicators(rng, monkeypatch, formula, options):
    table = shops(rng, 1500, 120)
    dense = lineal.fit(table, formula=formula, weights="w", epochs=3, **options)
    monkeypatch.setattr(rows, "BUFFER_CELLS", 6_000)
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 100)
    monkeypatch.setattr(forms, "Walk", None)
    model = lineal.fit(table, formula=formula, weights="w", epochs=3, **options)
    np.testing.assert_allclose(model.coef, dense.coef, rtol=0, atol=1e-9 * abs(dense.coef).max())
    np.testing.assert_allclose(model.losses, dense.losses, rtol=1e-9)
    within = (pl.DataFrame(m.stats.get("losses_within_epochs")) for m in (model, dense))
    np.testing.assert_allclose(*within, rtol=1e-9)


@solvers
def test_thousands_of_levels_converge_in_little_memory(rng, solver):
    table = shops(rng, 20_000, 6_000)
    options = {"features": ["x", "shop"], "categorical": ["shop"], "weights": "w"}
    best = lineal.fit(table, "y", **options)
    lineal.fit(table, "y", solver=solver, **options)  # so that compiling is not measured
    tracemalloc.start()
    model = lineal.fit(table, "y", solver=solver, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    excess = np.average((model.predict(table) - best.predict(table)) ** 2, weights=table["w"])
    assert excess <= TOLERANCES[solver] * best.stats["mse"]
    assert peak < 20e6


def test_a_term_for_every_cell_gives_the_exact_fits_coefficients(rng, monkeypatch):
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 50)
    table, formula = shops(rng, 1500, 60), "y ~ u + C(shop):side"
    model = lineal.fit(table, formula=formula, solver="batch")
    assert model.intercept == 0 and model.stats["converged"]
    np.testing.assert_allclose(model.coef, lineal.fit(table, formula=formula).coef, atol=1e-4)


def test_rows_sorted_by_a_large_category_converge_as_shuffled_ones_do(rng, monkeypatch):
    table = shops(rng, 60_000, 400).sort("shop")
    options = {"features": ["x", "shop"], "categorical": ["shop"]}
    monkeypatch.setattr(rows, "BUFFER_CELLS", 400_000)
    model = lineal.fit(table, "y", solver="sgd", epochs=4, **options)
    assert model.stats["mse"] < 1.005 * lineal.fit(table, "y", **options).stats["mse"]
