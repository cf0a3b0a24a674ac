"""The category is absorbed as a fixed effect, which is pyfixest's fastest way."""

from pyfixest import LsmrDemeaner, feols

from benchmarks.panels import formula

LEAN = {"copy_data": False, "store_data": False, "lean": True}


def _formula(problem):
    return f"y ~ {' + '.join(problem.features)} | level"


def frame(problem, kind):
    table = getattr(problem, kind)
    return lambda: feols(_formula(problem), table, vcov="iid", **LEAN).coef()


def clustered(problem):
    table = problem.pandas
    return lambda: feols(_formula(problem), table, vcov={"CRV1": "cluster"}, **LEAN).se()


def panel(problem, effects, clusters, instruments, **options):
    table, written = problem.table.to_pandas(), formula(effects, instruments)
    errors = {"CRV1": "+".join(clusters)}
    return lambda: feols(written, table, vcov=errors, **options, **LEAN).coef()[["x0", "x1", "x2"]]


def panel_by_lsmr(problem, **settings):
    """Its solver for poorly linked panels, on which the default one may not converge."""
    return panel(problem, **settings, demeaner=LsmrDemeaner())
