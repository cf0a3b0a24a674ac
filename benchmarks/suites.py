"""Every case, with its rivals and its goal."""

import os
from functools import partial

import numpy as np

from benchmarks import accuracy
from benchmarks.problems import california, dense, housing, nist, pairs, sparse, stored, wide
from benchmarks.timing import Case

K, M = 1_000, 1_000_000
TALL = {"5M × 8": (5 * M, 8), "1M × 32": (M, 32), "500k × 100": (500 * K, 100)}

# scikit-learn's LinearRegression is several times slower than these on large arrays.
QUICKEST = ("scikit_learn.cholesky", "intelex.fit", "polars_ds.fit")
ARRAY_PEERS = ("scikit_learn.fit", *QUICKEST)
FRAME_PEERS = ("scikit_learn.frame", "intelex.frame", "polars_ds.frame")
PANDAS, POLARS = ("scikit_learn.program",), ("polars_ds.program",)
MEMORY = {"most_megabytes": 600}


def _float32(X):
    return X.astype(np.float32)


def _exact():
    variants = {
        "Fortran order": {"form": np.asfortranarray},
        "weighted": {"weighted": True},
        "realistic columns": {"condition": 100, "units": True},
    }
    for name, shape in {**TALL, "50k × 1000": (50 * K, 1000)}.items():
        goal = 3 if name in TALL else 1.3
        yield Case(name, dense(*shape), "lineal.fit", {ARRAY_PEERS: goal})
        for variant, options in variants.items():
            yield Case(
                f"{name}, {variant}", dense(*shape, **options), "lineal.fit", {QUICKEST: goal}
            )
        problem = dense(*shape, form=_float32)
        yield Case(f"{name}, float32", problem, "lineal.fit", {("lineal.fit_as_float64",): 1})
        if name in TALL:
            problem = dense(*shape, condition=1e5)
            yield Case(f"{name}, condition 1e5", problem, "lineal.fit", {("scikit_learn.fit",): 1})
    goals = {("scikit_learn.fit",): 3, QUICKEST: None}
    yield Case("20,640 × 8", california, "lineal.fit", goals)
    for variant, options in variants.items():
        yield Case(f"20,640 × 8, {variant}", dense(20_640, 8, **options), "lineal.fit", goals)


def _nist():
    if "LINEAL_REFERENCE_DATA" not in os.environ:
        return
    names = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
    peers = tuple(f"{peer}.coefficients" for peer in ("scikit_learn", "statsmodels", "polars_ds"))
    for name in names + [f"Wampler{k}" for k in range(1, 6)]:
        yield Case(
            name, nist(name), "lineal.coefficients", {peers: None}, accuracy.certified, rounds=1
        )


def _metrics():
    names = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"]
    names += ["explained_variance_score", "median_absolute_error", "max_error"]
    names += ["mean_absolute_percentage_error", "mean_squared_log_error"]
    for size, count, goal in (("10M", 10 * M, 4), ("1,000", K, 10)):
        goals = {("scikit_learn.metric",): goal}
        for name in names:
            case = f"{name}, {size}", pairs(count), "lineal.metric", goals
            yield Case(*case, accuracy.metric, {"name": name}, rounds=2)


def _descent():
    def case(name, problem, rival, goal, **settings):
        return Case(name, problem, "lineal.descend", {(rival,): goal}, accuracy.gap, settings)

    standard = dense(M, 32, centred=True)
    for name, problem, epochs in (("20,640 × 8", california, 15), ("1M × 32", standard, 3)):
        for order, shuffle in (("in order", False), ("shuffled", True)):
            settings = {
                "batch_size": 1,
                "epochs": epochs,
                "learning_rate": 2e-4,
                "shuffle": shuffle,
            }
            yield case(
                f"stochastic, {name}, {order}", problem, "scikit_learn.descend", 3, **settings
            )
    settings = {"batch_size": 64, "epochs": 15, "learning_rate": 0.008}
    yield case("mini-batch of 64, 20,640 × 8", california, "numpy_loop.descend", 25, **settings)
    settings = {"batch_size": M, "epochs": 100, "learning_rate": 0.05}
    yield case("100 batch epochs, 1M × 32", standard, "numpy_loop.descend", 20, **settings)


def _estimator(name, problem, goals, **parameters):
    """The estimator is the first word of the name."""
    estimator = name.partition(",")[0]
    judge = accuracy.fitted_slopes if estimator == "LinearRegression" else accuracy.objective
    settings = {"estimator": estimator, **parameters}
    return Case(name, problem, "lineal.estimator", goals, judge, settings)


