"""Effects that are absorbed after `|`, against the same models written with indicators."""

import json

import numpy as np
import polars as pl
import pytest

import lineal
from lineal import LinealError, LinealWarning
from lineal.summary import linked_solver

SLOPES = "y ~ x + z + kind"


def panel(rng, people=150, firms=12, years=5, movers=0.3, chain=False):
    """An unbalanced panel with no singleton. In a chain, people move only to the next firm."""
    person = np.repeat(np.arange(people), rng.integers(2, 7, people))
    rows, home = len(person), person % firms
    away = np.minimum(home + 1, firms - 1) if chain else rng.integers(0, firms, rows)
    moves = rng.random(rows) < movers
    if chain:  # the last row of the first person of each firm
        moves = (person < firms) & (person != np.roll(person, -1))
    firm, year = np.where(moves, away, home), rng.integers(0, years, rows)
    x = rng.standard_normal(rows) + np.sin(person) + firm / 3
    z = rng.standard_normal(rows) + year
    y = 2 * x - z + np.cos(person) + np.sqrt(firm) + year**2 + rng.standard_normal(rows)
    columns = {"person": person, "firm": firm, "year": year, "kind": rng.choice([*"abc"], rows)}
    table = pl.DataFrame({**columns, "x": x, "z": z, "w": rng.random(rows) + 0.1, "y": y})
    return table[rng.permutation(rows)]


def with_indicators(table, effects, slopes=SLOPES, **options):
    return lineal.fit(table, formula=" + ".join([slopes, *map("C({})".format, effects)]), **options)


def absorbed(table, effects, slopes=SLOPES, **options):
    return lineal.fit(table, formula=f"{slopes} | {' + '.join(effects)}", **options)


def assert_same_fit(model, dense, table, columns=("estimate", "std_error")):
    theirs = dense.coefficients().filter(pl.col("term").is_in(model.terms))
    assert theirs["term"].to_list() == list(model.terms)
    np.testing.assert_allclose(model.coefficients()[columns], theirs[columns], rtol=1e-10)
    expected = dense.predict(table)
    np.testing.assert_allclose(model.predict(table), expected, atol=1e-10 * expected.std(), rtol=0)


@pytest.mark.parametrize("effects", [["person"], ["year", "person"], ["firm", "person", "year"]])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"covariance": "HC3", "weights": "w"}])
def test_absorbed_effects_equal_indicators(rng, effects, options):
    table = panel(rng)
    model, dense = absorbed(table, effects, **options), with_indicators(table, effects, **options)
    assert model.terms == ("x", "z", "kind[b]", "kind[c]")
    assert_same_fit(model, dense, table)
    np.testing.assert_allclose(model.diagnostics(table), dense.diagnostics(table), atol=1e-8)
    for name in ("rank", "r2", "adjusted_r2", "mae", "aic", "breusch_pagan"):
        assert model.stats[name] == pytest.approx(dense.stats[name], rel=1e-9)
    alone = with_indicators(table, effects, "y ~ 1", **options)
    assert model.stats["within_r2"] == pytest.approx(1 - dense.stats["mse"] / alone.stats["mse"])


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("way", ["_conjugate_gradients", "_refine"])
def test_a_chain_of_firms_keeps_ten_digits(rng, monkeypatch, weights, way):
    table, effects = panel(rng, 400, 200, chain=True), ["person", "firm", "year"]
    monkeypatch.setattr(linked_solver, "_factorising_work", lambda _: 1e12 * (way != "_refine"))
    used, attempt = [], getattr(linked_solver, way)
    monkeypatch.setattr(linked_solver, way, lambda *given: used.append(1) or attempt(*given))
    model = absorbed(table, effects, weights=weights)
    assert used
    assert_same_fit(model, with_indicators(table, effects, weights=weights), table)


