import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lineal


def test_rolling_from_standard_input_with_a_gap(shell, shops):
    shops[30, "y"] = None
    done = shell("rolling - -y y --window 20 --min-rows 9 --by side", shops.write_csv().encode())
    with pytest.warns(lineal.LinealWarning):
        expected = lineal.fit_rolling(shops, "y", window=20, min_rows=9, by="side")
    assert_frame_equal(done.table, shops.select("side").hstack(expected))
    assert "Dropped 1" in done.err
    assert "--half-life" in shell("rolling shops.csv -y y --window 9 --half-life 3").err


def test_rolling_names_each_rows_group_and_time(shell, shops):
    shops.with_columns(day=pl.int_range(pl.len()).reverse()).write_csv("shops.csv")
    table = shell("rolling shops.csv -y y -x a --by SIDE --time day").table
    assert table.columns[:4] == ["side", "day", "(intercept)", "a"]
    assert table["day"].to_list() == list(range(shops.height))[::-1]
    as_a_term = shell("rolling shops.csv -y y -x day --time day").table
    assert as_a_term.columns[:2] == ["(intercept)", "day"]


def test_several_targets(shell, shops, tmp_path):
    shops.rename({"a": "../a"}).write_csv("shops.csv")
    printed = shell("fit shops.csv -y y -y ../a --json --save 'm-{target}.json'").json
    assert list(printed) == ["y", "../a"]
    assert printed["y"]["notes"] == shell("fit shops.csv -y y --exclude ../a --json").json["notes"]
    assert lineal.load("m-___a.json").coef == pytest.approx(lineal.fit(shops.drop("y"), "a").coef)
    assert "{target}" in shell("fit shops.csv -y y -y b --save m.json").err
    assert "--by" in shell("fit shops.csv -y y -y b --by side").err
    shell("fit shops.csv -y y -y b --formula '~ side' --save 'f-{target}.json' --updatable")
    assert lineal.load("f-b.json").coef == pytest.approx(lineal.fit(shops, formula="b ~ side").coef)
    assert "one target" in shell("rolling shops.csv -y y -y b").err


def test_update_with_decay(shell, shops):
    shell("fit shops.csv -y y --save m.json --updatable")
    shops.with_columns(y=pl.col("y") + 3).write_csv("later.csv")
    moved = shell("update m.json later.csv --decay 0.5 --json").estimates["(intercept)"]
    assert moved == pytest.approx(lineal.load("m.json").intercept + 2)
