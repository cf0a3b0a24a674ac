"""Gradient descent with scikit-learn's interface."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from lineal.arrays import Floats
from lineal.data.arrays import ArraySource
from lineal.estimators.base import FitArguments, LinearEstimator, refusals
from lineal.estimators.parameters import check_estimator_parameters
from lineal.fitting.exact import ExactFit, fit_exactly, solve_summary
from lineal.fitting.methods.descent import MINIBATCH_SIZE, descend
from lineal.fitting.precision import summarise_source, usual_backend
from lineal.notes import warn_of
from lineal.solvers.descent.schedule import Schedule
from lineal.solvers.solution import Solution
from lineal.summary.summary import Summary


@dataclass(eq=False, repr=False)
class GradientDescentRegressor(LinearEstimator):
    """Least squares by descent on columns standardised inside.

    `batch_size=1` is stochastic descent and None is batch descent. With no `epochs` it runs until
    it has converged, and with no `learning_rate` it chooses its own steps.
    """

    _: KW_ONLY
    batch_size: int | None = MINIBATCH_SIZE
    epochs: int | None = None
    learning_rate: float | None = None
    fit_intercept: bool = True
    shuffle: bool = True
    random_state: Any = 0

    _several_targets = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Descend from zero."""
        schedule = self._schedule(0)
        source, exact = self._summarise(self._training(X, y, sample_weight), resume=False)
        solution, found = descend(None, source, exact, schedule)
        warn_of(found.notes)
        return self._remember(solution, exact, ())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """One epoch over these rows. A summary of the earlier ones keeps them in the objective."""
        resume = "coef_" in vars(self)
        start, earlier = (self.coef_, self.losses_) if resume else (None, ())
        schedule = replace(self._schedule(len(earlier)), epochs=1)
        training = self._training(X, y, sample_weight, reset=not resume)
        source, exact = self._summarise(training, resume)
        return self._remember(descend(start, source, exact, schedule)[0], exact, earlier)

    def _schedule(self, epochs_done: int) -> Schedule:
        check_estimator_parameters(self)
        with refusals():
            seed = int(check_random_state(self.random_state).randint(2**31)) + epochs_done
        return Schedule(self.batch_size, self.epochs, self.learning_rate, self.shuffle, seed)

    def _summarise(self, training: FitArguments, resume: bool) -> tuple[ArraySource, ExactFit]:
        with training.source(self.fit_intercept) as source:
            if not resume:
                return source, fit_exactly(source)
            summary = self._summary.merge(summarise_source(source, usual_backend(source)))
        # The earlier rows cannot be read again, so solve with what digits the summary has.
        exact = solve_summary(summary, source.design, "best available")
        assert exact is not None
        return source, exact

    def _remember(self, solution: Solution, exact: ExactFit, earlier_losses: Any) -> Any:
        self.coef_, self.intercept_ = solution.coef, solution.intercept
        self.losses_: Floats = np.append(earlier_losses, np.asarray(solution.losses))
        self.n_iter_ = len(self.losses_)
        self._summary: Summary = exact.summary
        return self
