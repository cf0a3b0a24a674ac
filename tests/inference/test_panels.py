"""Covariances, tests and instruments beside absorbed effects."""

import re

import numpy as np
import pytest

import lineal
from lineal import LinealError
from lineal.inference.covariances import scores
from lineal.summary import absorbed
from tests.inference.support import close, study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")


@pytest.fixture
def table(rng):
    table = study(rng, 400)
    return table.assign(town=table.firm // 2, d=table.z + table.dose + rng.normal(size=400))


def both_ways(table, terms, ending="", **options):
    """The model with its effects absorbed, and with them as indicators."""
    return [
        lineal.fit(table, formula=f"y ~ {terms} {effects} {ending}", **options)
        for effects in ("| firm + year", "+ C(firm) + C(year)")
    ]


@pytest.mark.parametrize("ending", ["", "| d ~ z + dose"])
@pytest.mark.parametrize(
    ("errors", "nested_levels"),
    [
        ({}, 0),
        ({"covariance": "HC1"}, 0),
        ({"covariance": "HC3"}, 0),
        ({"covariance": "HAC", "time": "year", "lags": 2}, 0),
        ({"cluster": "c"}, 0),
        ({"cluster": "firm"}, 39),
        ({"cluster": "town"}, 39),
    ],
)
def test_errors_equal_those_with_indicators_but_for_nested_levels(
    table, monkeypatch, ending, errors, nested_levels
):
    monkeypatch.setattr(scores, "_PIECE_CELLS", 500)
    within, dense = both_ways(table, "x + b", ending, weights="w", **errors)
    ours, df = within.coefficients(), dense.stats["residual_df"]
    theirs = ours["term",].join(dense.coefficients(), on="term", maintain_order="left")
    close(ours["estimate"], theirs["estimate"], rtol=1e-10)
    close(ours["std_error"], theirs["std_error"] * np.sqrt(df / (df + nested_levels)), rtol=1e-10)
    for name in ("first_stage_f", "sargan", "wu_hausman") if ending else ():
        close(within.stats[name], dense.stats[name])


def test_a_loaded_model_answers_as_the_one_with_indicators(table, tmp_path):
    within, dense = both_ways(table, "x * a + b", covariance="HC1")
    within.save(tmp_path / "model.json")
    within = lineal.load(tmp_path / "model.json")
    for ask in (
        lambda model: model.joint_tests(),
        lambda model: model.joint_tests(type=3),
        lambda model: model.slopes(table),
        lambda model: model.contrast("a[q] - a[r]").drop("standardized"),
        lambda model: model.means("a", pairwise=True).rename({"pair": "term"}),
    ):
        ours = ask(within)
        close(ours[:, 1:], ours["term",].join(ask(dense), "term", maintain_order="left")[:, 1:])
    smaller = both_ways(table, "x + a")
    close([within.f_test(own)["f"] for own in smaller], [dense.f_test(smaller[1])["f"]] * 2)
    pooled = lineal.fit(table, formula="y ~ x")
    close(*(model.f_test(pooled)["f"] for model in smaller))
    with pytest.warns(lineal.LinealWarning, match="pairwise"):
        assert within.means("a")["std_error"].is_null().all()
    with pytest.raises(LinealError, match="classical errors"):
        within.f_test(pooled)
    with pytest.raises(LinealError, match="absorbed effects"):
        within.contrast("firm[1] - firm[2]")
    text = lineal.table([pooled, within])
    assert re.search(r"Absorbs firm +no +yes\nAbsorbs year +no +yes\n", text)
    assert f"{within.stats['within_r2']:.4f}" in text
    assert "firm[" not in text


@pytest.mark.parametrize("ending", ["", "| d ~ z + dose"])
def test_means_mix_the_effects_as_the_training_rows_do(table, tmp_path, ending):
    table = table.assign(founded=np.sqrt(table.firm))
    both_ways(table, "x + a + founded", ending, weights="w")[0].save(tmp_path / "model.json")
    dense = both_ways(table, "x + a", ending, weights="w")[1]
    shares = {
        f"{name}[{level}]": share
        for name in ("firm", "year")
        for level, share in (table.groupby(name).w.sum() / table.w.sum()).items()
    }
    held = shares | {"x": table.x.mean()} | ({"d": table.d.mean()} if ending else {})
    mix = " + ".join(f"{value} * {term}" for term, value in held.items())
    expected = dense.contrast(*(f"(intercept) + a[{level}] + {mix}" for level in "pqr"))
    at = {"founded": np.average(table.founded, weights=table.w)}
    means = lineal.load(tmp_path / "model.json").means("a", at=at)
    close(means["estimate", "std_error"], expected["estimate", "std_error"])


@pytest.mark.parametrize("ending", ["", "| d ~ z + dose"])
def test_a_row_that_mixes_unlinked_sets_is_unseen(table, tmp_path, ending):
    table = table.assign(year=table.year % 4 + 10 * (table.firm % 3))
    lineal.fit(table, formula=f"y ~ x | c + year + firm {ending}").save(tmp_path / "model.json")
    model = lineal.load(tmp_path / "model.json")
    assert any("3 sets that no row links" in note for note in model.notes)
    new = table.assign(year=table.year.to_numpy()[::-1])
    mixed = new.year // 10 != new.firm % 3
    assert np.array_equal(np.isnan(model.predict(new, unseen="missing")), mixed)
    assert np.isfinite(model.predict(new, unseen="average")).all()
    assert model.evaluate(new, unseen="missing")["dropped_rows"] == mixed.sum()
    with pytest.raises(LinealError, match=r"No training rows link .*'year\[.*'firm\["):
        model.predict(new)


def test_a_very_large_category_nests_whatever_its_reference(table, monkeypatch):
    monkeypatch.setattr(absorbed, "ABSORB_ABOVE", 20)
    small = lineal.fit(table, formula="y ~ x + C(firm, ref=7)")
    large = lineal.fit(table, formula="y ~ x + z + C(firm)", cluster="year")
    close(large.f_test(small)["f"], large.test("z")["f"])
