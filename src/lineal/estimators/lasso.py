"""The lasso and the elastic net, with scikit-learn's interface.

They minimise ½·MSE + alpha·l1_ratio·‖b‖₁ + ½·alpha·(1 - l1_ratio)·‖b‖².
"""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.splits.listed import ListedFolds
from lineal.estimators.base import LinearEstimator
from lineal.estimators.parameters import ARRAY, SHARE, check_estimator_parameters
from lineal.estimators.paths import enet_path, lasso_path, read_alphas
from lineal.estimators.penalised import effort_of, read_values, warn_unless_converged
from lineal.estimators.searching import route, router_of, splits_of
from lineal.fitting.penalised_folds import FoldMaker, cross_validate
from lineal.fitting.problems import prepare
from lineal.solvers.penalised.objective import Penalty
from lineal.solvers.penalised.path import solve_closely
from lineal.solvers.penalised.problem import Problem
from lineal.summary.block import Layout


class _Net(LinearEstimator):
    positive: bool
    tol: float
    max_iter: int

    def _penalty(self, l1_ratio: float) -> Penalty:
        return Penalty.mixed(l1_ratio, np.ones(self.n_features_in_), bool(self.positive))

    def _solve(self, problem: Problem, alpha: float, l1_ratio: float, flat: bool) -> None:
        effort = effort_of(self.tol, self.max_iter)
        paths = solve_closely(problem, self._penalty(l1_ratio), np.array([alpha], float), effort)
        warn_unless_converged(paths)
        coefs = np.array([path.coefs[0] for path in paths])
        self._keep(coefs, problem.intercepts(coefs), flat)
        counts = [max(int(path.iterations[0]), 1) for path in paths]
        gaps = np.array([path.gaps[0] for path in paths])
        self.n_iter_: Any = counts
        self.dual_gap_: Any = gaps
        if len(paths) == 1:
            self.coef_, self.n_iter_, self.dual_gap_ = self.coef_.ravel(), counts[0], gaps[0]


@dataclass(eq=False, repr=False)
class ElasticNet(_Net):
    """Least squares with a mix of the lasso's and the ridge's penalties."""

    path = staticmethod(enet_path)

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5
    fit_intercept: bool = True
    precompute: Any = False
    max_iter: int = 1000
    copy_X: bool = True
    tol: float = 1e-4
    warm_start: bool = False
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
        """Fit each target separately. The input is checked whatever `check_input` says."""
        check_estimator_parameters(self)
        training = self._training(X, y, sample_weight)
        with training.source(self.fit_intercept) as source:
            self._solve(prepare(source).problem, self.alpha, self.l1_ratio, training.flat)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix with a row for each target."""
        from scipy.sparse import csr_matrix

        return csr_matrix(np.atleast_2d(self.coef_))


@dataclass(eq=False, repr=False)
class Lasso(ElasticNet):
    """Least squares with a penalty on the sum of the coefficients' sizes."""

    l1_ratio: float = field(default=1.0, init=False)


@dataclass(eq=False, repr=False, kw_only=True)
class _NetCV(_Net):
    _several_targets = False

    eps: float = 1e-3
    alphas: Any = 100
    fit_intercept: bool = True
    precompute: Any = "auto"
    max_iter: int = 1000
    tol: float = 1e-4
    copy_X: bool = True
    cv: Any = None
    verbose: int = False
    n_jobs: int | None = None
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
        """Choose the alpha with the least mean error over the folds, and fit all rows with it.

        `params` go to the splitter: `groups`, or with metadata routing whatever it requests.
        """
        check_estimator_parameters(self, l1_ratio=[SHARE, ARRAY])
        ratios = read_values(getattr(self, "l1_ratio", 1.0), "l1_ratio", most=1)
        training = self._training(X, y, sample_weight)
        splits = splits_of(self.cv, training, route(self, training, params))
        with training.source(self.fit_intercept) as source:
            prepared = prepare(source, ListedFolds(splits, len(training.y)))
        whole, folds = prepared.problem, list(prepared.folds)
        penalties = [self._penalty(ratio) for ratio in ratios]
        grids = [read_alphas(self.alphas, self.eps, whole, penalty) for penalty in penalties]
        errors = list(map(partial(self._errors, folds, prepared.layout), penalties, grids))
        ratio, step = divmod(int(np.mean(errors, axis=2).argmin()), len(grids[0]))
        self.alpha_, self.mse_path_ = grids[ratio][step], np.squeeze(errors)
        several = isinstance(self.alphas, Integral) and len(ratios) > 1
        self.alphas_ = np.array(grids) if several else grids[0]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[ratio]
        self._solve(whole, self.alpha_, ratios[ratio], flat=True)
        return self

    def _errors(
        self, folds: list[FoldMaker], layout: Layout, penalty: Penalty, alphas: Floats
    ) -> Floats:
        """The held-out MSE, as alphas × folds."""
        effort = effort_of(self.tol, self.max_iter)
        scored = cross_validate(folds, layout, lambda _: penalty, alphas, effort)
        warn_unless_converged(fold.path for fold in scored)
        return np.transpose([fold.errors for fold in scored])

    def get_metadata_routing(self) -> Any:
        return router_of(self)


@dataclass(eq=False, repr=False)
class ElasticNetCV(_NetCV):
    """The elastic net, with alpha and `l1_ratio` chosen by cross-validation."""

    path = staticmethod(enet_path)

    _: KW_ONLY
    l1_ratio: Any = 0.5


class LassoCV(_NetCV):
    """The lasso, with alpha chosen by cross-validation."""

    path = staticmethod(lasso_path)
