"""The data of each case, from fixed seeds."""

import os
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks import accuracy


@dataclass(frozen=True)
class Workspace:
    folder: Path
    scale: float

    def rows(self, rows, least=2_000):
        return max(int(rows * self.scale), min(rows, least))


@dataclass
class Problem:
    """Its table has the columns x0, x1, ..., then `level` and `cluster` if it has them, and y."""

    X: object
    y: np.ndarray
    folder: Path
    weights: np.ndarray | None = None
    levels: np.ndarray | None = None
    clusters: np.ndarray | None = None
    path: Path | None = None
    pattern: Path | None = None  # matches several files that together hold the same rows
    target: str = "y"
    intercept: bool = True
    certified: np.ndarray | None = None  # the coefficients, with the intercept first
    cleanup: ExitStack = field(default_factory=ExitStack, init=False)

    @property
    def features(self):
        return [f"x{column}" for column in range(self.X.shape[1])]

    @cached_property
    def exact(self):
        return accuracy.least_squares(self)

    @cached_property
    def polars(self):
        frame = pl.DataFrame(self.X, self.features, orient="row").fill_nan(None)
        if self.levels is not None:
            frame = frame.with_columns(level="L" + pl.Series(self.levels).cast(str).str.zfill(5))
        if self.clusters is not None:
            frame = frame.with_columns(cluster=self.clusters)
        return frame.with_columns(y=self.y)

    def keyed(self, keys):
        """The Polars table, with its levels as "text" or as "integer"."""
        return self.polars if keys == "text" else self.polars.with_columns(level=self.levels)

    @cached_property
    def pandas(self):
        return self.polars.to_pandas()

    @cached_property
    def dask(self):
        """X and y in eight parts, held by a local cluster that lasts as long as the case."""
        import dask.array
        import distributed

        # Starting workers sets OMP_NUM_THREADS=1 in this process, which would slow later cases.
        self.cleanup.enter_context(patch.dict(os.environ))
        client = distributed.Client(
            n_workers=os.cpu_count(),
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            host="127.0.0.1",
        )
        self.cleanup.enter_context(client)
        rows = -(-len(self.y) // 8)
        arrays = dask.array.from_array(self.X, (rows, -1)), dask.array.from_array(self.y, rows)
        arrays = client.persist(list(arrays))
        distributed.wait(arrays)
        return arrays

    @property
    def predictions_file(self):
        return self.folder / f"predictions{self.path.suffix}"

    def take_predictions(self, printed):
        """The first rows of what a program wrote, which is then removed."""
        scan = pl.scan_csv if self.path.suffix == ".csv" else pl.scan_parquet
        first = scan(self.predictions_file).head(accuracy.CHECKED_ROWS).collect()
        self.predictions_file.unlink()
        return first["prediction"].to_numpy()


@lru_cache(maxsize=1)
def _noise(rows, columns):
    return np.random.default_rng(0).standard_normal((rows, columns))


def dense(rows, columns, *, condition=1, units=False, form=None, weighted=False, tails=0, **extras):
    """Normal columns, mixed to this condition number. `units` adds scales and large means.

    With `tails`, the errors follow Student's t with that many degrees of freedom.
    """

    def build(workspace):
        rng = np.random.default_rng(1)
        X = _noise(workspace.rows(rows, max(2_000, 3 * columns)), columns)
        if condition > 1:
            rotation = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
            mixing = np.geomspace(1, 1 / condition, columns)[:, None] * rotation
            X = X @ (mixing / np.linalg.norm(mixing, axis=0))
        slopes = rng.standard_normal(columns) * (np.arange(columns) % 5 < 3)
        signal = X @ slopes
        errors = rng.standard_t(tails, len(X)) if tails else rng.standard_normal(len(X))
        y = 3 + signal + signal.std() * errors / 2
        if units:
            X = X + rng.uniform(10, 1_000, columns)
            X *= 10.0 ** rng.integers(-3, 6, columns)
        weights = rng.uniform(0.5, 2, len(X)) if weighted else None
        problem = Problem(form(X) if form else X, y, workspace.folder, weights)
        return _with_extras(problem, rng, **extras)

    return build


def _with_extras(problem, rng, levels=0, clusters=0, missing=0.0, centred=False):
    rows = len(problem.y)
    if centred:
        problem.y = problem.y - problem.y.mean()
    if levels:
        problem.levels = rng.permutation(rows) % min(levels, rows // 20)
        problem.y = problem.y + rng.standard_normal(levels)[problem.levels]
    if clusters:
        problem.clusters = rng.integers(clusters, size=rows)
    if missing:
        problem.X = np.where(rng.random(problem.X.shape) < missing, np.nan, problem.X)
    return problem


def california(workspace):
    """Standardised, as for the textbook's descent."""
    from lineal.datasets import california_housing

    return Problem(*california_housing(return_X_y=True, standardize=True), workspace.folder)


def wide(rows, columns):
    """Centred columns that share a factor, of which twenty matter."""

    def build(workspace):
        rng = np.random.default_rng(2)
        X = rng.standard_normal((rows, workspace.rows(columns, 2 * rows)))
        X += 0.5 * rng.standard_normal((rows, 1))
        y = X[:, :20] @ rng.standard_normal(20) + rng.standard_normal(rows)
        return Problem(np.asfortranarray(X - X.mean(0)), y - y.mean(), workspace.folder)

    return build


def sparse(rows, columns, density):
    def build(workspace):
        import scipy.sparse

        rng = np.random.default_rng(3)
        X = scipy.sparse.random(workspace.rows(rows), columns, density, "csc", None, rng)
        slopes = 3 * rng.standard_normal(columns) * (rng.random(columns) < 0.05)
        return Problem(X, X @ slopes + rng.standard_normal(X.shape[0]) / 2, workspace.folder)

    return build


def pairs(count):
    """True values as y, and predictions as X."""

    def build(workspace):
        y, errors = np.random.default_rng(4).standard_normal((2, workspace.rows(count)))
        return Problem(10 + y + errors / 3, 10 + y, workspace.folder)

    return build


def nist(name):
    """One of NIST's StRD linear sets, from LINEAL_REFERENCE_DATA."""

    def make(workspace):
        path = Path(os.environ["LINEAL_REFERENCE_DATA"], "nist", f"{name}.dat")
        lines = path.read_text().splitlines()
        values = [float(row.split()[1]) for row in lines[30:60] if re.match(r"\s*B\d", row)]
        data, intercept = np.loadtxt(lines[60:]), not name.startswith("NoInt")
        X, terms = data[:, 1:], len(values) - intercept
        X = X if X.shape[1] == terms else X ** np.arange(1, terms + 1)
        certified = np.array(values)
        return Problem(X, data[:, 0], workspace.folder, intercept=intercept, certified=certified)

    return make
