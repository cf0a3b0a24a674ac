"""A category of some hundreds of levels, which is solved level by level but keeps its columns."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import lineal
from lineal.solvers import by_level
from lineal.solvers.factorisation import factorise_precisely
from lineal.summary.twofold import Twofold, gram
from tests.oracle import standardised_error

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

LEVELS = 130


def shops(rng, rows=900):
    """The reference shop has one row, so every shop's effect is measured against that row."""
    shop = np.append(0, 1 + np.arange(rows - 1) % (LEVELS - 1))
    kind, x = rng.integers(0, 3, rows), 1e6 + rng.standard_normal(rows) + shop / 50
    y = x - 1e6 + kind + rng.standard_normal(LEVELS)[shop] + rng.standard_normal(rows)
    table = pl.DataFrame({"kind": kind, "shop": shop, "x": x, "y": y, "w": 1 + rng.random(rows)})
    return table, np.c_[np.ones(rows), np.eye(3)[kind, 1:], np.eye(LEVELS)[shop, 1:], x - 1e6]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("covariance", ["classical", "HC1"])
def test_every_term_agrees_with_statsmodels(rng, weights, covariance):
    table, X = shops(rng)
    formula = "y ~ C(kind) + C(shop) + x"
    model = lineal.fit(table, formula=formula, weights=weights, covariance=covariance)
    oracle = sm.WLS(table["y"].to_numpy(), X, table[weights].to_numpy() if weights else 1.0)
    oracle = oracle.fit(cov_type="HC1" if covariance == "HC1" else "nonrobust")
    np.testing.assert_allclose(model.coef, oracle.params[1:], rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(model.coefficients()["std_error"][1:], oracle.bse[1:], rtol=1e-9)
    np.testing.assert_allclose(model.predict(table), oracle.fittedvalues, atol=1e-9)
    assert model.stats["residual_df"] == oracle.df_resid


@pytest.mark.parametrize("gap", [0, 1e-7])
@pytest.mark.parametrize("seed", range(3))
def test_it_gives_what_a_solve_of_all_columns_gives(seed, gap, monkeypatch):
    rng = np.random.default_rng(seed)
    table, _ = shops(rng)
    shop = table["shop"].to_numpy()
    table = table.with_columns(
        area=rng.random(LEVELS)[shop] + gap * rng.standard_normal(len(shop)),
        region=pl.Series(shop // 20).cast(str) + " north",
        twice=2 * pl.col("w"),
    )
    found = lineal.fit(table, "y", categorical=["kind", "shop"])
    assert found.record.summary.precise == bool(gap)
    monkeypatch.setattr(by_level, "MANY_LEVELS", 10**6)
    wanted = lineal.fit(table, "y", categorical=["kind", "shop"])
    assert found.notes == wanted.notes
    assert ("'area'" in " ".join(note for note in found.notes if "Aliased" in note)) == (not gap)
    for column in ("estimate", "std_error"):
        ours, theirs = (model.coefficients()[column].to_numpy() for model in (found, wanted))
        np.testing.assert_allclose(ours, theirs, rtol=1e-8)
    leverages = [model.diagnostics(table)["leverage"].to_numpy() for model in (found, wanted)]
    np.testing.assert_allclose(*leverages, rtol=1e-7)


def test_a_wide_precise_solve_keeps_the_digits_of_nearly_dependent_columns(rng):
    """Whole numbers make the truth exact, since the residual is made orthogonal to every column."""
    half = rng.integers(-50, 50, (300, 230)).astype(float)
    half[:, -1] = 2**24 * half[:, 0] + rng.integers(-1, 2, 300)
    X, truth = np.vstack([half, half]), rng.integers(-9, 9, 230).astype(float)
    noise = rng.integers(-99, 99, 300)
    columns = np.c_[X, X @ truth + np.append(noise, -noise)]
    scale = 2.0 ** -np.ceil(np.log2(np.linalg.norm(columns, axis=0)))
    products = gram(Twofold.of((columns * scale).T))
    found = factorise_precisely(products, np.full(230, 1e-14), np.full(231, 1e-15))
    assert standardised_error(found.coef.high[:, 0] * scale[:-1] / scale[-1], truth, X) < 1e-10
    assert found.residual[0] / scale[-1] ** 2 == pytest.approx(2 * noise @ noise, rel=1e-10)
    basis = (X * scale[:-1]).astype(np.longdouble) @ found.whitener
    np.testing.assert_allclose((basis.T @ basis).astype(float), np.eye(230), atol=1e-6)
