"""Each command gives what the library gives, or what NumPy does."""

import json
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lineal


def least_squares(frame):
    X = np.column_stack([np.ones(len(frame)), frame["a"], frame["b"], frame["side"] == "south"])
    coefficients = np.linalg.lstsq(X, frame["y"])[0]
    return coefficients, X @ coefficients


def test_reference_tables(shell, reference_data):
    for entry in json.loads((reference_data / "expected.json").read_text(encoding="utf-8")):
        path = str(reference_data / entry["file"])
        outcome = shell(shlex.join(["fit", path, *entry["arguments"], "--json"]))
        assert outcome.estimates.keys() == entry["estimates"].keys(), path
        for term, value in entry["estimates"].items():
            expected = None if value is None else pytest.approx(value, rel=1e-9)
            assert outcome.estimates[term] == expected, (path, term)
        for name in ("rows", "mse", "r2"):
            assert outcome.json["stats"][name] == pytest.approx(entry[name], rel=1e-10), path


def test_fit(shell, shops):
    outcome = shell("fit shops.csv -y y --json")
    coefficients, fitted = least_squares(shops)
    assert list(outcome.json) == ["coefficients", "stats", "notes"]
    assert list(outcome.estimates) == ["(intercept)", "a", "b", "side[south]"]
    assert list(outcome.estimates.values()) == pytest.approx(coefficients)
    assert outcome.json["stats"]["mae"] == pytest.approx(
        np.abs(fitted - shops["y"].to_numpy()).mean()
    )
    assert "side[south]" in shell("fit shops.csv -y y").out


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("-x a -x side --no-intercept", {"features": ["a", "side"], "intercept": False}),
        ("--exclude b --test-size 0.3 --seed 4", {"exclude": "b", "test_size": 0.3, "seed": 4}),
        (
            "--covariance HC3 --cv 3 --no-diagnose",
            {"covariance": "HC3", "cv": 3, "diagnose": False},
        ),
        ("--cluster side", {"cluster": "side"}),
        ("--positive", {"positive": True}),
        ("--penalty ridge --cv-rule 1se", {"penalty": "ridge", "cv_rule": "1se"}),
        (
            "--penalty elasticnet --alpha 0.5 --l1-ratio 0.2 --penalty-factor a=0 --no-standardize",
            {"penalty": "elasticnet", "alpha": 0.5, "l1_ratio": 0.2}
            | {"penalty_factors": {"a": 0}, "standardize": False},
        ),
        (
            "--solver minibatch --epochs 3 --learning-rate 0.01 --batch-size 7 --no-shuffle",
            {"solver": "minibatch", "epochs": 3, "learning_rate": 0.01}
            | {"batch_size": 7, "shuffle": False},
        ),
    ],
)
def test_fit_options_reach_the_library(shell, shops, line, keywords):
    printed = shell(f"fit shops.csv -y y --json {line}").json
    model = lineal.fit("shops.csv", "y", **keywords)
    assert printed["coefficients"] == model.coefficients().to_dicts()
    assert printed["stats"].keys() == model.stats.keys()


def test_reading_options(shell):
    Path("odd.txt").write_bytes("1|3,5\n2|5,5\n-9|0\nń|1\n3|7,5\n".encode("cp1250"))
    line = "--separator '|' --decimal , --na=-9 --na ń --encoding cp1250 --no-header"
    estimates = shell(f"fit odd.txt -y column_2 --json {line}").estimates
    assert estimates == pytest.approx({"(intercept)": 1.5, "column_1": 2})


def test_several_files_and_standard_input(shell, shops):
    shops[:50].write_csv("part-1.csv")
    shops[50:].write_csv("part-2.csv")
    whole = pytest.approx(shell("fit shops.csv -y y --json").estimates)
    assert shell("fit part-1.csv part-2.csv -y y --json").estimates == whole
    assert shell("fit part-*.csv -y y --json").estimates == whole
    piped = shell("fit - -y y --json --report page.html", Path("shops.csv").read_bytes())
    assert piped.estimates == whole
    assert "side[south]" in Path("page.html").read_text(encoding="utf-8").replace("<wbr>", "")


def test_undefined_figures_are_null(shell):
    printed = shell("fit - -y y --json", b"x,y\n1,2\n2,5\n").json
    assert printed["coefficients"][1]["std_error"] is None
    assert printed["stats"]["adjusted_r2"] is None


def test_a_note_is_not_repeated_as_a_warning(shell):
    outcome = shell("fit - -y y", b"x,y\n1,2\n2,5\n,1\n3,6\n4,9\n")
    assert "dropped" in outcome.out.lower()
    assert outcome.err == ""


def test_groups(shell, shops):
    south = shops.filter(side="south")
    slope = np.polyfit(south["a"], south["y"], 1)[0]
    line = "fit shops.csv -y y -x a --by side"
    assert shell(f"{line} -o groups.parquet").out == ""
    table = pl.read_parquet("groups.parquet")
    assert table.filter(side="south", term="a")["estimate"].item() == pytest.approx(slope)
    assert shell(f"{line} --json").json["coefficients"] == table.to_dicts()
    assert "south" in shell(line).out


