"""Ridge with scikit-learn's interface. It minimises the sum of squares plus alpha·‖b‖²."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring

from lineal.arrays import Floats, Integers
from lineal.data.arrays import ArraySource
from lineal.data.splits.listed import ListedFolds
from lineal.errors import LinealError
from lineal.estimators.base import FitArguments, LinearEstimator
from lineal.estimators.leave_one_out import leave_one_out
from lineal.estimators.minimum_norm import minimum_norm_least_squares
from lineal.estimators.parameters import ALPHA_OR_SEVERAL, check_estimator_parameters
from lineal.estimators.penalised import effort_of, read_values, splits_of, warn_unless_converged
from lineal.fitting.problems import prepare
from lineal.solvers.penalised.objective import Effort, Path, Penalty
from lineal.solvers.penalised.path import solve
from lineal.solvers.penalised.precise import refine
from lineal.solvers.penalised.problem import Problem


def _penalty(problem: Problem, positive: bool = False) -> Penalty:
    """For alphas that weigh against the sum of squares, and not its mean."""
    return Penalty.mixed(0.0, np.full(len(problem.x_mean), 1 / problem.weight), positive)


def _solve(problem: Problem, penalty: Penalty, alphas: Floats, effort: Effort) -> list[Path]:
    """Each target's solutions, for alphas in any order."""
    distinct, places = np.unique(-alphas, return_inverse=True)
    return [p.take(places) for p in solve(problem, penalty, -distinct, effort)]


class _Ridge(LinearEstimator):
    def _finish(
        self, problem: Problem, alphas: Floats, flat: bool, effort: Effort, positive: bool = False
    ) -> Integers:
        """Fit with one alpha, or one for each target. Give the iterations."""
        penalty, paths = _penalty(problem, positive), []
        for target, path in enumerate(_solve(problem, penalty, alphas, effort)):
            own = target % len(alphas)
            paths.append(refine(problem, target, penalty, alphas[own], path.take(np.array([own]))))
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
        check_estimator_parameters(self, alpha=ALPHA_OR_SEVERAL)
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Choose the alpha that scores best, and fit all rows. `groups` goes to the splitter."""
        check_estimator_parameters(self, alphas=ALPHA_OR_SEVERAL)
        alphas, training = read_values(self.alphas, "alphas"), self._training(X, y, sample_weight)
        with training.source(self.fit_intercept) as source:
            if self.cv is None:
                problem, scores = self._score_rows(training, source, alphas, groups)
            else:
                problem, scores = self._score_folds(training, source, alphas, groups)
        best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
        chosen, top = alphas[best], scores[np.arange(len(best)), best]
        self.alpha_: Any = chosen if len(best) > 1 else float(chosen[0])
        self.best_score_: Any = top if len(best) > 1 else float(top[0])
        self._finish(problem, chosen, training.flat, Effort())
        return self

    def _score_rows(
        self, training: FitArguments, source: ArraySource, alphas: Floats, groups: Any
    ) -> tuple[Problem, Floats]:
        """Leave-one-out scores by alpha: one row of them, or one for each target."""
        if groups is not None:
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
                pairs = zip(results, training.y.T, strict=True)
                scores = np.array([self._score(rows, y, training.weights) for rows, y in pairs])
            else:
                by_alpha = results[0] if training.flat else results.transpose(1, 2, 0)
                y = training.y[:, 0] if training.flat else training.y
                scores = np.array([self._score(by_alpha, y, training.weights)])
        elif results is not None:
            results = results**2 * (1 if training.weights is None else training.weights)
        if results is not None and self.store_cv_results:
            self.cv_results_ = results[0].T if training.flat else results.transpose(2, 0, 1)
        return problem, scores

    def _score(self, predictions: Floats, y: Any, weights: Floats | None) -> list[float]:
        return [self._ask(_Echo(), guess, y, weights) for guess in predictions]

    def _ask(self, model: Any, X: Any, y: Any, weights: Floats | None) -> float:
        extra = {} if weights is None else {"sample_weight": weights}
        return float(check_scoring(model, self.scoring)(model, X, y, **extra))

    def _score_folds(
        self, training: FitArguments, source: ArraySource, alphas: Floats, groups: Any
    ) -> tuple[Problem, Floats]:
        """The mean score over the folds, by alpha. It is R² unless `scoring` is set."""
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise LinealError(f"cv!=None and {name}=True are incompatible.")
        splits = splits_of(self.cv, training, groups)
        prepared = prepare(source, ListedFolds(splits, len(training.y)))
        scores = []
        for make, (_, rows) in zip(prepared.folds, splits, strict=True):
            fold = make()
            paths = _solve(fold.train, _penalty(fold.train), alphas, Effort())
            warn_unless_converged(paths)
            if self.scoring is None and len(rows) > 1:
                scores.append(fold.r2(paths))
                continue
            held, model = source.whole.take(rows), Ridge(fit_intercept=self.fit_intercept)
            model.n_features_in_, y = (
                self.n_features_in_,
                held.targets[:, 0] if training.flat else held.targets,
            )
            scores.append(np.empty(len(alphas)))
            for index, coefs in enumerate(np.stack([path.coefs for path in paths], axis=1)):
                model._keep(coefs, fold.train.intercepts(coefs), training.flat)
                scores[-1][index] = self._ask(model, held.numbers, y, held.weights)
        return prepared.problem, np.array([np.mean(scores, axis=0)])


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer, which expects a model, judge predictions that have been made already."""

    def fit(self, X: Any, y: Any) -> Any:
        return self

    def predict(self, X: Floats) -> Floats:
        return X
