"""Missing categories, spellings and declared orders, through `fit`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineal
from lineal import LinealError, LinealWarning, threads
from lineal.data.coded import coded
from lineal.data.columns.levels import factorise
from lineal.data.encoding import first_rows
from lineal.data.encoding.categories import factor_of
from lineal.data.readers import memory
from lineal.data.readers.opening import open_table
from lineal.data.reading import Reading
from lineal.design.levels import merged_order
from tests.columns.support import encoded

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")


def table(cells, repeats=4):
    rng, cells = np.random.default_rng(1), list(cells) * repeats
    return {"x": rng.normal(size=len(cells)), "c": cells, "y": rng.normal(size=len(cells))}


def levels(cells, **options):
    """The rows of each level."""
    fitted = encoded({"c": cells}, intercept=False, categorical=("c",), **options)
    return {term[2:-1]: sum(column) for term, column in fitted.columns.items()}


def saved_and_opened(model, tmp_path):
    model.save(tmp_path / "model.json", updatable=True)
    return lineal.load(tmp_path / "model.json")


GAPPED = ["a", "b", "a", None, "b", "a"]


@pytest.mark.parametrize("options", [{"formula": "y ~ x + c"}, {"target": "y", "missing": "drop"}])
@pytest.mark.parametrize("cells", [GAPPED, [1, 2, 1, None, 2, 1]])
def test_a_missing_category_drops_its_row_now_and_later(options, cells, tmp_path):
    frame = pl.DataFrame(table(cells, 2))
    with pytest.warns(LinealWarning, match="Dropped 2 of 12 rows .* 2 in 'c'"):
        model = saved_and_opened(lineal.fit(frame, categorical="c", **options), tmp_path)
    whole = frame.drop_nulls()
    matrix = np.c_[np.ones(10), whole["x"], whole["c"] == cells[1]]
    np.testing.assert_allclose(model.coef, np.linalg.lstsq(matrix, whole["y"])[0][1:])
    assert np.isnan(model.predict(frame)).tolist() == frame["c"].is_null().to_list()
    assert model.update(frame).stats["rows"] == 20


@pytest.mark.parametrize(
    "options", [{"target": "y"}, {"formula": "y ~ x + c", "missing": "indicator"}]
)
def test_a_missing_category_can_be_a_level(options):
    model = lineal.fit(data := table(GAPPED, 2), **options)
    assert list(model.terms) == ["x", "c[b]", "c[(missing)]"]
    assert ("no value in 2 rows" in " ".join(model.notes)) == ("missing" not in options)
    assert np.isfinite(model.predict(data)).all()
    assert model.update(data).stats["rows"] == 24


def test_a_missing_category_can_be_an_error():
    with pytest.raises(LinealError, match="'c' has no value in row 4"):
        lineal.fit(table(GAPPED), formula="y ~ x + c", missing="error")
    with pytest.raises(LinealError, match="'c' has no value in row 4"):
        lineal.fit(table("ab"), "y", missing="error").update(table(GAPPED))


def test_a_mostly_missing_category_is_left_out_as_a_number_is():
    assert list(lineal.fit(table(["a", "b", None, "NA", None]), formula="y ~ .").terms) == ["x"]


@pytest.mark.parametrize("word", ["NA", "N/A", "n/a", "null", "NULL", "NaN", "#N/A", "<NA>"])
@pytest.mark.parametrize("options", [{"target": "y"}, {"formula": "y ~ x + c"}])
def test_na_among_words_is_missing(word, options, tmp_path):
    frame = pl.DataFrame(table(["large", "small", None, "large"]))
    frame.write_csv(path := tmp_path / "r.csv", null_value=word)
    of_frame, of_file = lineal.fit(frame, **options), lineal.fit(path, **options)
    assert of_file.terms == of_frame.terms
    np.testing.assert_allclose(of_file.coef, of_frame.coef)
    np.testing.assert_allclose(of_frame.predict(path), of_frame.predict(frame))


def test_words_that_only_look_missing():
    assert levels(["ZA", "NA", "US", "N/A"]) == {"NA": 1, "US": 1, "ZA": 1, "(missing)": 1}
    assert levels(["ZA", "NA"] * 9 + ["other"]) == {"ZA": 9, "other": 1, "(missing)": 9}
    assert levels(["None", "Na", "Nan", "-", "K"]).keys() == {"None", "Na", "Nan", "-", "K"}
    assert levels(["ZA", "NA"], na=("NA",)) == {"ZA": 1, "(missing)": 1}


def test_the_code_na_is_predicted_alone(tmp_path):
    model = saved_and_opened(lineal.fit(table(["AO", "NA"]), formula="y ~ c"), tmp_path)
    assert model.predict({"c": ["NA"]})[0] == pytest.approx(model.intercept + model.coef[0])


@given(
    st.permutations(["york"] * 3 + ["York", "YORK", "York.", "Ｙｏｒｋ", "Bath", "BATH"]),
    st.integers(1, 9),
)
def test_spellings_are_one_level_in_any_order(cells, size):
    assert levels(cells, size=size) == {"Bath": 2, "york": 7}


def test_spellings_in_prediction_and_updates(tmp_path):
    data, clean = table(["York", "york", "YORK", "York.", "Bath"]), table(["York"] * 4 + ["Bath"])
    model, expected = saved_and_opened(lineal.fit(data, "y"), tmp_path), lineal.fit(clean, "y")
    assert list(model.terms) == ["x", "c[York]"] and "several ways" in " ".join(model.notes)
    np.testing.assert_allclose(
        model.predict(table(["york", "YORK.", "bath"])),
        expected.predict(table(["York", "York", "Bath"])),
    )
    updated = model.update(table(["bath", "bath", "Leeds", "Leeds", "LEEDS"]))
    assert list(updated.terms) == ["x", "c[Leeds]", "c[York]"]
    assert np.isfinite(updated.predict(table(["LEEDS"]))).all()


def test_spellings_among_very_many_levels():
    towns = [f"Town {number}" for number in range(1500)]
    assert levels([*towns, "TOWN 7"], size=400) == dict.fromkeys(towns, 1) | {"Town 7": 2}


@pytest.mark.parametrize(
    "cells",
    [["AA", "Aa", "aa"], ["a", "A", "b"], ["xK9q", "xk9q", "other"], ["aBcD", "abcd", "zZyy"]],
)
def test_meant_case_stays_apart_until_the_option_settles_it(cells):
    with pytest.warns(LinealWarning, match="differ only in letter case.*spellings="):
        assert len(lineal.fit(table(cells), "y").terms) == 3
    assert len(levels(cells, spellings="join")) == len(set(map(str.lower, cells)))
    assert "letter case" not in encoded({"c": cells}, spellings="keep").notes


def test_spellings_can_be_kept():
    model = lineal.fit(table(["York", "york", "Bath"]), "y", spellings="keep")
    assert list(model.terms) == ["x", "c[York]", "c[york]"]
    with pytest.raises(LinealError, match="did not see"):
        model.predict(table(["BATH"]))


@pytest.mark.parametrize("source", ["pandas", "polars", "parquet"])
def test_a_declared_order_sets_the_reference(source, tmp_path):
    order, data = ["low", "unused", "mid", "high"], table(["high", "mid", "low"])
    frame = pd.DataFrame(data | {"c": pd.Categorical(data["c"], order, ordered=True)})
    frame.to_parquet(path := tmp_path / "t.parquet")
    enum = pl.DataFrame(data).cast({"c": pl.Enum(order)})
    model = lineal.fit({"pandas": frame, "polars": enum, "parquet": path}[source], "y")
    assert list(saved_and_opened(model, tmp_path).terms) == ["x", "c[mid]", "c[high]"]
    assert list(model.update(table(["unused"])).terms) == ["x", "c[unused]", "c[mid]", "c[high]"]


def test_orders_of_several_files_are_merged():
    assert merged_order([["mid", "high"], ["low", "mid"]]) == ["low", "mid", "high"]
    assert merged_order([["b", "d"], ["a", "c", "d"]]) == ["a", "b", "c", "d"]
    assert merged_order([["b", "a"], ["a", "b"]]) == ["a", "b"]


def test_a_categorical_of_integers_is_a_category():
    data = table([10, 20, 30])
    model = lineal.fit(data | {"c": pd.Categorical(data["c"])}, "y")
    assert list(model.terms) == ["x", "c[20]", "c[30]"]


@pytest.mark.parametrize("gap", [None, np.nan, "NA"])
def test_missing_cluster_labels_are_refused(gap):
    frame = pd.DataFrame(table(["north", "south", "east", gap]))
    with pytest.raises(LinealError, match="no value for `cluster`"):
        lineal.fit(frame, "y", cluster="c")
    with pytest.raises(LinealError, match="no value for `cluster`"):
        lineal.fit(frame[["x", "y"]], "y", cluster=frame["c"])


@pytest.mark.parametrize("words", [("yes", "no"), ("Y", "N"), ("T", "F"), ("Yes", "NO")])
def test_a_target_of_yes_and_no(words, tmp_path):
    data = table("ab", 10)
    ones = data["y"] > 0
    worded = data | {"y": np.where(ones, *words)}
    model, expected = lineal.fit(worded, "y"), lineal.fit(data | {"y": ones * 1.0}, "y")
    np.testing.assert_allclose(model.coef, expected.coef)
    assert f"read as 1 for '{words[0]}'" in " ".join(model.notes)
    assert saved_and_opened(model, tmp_path).update(worded).stats["rows"] == 40


@pytest.mark.parametrize("words", [("M", "F"), ("T", "N"), ("alive", "dead")])
def test_a_target_of_two_other_words(words):
    with pytest.raises(LinealError, match="write it as 1 or yes"):
        lineal.fit(table("ab") | {"y": list(words) * 4}, "y")


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Boolean, pl.Date, pl.String])
@pytest.mark.parametrize("categorical", [(), ("^a$",)])
def test_a_name_is_never_a_pattern(dtype, categorical):
    column = pl.Series([0, 1, None, 1, 0, 1]).cast(dtype).alias("^a$")
    frame = pl.DataFrame([column, pl.Series("y", [1, 3, 0, 3, 1, 3])])
    model = lineal.fit(frame, "y", categorical=categorical, missing="drop")
    assert model.coef == pytest.approx([2])


@pytest.mark.parametrize("dtype", ["object", "string[python]", "string[pyarrow]", "category"])
def test_pandas_text_reads_as_it_does_in_polars(rng, dtype):
    choices = ["Bath", "York", "york ", "a\0b", "a\0c", "", "2. Married", None]
    # Half of the cells are objects of their own, and half share theirs with other cells.
    cells = [choices[place] for place in rng.integers(len(choices), size=200)]
    cells[::2] = [cell and cell.encode().decode() for cell in cells[::2]]
    y = rng.normal(size=200)
    if dtype == "category":  # Left to find the levels, old pandas cuts each text at a NUL.
        dtype = pd.CategoricalDtype(sorted(choices[:-1]))
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=dtype), "y": y})[::-1]
    ours, theirs = lineal.fit(frame, "y"), lineal.fit(pl.DataFrame({"x": cells, "y": y}), "y")
    assert len(ours.terms) == len(theirs.terms) == 5
    np.testing.assert_allclose(ours.predict(frame)[::-1], theirs.predict({"x": cells}), atol=1e-12)


def test_a_long_column_of_many_texts_keeps_each_cell(rng):
    cells = [f"p{number}" if number else None for number in rng.integers(9_000, size=40_000)]
    factor = factor_of(pl.Series(cells))
    assert [factor.labels[code] for code in factor.codes] == [c or "(missing)" for c in cells]


@pytest.mark.parametrize("kind", ["polars", "pandas"])
def test_threads_agree_on_the_codes_of_many_texts(rng, monkeypatch, kind):
    monkeypatch.setattr(threads, "shares", lambda rows, cost: [slice(0, 999), slice(999, rows)])
    cells = [f"p{number}" if number % 50 else None for number in rng.integers(9_000, size=40_000)]
    if kind == "polars":
        codes, texts = factorise(pl.Series(cells))
    else:
        found = coded(pd.array(cells, "string[pyarrow]"))
        codes, texts = found.codes, found.texts
    assert len(set(texts)) == len(texts)
    assert [texts[code] for code in codes.tolist()] == [cell or "" for cell in cells]


def test_an_arrow_structure_in_pandas_is_left_out():
    frame = pd.DataFrame(table("ab"))
    frame["s"] = pd.arrays.ArrowExtensionArray(pa.array([{"a": 1}] * len(frame)))
    assert list(lineal.fit(frame, "y").terms) == ["x", "c[b]"]


def test_objects_that_are_not_all_text_keep_their_meaning():
    frame = pd.DataFrame({"x": pd.Series([1, 2.5, "4", np.nan, 8], dtype=object)})
    assert encoded(open_table(frame.assign(y=1.0), Reading())).columns == {"x": [1, 2.5, 4, 8]}


def test_many_levels_in_memory_are_those_of_a_table_read_in_frames(rng, monkeypatch):
    monkeypatch.setattr(first_rows, "FEW_ROWS", 0)
    monkeypatch.setattr(first_rows, "_MOST_ROWS_AT_ONCE", 0)
    monkeypatch.setattr(memory, "_frame_rows", lambda height, width: 750)
    people = [f"p{number}" for number in rng.integers(1_400, size=3_000)]
    data = {"p": [*people[:-2], "P7", None], "y": rng.normal(size=3_000)}
    whole = encoded(open_table(data, Reading()), categorical=("p",))
    in_frames = encoded(data, size=750, categorical=("p",))
    assert whole.columns == in_frames.columns and whole.notes == in_frames.notes
    assert len({id(block.factors[0].labels[0]) for block in whole.source.blocks()}) == 1
