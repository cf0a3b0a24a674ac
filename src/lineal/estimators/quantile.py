"""Quantile regression with scikit-learn's interface."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from lineal.estimators.base import LinearEstimator
from lineal.estimators.parameters import Rule, check_estimator_parameters
from lineal.fitting.methods.quantile import shortfalls
from lineal.fitting.quantile_lasso import quantile_lasso

_FRACTION = Rule("between 0 and 1", lambda value: isinstance(value, Real) and 0 < float(value) < 1)
_SOLVERS = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex")


@dataclass(eq=False, repr=False)
class QuantileRegressor(LinearEstimator):
    """Minimises the mean pinball loss plus `alpha` × Σ|coef|.

    It always solves to the optimum, so `solver` and `solver_options` have no effect.
    """

    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 1.0
    fit_intercept: bool = True
    solver: str = "highs"
    solver_options: dict[str, Any] | None = None

    _several_targets = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        check_estimator_parameters(
            self, quantile=[_FRACTION], solver=[*_SOLVERS], solver_options=[dict, None]
        )
        training = self._training(X, y, sample_weight)
        training.refuse_non_finite()
        with training.source(self.fit_intercept) as source:
            self.coef_, self.intercept_, optimum = quantile_lasso(
                source, float(self.quantile), float(self.alpha)
            )
        self.n_iter_ = optimum.steps
        for note in shortfalls(optimum, "The fit"):
            warnings.warn(note.text, ConvergenceWarning, stacklevel=2)
        return self