def _penalised():
    sklearn, both = ("scikit_learn.estimator",), ("scikit_learn.estimator", "intelex.estimator")
    tall, folded = dense(M, 32, condition=10), dense(200 * K, 100, condition=10)
    thin = sparse(50 * K, 20 * K, 0.001)
    yield _estimator("LinearRegression, 1M × 32", tall, {("lineal.fit_as_estimator",): 0.9})
    yield _estimator("LinearRegression, 100 × 3", dense(100, 3), {sklearn: 1})
    yield _estimator("Ridge, 1M × 32", tall, {both: 3})
    yield _estimator("Lasso, 1M × 32", tall, {sklearn: 2}, alpha=0.01)
    yield _estimator("ElasticNet, 1M × 32", tall, {sklearn: 2}, alpha=0.01)
    yield _estimator("LassoCV, 200k × 100", folded, {sklearn: 20}, cv=5)
    alphas = np.geomspace(1e-2, 1e4, 50)
    yield _estimator("RidgeCV, 200k × 100, 50 alphas", folded, {sklearn: 10}, alphas=alphas)
    yield _estimator("Lasso, sparse 50k × 20k", thin, {sklearn: 2}, alpha=1e-4)
    yield _estimator("Ridge, sparse 50k × 20k", thin, {sklearn: 2})
    goals = {("adelie.path",): 1, ("scikit_learn.path",): None}
    yield Case(
        "lasso path, 500 × 5000", wide(500, 5000), "lineal.path", goals, accuracy.path_objective
    )


def _inference():
    case = partial(Case, judge=accuracy.standard_errors)
    yield case("HC3, 1M × 32", dense(M, 32), "lineal.robust", {("statsmodels.robust",): 20})
    goals = {("pyfixest.clustered",): 2, ("statsmodels.clustered",): 10}
    problem = dense(M, 5, levels=50, clusters=1000)
    yield case("formula, 1M rows, 50 levels, clustered", problem, "lineal.clustered", goals)


def _scale():
    yield Case("Dask, 1M × 16", dense(M, 16), "lineal.dask", {("dask_ml.fit",): 10})
    problem, goals = dense(2 * M, 5, levels=10 * K), {("polars_ds.groups",): 2}
    for keys in ("text", "integer"):
        name = f"10,000 groups of 200 × 5, {keys} keys"
        yield Case(name, problem, "lineal.groups", goals, accuracy.group_slopes, {"keys": keys})
    problem, goals = dense(M, 5, levels=20 * K), {("pyfixest.frame",): 2}
    yield Case("1M × 5, 20,000 levels", problem, "lineal.frame", goals, settings={"kind": "pandas"})


def _files():
    for suffix, pandas, polars in (("csv", 3, 1.3), ("parquet", 2.5, 1)):
        problem, goals = stored(2 * M, 16, suffix), {PANDAS: pandas, POLARS: polars}
        yield Case(f"fit, 2M × 17 {suffix}", problem, "lineal.program", goals, **MEMORY)
    yield Case("fit, housing.csv", housing, "lineal.program", {("statsmodels.program",): 3})


def _using_a_model(name, problem):
    case = partial(Case, problem=problem, rounds=1, **MEMORY)
    yield case(f"predict, {name}", ours="lineal.predict_program", judge=accuracy.predictions)
    yield case(f"evaluate, {name}", ours="lineal.evaluate_program", judge=accuracy.mse)


def _memory():
    for name, shape in TALL.items():
        for variant, form in (
            ("", None),
            (", Fortran", np.asfortranarray),
            (", float32", _float32),
        ):
            problem = dense(*shape, form=form)
            yield Case(f"extra, {name}{variant}", problem, "lineal.fit", most_extra=0.1, rounds=1)
    for suffix in ("csv", "parquet"):
        yield from _using_a_model(f"2M × 17 {suffix}", stored(2 * M, 16, suffix))
    case = "sgd, 2M × 17 parquet", stored(2 * M, 16, "parquet"), "lineal.program"
    yield Case(*case, judge=accuracy.gap, settings={"options": "--solver sgd"}, rounds=1, **MEMORY)


def _large():
    # The first turn may be the one that brings the file into the page cache.
    case = partial(Case, ours="lineal.program", rounds=2, **MEMORY)
    for suffix in ("csv", "parquet"):
        problem = stored(2 * M, 16, suffix, copies=10)
        yield case(f"fit, 20M × 17 {suffix}", problem, goals={PANDAS: 2, POLARS: 2})
        yield from _using_a_model(f"20M × 17 {suffix}", problem)
    for copies in (10, 100):
        yield case(
            f"fit, {copies}M × 17 parquet", stored(M, 16, "parquet", copies=copies, decimals=2)
        )


