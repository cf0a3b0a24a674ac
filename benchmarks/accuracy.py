"""Judges: each says how right an answer is, by a reference that uses NumPy alone."""

from dataclasses import dataclass

import numpy as np

CHECKED_ROWS = 1_000  # of predictions


@dataclass(frozen=True)
class Exact:
    slopes: np.ndarray
    intercept: float
    spreads: np.ndarray
    mse: float


def least_squares(problem):
    """The normal equations, refined with residuals in extended precision until they settle."""
    X, y, weights = _complete_rows(problem)
    centre = weights @ X / weights.sum()
    gram = np.zeros((X.shape[1] + 1,) * 2)
    for rows in _blocks(X, 1_000_000):
        block = np.column_stack([X[rows] - centre, y[rows]]) * np.sqrt(weights[rows, None])
        gram += block.T @ block
    spreads = np.sqrt(gram.diagonal()[:-1])
    scaled = gram[:-1, :-1] / np.outer(spreads, spreads)
    contraction = np.linalg.cond(scaled) * 1e-14
    solution = (np.linalg.solve(scaled, gram[:-1, -1] / spreads) / spreads).astype(np.longdouble)
    height = np.longdouble(weights @ y / weights.sum())
    for _ in range(10):
        gradient, total, squares = 0, 0, 0
        for rows in _blocks(X, 20_000):
            block = X[rows] - centre.astype(np.longdouble)
            residuals = y[rows] - height - block.dot(solution)
            weighted = residuals * weights[rows]
            gradient += weighted.dot(block)
            total, squares = total + weighted.sum(), squares + weighted.dot(residuals)
        step = np.linalg.solve(scaled, gradient.astype(float) / spreads)
        solution, height = solution + step / spreads, height + total / weights.sum()
        if contraction * abs(step).max() < 1e-17 * abs(solution * spreads).max():
            break
    intercept, mse = float(height - centre @ solution), float(squares / weights.sum())
    return Exact(solution.astype(float), intercept, spreads, mse)


def _blocks(X, cells):
    step = max(1, cells // X.shape[1])
    return [slice(start, start + step) for start in range(0, len(X), step)]


def _complete_rows(problem):
    """X, y and weights without missing values, and less each level's means if it has levels."""
    X, y, levels = problem.X, problem.y, problem.levels
    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    kept = ~np.isnan(X.sum(axis=1))
    if not kept.all():
        X, y, weights = X[kept], y[kept], weights[kept]
    if levels is not None:
        levels = levels[kept]
        counts = np.bincount(levels)
        *columns, y = (v - (np.bincount(levels, v) / counts)[levels] for v in (*X.T, y))
        X = np.column_stack(columns)
    return X, y, weights


def digits(answer, reference):
    error = np.abs(np.asarray(answer, float) - reference).max() / np.abs(reference).max()
    return f"{-np.log10(np.clip(error, 1e-16, 1)) + 0:.1f} digits"


def certified(problem, answer, **_):
    """The digits of the worst coefficient. Without an intercept, the answer's first is ignored."""
    ratios = np.asarray(answer, float)[-len(problem.certified) :] / problem.certified
    return digits(ratios, np.ones(len(ratios)))


def slopes(problem, answer, **_):
    """The largest error over the largest of the numeric slopes, in standardised units."""
    exact = problem.exact
    numeric = np.asarray(answer, float)[: len(exact.slopes)]
    return digits(numeric * exact.spreads, exact.slopes * exact.spreads)


def fitted_slopes(problem, answer, **_):
    return slopes(problem, answer.coef_)


def predictions(problem, answer, **_):
    exact = problem.X[:CHECKED_ROWS] @ problem.exact.slopes + problem.exact.intercept
    return digits(answer[:CHECKED_ROWS], exact)


def mse(problem, answer, **_):
    return digits(answer, problem.exact.mse)


def gap(problem, answer, **_):
    """How far the MSE, with the best intercept, lies above the least-squares optimum."""
    errors = np.asarray(answer)[: problem.X.shape[1]] - problem.exact.slopes
    return f"gap {np.var(problem.X @ errors) / problem.exact.mse:.1e}"


def explained(problem, answer, **_):
    """For a problem with more columns than rows, which has no one least-squares solution."""
    r2 = 1 - np.var(problem.y - problem.X @ answer) / np.var(problem.y)
    return f"R² {r2:.3f} with {np.count_nonzero(answer)} terms"


def standard_errors(problem, answer, **_):
    """Clustered if the problem has clusters, and otherwise HC3."""
    X, y, _ = _complete_rows(problem)
    X, y = X - X.mean(axis=0), y - y.mean()
    influence = X @ np.linalg.inv(X.T @ X)
    residuals = y - X @ problem.exact.slopes
    if problem.clusters is None:
        leverage = 1 / len(y) + np.einsum("ij,ij->i", influence, X)
        variances = (residuals / (1 - leverage)) ** 2 @ influence**2
    else:
        sums = np.array([np.bincount(problem.clusters, v * residuals) for v in influence.T])
        clusters, rank = len(np.unique(problem.clusters)), X.shape[1] + problem.levels.max() + 1
        correction = clusters / (clusters - 1) * (len(y) - 1) / (len(y) - rank)
        variances = correction * (sums**2).sum(axis=1)
    return digits(np.asarray(answer, float)[: X.shape[1]] / np.sqrt(variances), 1.0)


def group_slopes(problem, answer, **_):
    """The first slope in each of the first hundred groups. Clusters stand for a category."""
    exact = []
    for level in range(min(100, problem.levels.max() + 1)):
        rows = problem.levels == level
        X, y = problem.X[rows], problem.y[rows]
        if problem.clusters is not None:
            X = np.column_stack([X, problem.clusters[rows, None] == np.unique(problem.clusters)])
        exact.append(np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0][0])
    return digits(answer[: len(exact)], exact)