@pytest.mark.parametrize("chain", [False, True])
def test_a_slope_that_the_effects_explain_is_aliased_and_one_they_nearly_do_is_not(rng, chain):
    table = panel(rng, 200, 100 if chain else 12, chain=chain)
    age = pl.col("year") * 0.1 + pl.col("person").sin() + pl.col("firm").sqrt()
    table = table.with_columns(age=age, near=age + 1e-6 * rng.standard_normal(len(table)))
    effects = ["person", "firm", "year"]
    with pytest.warns(LinealWarning, match=r"Aliased.*'age'.*'person'"):
        model = absorbed(table, effects, "y ~ age + x", weights="w")
    assert model.coefficients()["estimate"][0] is None
    assert model.coef[1] == pytest.approx(absorbed(table, effects, "y ~ x", weights="w").coef[0])
    model, dense = (fit(table, effects, "y ~ near + x") for fit in (absorbed, with_indicators))
    np.testing.assert_allclose(model.coef, dense.coef[:2], rtol=1e-10)


@pytest.mark.filterwarnings("ignore:Aliased")
def test_disconnected_sets_and_effects_that_repeat_each_other(rng):
    table = panel(rng, movers=0).with_columns(half=pl.col("year") // 3)
    effects = ["person", "firm", "year", "half"]
    model = absorbed(table, effects)
    assert any("12 sets that no row links" in note for note in model.notes)
    assert_same_fit(model, with_indicators(table, effects), table, ["estimate"])
    assert model.stats["rank"] == 4 + 1 + 149 + 11 + 4 + 1


@pytest.mark.parametrize("weight", [None, 0.1])
def test_long_sums_of_equal_values_do_not_keep_the_effects_from_settling(rng, weight):
    """A balanced panel has a closed form. Here its years are also repeated by their halves."""
    person, year = np.divmod(np.arange(120_000), 4)
    x, y = np.array([rng.random(len(year)) < 0.7 - year / 9, rng.random(len(year))])
    table = pl.DataFrame({"person": person, "year": year, "half": year // 2, "x": x, "y": y})
    weights = weight and np.full(len(year), weight)
    model = absorbed(table, ["person", "year", "half"], "y ~ x", weights=weights)
    x, y = (v - v.mean(0) - v.mean(1)[:, None] + v.mean() for v in np.reshape([x, y], (2, -1, 4)))
    assert model.coef[0] == pytest.approx((x * y).sum() / (x * x).sum(), rel=1e-10)


def test_an_offset_costs_no_digit(rng):
    table = panel(rng).with_columns(pl.col("x").mul(64).round() / 64)
    models = [
        absorbed(table.with_columns(pl.col("x") + offset), ["person", "firm"], cluster="firm")
        for offset in (0, 2.0**40)
    ]
    np.testing.assert_allclose(*(m.coefficients()[:, 1:3] for m in models), rtol=1e-10)


@pytest.mark.parametrize("source", ["frame", "files", "dask"])
@pytest.mark.parametrize("options", [{"cluster": "firm"}, {"weights": "w"}])
def test_singletons_are_dropped_until_none_is_left(rng, tmp_path, source, options):
    table, effects = panel(rng), ["person", "firm", "year"]
    # Only person 900 is alone at first. Each row that goes leaves the next one alone.
    more = {"person": [900, 901, 901, 902, 902], "firm": [90, 90, 91, 91, 0]}
    data = pl.concat([table[:5].with_columns(pl.DataFrame(more)), table])
    if source != "frame":
        for index in range(3):
            data[index::3].write_parquet(tmp_path / f"{index}.parquet")
        data = tmp_path
    if source == "dask":
        data = pytest.importorskip("dask.dataframe").read_parquet(tmp_path)
    model, clean = absorbed(data, effects, **options), absorbed(table, effects, **options)
    assert (model.stats["singletons"], model.stats["rows"]) == (5, len(table))
    assert any("5 singletons" in note for note in model.notes)
    assert_same_fit(model, clean, table)
    assert model.stats["r2"] == pytest.approx(clean.stats["r2"])


def test_a_frequency_weight_counts_its_rows_against_singletons(rng):
    table = panel(rng).with_columns(n=pl.int_range(pl.len()) % 2 + 1)
    table = pl.concat([table, table[:2].with_columns(person=pl.Series([900, 901]))])
    model = absorbed(table, ["person", "year"], weights="n", weight_type="frequency")
    repeated = absorbed(pl.concat([table, table.filter(n=2)]), ["person", "year"])
    assert model.stats["singletons"] == repeated.stats["singletons"] == 1
    assert_same_fit(model, repeated, table[:-2])
    with pytest.raises(LinealError, match="fit every row exactly"):
        absorbed(table.with_row_index(), ["index"])


def test_the_listed_effects_add_up_to_predictions_after_saving_too(rng, tmp_path):
    table = panel(rng).with_columns(half=pl.col("firm") % 2)
    fitted = absorbed(table, ["half^year", "person"], "y ~ x")
    fitted.save(tmp_path / "m.json")
    model = lineal.load(tmp_path / "m.json")
    assert (model.predict(table) == fitted.predict(table)).all()
    assert model.coefficients().equals(fitted.coefficients())
    effects = model.effects()
    assert effects["level"][:13].to_list()[4:] == ["0^4", *(f"1^{k}" for k in range(5)), *"012"]
    value = dict(effects["level", "estimate"].rows())
    rows = table["half", "year", "person", "x"].rows()
    total = [value[f"{a}^{b}"] + value[str(c)] + model.coef[0] * x for a, b, c, x in rows]
    np.testing.assert_allclose(model.predict(table), total, atol=1e-10)
    assert effects[10:].select(pl.col("estimate").dot("weight")).item() == pytest.approx(
        0, abs=1e-9
    )
    assert "Absorbed: half^year (10 levels); person (150 levels)" in repr(model)
    for refused in (model.intervals, model.update):
        with pytest.raises(LinealError, match=r"[Aa]bsorbed effects"):
            refused(table)
    with pytest.raises(LinealError, match="absorbed effects cannot be updated"):
        fitted.save(tmp_path / "m.json", updatable=True)


def test_intervals_and_held_out_rows_beside_one_effect(rng):
    table = panel(rng)
    model, dense = (f(table, ["firm"], test_size=0.2, cv=3) for f in (absorbed, with_indicators))
    np.testing.assert_allclose(model.intervals(table), dense.intervals(table), atol=1e-9)
    for part in ("test", "cv"):
        assert model.stats[part]["mse"] == pytest.approx(dense.stats[part]["mse"])


def test_instruments_beside_effects(rng):
    table = panel(rng).with_columns(v=pl.col("x") + pl.col("w"))
    model = lineal.fit(table, formula="y ~ z | person + year | x ~ v + kind")
    dense = lineal.fit(table, formula="y ~ z + C(person) + C(year) | x ~ v + kind")
    assert_same_fit(model, dense, table)
    assert 0 < model.stats["within_r2"] < model.stats["r2"]


def test_published_panel_studies(reference_data):
    folder = reference_data / "research"
    studies = json.loads((folder / "expected.json").read_text())
    panels = [own for own in studies if own["file"] in ("grunfeld.csv", "produc.csv")]
    panels = [own for own in panels if "|" in own["lineal"]["formula"]]
    assert len(panels) >= 4
    for study in panels:
        model, expected = lineal.fit(folder / study["file"], **study["lineal"]), study["result"]
        for name in ("estimate", "std_error"):
            np.testing.assert_allclose(model.coefficients()[name], expected[name], rtol=1e-8)
        assert model.stats["within_r2"] == pytest.approx(expected["within_r2"], rel=1e-8)
        assert (model.stats["rows"], model.record.uncertainty.test_df) == (
            expected["rows"],
            expected["t_df"],
        )
