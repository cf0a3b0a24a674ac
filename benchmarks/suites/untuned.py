"""Shapes, inputs and machines that lineal was not tuned for."""

from functools import partial

from benchmarks import accuracy
from benchmarks.files import housing, stored
from benchmarks.problems import dense
from benchmarks.suites.common import ARRAY_PEERS, FRAME_PEERS, PANDAS, POLARS, QUICKEST, K, M
from benchmarks.timing import Case


def everything():
    yield from _arrays()
    yield from _frames()
    yield from _programs()


def _arrays():
    shapes = {"700k × 13": (700 * K, 13), "150k × 67": (150 * K, 67)}
    shapes |= {"10k × 301": (10 * K, 301), "300 × 5": (300, 5)}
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


def _frames():
    tables = {
        "500k × 13": (dense(500 * K, 13), FRAME_PEERS),
        "2,000 × 7": (dense(2 * K, 7), FRAME_PEERS),
        "200k × 5, 60 levels": (dense(200 * K, 5, levels=60), (*FRAME_PEERS, "pyfixest.frame")),
    }
    for name, (problem, peers) in tables.items():
        for kind in ("pandas", "polars"):
            yield Case(
                f"{kind}, {name}", problem, "lineal.frame", {peers: 2}, settings={"kind": kind}
            )
    for job, judge in (("predict", accuracy.predictions), ("evaluate", accuracy.mse)):
        for rows in (M, K):
            name = f"{job}, array, {rows:,} × 13"
            goals = {(f"scikit_learn.{job}",): 2}
            yield Case(name, dense(rows, 13), f"lineal.{job}", goals, judge, {"kind": "X"})
    goals = {("statsmodels.report",): 2}
    yield Case(
        "report, 100k × 7", dense(100 * K, 7), "lineal.report", goals, accuracy.page_size, rounds=2
    )


def _programs():
    yield Case("command, housing.csv", housing, "lineal.program", {("statsmodels.program",): 3})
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