def _untuned_arrays():
    shapes = {"2M × 1": (2 * M, 1), "1M × 3": (M, 3), "700k × 13": (700 * K, 13)}
    shapes |= {"150k × 67": (150 * K, 67), "10k × 301": (10 * K, 301), "300 × 5": (300, 5)}
    for name, shape in shapes.items():
        yield Case(name, dense(*shape), "lineal.fit", {QUICKEST: 2})
    problem = dense(300 * K, 21, condition=1e6, units=True)
    yield Case("300k × 21, condition 1e6", problem, "lineal.fit", {ARRAY_PEERS: 2})
    threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
    environments = {
        "one thread": dict.fromkeys(threads, "1"),
        "lineal alone held to AVX2": {
            "NUMBA_CPU_NAME": "haswell",
            "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2",
        },
    }
    for variant, environment in environments.items():
        for name, shape in (("2M × 8", (2 * M, 8)), ("200k × 75", (200 * K, 75))):
            case = f"{name}, {variant}", dense(*shape), "lineal.fit", {QUICKEST: 2}
            yield Case(*case, environment=environment)


def _untuned_frames():
    tables = {
        "500k × 13": (dense(500 * K, 13), FRAME_PEERS),
        "2,000 × 7": (dense(2 * K, 7), FRAME_PEERS),
        "500k × 13, missing values": (dense(500 * K, 13, missing=0.005), FRAME_PEERS),
        "200k × 5, 60 levels": (dense(200 * K, 5, levels=60), (*FRAME_PEERS, "pyfixest.frame")),
    }
    for name, (problem, peers) in tables.items():
        for kind in ("pandas", "polars"):
            yield Case(
                f"{kind}, {name}", problem, "lineal.frame", {peers: 2}, settings={"kind": kind}
            )
    for job, judge in (("predict", accuracy.predictions), ("evaluate", accuracy.mse)):
        for kind, rows in (("X", M), ("X", K), ("pandas", M), ("polars", M)):
            name = f"{job}, {'array' if kind == 'X' else kind}, {rows:,} × 13"
            goals = {(f"scikit_learn.{job}",): 2}
            yield Case(name, dense(rows, 13), f"lineal.{job}", goals, judge, {"kind": kind})
    goals = {("statsmodels.report",): 2}
    yield Case(
        "report, 100k × 7", dense(100 * K, 7), "lineal.report", goals, accuracy.page_size, rounds=2
    )


def _untuned_programs():
    files = {
        "500 × 4 csv": stored(500, 3, "csv"),
        "300k × 9 csv, levels and gaps": stored(300 * K, 7, "csv", levels=30, missing=0.005),
        "300k × 12 parquet": stored(300 * K, 11, "parquet"),
        "20k × 8 xlsx": stored(20 * K, 7, "xlsx"),
    }
    for name, problem in files.items():
        yield Case(f"command, {name}", problem, "lineal.program", {PANDAS + POLARS: 2})
    problem = stored(300 * K, 11, "csv")
    for job, judge in (("predict", accuracy.predictions), ("evaluate", accuracy.mse)):
        goals = {(f"polars_ds.{job}_program",): 2}
        yield Case(f"command, {job}, 300k × 12 csv", problem, f"lineal.{job}_program", goals, judge)
    goals = {("scikit_learn.first_call",): 2}
    for name, shape in (("1,000 × 5", (K, 5)), ("1M × 32", (M, 32))):
        yield Case(f"first call, {name}", stored(*shape, "npy"), "lineal.first_call", goals)
    cold = partial(Case, most_seconds=10, rounds=1)
    yield cold(
        "cold cache, 1M × 32", stored(M, 32, "npy"), "lineal.first_call", settings={"cold": True}
    )
    for options in ("--solver sgd", "--penalty lasso"):
        settings = {"options": options, "cold": True}
        yield cold(f"cold cache, {options}", problem, "lineal.program", {}, accuracy.gap, settings)


SUITES = {
    "nist": [*_nist()],
    "exact": [*_exact()],
    "metrics": [*_metrics()],
    "descent": [*_descent()],
    "files": [*_files()],
    "penalised": [*_penalised()],
    "inference": [*_inference()],
    "scale": [*_scale()],
    "memory": [*_memory()],
    "everything": [*_untuned_arrays(), *_untuned_frames(), *_untuned_programs()],
    "large": [*_large()],
}
