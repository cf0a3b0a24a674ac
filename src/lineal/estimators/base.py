"""What the estimators share: reading the input as scikit-learn does, and predicting."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from lineal.arrays import Floats, Numbers, as_numbers
from lineal.data.arrays import ArraySource
from lineal.errors import LinealError
from lineal.metrics.pairs import read_weights

# NaN and infinity show in the sums that the fit needs anyway, so X is not searched for them.
X_CHECKS = {"accept_sparse": ("csr", "csc"), "dtype": "numeric", "ensure_all_finite": False}


@dataclass(frozen=True, slots=True)
class FitArguments:
    """The arguments of `fit`, with their shapes checked. X may still hold NaN or infinity."""

    X: Any  # an array of any real dtype, or CSR or CSC
    y: Numbers  # rows × targets
    weights: Floats | None
    flat: bool  # whether y came as a vector

    @property
    def given_y(self) -> Numbers:
        """In the shape that it came in."""
        return self.y[:, 0] if self.flat else self.y

    def refuse_non_finite(self) -> None:
        """Search X for what scikit-learn refuses. Call it when sums have come out non-finite."""
        with refusals():
            assert_all_finite(self.X, input_name="X")

    @contextmanager
    def source(self, intercept: bool) -> Iterator[ArraySource]:
        """The rows for the solvers. If they refuse them for a NaN, say so as scikit-learn does."""
        try:
            yield ArraySource.of(self.X, self.y, self.weights, bool(intercept))
        except LinealError:
            self.refuse_non_finite()
            raise


@contextmanager
def refusals() -> Iterator[None]:
    """Make scikit-learn's plain ValueErrors our own kind of ValueError."""
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise LinealError(str(error)) from None


class LinearEstimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor that predicts X·coef_ + intercept_. Its tags say what `fit` accepts."""

    coef_: Floats
    intercept_: Any
    fit_intercept: bool
    _several_targets = True
    _sparse_input = True

    def predict(self, X: Any) -> Floats:
        """Predict one value for each row of X, or one row of values for several targets."""
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        with refusals():
            X = self._features(X, reset=False)
            with np.errstate(invalid="ignore"):
                predictions = X @ self.coef_.T + self.intercept_
            # Some BLAS skip a zero coefficient, and with it a NaN in its column.
            if not (self.coef_.all() and np.isfinite(predictions).all()):
                assert_all_finite(X, input_name="X")
        return np.asarray(predictions)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predictions."""
        return float(super().score(X, unmasked(y, "y"), unmasked(sample_weight, "sample_weight")))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._sparse_input
        tags.target_tags.multi_output = self._several_targets
        return tags

    def _keep(self, coefs: Floats, intercepts: Floats, flat: bool) -> None:
        """Store coefficients that came as targets × terms, in the shape that y had."""
        self.coef_, self.intercept_ = (coefs[0], intercepts[0]) if flat else (coefs, intercepts)
        if not self.fit_intercept:
            self.intercept_ = 0.0

    def _training(self, X: Any, y: Any, sample_weight: Any, reset: bool = True) -> FitArguments:
        """Check the arguments of `fit`, and with `reset` record the features."""
        if y is None:
            name = type(self).__name__
            raise LinealError(f"{name} requires y to be passed, but the target y is None.")
        with refusals():
            X, y = self._features(X, reset), read_targets(y)
            if y.ndim > 1 and not self._several_targets:
                y = column_or_1d(y, warn=True)
            if X.shape[0] != len(y):
                check_consistent_length(X, y)
        weights = (
            np.full(len(y), sample_weight) if isinstance(sample_weight, Real) else sample_weight
        )
        if weights is not None:
            weights = read_weights(weights, "sample_weight", len(y))
        return FitArguments(X, y.reshape(len(y), -1), weights, y.ndim == 1)

    def _features(self, X: Any, reset: bool) -> Any:
        if _is_plain(X) and X.ndim == 2 and "feature_names_in_" not in vars(self):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", None):
                return X
        checks = X_CHECKS if self._sparse_input else {**X_CHECKS, "accept_sparse": False}
        X = validate_data(self, unmasked(X, "X"), reset=reset, **checks)
        return as_numbers(X, "X") if isinstance(X, np.ndarray) else X


def read_targets(y: Any) -> Numbers:
    if not (_is_plain(y) and y.ndim in (1, 2) and np.isfinite(y).all()):
        y = check_array(unmasked(y, "y"), ensure_2d=False, dtype=np.float64, input_name="y")
    return np.asarray(y)


def unmasked(values: Any, name: str) -> Any:
    """Masked entries as NaN. scikit-learn's checks would use the values under the mask."""
    parts = values if isinstance(values, list | tuple) else [values]
    is_masked = any(isinstance(part, np.ma.MaskedArray) for part in parts)
    return as_numbers(values, name) if is_masked else values


def _is_plain(values: Any) -> bool:
    return type(values) is np.ndarray and values.dtype.kind in "fiu" and values.size > 0