def test_predict_keeps_rows_and_text(shell, saved):
    outcome = shell("predict model.json -", b"code,side,b,a\n007,north,0,0.0\n008,south,,1\n")
    header, first, second = outcome.out.splitlines()
    assert header == "code,side,b,a,prediction"
    assert first.startswith("007,north,0,0.0,")
    assert float(first.split(",")[-1]) == pytest.approx(saved["coefficients"][0]["estimate"])
    assert second == "008,south,,1,"
    assert outcome.err.startswith("Warning: ")
    assert outcome.err.count("\n") == 1


def test_predict_intervals(shell, saved, shops):
    table = shell("predict model.json shops.csv --intervals --level 0.5").table
    expected = lineal.load("model.json").intervals(shops, 0.5)
    assert table.columns == [*shops.columns, *expected.columns]
    assert table["prediction"].to_numpy() == pytest.approx(least_squares(shops)[1])
    assert table["low"].to_numpy() == pytest.approx(expected["low"].to_numpy())


def test_unseen_levels(shell, saved):
    east = b"a,b,side,y\n0,0,east,1\n"
    refused = shell("predict model.json -", east)
    assert (refused.status, refused.out) == (1, "")
    assert "'east'" in refused.err
    assert "--unseen" in refused.err
    assert shell("predict model.json - --unseen missing", east).table["prediction"].item() is None
    assert shell("evaluate model.json - --unseen average --json", east).json["rows"] == 1


def test_scale(shell):
    rows = b"x,y\n0,1\n1,10\n2,100\n"
    assert shell("fit - --formula 'log(y) ~ x' --save model.json", rows).status == 0
    for scale, expected in (("original", 100), ("model", np.log(100))):
        table = shell(f"predict model.json - --scale {scale}", rows).table
        assert table["prediction"][2] == pytest.approx(expected)


def test_evaluate_and_metrics(shell, saved, shops):
    mse = np.mean((least_squares(shops)[1] - shops["y"].to_numpy()) ** 2)
    assert shell("evaluate model.json shops.csv --json").json["mse"] == pytest.approx(mse)
    assert "rmse" in shell("evaluate model.json shops.csv").out.lower()
    rows = b"t,p,w\n1,2,3\n5,2,1\n"
    scores = shell("metrics - --actual t --predicted p --weights w --json", rows).json
    assert (scores["mae"], scores["mse"]) == pytest.approx((1.5, 3))


def test_compare(shell, shops):
    line = "compare shops.csv -y y --test-size 0.2 --epochs 4 --sgd-epochs 2 --batch-size 8"
    rows = shell(f"{line} --json --plot losses.png").json["solvers"]
    epochs = {row["solver"]: row["epochs"] for row in rows}
    assert epochs == {"exact": None, "batch": 4, "minibatch": 4, "sgd": 2}
    assert all(row["mse"] >= rows[0]["mse"] * (1 - 1e-12) and row["test_mse"] for row in rows)
    assert Path("losses.png").read_bytes().startswith(b"\x89PNG")


def test_update_and_show(shell, shops):
    shops[:40].write_csv("first.csv")
    shops[40:80].write_csv("second.csv")
    shops[80:].write_csv("third.csv")
    shell("fit first.csv -y y --save 1.json --updatable")
    shell("update 1.json second.csv --save 2.json")
    updated = shell("update 2.json third.csv --save 3.json --no-updatable --json")
    assert list(updated.estimates.values()) == pytest.approx(least_squares(shops)[0])
    assert shell("show 3.json --json").json == updated.json
    assert "--updatable" in shell("update 3.json first.csv").err


def test_scheduler(shell, shops):
    import distributed

    local = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        outcome = shell(f"fit shops.csv -y y --json --scheduler {cluster.scheduler_address}")
    assert list(outcome.estimates.values()) == pytest.approx(least_squares(shops)[0])


@pytest.fixture
def without_plots(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)


def test_demo_takes_a_new_folder_each_time(shell, without_plots):
    Path("lineal-demo").mkdir()
    outcome = shell("demo")
    assert outcome.status == 0, outcome.err
    assert "$ cd lineal-demo-2\n" in outcome.out
    assert "$ lineal compare houses.csv" in outcome.out
    assert "--plot" not in outcome.out
    assert not list(Path("lineal-demo").iterdir())
    assert shell("demo lineal-demo-2").status == 1


def test_demo_where_no_folder_can_be_made(shell, without_plots, tmp_path, monkeypatch):
    make = os.mkdir

    def refuse_here(path, *arguments):
        if not os.path.isabs(path):
            raise PermissionError(path)
        make(path, *arguments)

    monkeypatch.setattr("os.mkdir", refuse_here)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert shell("demo").status == 0
    assert len(list(tmp_path.glob("lineal-demo-*/model.json"))) == 1


def test_a_missing_extra_is_refused_before_the_fit(shell, shops, without_plots):
    outcome = shell("fit shops.csv -y y --report page.html --save model.json")
    assert outcome.status == 1
    assert ".[plot]" in outcome.err
    assert not Path("model.json").exists()


def test_a_saved_model_reports_with_the_new_files_options(shell, saved):
    rows = Path("shops.csv").read_bytes() + b"unknown,1,north,1\n"
    assert shell("show model.json - --report page.html", rows).status == 1
    assert shell("show model.json - --report page.html --na unknown", rows).status == 0
