"""Median and Huber regression."""

from benchmarks import fitted_values, tables
from benchmarks.problems import dense
from benchmarks.suites.common import K, M
from benchmarks.timing import Case

GOALS = {"mae": {("r.pfn",): 3}, "huber": {("scikit_learn.huber", "r.rlm"): 5}}
SHAPES = {"1M × 10": (M, 10), "100k × 50": (100 * K, 50)}
SMALL_TABLES = {
    "datasets/stackloss": "stack.loss",
    "quantreg/engel": "foodexp",
    "MASS/Boston": "medv",
    "AER/CPS1985": "wage",
    "mosaicData/SaratogaHouses": "price",
}


def cases():
    for loss, judge in fitted_values.LOSSES.items():
        settings = {"loss": loss}
        for name, shape in SHAPES.items():
            case = f"{loss}, {name}, heavy tails", dense(*shape, tails=2), "lineal.robust_fit"
            yield Case(*case, GOALS[loss], judge, settings)
        for name, target in SMALL_TABLES.items():
            case = f"{loss}, {name}", tables.real(name, target), "lineal.table_fit"
            yield Case(*case, {("statsmodels.table_fit",): 2}, judge, settings)
