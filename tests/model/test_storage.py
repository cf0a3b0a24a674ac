import json
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import lineal
from lineal import LinealError

SAVED = Path(__file__).parent / "saved"
FITS = {
    "plain": {"target": "price", "cv": 3, "test_size": 0.2},
    "formula": {"formula": "log(price) ~ poly(area, 2) + age * C(zone, ref='west')"},
    "robust": {"target": "price", "weights": "w", "cluster": "town"},
    "lasso": {"target": "price", "penalty": "lasso"},
    "descent": {"target": "price", "solver": "minibatch", "intercept": False},
}


@pytest.mark.parametrize("kind", FITS)
def test_a_model_round_trips_to_the_bit(shops, tmp_path, kind):
    model = lineal.fit(shops, **FITS[kind])
    model.save(tmp_path / "a.json")
    for loaded in (lineal.load(tmp_path / "a.json"), pickle.loads(pickle.dumps(model))):
        assert loaded.coefficients().equals(model.coefficients())
        assert (loaded.predict(shops) == model.predict(shops)).all()
        assert repr(loaded.stats) == repr(model.stats)
        assert str(loaded) == str(model)
        if model.method == "Least squares":
            assert loaded.intervals(shops).equals(model.intervals(shops))
        loaded.save(tmp_path / "b.json")
        assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert json.loads((tmp_path / "a.json").read_text(), parse_constant=pytest.fail)["version"] == 2


def test_only_an_updatable_file_holds_the_summary(shops, tmp_path):
    model = lineal.fit(shops, "price")
    model.save(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["summary"] is None
    with pytest.raises(LinealError, match="updatable"):
        lineal.load(tmp_path / "a.json").update(shops)


def test_saving_never_replaces_the_training_file(shops, tmp_path):
    shops.to_csv(tmp_path / "shops.csv", index=False)
    with pytest.raises(LinealError, match="input"):
        lineal.fit(tmp_path / "shops.csv", "price").save(tmp_path / "shops.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "a,b\n1,2", "no lineal model"),
        (lambda text: "{}", "no lineal model"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade"),
        (lambda text: text.replace('"estimate": ', '"estimate": 1', 1), "intercept"),
    ],
)
def test_bad_files_are_refused(shops, tmp_path, change, message):
    path = tmp_path / "a.json"
    lineal.fit(shops, "price").save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(LinealError, match=message):
        lineal.load(path)


def test_any_damaged_field_is_refused_or_harmless(shops, tmp_path):
    model, path = lineal.fit(shops, formula="price ~ area * zone"), tmp_path / "a.json"
    model.save(path, updatable=True)
    saved, expected, refused = json.loads(path.read_text()), model.predict(shops), 0
    owners = [saved, saved["terms"][1], *(v for v in saved.values() if isinstance(v, dict))]
    for owner, key in [(part, name) for part in owners for name in part]:
        intact = owner[key]
        for damage in (None, "x", [[]]):
            owner[key] = damage
            path.write_text(json.dumps(saved))
            refused += 1
            with suppress(LinealError):
                np.testing.assert_array_equal(lineal.load(path).predict(shops), expected)
                refused -= 1
        owner[key] = intact
    assert refused > 100


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"formula": "log(price) ~ area", "cluster": "town", "cv": 2, "test_size": 0.2},
        {"formula": "price ~ 1 | zone | area ~ age + w"},
        {"formula": "price ~ area", "loss": "quantile", "quantile": 0.3},
        {"formula": "price ~ area", "loss": "huber"},
    ],
)
def test_edited_stats_are_refused_or_printed(shops, tmp_path, options):
    path = tmp_path / "a.json"
    lineal.fit(shops, **options).save(path)
    saved, printed = json.loads(path.read_text()), 0
    owners = [saved["stats"], *(v for v in saved["stats"].values() if isinstance(v, dict))]
    for owner, key in [(part, name) for part in owners for name in part]:
        intact = owner[key]
        for edit in ({}, {key: None}, {key: "x"}, {key: []}, {key: 10**400}):
            owner.pop(key, None)
            owner.update(edit)
            path.write_text(json.dumps(saved))
            with suppress(LinealError):
                model = lineal.load(path)
                printed += bool(str(model) and model._repr_html_() and lineal.table([model]))
        owner[key] = intact
    assert printed > 10


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_files_of_every_released_format_keep_opening(path):
    """The files were fitted on `rows.csv`, and are never written again."""
    saved, model = json.loads(path.read_text("utf-8")), lineal.load(path)
    shown = [row for row in saved["terms"] if not (path.stem == "2-effects" and "[" in row["term"])]
    assert model.coef.tolist() == [row["estimate"] for row in shown]
    assert list(model.notes) == saved["notes"]
    scored = model.evaluate(SAVED / "rows.csv", scale="model")
    assert scored["mse"] == pytest.approx(saved["stats"]["mse"], rel=1e-9)
    assert model.target in str(model)
    if saved["uncertainty"] and "loss" not in saved["stats"] and path.stem != "2-effects":
        assert model.intervals(SAVED / "rows.csv").null_count().sum_horizontal().item() == 0
    if saved["summary"]:
        np.testing.assert_allclose(model.update(SAVED / "rows.csv").coef, model.coef)


@pytest.mark.parametrize("name", ["first.csv", "more.csv"])
def test_saving_an_update_replaces_none_of_its_files(shops, tmp_path, name):
    shops[:200].to_csv(tmp_path / "first.csv", index=False)
    shops[200:].to_csv(tmp_path / "more.csv", index=False)
    model = lineal.fit(tmp_path / "first.csv", "price").update(tmp_path / "more.csv")
    with pytest.raises(LinealError, match="input"):
        model.save(tmp_path / name)
