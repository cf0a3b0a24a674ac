import io

import numpy as np
import pytest

import lineal
from lineal import LinealError, LinealWarning


@pytest.fixture(scope="module")
def houses():
    return lineal.datasets.california_housing()


def test_table_holds_each_models_errors(houses):
    with pytest.warns(LinealWarning, match="not converged"):
        comparison = lineal.compare(houses, "MedHouseVal", batch={"epochs": 2})
    table, y = comparison.table(), houses["MedHouseVal"].to_numpy()
    assert table["solver"].to_list() == ["exact", "batch", "minibatch", "sgd"]
    assert table["epochs"][:2].to_list() == [None, 2]
    for row in table.to_dicts():
        errors = comparison.models[row["solver"]].predict(houses) - y
        assert row["mae"] == pytest.approx(np.abs(errors).mean())
        assert row["mse"] == pytest.approx((errors**2).mean())
        assert row["gap"] == pytest.approx(row["mse"] / table["mse"][0] - 1, abs=1e-12)


def test_a_stream_is_read_once_and_split_alike(houses):
    stream = io.BytesIO(houses.head(2000).write_csv(separator=";").encode())
    table = lineal.compare(stream, "MedHouseVal", test_size=0.25, separator=";").table()
    assert table["test_rmse"][1] == pytest.approx(table["test_rmse"][0], rel=1e-5)
    assert table["gap"].max() <= 1e-3


def test_arrays(rng):
    X = rng.normal(size=(200, 3))
    assert lineal.compare(X, X[:, 0] + rng.normal(size=200)).table()["gap"].max() <= 1e-3


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"epochs": 3}, "epochs"),
        ({"penalty": "ridge"}, "penalty"),
        ({"sgd": {"rate": 1}}, "sgd"),
        ({"sgd": {"epochs": 0}}, "epochs"),
    ],
)
def test_refusals(houses, options, name):
    with pytest.raises(LinealError, match=name):
        lineal.compare(houses, "MedHouseVal", **options)


def test_one_warning_says_each_thing_once(rng):
    X = rng.normal(size=(200, 3))
    X[5, 0] = np.nan
    with pytest.warns(LinealWarning) as caught:
        lineal.compare(X, rng.normal(size=200), batch={"epochs": 1})
    (message,) = (str(warning.message) for warning in caught)
    assert message.count("Dropped") == 1
    assert "Batch gradient descent has not converged" in message


def test_a_comparison_prints_as_its_table(rng):
    lines = str(lineal.compare(rng.normal(size=(50, 2)), rng.normal(size=50))).splitlines()
    assert [line.split()[0] for line in lines[2:-1]] == ["exact", "batch", "minibatch", "sgd"]


def test_each_loss_wins_on_its_own_error(rng):
    x = rng.normal(size=300)
    table = {"x": x, "y": x + rng.exponential(size=300) ** 2, "shop": np.arange(300) % 10}
    found = lineal.compare(table, "y", losses=True, split_by="shop", cv=3).table()
    assert found["loss"].to_list() == ["mse", "mae", "huber"]
    assert (found["mse"].arg_min(), found["mae"].arg_min()) == (0, 1)
    alone = lineal.fit(table, "y", loss="mae", split_by="shop", cv=3)
    assert found["cv_rmse"][1] == alone.stats["cv"]["rmse"]
