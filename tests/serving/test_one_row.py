"""predict_one, on every way to write a cell. predict is the oracle, refusals included."""

import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lineal

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

ROW = {
    "x": 2.5,
    "share": 40,
    "town": "York",
    "zip": "00501",
    "rooms": 2,
    "flag": True,
    "day": date(2024, 3, 1),
    "at": datetime(2024, 3, 1, 23, 30),
    "took": time(1, 30),
    "batch": date(2024, 1, 2),
}
EAST = timezone(timedelta(hours=2))
CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, np.float32("nan"), np.datetime64("NaT", "s"), np.inf, 1e308),
    *(0, 1, 2, 2.0, -0.0, 0.4, 501, -9, -9.0, 10**30, 10**400, True, np.False_, Decimal("2.0")),
    *(np.float32(0.1), np.int8(3), np.float64(2), np.str_("Bath"), b"York", [1], 1j),
    *(
        "",
        " ",
        "NA",
        "none",
        "?",
        "n.a.",
        "(missing)",
        "-9",
        "-9.0",
        "2",
        " 2 ",
        "2.0",
        "02",
        "501",
    ),
    *("1,250", "1.250", "1.25", "1,5", "$3", "40%", "1e3", "true", "TRUE", "yes", "-", "gone"),
    *("$1,250", "-£1,250,000.50", "$1.250", "$12,50", "$0,250", "-$9", "0.5%", "-40.25%", "1.250%"),
    *("Mar-2018", "Mar-18", "01/13/2024", "05/05/2024", "13/01/24", "2024/01/13", " 2 Jan 2024 "),
    *("2 Jan 2024 23:30 +02:00", "Q1 2024", "31 Feb 2024"),
    *("york", " YORK. ", "Ｙｏｒｋ", "Leeds", "2024-01-02", "2024-01-02T23:30:00Z", "2024-02-30"),
    *("2024-01-02 23:30:00+02:00", "13/01/2024", "01/02/2024", "2 Jan 2024", "01:30", "20240102"),
    *("2024-01-02T23:30:00.123Z", "2024-01-02T23:30", "2024-01-02T23:30:00.5-0500", "01:30:00.25"),
    *(date(2024, 1, 2), datetime(2024, 1, 2), datetime(2024, 1, 2, 0, 30, 1, 5), time(7, 1, 2, 3)),
    *(datetime(2024, 1, 2, 0, 30, tzinfo=EAST), pd.Timestamp("2024-01-02 10:00", tz="Asia/Tokyo")),
    *(np.datetime64("2024-01-02"), timedelta(minutes=90), np.timedelta64(90, "m")),
]
FORMULA = (
    "log(y) ~ x + log(x):flag + share + town + zip + C(rooms) + day + weekday(at) + took + C(batch)"
)


def training():
    random, rows = np.random.default_rng(0), 200
    seconds = random.integers(0, 10**7, rows).tolist()
    return pl.DataFrame(
        {
            "x": [None, *random.uniform(1, 5, rows - 1)],
            "share": [f"{share}%" for share in random.integers(2, 99, rows)],
            "town": [None, *random.choice(["York", "Bath", "Hull"], rows - 1).tolist()],
            "zip": random.choice(["00501", "02134"], rows),
            "rooms": random.integers(1, 4, rows),
            "flag": [None, *(random.random(rows - 1) < 0.5).tolist()],
            "day": [date(2024, 1, 1) + timedelta(own % 300) for own in seconds],
            "at": [datetime(2024, 1, 1) + timedelta(seconds=own) for own in seconds],
            "took": [time(own % 24, own % 59) for own in seconds],
            "batch": [date(2024, 1, 1 + own % 3) for own in seconds],
            "y": random.uniform(1, 2, rows),
        }
    )


@pytest.fixture(scope="module")
def model():
    return lineal.fit(training(), formula=FORMULA, missing="indicator", unseen="average")


def outcome(predict):
    try:
        return pytest.approx(predict(), rel=1e-12, nan_ok=True)
    except lineal.LinealError as error:
        return str(error)


@pytest.mark.parametrize("name", ROW)
@pytest.mark.parametrize(
    "options", [{"missing": "indicator", "unseen": "average"}, {"na": ["-9", "gone"]}]
)
def test_any_cell_gives_what_predict_gives(name, options):
    term = next(term for term in FORMULA[9:].split(" + ") if name in term)
    model = lineal.fit(training(), formula=f"y ~ {term}", **options)
    for cell in CELLS:
        row = {**ROW, name: cell}
        wanted = outcome(lambda row=row: model.predict([row])[0])
        found = outcome(lambda row=row: model.predict_one(row))
        assert getattr(found, "expected", found) == wanted, cell


