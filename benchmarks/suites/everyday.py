"""The suite `tables`: frames with categories or gaps, many files, groups, and the command."""

from functools import partial

from benchmarks import accuracy, fitted_values, tables
from benchmarks.files import divided, houses, stored, stored_wide
from benchmarks.problems import dense
from benchmarks.suites.common import MEMORY, PANDAS, POLARS, QUICKEST, K, M
from benchmarks.timing import Case

# Real tables that are longer, or have more levels, than any that is drawn.
BEYOND_THE_DRAW = {
    "ggplot2/diamonds": ("price", "53,940 rows, 3 categories"),
    "AER/Fertility": ("work", "254,654 rows, 6 categories"),
    "sandwich/InstInnovation": ("sales", "3,289 rows, 745 levels"),
}


def cases(seed):
    yield from _categories(seed)
    yield from _numbers()
    yield from _several_files()
    yield from _memory()
    yield from _groups()
    yield from _command()


def _categories(seed):
    problems = {
        f"{name}, {table.size}": lambda workspace, table=table: table
        for name, table in tables.draw(seed).items()
    }
    for rows, count, dtype in ((400, 5, "str"), (3 * K, 40, "str"), (30 * K, 40, "category")):
        problems[f"made up, {rows:,} rows, {count} categories"] = tables.made_up(rows, count, dtype)
    case = partial(Case, rounds=2)
    jobs = {
        "fit": partial(
            case,
            ours="lineal.table_fit",
            goals={("pipeline.fit", "pipeline.cholesky", "statsmodels.table_fit"): 2},
            judge=fitted_values.exact,
        ),
        "lasso": partial(
            case,
            ours="lineal.table_fit",
            goals={("pipeline.lasso",): 2},
            judge=fitted_values.explained,
            settings={"penalty": "lasso"},
        ),
        "predict": partial(
            case,
            ours="lineal.table_predict",
            goals={("pipeline.predict", "statsmodels.table_predict"): 2},
            judge=fitted_values.predictions,
        ),
        "evaluate": partial(
            case,
            ours="lineal.table_evaluate",
            goals={("pipeline.evaluate", "statsmodels.table_evaluate"): 2},
            judge=fitted_values.mse,
        ),
        "predict_one": partial(
            case,
            ours="lineal.table_predict_one",
            goals={("pipeline.predict_one",): 50},
            judge=fitted_values.predictions,
        ),
    }
    for job, make_case in jobs.items():
        for name, problem in problems.items():
            yield make_case(f"{job}, {name}", problem)
    for job in ("fit", "predict"):
        for name, (target, size) in BEYOND_THE_DRAW.items():
            yield jobs[job](f"{job}, {name}, {size}", tables.complete(name, target))


def _numbers():
    for kind in ("pandas", "polars"):
        case = partial(Case, settings={"kind": kind})
        for job, judge in (("predict", accuracy.predictions), ("evaluate", accuracy.mse)):
            goals = {(f"scikit_learn.{job}",): 2}
            yield case(f"{job}, {kind}, 1M × 13", dense(M, 13), f"lineal.{job}", goals, judge)
        frames = {"500k × 13 with gaps": dense(500 * K, 13, missing=0.005)}
        frames |= {"2M × 1": dense(2 * M, 1), "1M × 3": dense(M, 3)}
        for name, problem in frames.items():
            yield case(f"fit, {kind}, {name}", problem, "lineal.frame", {("polars_ds.frame",): 1.5})
        # Up to two million cells, a frame's residuals are checked. No goal is set for that.
        name, goals = f"fit, {kind}, 500k × 2, with the checks", {("polars_ds.frame",): None}
        yield case(name, dense(500 * K, 2), "lineal.frame", goals)
    for name, shape in (("2M × 1", (2 * M, 1)), ("1M × 3", (M, 3))):
        yield Case(f"fit, array, {name}", dense(*shape), "lineal.fit", {QUICKEST: 1.5})
    yield Case("fit, Dask, 2M × 15", dense(2 * M, 15), "lineal.dask", {("dask_ml.fit",): 10})


def _several_files():
    case = partial(Case, ours="lineal.several_files")
    for suffix in ("parquet", "arrow"):
        problem, goals = divided(stored(2 * M, 8, suffix), 6), {("lineal.one_file",): 1 / 1.5}
        yield case(f"six {suffix} files, 2M × 9 in all", problem, goals=goals)
    problem, goals = divided(stored(100 * K, 5, "csv"), K), {("polars.read_several",): 1 / 4}
    yield case("1,000 csv files of 100 × 6", problem, goals=goals)


def _memory():
    def case(name, problem, judge, **settings):
        limits = {"most_seconds": 5, "rounds": 2, **MEMORY}
        return Case(f"memory, {name}", problem, "lineal.program", {}, judge, settings, **limits)

    problem = stored_wide(250, 3_500)
    yield case("lasso, 250 × 3,500 csv", problem, accuracy.explained, options="--penalty lasso")
    problem = stored(20 * K, 400, "parquet")
    yield case("100 folds, 20k × 400", problem, accuracy.slopes, options="--cv 100")
    problem = stored(4 * M, 5, "parquet", levels=2_500)
    options = "--penalty ridge --categorical level"
    yield case("ridge, 4M × 5, 2,500 levels", problem, accuracy.gap, options=options)
    problem = stored(500 * K, 5, "parquet", levels=900, clusters=100 * K)
    settings = {"options": "--cluster cluster", "column": "std_error"}
    yield case("100,000 clusters, 900 levels", problem, accuracy.standard_errors, **settings)


def _groups():
    case = partial(Case, ours="lineal.groups", judge=accuracy.group_slopes)
    problem, goals = dense(2 * M, 5, levels=10 * K), {("polars_ds.groups",): 3}
    for keys in ("text", "integer"):
        name = f"10,000 groups of 200 × 5, {keys} keys"
        yield case(name, problem, goals=goals, settings={"keys": keys})
    name, problem = (
        "10,000 groups of 100 × 5 and a category",
        dense(M, 5, levels=10 * K, clusters=4),
    )
    yield case(name, problem, settings={"keys": "text"}, most_seconds=1, rounds=2)


def _command():
    reading = ("polars.read_program",)
    for suffix, pandas in (("csv", 3), ("parquet", 2.5)):
        goals = {PANDAS: pandas, POLARS: 1.5, reading: 1 / 1.1}
        case = f"command, 2M × 17 {suffix}", stored(2 * M, 16, suffix), "lineal.program", goals
        yield Case(*case, either=POLARS + reading, **MEMORY)
    name, goals = "command, the README's first example", {("polars_ds.first_example",): 1}
    yield Case(name, houses, "lineal.first_example", goals, accuracy.gap)
