"""The suites of timed cases. Each is a function that gives its cases, with rivals and goals."""

from functools import partial

from benchmarks.suites import arrays, everyday, losses, many, memory, methods, panels, untuned


def timed_suites(seed):
    return {
        "nist": arrays.reference_sets,
        "exact": arrays.exact,
        "tables": partial(everyday.cases, seed),
        "losses": losses.cases,
        "metrics": arrays.metrics,
        "descent": methods.descent,
        "penalised": methods.penalised,
        "inference": methods.inference,
        "panels": panels.cases,
        "many": many.cases,
        "memory": memory.memory,
        "everything": untuned.everything,
        "large": memory.large,
    }
