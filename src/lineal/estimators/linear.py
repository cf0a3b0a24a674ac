"""Ordinary least squares with scikit-learn's interface."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.estimators.base import LinearEstimator
from lineal.estimators.minimum_norm import minimum_norm_least_squares, non_negative_least_squares
from lineal.estimators.parameters import check_estimator_parameters
from lineal.estimators.penalised import warn_unless_converged


@dataclass(eq=False, repr=False)
class LinearRegression(LinearEstimator):
    """Least squares; of several equally good solutions, the shortest. `tol` has no effect."""

    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    positive: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fit each target separately."""
        check_estimator_parameters(self)
        training = self._training(X, y, sample_weight)
        method = non_negative_least_squares if self.positive else minimum_norm_least_squares
        with training.source(self.fit_intercept) as source:
            solution = method(source)
        warn_unless_converged(solution.paths)
        self._keep(solution.coefs, solution.intercepts, training.flat)
        self._singular_values, self._directions = solution.singular_values, min(training.X.shape)
        if solution.rank is not None:
            self.rank_ = solution.rank
        elif hasattr(self, "rank_"):
            del self.rank_
        return self

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred X, worked out when asked for."""
        if not hasattr(self, "rank_") or self._singular_values is None:
            raise AttributeError("singular_ needs a fit on dense rows, without `positive`.")
        return np.pad(self._singular_values(), (0, self._directions - self.rank_))
