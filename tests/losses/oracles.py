"""Slow, plain versions of the losses' definitions, and awkward data to try them on."""

import numpy as np
from scipy import sparse, stats
from scipy.optimize import linprog


def with_constant(X):
    return np.column_stack([np.ones(len(X)), X])


def pinball(residuals, quantile, weights=None):
    return np.average(np.maximum(quantile * residuals, (quantile - 1) * residuals), weights=weights)


def linear_program(A, y, quantile, weights=None):
    """The least mean pinball loss and coefficients that reach it, from the dual program."""
    weights = np.ones(len(y)) if weights is None else weights
    bounds = np.column_stack([(quantile - 1) * weights, quantile * weights])
    found = linprog(-y, A_eq=sparse.csr_array(A.T), b_eq=np.zeros(A.shape[1]), bounds=bounds)
    return -found.fun / weights.sum(), -found.eqlin.marginals


def nid_covariance(A, y, quantile):
    point = stats.norm.ppf(quantile)
    shape = 1.5 * stats.norm.pdf(point) ** 2 / (2 * point**2 + 1)
    width = (stats.norm.ppf(0.975) ** 2 * shape / len(y)) ** (1 / 3)
    lower, upper = (linear_program(A, y, quantile + side)[1] for side in (-width, width))
    gaps = A @ (upper - lower)
    density = 2 * width / np.where(gaps > 1e-9, gaps, np.inf)
    bread = np.linalg.inv(A.T * density @ A)
    return quantile * (1 - quantile) * bread @ A.T @ A @ bread


def reweighted(A, y):
    """Huber's coefficients, scale, standard errors and weights, by reweighted least squares."""
    weights, (rows, terms) = np.ones(len(y)), A.shape
    for _ in range(2000):
        coef = np.linalg.solve(A.T * weights @ A, A.T * weights @ y)
        residuals = y - A @ coef
        scale = np.median(abs(residuals)) / 0.6745
        weights, before = 1.345 * scale / np.maximum(abs(residuals), 1.345 * scale), weights
        if abs(weights - before).max() < 1e-13:
            break
    inside = weights == 1
    correction = 1 + terms * inside.var(ddof=1) / (rows * inside.mean() ** 2)
    sigma = (
        np.sqrt(((weights * residuals) ** 2).sum() / (rows - terms)) * correction / inside.mean()
    )
    return coef, scale, sigma * np.sqrt(np.linalg.inv(A.T @ A).diagonal()), weights


def awkward_problem(seed, rows):
    """X, y and weights. Successive seeds go through the kinds of each."""
    rng = np.random.default_rng(seed)
    width = [1, 3, 16][seed % 3]
    normal = rng.normal(size=(rows, width))
    X = [
        normal,
        rng.integers(0, 3, (rows, width)).astype(float),
        np.eye(width + 1)[np.minimum(rng.geometric(0.4, rows) - 1, width)][:, 1:],
        np.column_stack([normal, normal[:, 0] * 2 + 1, np.arange(rows) == 1]),
        rng.standard_t(1.5, (rows, width)),
    ][seed % 5]
    plane, noise = X @ rng.integers(-2, 3, X.shape[1]), rng.normal(size=rows)
    y = [
        plane + noise,
        plane + rng.standard_cauchy(rows),
        rng.integers(0, 4, rows).astype(float),
        plane + noise * (rng.random(rows) < 0.3),
        np.maximum(0, plane + noise - 1),
        np.round(plane + noise * (1 + abs(X[:, 0]))),
        plane + noise + 1e4 * (rng.random(rows) < 0.1),
    ][seed % 7]
    counts = rng.integers(0, 4, rows) + (np.arange(rows) == 0.0)
    return X, y, [None, counts.astype(float), None, rng.lognormal(0, 2, rows)][seed % 4]


def awkward_table(seed, rows):
    """A table with a category of many levels, its formula, its indicator matrix, and weights."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 91) ** [0, 1, 0.5][seed % 3]
    g = np.unique(rng.choice(90, rows, p=shares / shares.sum()), return_inverse=True)[1]
    h, wide, x = rng.integers(3, size=rows), rng.integers(66, size=rows), rng.normal(size=rows)
    x = np.round(x) if seed % 2 else x
    own, coarse = np.eye(g.max() + 1)[g], g // 7
    formula, columns = [
        ("y ~ x + g", [x]),
        ("y ~ g", []),
        ("y ~ x + h + g + coarse + of_level", [x, np.eye(3)[h]]),  # the last two are aliased
        ("y ~ 0 + g", []),
        ("y ~ x + g + wide", [x, np.eye(66)[wide]]),
        ("y ~ g:x", [np.ones(rows)]),
        ("y ~ 0 + g + g:x", [own * x[:, None]]),
    ][seed % 7]
    A = np.column_stack([own * x[:, None] if formula == "y ~ g:x" else own, *columns])
    plane, noise = x + g % 5, rng.normal(size=rows)
    y = [
        plane + noise * np.exp(np.sin(g) * 2),
        plane + rng.standard_cauchy(rows),
        np.round(plane + noise),
        plane + noise * (rng.random(rows) < 0.6),
        np.maximum(0, plane + noise - 2),
    ][seed % 5]
    labels = {"g": g, "h": h, "wide": wide, "coarse": coarse}
    table = {name: [f"k{code:02}" for code in codes] for name, codes in labels.items()}
    counts = rng.integers(0, 4, rows).astype(float)
    for codes in (g, wide):
        counts[np.unique(codes, return_index=True)[1]] = 1
    weights = [None, counts, None, rng.lognormal(0, 1, rows)][seed % 4]
    return table | {"x": x, "of_level": np.sqrt(g), "y": y}, formula, A, weights
