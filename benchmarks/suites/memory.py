"""The memory that a fit takes, up to files that are too large to hold."""

from functools import partial

import numpy as np

from benchmarks import accuracy, fitted_values, panels
from benchmarks.files import copied, stored
from benchmarks.problems import dense
from benchmarks.suites.common import MEMORY, PANDAS, POLARS, TALL, M, float32
from benchmarks.timing import Case


def _using_a_model(name, problem):
    case = partial(Case, problem=problem, rounds=1, **MEMORY)
    yield case(f"predict, {name}", ours="lineal.predict_program", judge=accuracy.predictions)
    yield case(f"evaluate, {name}", ours="lineal.evaluate_program", judge=accuracy.mse)


def memory():
    for name, shape in TALL.items():
        for variant, form in (
            ("", None),
            (", Fortran", np.asfortranarray),
            (", float32", float32),
        ):
            problem = dense(*shape, form=form)
            yield Case(f"extra, {name}{variant}", problem, "lineal.fit", most_extra=0.1, rounds=1)
    for suffix in ("csv", "parquet"):
        yield from _using_a_model(f"2M × 17 {suffix}", stored(2 * M, 16, suffix))
    case = "sgd, 2M × 17 parquet", stored(2 * M, 16, "parquet"), "lineal.program"
    yield Case(*case, judge=accuracy.gap, settings={"options": "--solver sgd"}, rounds=1, **MEMORY)


def large():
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
    problem = copied(stored(2 * M, 5, "parquet"), 50)
    yield case("fit, 100M × 6 in 50 parquet files", problem)
    problem = stored(2 * M, 10, "parquet", copies=10, tails=2)
    for loss, judge in fitted_values.LOSSES.items():
        name = f"{loss}, 20M × 11 parquet"
        yield case(
            name,
            problem,
            ours="lineal.robust_program",
            judge=judge,
            settings={"loss": loss},
            rounds=1,
        )
    yield case(
        "three effects, 1M people, clustered, 10M × 9 parquet",
        panels.stored_panel(M),
        ours="lineal.panel_program",
        judge=panels.slopes,
        settings={"effects": ("person", "firm", "year")},
        most_megabytes=1_000,
    )
