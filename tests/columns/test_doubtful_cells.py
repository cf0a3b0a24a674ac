"""Cells that can be read two ways, and values that may stand for missing."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pytest

import lineal
from lineal import LinealError, LinealWarning
from tests.columns.support import encoded, reread
from tests.columns.test_cells import days, values

OLD_MODELS = Path(__file__).parents[1] / "model" / "saved" / "columns"


def written(dates, pattern):
    return [date.strftime(pattern) for date in dates], [days(*d.timetuple()[:3]) for d in dates]


def every(step, first, count):
    return [dt.date(*first) + dt.timedelta(step * number) for number in range(count)]


@pytest.mark.parametrize(
    ("dates", "pattern"),
    [
        ([dt.date(year, 3, 15) for year in range(1958, 1992, 3)], "%m/%d/%y"),
        (every(400, (1931, 1, 20), 65), "%d.%m.%y"),
        (every(400, (1961, 1, 20), 20), "%d-%b-%y"),
        (every(200, (1995, 1, 20), 30), "%d/%m/%y"),
        (every(100, (2012, 1, 20), 30), "%d/%m/%y"),
        (every(37, (2021, 1, 3), 12), "%y/%m/%d"),
        (every(9, (2021, 1, 3), 30), "%y-%m-%d"),
        (every(300, (1991, 1, 3), 20), "%y.%m.%d"),
        ([dt.date(2015, month, 1) for month in range(1, 13)], "%b-%y"),
        ([dt.date(1958 + n // 12, n % 12 + 1, 1) for n in range(200)], "%b %y"),
    ],
)
def test_two_digit_years_take_the_shortest_span_and_keep_it(dates, pattern):
    cells, expected = written(dates, pattern)
    fitted = encoded({"x": cells}, size=50)
    assert fitted.columns["x"] == expected
    assert f"read as {dates[0].year}" in fitted.notes
    for row in (0, -1):
        assert reread(fitted, {"x": [cells[row]]}).columns["x"] == [expected[row]]


def test_years_in_full_settle_the_century_of_later_ones():
    fitted = encoded({"x": [dt.date(1930, 1, 1), dt.date(1960, 1, 1)]})
    assert reread(fitted, {"x": ["03/15/38"]}).columns["x"] == [days(1938, 3, 15)]
    assert values(["03/15/1930", "03/15/38"]) == [days(1930, 3, 15), days(1938, 3, 15)]


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["21/03/14", "22/04/15"], {"year_first": True}, (2021, 3, 14)),
        (["21/03/14", "22/04/15"], {"year_first": False}, (2014, 3, 21)),
        ([f"15/03/{year}" for year in range(10, 21)], {"year_first": False}, (2010, 3, 15)),
        (["03/15/10", "03/15/60"], {"century": 1900}, (1910, 3, 15)),
        ([f"Jan-{day:02}" for day in range(1, 20)], {"century": 2000}, (2001, 1, 1)),
    ],
)
def test_a_close_call_names_the_option_that_settles_it(cells, options, first):
    with pytest.raises(LinealError, match=f"{next(iter(options))}="):
        values(cells)
    assert values(cells, **options)[0] == days(*first)


def test_a_year_that_comes_first_proves_no_order_for_other_dates():
    cells = written(every(37, (2021, 1, 3), 12), "%y/%m/%d")[0]
    with pytest.raises(LinealError, match=r"'b'.*day or the month first"):
        encoded({"a": cells, "b": ["01/02/2024"] * 12})


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["48:10", "58:12", "1:02:45"], [48 + 10 / 60, 58.2, 62.75]),
        (["5:30", "21:06", "1:02:45"], [5.5, 21.1, 62.75]),
        (["48:06", "58:12"], [48.1, 58.2]),
        (["11:30", "00:34.5"], [11.5, 0.575]),
        (["08:30", "18:00", "09:15:30"], [510, 1080, 555.5]),
        (["37:30", "40:00"], [2250, 2400]),
        (["48:10", "30:15:30"], [2890, 1815.5]),
    ],
)
def test_durations(cells, minutes):
    fitted, hours = encoded({"x": cells}, size=1), np.divide(minutes, 60)
    assert fitted.columns["x"] == pytest.approx(hours)
    assert reread(fitted, {"x": cells[:1]}).columns["x"] == pytest.approx(hours[:1])


@pytest.mark.parametrize("shape", ["€ {}", "{} €", "${}", "{} kr", "{}"])
def test_points_that_may_group_thousands_raise_a_question(shape):
    cells = [shape.format(amount) for amount in ("950", "1.100", "2.350")]
    with pytest.raises(LinealError, match="may separate thousands or decimals"):
        values(cells)
    assert values(cells, decimal=",") == [950, 1100, 2350]


@pytest.mark.parametrize("shape", ["€ {}", "{}"])
def test_other_columns_do_not_make_fractions_of_thousands(shape, tmp_path):
    path, amounts = tmp_path / "rents.csv", ["950", "1.100", "2.350", "870"]
    rows = [f"{place}.5,{shape.format(amount)}" for place, amount in enumerate(amounts)]
    path.write_text("\n".join(["y,x", *rows]), "utf-8")
    with pytest.raises(LinealError, match="may separate thousands or decimals"):
        lineal.fit(path, "y")
    model = lineal.fit(path, "y", decimal=".")
    assert model.predict(path).tolist() == model.predict({"x": [950, 1.1, 2.35, 870]}).tolist()


def test_small_fractions_beside_whole_hundreds_raise_a_question():
    with pytest.raises(LinealError, match="may separate thousands or decimals"):
        values(["950", "1.125", "2.351", "12.431"])


def test_points_that_are_plainly_decimal():
    assert values(["101.125", "103", "99.375"]) == [101.125, 103, 99.375]
    assert values(["$3.459", "$3.299"]) == [3.459, 3.299]
    assert values(["12", "1.125", "2.375"]) == [12, 1.125, 2.375]


@pytest.mark.parametrize("flagged", ["56 p", "56*", "56 (e)", "56.5[1]", "about 56"])
def test_flags_on_figures_are_refused(flagged):
    cells = ["51", flagged, "61", ":", "48", "52", "57", "59"]
    with pytest.raises(LinealError, match=r"must hold numbers, but row 2 has .*`categorical`"):
        encoded({"x": cells})
    if flagged != "about 56":
        with pytest.raises(LinealError, match="figure with a flag"):
            encoded({"x": cells * 3})


@pytest.mark.parametrize(
    ("code", "rows", "repeats"), [(-200, 300, 20), (9999, 40, 2), (-9999, 200_000, 3)]
)
@pytest.mark.parametrize("column", ["x", "y"])
def test_a_code_for_missing_warns(rng, code, rows, repeats, column):
    data = {"x": rng.gamma(5, size=rows), "y": rng.gamma(5, size=rows)}
    data[column][rng.choice(rows, repeats, replace=False)] = code
    with pytest.warns(LinealWarning, match=f"'{column}', the value {code} .*na=\"{code}\""):
        lineal.fit(data, "y")
    assert "repeated far" not in encoded(data, size=rows, na=(str(code),)).notes


def test_codes_in_text_and_at_both_ends():
    notes = encoded({"x": ["1,5", "2", "-99", "3,5", "999", "4"] * 3}).notes
    assert "value -99 is" in notes and "value 999 is" in notes


def test_two_codes_at_one_end():
    notes = encoded({"x": [1, 2, 3, 4, 5, 98, 99] * 3}).notes
    assert "value 98 is" in notes and "value 99 is" in notes


def test_ordinary_repeated_values_are_no_codes(rng):
    some = rng.random(500) < 0.3
    data = {
        "spent": some * rng.normal(5000, 100, 500),
        "flag": some * 1,
        "sign": some * 2 - 1,
        "dose": rng.choice([0, 1, 10, 100, 1000], 500),
        "capped": np.minimum(rng.exponential(30, 500), 99),
        "season": rng.choice([95, 96, 97, 99], 500),
        "steps": rng.choice([0, 1, 2, 5, 10, 500, 1000], 500),
        "millions": rng.choice([0.58, 0.62, 0.73, 1.06, 1.34, 39.51], 500),
        "count": rng.poisson(0.3, 500),
        "year": rng.choice([1990, 2000, 2001, 2002, 2003, 2004], 500),
    }
    assert not encoded(data, size=100).notes


def test_the_code_in_a_public_file(reference_data):
    with pytest.warns(LinealWarning, match="value -200 is repeated"):
        lineal.fit(reference_data / "wild" / "AirQualityUCI.csv", "T")


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("name", ["words", "times"])
def test_models_of_format_1_keep_their_rules(name):
    case = json.loads((OLD_MODELS / "new-rows.json").read_text("utf-8"))[name]
    model = lineal.load(OLD_MODELS / f"{name}.json")
    assert model.predict(case["rows"]).tolist() == case["predictions"]
    if name == "words":
        with pytest.raises(LinealError, match="did not see"):
            model.predict(case["rows"] | {"c": ["BATH"] * len(case["predictions"])})


def test_percent_signs_are_refused_where_training_had_shares():
    with pytest.raises(LinealError, match="may mean 58% or"):
        reread(encoded({"x": [0.58, 0.2]}), {"x": ["58%"]})
    with pytest.warns(LinealWarning, match="58% is read as 58"):
        assert reread(encoded({"x": [58, 20]}), {"x": ["58%"]}).columns == {"x": [58]}