def _objective(problem, slopes, alpha, estimator):
    """scikit-learn's objectives, at the best intercept."""
    variance = np.var(problem.y - problem.X @ slopes)
    if estimator.startswith("Ridge"):
        return variance + alpha * (slopes @ slopes) / len(problem.y)
    share = 0.5 if estimator == "ElasticNet" else 1
    return variance / 2 + alpha * (share * np.abs(slopes).sum() + (1 - share) * slopes @ slopes / 2)


def objective(problem, answer, estimator, **_):
    alpha = getattr(answer, "alpha_", None) or answer.alpha
    return f"objective {_objective(problem, answer.coef_, alpha, estimator):.11g} at α {alpha:.4g}"


def path_alphas(problem):
    return np.abs(problem.y @ problem.X).max() / len(problem.y) * np.geomspace(1, 0.01, 100)


def path_objective(problem, answer):
    steps = zip(np.asarray(answer).T, path_alphas(problem), strict=True)
    return f"mean objective {np.mean([_objective(problem, *step, 'Lasso') for step in steps]):.11g}"


def metric(problem, answer, name):
    y = problem.y.astype(np.longdouble)
    errors = np.abs(y - problem.X)
    references = {
        "mean_absolute_error": lambda: errors.mean(),
        "mean_squared_error": lambda: (errors**2).mean(),
        "root_mean_squared_error": lambda: np.sqrt((errors**2).mean()),
        "r2_score": lambda: 1 - (errors**2).mean() / y.var(),
        "explained_variance_score": lambda: 1 - (y - problem.X).var() / y.var(),
        "median_absolute_error": lambda: np.median(errors.astype(float)),
        "max_error": lambda: errors.max(),
        "mean_absolute_percentage_error": lambda: (errors / y).mean(),
        "mean_squared_log_error": lambda: (np.log((1 + problem.y) / (1 + problem.X)) ** 2).mean(),
    }
    return digits(answer, float(references[name]()))


def page_size(problem, answer, **_):
    return f"{answer.stat().st_size / 1e3:,.0f} kB"
