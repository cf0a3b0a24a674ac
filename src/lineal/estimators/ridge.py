"""Ridge with scikit-learn's interface. It minimises the sum of squares plus alpha·‖b‖²."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer

from lineal.arrays import Floats, Integers
from lineal.data.arrays import ArraySource
from lineal.data.splits.listed import ListedFolds
from lineal.errors import LinealError
from lineal.estimators.base import FitArguments, LinearEstimator
from lineal.estimators.leave_one_out import leave_one_out
from lineal.estimators.minimum_norm import minimum_norm_least_squares
from lineal.estimators.parameters import ARRAY, NOT_NEGATIVE, check_estimator_parameters
from lineal.estimators.penalised import effort_of, read_values, warn_unless_converged
from lineal.estimators.searching import Metadata, Scorer, route, router_of, splits_of
from lineal.fitting.problems import prepare
from lineal.solvers.penalised.objective import Effort, Path, Penalty
from lineal.solvers.penalised.path import solve_closely
from lineal.solvers.penalised.precise import keeps_digits
from lineal.solvers.penalised.problem import Problem


def _penalty(problem: Problem, positive: bool = False) -> Penalty:
    """scikit-learn adds alpha to the sum of squares, and our solvers add it to the mean."""
    return Penalty.mixed(0.0, np.full(len(problem.x_mean), 1 / problem.weight), positive)


def _solve(problem: Problem, penalty: Penalty, alphas: Floats, effort: Effort) -> list[Path]:
    """Each target's solutions, for alphas in any order."""
    distinct, places = np.unique(-alphas, return_inverse=True)
    return [path.take(places) for path in solve_closely(problem, penalty, -distinct, effort)]


class _Ridge(LinearEstimator):
    def _finish(
        self, problem: Problem, alphas: Floats, flat: bool, effort: Effort, positive: bool = False
    ) -> Integers:
        """Fit with one alpha, or one for each target. Give the iterations."""
        solved = _solve(problem, _penalty(problem, positive), alphas, effort)
        paths = [path.take(np.array([target % len(alphas)])) for target, path in enumerate(solved)]
        warn_unless_converged(paths)
        coefs = np.array([path.coefs[0] for path in paths])
        self._keep(coefs, problem.intercepts(coefs), flat)
        return np.array([max(path.iterations[0], 1) for path in paths])

    def _keep(self, coefs: Floats, intercepts: Floats, flat: bool) -> None:
        super()._keep(coefs, intercepts, flat)
        self.coef_ = coefs[0] if len(coefs) == 1 else coefs