@pytest.mark.parametrize("cell", ["Mar-2018", "3 Jan 2024", "$1,250.50", "40%"])
def test_common_written_cells_need_no_table(cell, monkeypatch):
    name = {"$": "x", "4": "share"}.get(cell[0], "day")
    model = lineal.fit(training(), formula=f"y ~ {name}")
    wanted = model.predict([{name: cell}])[0]
    monkeypatch.delattr("lineal.record.one_row.predict")
    assert model.predict_one({name: cell}) == pytest.approx(wanted, rel=1e-12)


def test_names_match_as_in_a_table(model):
    wanted = model.predict([ROW])[0]
    for row in (ROW, {name.upper(): cell for name, cell in ROW.items()}, pd.Series(ROW)):
        assert type(model.predict_one(row)) is float
        assert model.predict_one(row) == pytest.approx(wanted, rel=1e-12)
    assert model.predict_one(ROW, scale="model") == pytest.approx(np.log(wanted))


def test_refusals(model):
    with pytest.raises(lineal.LinealError, match="no column 'share'"):
        model.predict_one({"x": 1.0})
    with pytest.raises(lineal.LinealError, match="one row as a dict"):
        model.predict_one(pd.DataFrame([ROW]))
    with pytest.raises(lineal.LinealError, match="`unseen` must be one of"):
        model.predict_one(ROW, unseen="zero")
    with pytest.raises(lineal.LinealError, match="'Leeds', which the model did not see"):
        model.predict_one({**ROW, "town": "Leeds"}, unseen="error")
    with pytest.warns(lineal.LinealWarning, match="No prediction for 1 of 1 row"):
        assert np.isnan(model.predict_one({**ROW, "town": "Leeds"}, unseen="missing"))


def test_a_model_of_an_array_keeps_its_digits():
    X = np.random.default_rng(1).normal(size=(50, 2)) + 1e9
    model = lineal.fit(X, X[:, 0] - X[:, 1])
    found = model.predict_one({"x0": X[0, 0], "x1": X[0, 1]})
    assert found == pytest.approx(X[0, 0] - X[0, 1], abs=1e-10)


@pytest.mark.parametrize("name", ["1-lasso", "1-descent", "1-updatable"])
def test_models_of_the_first_format(name):
    folder = Path(__file__).parents[1] / "model" / "saved"
    model, rows = lineal.load(folder / f"{name}.json"), pl.read_csv(folder / "rows.csv")
    found = [model.predict_one(row) for row in rows.to_dicts()]
    np.testing.assert_allclose(found, model.predict(rows), rtol=1e-12)


def test_threads_share_a_model(model):
    rows = [{**ROW, "x": 1.0 + step, "town": f"york{'.' * (step % 3)}"} for step in range(400)]
    fresh, interval = pickle.loads(pickle.dumps(model)), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(fresh.predict_one, rows))
    finally:
        sys.setswitchinterval(interval)
    np.testing.assert_allclose(found, model.predict(rows), rtol=1e-12)


def test_a_fresh_process_loads_neither_polars_nor_numba(tmp_path):
    formula = FORMULA + " + poly(x, 2) + bs(share, df=4)"
    options = {"missing": "indicator", "unseen": "average", "na": ["-9", "gone"]}
    model = lineal.fit(training(), formula=formula, **options)
    model.save(tmp_path / "model.json")
    rows = [ROW, {**ROW, "x": None, "town": "Leeds", "rooms": 9.0}, {**ROW, "town": " bath"}]
    rows.append({**ROW, "x": "2.5", "day": "2024-03-01", "flag": "false", "took": "01:30:00"})
    rows.append({**ROW, "day": "2024-03-01T23:30:00.123Z", "at": "2024-03-01T23:30+05:30"})
    program = (
        "import datetime, sys, lineal; model = lineal.load('model.json');"
        f"print(*map(model.predict_one, {rows!r}));"
        "assert not {'polars', 'numba'} & sys.modules.keys()"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    with warnings.catch_warnings(action="ignore"):
        wanted = [model.predict([row])[0] for row in rows]
    np.testing.assert_allclose([*map(float, printed.split())], wanted, rtol=1e-12)
