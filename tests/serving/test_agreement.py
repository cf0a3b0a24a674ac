"""predict, predict_one, the sum of explain and the SQL agree, on random tables and models."""

import json
import tempfile
import warnings
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lineal
from tests.serving.databases import DIALECTS, run

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

SEEDS = range(40)
NAMES = [
    *("select", "it", "baseline", 'say "so"', "it's", "a;b -- c", "/* x", "50%", "%s", "$1", "?"),
    *("a\\", "[b]", "größe", "面积", "x.y", "{z}", "^a$", "a:b", "two\nlines", "NULL", "order by"),
]
LEVELS = [
    *("York", "St. Ives", "O'Hare", '"quoted"', "'); DROP TABLE given; --", "back\\", "\\'", "%s"),
    *("100%", "$$", "a:b", "two\nlines", "Évry", "東京", "🙂", "/* c */", "?", "x", "None", "Na"),
]
# {a} and {b} are numbers, {p} is positive, {n} is whole, {c} and {k} are words, {f} is true or
# false, {d} is a date, {t} a timestamp and {h} a time of day.
TERMS = [
    *("{a}", "{b}", "{n}", "{c}", "{k}", "{f}", "{d}", "{t}", "{h}", "C({n})", "{a}:{b}"),
    *("{a} * {c}", "{c} * {k}", "{f}:{b}", "{c}:{f}:{a}", "poly({a}, 3)", "poly({p}, 2, raw=True)"),
    *("poly({t}, 2)", "bs({b}, df=5)", "ns(log({p}), df=3):{f}", "bs({a}, df=3, degree=1)"),
    *("scale({b})", "cut({a}, [-0.5, 0.5])", "cut({p}, [1]):{k}", "clip({b}, -1, 1)", "log({p})"),
    *("sqrt({p})", "log1p({p})", "log10({p}):log2({p})", "exp({a})", "expm1({b} / 3)", "abs({a})"),
    *(
        "sin({a}):cos({b})",
        "I({n} / 2)",
        "I({a} / {p})",
        "I({a} ** 2 - ({b} - {n}))",
        "I(2 ** {a})",
    ),
    *("I({p} ** {b})", "I({p} ** -0.5)", "I({a} > {b})", "{a}:I({n} >= 2)", "I(-{b} * -2)"),
    *("month({d})", "weekday({t})", "hour({h})", "I(hour({t}) < 12)", "I(month({t}) * {a})"),
    *("I({c} == {level})", "{b}:I({c} != {level})", "clip({a} / {n}, -2, 2)"),
]
TARGETS = ["y", "y", "log(y)", "sqrt(y)", "log1p(y)", "I(y / 10 - 1)", "log10(y)", "I(y ** 3)"]
METHODS = [
    {},
    {"weights": "w"},
    {"penalty": "ridge", "alpha": 0.1},
    {"penalty": "lasso", "alpha": 0.05},
    {"loss": "mae"},
    {"loss": "huber"},
    {"solver": "batch", "epochs": 5},
]
BARS = [" | {g}", " | {g} + {k}^{f}", " | {e} ~ {z}", " | {g} | {e} ~ {z}"]


def table(random, rows, levels):
    def each(make, high):
        return [make(int(step)) for step in random.integers(0, high, rows)]

    z = random.normal(size=rows)
    return {
        "a": random.normal(size=rows),
        "b": random.normal(size=rows),
        "p": random.uniform(0.2, 3, rows),
        "n": random.integers(0, 4, rows),
        "c": random.choice(levels[:10], rows),
        "k": random.choice(levels[10:13], rows),
        "g": random.choice(levels[13:], rows),
        "f": random.random(rows) < 0.5,
        "d": each(lambda days: date(1969, 6, 1) + timedelta(days), 900),
        "t": each(lambda step: datetime(2024, 1, 1) + timedelta(microseconds=step), 3 * 10**13),
        "h": each(lambda seconds: time(seconds // 3600, seconds // 60 % 60, seconds % 60), 86_400),
        "z": z,
        "e": z + random.normal(size=rows),
    }


def with_gaps(random, frame, share):
    def gaps():
        return np.flatnonzero(random.random(frame.height) < share)

    return pl.DataFrame([column.clone().scatter(gaps(), None) for column in frame])


@cache
def case(seed):
    """A model as it comes back from its file, and new rows with gaps and other levels."""
    random = np.random.default_rng(seed)
    levels = random.permutation(LEVELS).tolist()
    columns = table(random, 400, levels)
    names = dict(zip(columns, random.permutation(NAMES).tolist(), strict=False))
    y = np.exp(1 + 0.2 * columns["a"] + 0.1 * columns["n"] + random.normal(0, 0.1, 400))
    train = with_gaps(random, pl.DataFrame(columns), 0.02).rename(names)
    train = train.with_columns(y=y, w=random.uniform(1, 2, 400))

    unseen = ("error", "average", "missing")[seed % 3]
    options = {**METHODS[seed % len(METHODS)], "unseen": unseen, "na": [-9]}
    options["missing"] = ("drop", "indicator")[seed % 2]
    if seed % 10 == 9:
        features = [names[key] for key in "abpnckfdth"]
        model = lineal.fit(train, "y", features=features, categorical=[names["n"]], **options)
    else:
        # The first terms go round the list, so that each is certain to be tried.
        terms = [TERMS[(2 * seed + step) % len(TERMS)] for step in range(3)]
        formula = f"{random.choice(TARGETS)} ~ {' + '.join([*terms, *random.choice(TERMS, 2)])}"
        formula += BARS[seed // 7 % 4] if seed % 7 < 2 else " - 1" * (seed % 8 == 3)
        level = json.dumps(next(own for own in levels if own.isprintable()), ensure_ascii=False)
        quoted = {key: "`" + name.replace("\\", "\\\\") + "`" for key, name in names.items()}
        model = lineal.fit(train, formula=formula.format(**quoted, level=level), **options)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.json")
        model = lineal.load(Path(folder) / "model.json")

    new = table(random, 60, levels)
    new["a"][:3], new["b"][3:6] = (-9, 5, np.nan), (-5, 0, 4)
    new["c"] = [
        *new["c"][:50],
        "new",
        "NA",
        "",
        "york",
        " YORK. ",
        "ÉVRY",
        "X",
        "na",
        "none",
        "N/A",
    ]
    new["n"][6] = 7
    return model, with_gaps(random, pl.DataFrame(new), 0.03).rename(names)


@cache
def expected(seed):
    """What predict gives, with NaN for a row that it refuses."""
    model, new = case(seed)
    unseen = "average" if model.record.training.unseen == "average" else "missing"
    with warnings.catch_warnings(action="ignore"):
        return model.predict(new, unseen=unseen), unseen


def assert_agree(found, wanted):
    assert np.isfinite(wanted).sum() >= 20
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_one_row_at_a_time(seed):
    (model, new), (wanted, unseen) = case(seed), expected(seed)
    assert_agree([model.predict_one(row, unseen=unseen) for row in new.to_dicts()], wanted)


@pytest.mark.parametrize("seed", SEEDS)
def test_explanations_add_up(seed):
    (model, new), (_, unseen) = case(seed), expected(seed)
    moves = model.explain(new, unseen=unseen).to_numpy()
    assert_agree(moves.sum(axis=1), model.predict(new, unseen=unseen, scale="model"))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_sql(seed, dialect):
    model, new = case(seed)
    assert_agree(run(dialect, model.to_sql(dialect), new), expected(seed)[0])