@dataclass(eq=False, repr=False)
class Ridge(_Ridge):
    """Least squares with a penalty on the squared coefficients."""

    alpha: Any = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    positive: bool = False
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fit with one alpha, or one for each target."""
        check_estimator_parameters(self, alpha=[NOT_NEGATIVE, ARRAY])
        alphas, training = read_values(self.alpha, "alpha"), self._training(X, y, sample_weight)
        targets = training.y.shape[1]
        if len(alphas) not in (1, targets):
            raise LinealError(f"`alpha` holds {len(alphas)} values for {targets} targets.")
        with training.source(self.fit_intercept) as source:
            if alphas.any() or self.positive:
                problem, effort = prepare(source).problem, effort_of(self.tol, self.max_iter)
                self.n_iter_ = self._finish(problem, alphas, training.flat, effort, self.positive)
            else:
                shortest = minimum_norm_least_squares(source)
                warn_unless_converged(shortest.paths)
                self._keep(shortest.coefs, shortest.intercepts, training.flat)
                self.n_iter_ = np.ones(targets, dtype=int)
        usual = "cholesky" if isinstance(training.X, np.ndarray) else "sparse_cg"
        self.solver_ = self.solver if self.solver != "auto" else "lbfgs" if self.positive else usual
        return self


@dataclass(eq=False, repr=False)
class RidgeCV(_Ridge):
    """Ridge with alpha chosen by leaving out one row at a time, or by the folds of `cv`."""

    alphas: Any = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
        """Choose the alpha that scores best, and fit all rows.

        `params` holds `groups`, or with metadata routing what the splitter and scorer request.
        """
        check_estimator_parameters(self, alphas=[NOT_NEGATIVE, ARRAY])
        alphas, training = read_values(self.alphas, "alphas"), self._training(X, y, sample_weight)
        metadata = route(self, training, params)
        with training.source(self.fit_intercept) as source:
            if self.cv is None:
                problem, scores = self._score_rows(training, source, alphas, metadata)
            else:
                problem, scores = self._score_folds(training, source, alphas, metadata)
        best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
        chosen, top = alphas[best], scores[np.arange(len(best)), best]
        self.alpha_: Any = chosen if len(best) > 1 else float(chosen[0])
        self.best_score_: Any = top if len(best) > 1 else float(top[0])
        self._finish(problem, chosen, training.flat, Effort())
        return self

    def get_metadata_routing(self) -> Any:
        if self.scoring is None:
            return router_of(self, get_scorer("r2").set_score_request(sample_weight=True))
        return router_of(self, get_scorer(self.scoring))

    def _scorer(self, training: FitArguments, metadata: Metadata) -> Scorer:
        return Scorer(get_scorer(self.scoring or "r2"), metadata, len(training.y))

    def _score_rows(
        self, training: FitArguments, source: ArraySource, alphas: Floats, metadata: Metadata
    ) -> tuple[Problem, Floats]:
        """Leave-one-out scores by alpha: one row of them, or one for each target."""
        if metadata.splitter:
            raise LinealError("`groups` needs a splitter that uses them as `cv`.")
        if not alphas.all():
            raise LinealError("To leave rows out, each of `alphas` must be > 0.0. Or set `cv`.")
        problem, left = leave_one_out(source, alphas, self.store_cv_results or bool(self.scoring))
        scores, results = -left.squares / len(training.y), left.errors
        if not self.alpha_per_target:
            scores = scores.mean(axis=0, keepdims=True)
        if results is not None and self.scoring:
            results = training.y.T[:, None] - results
            if self.alpha_per_target:
                pairs = list(zip(results, training.y.T, strict=True))
            else:
                by_alpha = results[0] if training.flat else results.transpose(1, 2, 0)
                pairs = [(by_alpha, training.given_y)]
            score = self._scorer(training, metadata)
            scores = np.array([[score(_Echo(), guess, y) for guess in own] for own, y in pairs])
        elif results is not None:
            results = results**2 * (1 if training.weights is None else training.weights)
        if results is not None and self.store_cv_results:
            self.cv_results_ = results[0].T if training.flat else results.transpose(2, 0, 1)
        return problem, scores

    def _score_folds(
        self, training: FitArguments, source: ArraySource, alphas: Floats, metadata: Metadata
    ) -> tuple[Problem, Floats]:
        """The mean score over the folds, by alpha. It is R² unless `scoring` is set."""
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise LinealError(f"cv!=None and {name}=True are incompatible.")
        splits = splits_of(self.cv, training, metadata)
        prepared = prepare(source, ListedFolds(splits, len(training.y)))
        score, scores = self._scorer(training, metadata), []
        for make, (_, rows) in zip(prepared.folds, splits, strict=True):
            fold = make()
            paths = _solve(fold.train, _penalty(fold.train), alphas, Effort())
            warn_unless_converged(paths)
            coefs = np.stack([path.coefs for path in paths], axis=1)  # alphas × targets × terms
            if self.scoring is None and len(rows) > 1 and keeps_digits(fold.test, coefs):
                scores.append(fold.r2(paths))
                continue
            X, y = source.whole.take(rows).numbers, training.given_y[rows]
            models = (self._with_coefs(own, fold.train, training.flat) for own in coefs)
            scores.append(np.array([score(model, X, y, rows) for model in models]))
        return prepared.problem, np.array([np.mean(scores, axis=0)])

    def _with_coefs(self, coefs: Floats, problem: Problem, flat: bool) -> Ridge:
        """A fitted model, for a scorer to judge."""
        model = Ridge(fit_intercept=self.fit_intercept)
        model.n_features_in_ = self.n_features_in_
        model._keep(coefs, problem.intercepts(coefs), flat)
        return model


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer, which expects a model, judge predictions that have been made already."""

    def fit(self, X: Any, y: Any) -> Any:
        return self

    def predict(self, X: Floats) -> Floats:
        return X
