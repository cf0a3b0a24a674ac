"""The notes name the real trouble, and give no advice that would mislead."""

import numpy as np
import pytest

import lineal


def notes(*arguments, **options):
    return " ".join(lineal.fit(*arguments, **options).notes)


@pytest.mark.parametrize("seed", range(5))
def test_random_walks_have_serial_correlation(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 500)).cumsum(axis=1)
    said = notes({"x": x, "y": y}, "y")
    assert "serial correlation" in said and "HC3" not in said


@pytest.mark.parametrize("split", [{"test_size": 0.2, "time": "day"}, {"cv": 4}])
def test_predictions_far_outside_the_training_range(rng, split):
    x, z = rng.normal(size=(2, 200))
    table = {"x": np.append(x[:-1], 900), "near": z + rng.normal(size=200) / 100, "z": z}
    said = notes(table | {"y": x + z, "day": range(200)}, formula="y ~ x + near + z", **split)
    assert "do not hold" in said and "range of 'x'." in said and "Predictions hold" not in said


@pytest.mark.parametrize("rows", [40, 400, 4000])
def test_a_few_gross_outliers_are_named(rng, rows):
    x = rng.normal(size=rows)
    y = x + rng.normal(size=rows)
    y[[4, 17, 30]] += [60, -55, 70]
    said = notes({"x": x, "y": y}, "y")
    assert "Rows 5, 18, 31 lie far" in said and 'loss="huber"' in said


@pytest.mark.parametrize("rows", [12, 100, 5000])
def test_well_behaved_rows_get_no_note(rows):
    tables = (
        dict(zip("xy", np.random.default_rng(seed).normal(size=(2, rows)), strict=True))
        for seed in range(20)
    )
    assert [
        said for table in tables if "far from" in (said := notes(table, "y")) or "serial" in said
    ] == []


def test_a_panel_is_not_told_to_use_ridge(rng):
    firm = np.repeat(np.arange(40), 3)
    x = firm + rng.normal(size=120) / 2
    assert "ridge" not in notes(
        {"firm": firm, "x": x, "y": rng.normal(size=120)}, formula="y ~ x + C(firm)"
    )


def test_an_interval_for_a_new_row_follows_its_weight(rng):
    x, w = rng.normal(size=500), rng.uniform(1, 9, 500)
    model = lineal.fit({"x": x, "w": w, "y": x + rng.normal(size=500) / w**0.5}, "y", weights="w")
    bounds = model.intervals({"x": [0, 0, 0, 0], "w": [1, 4, None, 0]})
    expected = 1.96 / np.sqrt([1, 4, w.mean(), w.mean()])
    np.testing.assert_allclose(bounds["high"] - bounds["prediction"], expected, rtol=0.1)
    assert model.intervals({"x": [0]}).row(0) == pytest.approx(bounds.row(2))
