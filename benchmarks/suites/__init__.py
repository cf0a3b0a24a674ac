"""The suites of timed cases. Each is a function that gives its cases, with rivals and goals."""

from functools import partial

from benchmarks.suites import arrays, everyday, losses, memory, methods, untuned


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
        "memory": memory.memory,
        "everything": untuned.everything,
        "large": memory.large,
    }
