import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson, jarque_bera

import lineal
from lineal import LinealError
from lineal.data.splits.random import fold_of

FORMULA = "price ~ area + age + zone"


def close(ours, theirs):
    # SciPy gives 0 for some p-values under 1e-310, though a float can still hold them.
    np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), 1e-8, 1e-310)


def reference(table, formula, weights=None, covariance="classical"):
    model = smf.wls(formula, table, weights=1.0 if weights is None else table[weights])
    if covariance == "cluster":
        return model.fit(cov_type="cluster", cov_kwds={"groups": table.town}, use_t=True)
    return model.fit(cov_type=covariance.replace("classical", "nonrobust"), use_t=True)


def errors(covariance):
    return {"cluster": "town"} if covariance == "cluster" else {"covariance": covariance}


@pytest.mark.parametrize("covariance", ["classical", "HC0", "HC1", "HC2", "HC3", "cluster"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", [FORMULA, "price ~ area + age - 1", "price ~ area * zone"])
def test_every_figure_equals_statsmodels(shops, formula, weights, covariance):
    model = lineal.fit(shops, formula=formula, weights=weights, **errors(covariance))
    theirs = reference(shops, formula, weights, covariance)
    table = model.coefficients().to_pandas().set_index("term")
    table = table.loc[
        [n.replace("T.", "").replace("Intercept", "(intercept)") for n in theirs.params.index]
    ]
    close(
        table[["estimate", "std_error", "t", "p_value"]],
        np.c_[theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues],
    )
    close(table[["ci_low", "ci_high"]], theirs.conf_int())
    names = {"f_statistic": "fvalue", "f_p_value": "f_pvalue", "log_likelihood": "llf"}
    names |= {"aic": "aic", "bic": "bic", "residual_df": "df_resid"}
    names |= {"uncentered_r2": "rsquared"} if "- 1" in formula else {"adjusted_r2": "rsquared_adj"}
    close([model.stats[name] for name in names], [getattr(theirs, n) for n in names.values()])
    close(
        model.intervals(shops, 0.9),
        theirs.get_prediction(shops, weights=shops[weights] if weights else 1.0)
        .summary_frame(0.1)
        .drop(columns="mean_se"),
    )
    joint, expected = model.joint_tests(), theirs.wald_test_terms(scalar=True).table
    joint = joint[-1:] if "*" in formula else joint  # theirs are not Type II under an interaction
    close(
        joint["df", "f", "p_value"],
        expected.loc[joint["term"].to_list(), ["df_constraint", "statistic", "pvalue"]],
    )


@pytest.mark.parametrize("weights", [None, "w"])
def test_rows_and_residual_tests_equal_statsmodels(shops, weights):
    model, theirs = (
        lineal.fit(shops, formula=FORMULA, weights=weights),
        reference(shops, FORMULA, weights),
    )
    rows, influence = (
        model.diagnostics(shops),
        sm.OLS(theirs.model.wendog, theirs.model.wexog).fit().get_influence(),
    )
    close(rows["fitted", "residual"], np.c_[theirs.fittedvalues, theirs.resid])
    close(rows["leverage"], influence.hat_matrix_diag)
    close(rows["studentized"], influence.resid_studentized_external)
    close(rows["cooks_distance"], influence.cooks_distance[0])
    stats, residuals = model.stats, np.asarray(theirs.wresid)
    close(stats["durbin_watson"], durbin_watson(residuals))
    close(
        [stats["jarque_bera"][k] for k in ("statistic", "p_value", "skew", "kurtosis")],
        jarque_bera(residuals),
    )
    close(
        [stats["breusch_pagan"][k] for k in ("statistic", "p_value")],
        het_breuschpagan(residuals, theirs.model.exog)[:2],
    )


def test_inflation_and_nested_models_equal_statsmodels(shops):
    large, small = (lineal.fit(shops, formula=f) for f in (FORMULA, "price ~ area"))
    theirs = reference(shops, FORMULA)
    close(
        large.vif()["vif"],
        [variance_inflation_factor(theirs.model.exog, j) for j in (4, 5, 1, 2, 3)],
    )
    test = small.f_test(large)
    close(
        [test["f"], test["p_value"], test["df"]],
        theirs.compare_f_test(reference(shops, "price ~ area")),
    )
    with pytest.raises(LinealError, match="not nested"):
        large.f_test(lineal.fit(shops, formula="price ~ w"))
    with pytest.raises(LinealError, match="same rows"):
        large.f_test(lineal.fit(shops[1:], formula="price ~ area"))


@pytest.mark.parametrize("covariance", ["classical", "HC1", "HC3", "cluster"])
def test_frequency_weights_give_the_full_table(shops, covariance):
    full = lineal.fit(
        shops.loc[shops.index.repeat(shops.copies)], formula=FORMULA, **errors(covariance)
    )
    model = lineal.fit(
        shops, formula=FORMULA, weights="copies", weight_type="frequency", **errors(covariance)
    )
    close(model.coefficients()[:, 1:7], full.coefficients()[:, 1:7])
    for name in ("mse", "mae", "adjusted_r2", "f_statistic", "bic", "jarque_bera", "breusch_pagan"):
        assert model.stats[name] == pytest.approx(full.stats[name], rel=1e-8)


def test_cluster_labels_may_be_an_array(shops):
    X = shops[["area", "age"]].to_numpy()
    model = lineal.fit(X, shops.price.to_numpy(), cluster=shops.town.astype(str).to_numpy())
    close(
        model.coefficients()["std_error"],
        reference(shops, "price ~ area + age", None, "cluster").bse,
    )


def test_a_level_seen_once_is_counted_and_leaves_errors_finite(shops):
    shops.loc[7, "zone"] = "zenith"
    model = lineal.fit(shops, formula=FORMULA, covariance="HC3")
    assert sum("1 row of leverage 1" in note for note in model.notes) == 1
    without = lineal.fit(shops.drop(7), formula=FORMULA, covariance="HC3")
    close(model.coefficients()["std_error"][:-1], without.coefficients()["std_error"])


def test_cross_validation_equals_refitting(shops):
    shops.loc[7, "zone"] = "zenith"
    fold, squares = fold_of(np.arange(len(shops)), 5, seed=0), 0
    for k in range(5):
        trained, held = lineal.fit(shops[fold != k], formula=FORMULA, weights="w"), shops[fold == k]
        squares += held.w @ (held.price - trained.predict(held, unseen="average")) ** 2
    model = lineal.fit(shops, formula=FORMULA, weights="w", cv=5)
    close(model.stats["cv"]["mse"], squares / shops.w.sum())
    assert any("1 cross-validated row had a level" in note for note in model.notes)


def test_held_out_rows_take_no_part_in_the_fit(shops):
    model = lineal.fit(shops, formula=FORMULA, test_size=0.25)
    test, whole = model.stats["test"], model.evaluate(shops)
    assert model.stats["rows"] + test["rows"] == 400
    assert model.diagnostics(shops)["cooks_distance"].null_count() == test["rows"]
    assert 70 < test["rows"] < 130
    close(model.stats["mse"] * model.stats["rows"] + test["mse"] * test["rows"], whole["mse"] * 400)
    assert test["mse"] < test["baseline"]["mse"]
    assert (model.coef != lineal.fit(shops, formula=FORMULA, test_size=0.25, seed=1).coef).all()


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_notes_appear_only_when_they_matter(rng):
    a, b, noise = rng.standard_normal((3, 500))
    table = pd.DataFrame({"a": a, "b": b, "y": a + b + noise})

    def notes(changed, **options):
        return " ".join(lineal.fit(changed, "y", **options).notes)

    assert notes(table) == ""
    assert "'leak' alone explains" in notes(table.assign(leak=table.y + 1e-3 * rng.random(500)))
    assert "follows exactly from 'a', 'rest'" in notes(table.assign(rest=table.y - a))
    assert "Severe collinearity" in notes(table.assign(c=a + 1e-3 * rng.random(500)))
    uneven = table.assign(y=a + noise * np.exp(b))
    assert "uneven variance" in notes(uneven)
    assert "uneven variance" not in notes(uneven, covariance="HC3")
    assert "Row 1 drives" in notes(table.assign(a=np.append(60, a[1:])))
    assert "overfit" in notes(table[:9])
    kind = rng.integers(0, 3, 500)
    absorbing = table.assign(kind=np.array(list("uvw"))[kind], size=kind**2)
    assert "within each level of 'kind'" in notes(absorbing)


def test_nesting_sees_through_polynomials_and_the_order_of_an_interaction(shops):
    small = lineal.fit(shops, formula="price ~ area + age:w")
    large = lineal.fit(shops, formula="price ~ poly(area, 3) + w:age")
    cubic = reference(shops, "price ~ area + I(area**2) + I(area**3) + age:w")
    close(
        large.f_test(small)["f"], cubic.compare_f_test(reference(shops, "price ~ area + age:w"))[0]
    )


def test_errors_that_clusters_cannot_see_are_null(shops):
    model = lineal.fit(shops, formula="price ~ zone", cluster="zone")
    assert model.coefficients()["std_error"].is_null().all()
    assert any("No robust errors" in note for note in model.notes)


def test_frequency_weights_must_each_be_whole(shops):
    with pytest.raises(LinealError, match="whole"):
        lineal.fit(shops, "price", weights=[0.5, 1.5] * 200, weight_type="frequency")


def test_terms_that_fit_each_cluster_exactly_have_no_joint_test(rng):
    table = {"x": rng.normal(size=60), "g": list("pqr") * 20, "y": rng.normal(size=60)}
    model = lineal.fit(table, formula="y ~ x * g", cluster="g")
    assert model.joint_tests()["p_value"].to_list() == [None] * 3
    assert np.isnan(model.stats["f_statistic"])
