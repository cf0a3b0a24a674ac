"""Every solver, on every form of a problem, against optimality conditions computed afresh."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from lineal.solvers.penalised.alphas import lasso_alphas
from lineal.solvers.penalised.coordinate import descend
from lineal.solvers.penalised.objective import Effort, Penalty
from lineal.solvers.penalised.path import solve
from lineal.solvers.penalised.problem import CentredRows, Covariances
from lineal.summary.block import Block


def centred(X, y, weights):
    return CentredRows.of(Block(X, y, range(len(y)), weights), True)


def covariances(X, y, weights):
    shares = weights / weights.sum()
    x_mean, y_mean = shares @ X, shares @ y
    X, y = X - X[0] - shares @ (X - X[0]), y - y_mean
    weighted = X.T * shares
    return Covariances(weights.sum(), x_mean, y_mean, weighted @ X, weighted @ y, shares @ y**2)


FORMS = {
    "covariances": covariances,
    "dense": lambda X, y, weights: centred(X, y, weights),
    "csr": lambda X, y, weights: centred(sparse.csr_array(X), y, weights),
    "csc": lambda X, y, weights: centred(sparse.csc_matrix(X), y, weights),
}


def table(rng, rows, width, correlation=0.7):
    X = rng.normal(size=(rows, width)) * np.sqrt(1 - correlation)
    X += np.sqrt(correlation) * rng.normal(size=(rows, 1)) + 1
    y = X[:, :5] @ rng.normal(size=min(width, 5)) + rng.normal(size=rows)
    return X, y[:, None], rng.uniform(0.5, 2, rows)


def violation(X, y, weights, penalty, alpha, coef):
    shares = weights / weights.sum()
    X, y = X - shares @ X, y[:, 0] - shares @ y[:, 0]
    slope = (shares * (y - X @ coef)) @ X - alpha * penalty.l2 * coef
    bound = alpha * penalty.l1
    idle = (slope if penalty.positive else np.abs(slope)) - bound
    excess = np.where(coef == 0, idle, np.abs(slope - bound * np.sign(coef)))
    assert not penalty.positive or coef.min() >= 0
    return (excess / np.sqrt((shares @ X**2).clip(1e-12) * (shares @ y**2))).max()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(80, 12), (30, 150)])
@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
@pytest.mark.parametrize("positive", [False, True])
def test_paths_are_optimal(rng, form, shape, l1_ratio, positive):
    X, y, weights = table(rng, *shape)
    factors = np.append([0, 0], rng.uniform(0.5, 2, shape[1] - 2))
    penalty, alphas = Penalty.mixed(l1_ratio, factors, positive), np.geomspace(5, 1e-3, 25)
    (path,) = solve(FORMS[form](X, y, weights), penalty, alphas, Effort())
    assert path.converged.all()
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        assert violation(X, y, weights, penalty, alpha, coef) < 1e-8


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6), st.sampled_from(list(FORMS)), st.sampled_from([0.5, 1]), st.booleans()
)
def test_awkward_columns_are_solved(seed, form, l1_ratio, positive):
    rng = np.random.default_rng(seed)
    X, y, weights = table(rng, rng.integers(3, 40), rng.integers(6, 60), rng.choice([0, 0.999]))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 7.0, X[:, 4] - X[:, 5]
    X *= 10.0 ** rng.integers(-3, 4, X.shape[1]) if seed % 2 else 1
    penalty = Penalty.mixed(l1_ratio, 1.0 * (np.arange(X.shape[1]) >= seed % 5), positive)
    alphas = np.geomspace(1e-4, 10, rng.integers(1, 12))[::-1]
    (path,) = solve(FORMS[form](X, y, weights), penalty, alphas, Effort())
    assert path.converged.all()
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        assert violation(X, y, weights, penalty, alpha, coef) < 1e-7


@pytest.mark.parametrize("l1_ratio, positive", [(1, False), (0.5, False), (1, True), (0, True)])
def test_descent_agrees_with_the_exact_path(rng, l1_ratio, positive):
    X, y, weights = table(rng, 300, 40)
    X *= rng.random(X.shape) < 0.3
    X[:, 0] = 1e9 + rng.normal(size=300)
    penalty, alphas = Penalty.mixed(l1_ratio, np.ones(40), positive), np.geomspace(1, 1e-4, 8)
    path = descend(FORMS["csc"](X, y, weights), 0, penalty, alphas, Effort(), np.zeros(40))
    (exact,) = solve(covariances(X, y, weights), penalty, alphas, Effort())
    assert path.converged.all()
    np.testing.assert_allclose(path.coefs, exact.coefs, atol=1e-8)


def test_descent_that_stops_early_says_so(rng):
    X, y, weights = table(rng, 300, 40, 0.99)
    problem, penalty = FORMS["csc"](X, y, weights), Penalty.mixed(1, np.ones(40))
    path = descend(problem, 0, penalty, np.array([1e-4]), Effort(iterations=2), np.zeros(40))
    assert not path.converged[0]
    assert path.gaps[0] > 1e-4


def test_a_solution_with_more_terms_than_the_working_set_holds(rng):
    X, y, weights = table(rng, 10, 600, 0)
    penalty, alphas = Penalty.mixed(0.001, np.ones(600)), np.geomspace(1000, 0.5, 10)
    (path,) = solve(centred(X, y, weights), penalty, alphas, Effort())
    assert np.count_nonzero(path.coefs[-1]) > 400
    assert violation(X, y, weights, penalty, alphas[-1], path.coefs[-1]) < 1e-8


def exact_ridge(X, y, alpha):
    rational = np.vectorize(Fraction, otypes=[object])
    X, y = rational(X), rational(y)
    X, y = X - X.sum(axis=0) / len(X), y - y.sum(axis=0) / len(X)
    system = X.T @ np.hstack([X, y]) / len(X)
    system[np.diag_indices(len(system))] += Fraction(alpha)
    for i in range(len(system)):
        row = system[i] / system[i, i]
        system = system - np.outer(system[:, i], row)
        system[i] = row
    return system[:, -1].astype(float)


@pytest.mark.parametrize("form", FORMS)
def test_ridge_keeps_its_digits_in_mixed_units(rng, form):
    X, y, _ = table(rng, 30, 5)
    X *= [1e-6, 1e6, 1, 1e-3, 1e3]
    alphas = np.geomspace(1e12, 1e-14, 14)
    problem = FORMS[form](X, y, np.ones(30))
    (path,) = solve(problem, Penalty.mixed(0, np.ones(5)), alphas, Effort(tolerance=0))
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        expected = exact_ridge(X, y, alpha)
        assert (np.abs(coef - expected) * X.std(0)).max() < 1e-9 * np.abs(expected * X.std(0)).max()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(50, 8), (10, 40)])
def test_no_penalty_gives_the_shortest_solution(rng, form, shape):
    X, y, _ = table(rng, *shape)
    X[:, 3] = 5 * X[:, 0] - X[:, 1]
    problem = FORMS[form](X, y, np.ones(len(y)))
    (path,) = solve(problem, Penalty.mixed(0, np.ones(shape[1])), np.zeros(1), Effort())
    expected = np.linalg.pinv(X - X.mean(0), rtol=1e-12) @ y[:, 0]
    np.testing.assert_allclose(path.coefs[0], expected, atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_non_negative_least_squares(rng, form):
    X, y, _ = table(rng, 60, 15)
    penalty = Penalty.mixed(0, np.ones(15), positive=True)
    (path,) = solve(FORMS[form](X, y, np.ones(60)), penalty, np.zeros(1), Effort())
    expected = optimize.nnls(X - X.mean(0), y[:, 0] - y.mean())[0]
    np.testing.assert_allclose(path.coefs[0], expected, atol=1e-10)


@pytest.mark.parametrize("form", FORMS)
def test_the_grid_starts_where_the_first_penalised_term_enters(rng, form):
    problem = FORMS[form](*table(rng, 60, 9))
    penalty = Penalty.mixed(0.5, np.append(0, np.ones(8)))
    top = lasso_alphas(problem, penalty, 5, 1e-3)[0]
    (path,) = solve(problem, penalty, top * np.array([1, 0.999]), Effort())
    assert np.count_nonzero(path.coefs, axis=1).tolist() == [1, 2]
