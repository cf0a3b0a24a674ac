"""The category is absorbed as a fixed effect, which is pyfixest's fastest way."""

from pyfixest import feols

LEAN = {"copy_data": False, "store_data": False, "lean": True}


def _formula(problem):
    return f"y ~ {' + '.join(problem.features)} | level"


def frame(problem, kind):
    table = getattr(problem, kind)
    return lambda: feols(_formula(problem), table, vcov="iid", **LEAN).coef()


def clustered(problem):
    table = problem.pandas
    return lambda: feols(_formula(problem), table, vcov={"CRV1": "cluster"}, **LEAN).se()
