"""Many fits from one table: one for each window, or one for each target."""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy import digits
from benchmarks.problems import dense
from benchmarks.suites.common import K, M
from benchmarks.timing import Case

ROLLING_PEERS = ("polars_ds.rolling", "polars_ols.rolling")
TARGET_GOALS = {("lineal.outputs",): 1 / 3, ("scikit_learn.outputs",): 1}


def cases():
    def rolling(name, problem, window, goals):
        settings = {"window": window}
        return Case(f"rolling, 1M × 5, {name}", problem, "lineal.rolling", goals, windows, settings)

    plain = dense(M, 5)
    yield rolling("window 250", plain, 250, {ROLLING_PEERS: 4})
    yield rolling("window 250, offset 1e6", _changed(plain, offset=1e6), 250, {ROLLING_PEERS: 4})
    yield rolling("window 250, after a spike", _changed(plain, spike=1e8), 250, {ROLLING_PEERS: 4})
    for window in (25, 2_500, 100_000):
        yield rolling(f"window {window:,}", plain, window, {("lineal.rolling_250",): 1 / 1.5})
    for name, shape in {
        "1M × 10": (M, 10),
        "200k × 20": (200 * K, 20),
        "100k × 10": (100 * K, 10),
    }.items():
        problem = _with_targets(dense(*shape), 100)
        yield Case(f"100 targets, {name}", problem, "lineal.targets", TARGET_GOALS, each_target)


def _changed(make, offset=0.0, spike=0.0):
    def build(workspace):
        problem = make(workspace)
        X = problem.X + offset
        X[100, 0] += spike
        return replace(problem, X=X, y=problem.y + offset)

    return build


def _with_targets(make, count):
    def build(workspace):
        problem, rng = make(workspace), np.random.default_rng(6)
        Y = problem.X @ rng.standard_normal((problem.X.shape[1], count))
        return replace(problem, y=Y + rng.standard_normal(Y.shape))

    return build


def _slopes(X, y):
    X, y = X - X[0], y - y[0]  # exact for a large offset, which the mean would not be
    return np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(axis=0))[0]


def windows(problem, answer, window):
    """The answer gives a row's slopes. Twenty windows of the table's second half are checked."""
    rows = len(problem.y)
    ends = np.linspace(rows // 2, rows - 1, 20).astype(int).tolist()
    spans = [slice(max(end + 1 - window, 0), end + 1) for end in ends]
    exact = [_slopes(problem.X[span], problem.y[span]) for span in spans]
    given = np.array([answer(end) for end in ends], float)
    return digits(np.nan_to_num(given, nan=np.inf), exact)


def each_target(problem, answer):
    return digits(answer, _slopes(problem.X, problem.y).T)
