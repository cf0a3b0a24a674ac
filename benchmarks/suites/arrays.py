"""Exact fits and metrics of arrays."""

import os

import numpy as np

from benchmarks import accuracy
from benchmarks.problems import california, dense, nist, pairs
from benchmarks.suites.common import (
    ARRAY_PEERS,
    QUICKEST,
    TALL,
    K,
    M,
    float32,
)
from benchmarks.timing import Case


def reference_sets():
    if "LINEAL_REFERENCE_DATA" not in os.environ:
        return
    names = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
    peers = tuple(f"{peer}.coefficients" for peer in ("scikit_learn", "statsmodels", "polars_ds"))
    for name in names + [f"Wampler{k}" for k in range(1, 6)]:
        yield Case(
            name, nist(name), "lineal.coefficients", {peers: None}, accuracy.certified, rounds=1
        )


def exact():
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
        problem = dense(*shape, form=float32)
        yield Case(f"{name}, float32", problem, "lineal.fit", {("lineal.fit_as_float64",): 1})
        if name in TALL:
            problem = dense(*shape, condition=1e5)
            yield Case(f"{name}, condition 1e5", problem, "lineal.fit", {("scikit_learn.fit",): 1})
    goals = {("scikit_learn.fit",): 3, QUICKEST: None}
    yield Case("20,640 × 8", california, "lineal.fit", goals)
    for variant, options in variants.items():
        yield Case(f"20,640 × 8, {variant}", dense(20_640, 8, **options), "lineal.fit", goals)


def metrics():
    names = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"]
    names += ["explained_variance_score", "median_absolute_error", "max_error"]
    names += ["mean_absolute_percentage_error", "mean_squared_log_error"]
    for size, count, goal in (("10M", 10 * M, 4), ("1,000", K, 10)):
        goals = {("scikit_learn.metric",): goal}
        for name in names:
            case = f"{name}, {size}", pairs(count), "lineal.metric", goals
            yield Case(*case, accuracy.metric, {"name": name}, rounds=2)
