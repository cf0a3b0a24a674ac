"""What is grown, for which methods and sources, and how much more the grown job needs."""

from dataclasses import dataclass, replace
from itertools import product

SOURCES = ("array", "pandas", "CSV", "Parquet", "Dask")
TABLES, IN_PARTS = SOURCES[1:], SOURCES[2:]
# The options of each method. Descent gets a fixed number of epochs, so that its work is known.
METHODS = {
    "exact": {},
    "HC3": {"covariance": "HC3"},
    "clustered": {"cluster": "cluster"},
    "cv": {"cv": 5},
    "ridge": {"penalty": "ridge"},
    "lasso": {"penalty": "lasso"},
    "batch": {"solver": "batch", "epochs": 20},
    "sgd": {"solver": "sgd", "epochs": 2},
    "mae": {"loss": "mae"},
    "huber": {"loss": "huber"},
    "fit_groups": {"by": "group"},
    "predict": {},
}
EVERY_METHOD = tuple(METHODS)
# These are tried only where they are most likely to meet a cliff.
METHODS |= {
    "minibatch": {"solver": "minibatch", "epochs": 2},
    "weighted": {"weights": "weight"},
    "HAC": {"covariance": "HAC", "time": "time"},
    "cv by time": {"cv": 5, "time": "time"},
    "intervals": {},
    "update": {},
    "save and load": {},
}
FOLDED = ("cv", "ridge", "lasso")
BY_LEVEL = ("exact", "weighted", "cv", "batch", "sgd", "minibatch", "fit_groups")
USES = ("predict", "intervals", "update", "save and load")  # of a model that is already fitted
ALPHAS = 100  # that a penalised fit tries in each fold

# Rough costs, counted in the multiplications that a matrix product does in the same time.
CELL_COST, FILE_COST = 200, 5_000_000
BLOCK_CELLS = 4_000_000  # what a fit may hold of the rows at once


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int = 4
    categories: int = 0
    levels: int = 5  # of each category
    folds: int = 0  # 0 leaves the method its default
    clusters: int = 50
    groups: int = 10
    files: int = 1  # or Dask's partitions
    extras: bool = False  # whether each row has a time of its own and a weight

    @property
    def inputs(self):
        return self.columns + self.categories

    @property
    def terms(self):
        return 1 + self.columns + self.categories * (self.levels - 1)


@dataclass(frozen=True)
class Growth:
    """One method on one source, at a shape and with one of its sizes ten times as large."""

    axis: str
    method: str
    source: str
    small: Shape

    @property
    def large(self):
        return replace(self.small, **{self.axis: 10 * getattr(self.small, self.axis)})

    @property
    def step(self):
        return (
            f"{self.axis} {getattr(self.small, self.axis):,} → {getattr(self.large, self.axis):,}"
        )

    @property
    def name(self):
        return f"{self.step}, {self.method}, {self.source}"

    def needed(self, cost):
        return cost(self.large, self.method) / cost(self.small, self.method)


def growths(workspace):
    rows, everything = workspace.rows, EVERY_METHOD
    searches = (
        ("rows", Shape(rows(100_000), categories=1), everything, SOURCES),
        ("columns", Shape(rows(4_000), columns=15), everything, SOURCES),
        ("categories", Shape(rows(4_000), categories=4), everything, TABLES),
        ("levels", Shape(rows(20_000), categories=1, levels=50), everything, TABLES),
        # Above 1,000 levels, a category is solved in another way.
        ("levels", Shape(rows(50_000), categories=1, levels=250), everything, ("Parquet",)),
        (
            "levels",
            Shape(rows(100_000), categories=1, levels=rows(2_500, 50), extras=True),
            BY_LEVEL + USES,
            ("pandas",),
        ),
        # A long file in the order of time must cost no memory for each time.
        ("rows", Shape(rows(300_000), extras=True), ("HAC", "cv by time"), ("Parquet",)),
        ("folds", Shape(rows(10_000), columns=50, folds=10), FOLDED, SOURCES),
        (
            "clusters",
            Shape(rows(100_000), categories=1, levels=200, clusters=rows(5_000, 100)),
            ("clustered",),
            SOURCES,
        ),
        (
            "groups",
            Shape(rows(100_000), categories=1, levels=3, groups=rows(300, 6)),
            ("fit_groups",),
            TABLES,
        ),
        (
            "groups",
            Shape(rows(200_000), categories=1, levels=200, groups=rows(200, 4)),
            ("fit_groups",),
            ("pandas", "Parquet"),
        ),
        ("files", Shape(rows(100_000), files=4), everything, IN_PARTS),
    )
    for axis, shape, methods, sources in searches:
        for source, method in product(sources, methods):
            if source != "array":
                yield Growth(axis, method, source, shape)
            elif method != "fit_groups":
                yield Growth(axis, method, source, replace(shape, categories=0))


def _dense_terms(shape):
    """One category's levels can be solved one by one, and so are not counted here."""
    return shape.terms - (shape.levels - 1 if shape.categories else 0)


def _systems(shape, method):
    if method == "fit_groups":
        return shape.groups
    return (shape.folds or 5) if method in FOLDED else 1


def work(shape, method):
    """Reading the cells and the files, multiplying the columns, and solving."""
    if method == "save and load":  # It sees no rows, only each term's name and figures.
        return shape.terms * _dense_terms(shape)
    reading = CELL_COST * shape.rows * shape.inputs + FILE_COST * shape.files
    if method in ("predict", "sgd"):
        return reading
    solutions = ALPHAS if "penalty" in METHODS[method] else 1
    solving = shape.terms * (_dense_terms(shape) ** 2 + solutions * CELL_COST)
    return reading + shape.rows * shape.inputs**2 + _systems(shape, method) * solving


def space(shape, method):
    """The numbers held: a block of rows, and the summaries or the predictions."""
    block = min(shape.rows * shape.inputs, BLOCK_CELLS)
    if method in ("predict", "intervals"):
        return block + shape.rows
    summaries = _systems(shape, method) * shape.terms * _dense_terms(shape)
    if method == "clustered":
        summaries += min(shape.clusters * shape.terms, shape.rows * shape.inputs)
    return block + summaries
