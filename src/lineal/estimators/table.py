"""`lineal.fit` as a scikit-learn estimator, for raw tables."""

from __future__ import annotations

from typing import Any, Self, Unpack

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from lineal.api.fit import fit
from lineal.api.model import Model
from lineal.arrays import Floats
from lineal.data.inputs import is_array
from lineal.errors import LinealError
from lineal.estimators.base import refusals, unmasked
from lineal.keywords import KEYWORDS, Options, showing
from lineal.options import FitOptions


class TableRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor for frames with words, dates and gaps. Its parameters are `lineal.fit`'s options.

    After `fit`, `model_` is the `lineal.Model`.
    """

    model_: Model

    @showing(FitOptions)
    def __init__(self, **options: Unpack[FitOptions]) -> None:
        # Refuse a misspelt name now. As scikit-learn expects, the values wait for `fit`.
        Options(dict.fromkeys(options))
        for name, keyword in KEYWORDS.items():
            setattr(self, name, options.get(name, keyword.option.default))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit y, which may be a column's name, or be left out if the formula names a column."""
        options = self.get_params(deep=False)
        if sample_weight is not None:
            if options["weights"] is not None:
                raise LinealError("`sample_weight` cannot be used with `weights`.")
            options["weights"] = sample_weight
        if is_array(X):
            X, y = self._checked_array(X, reset=True), self._checked_target(y)
            self.model_ = fit(X, y, **options)
            return self
        self.model_ = fit(X, y, **options)
        self.__dict__.pop("feature_names_in_", None)
        names = list(getattr(X, "columns", ()))
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        if len(shape := tuple(getattr(X, "shape", []))) == 2:
            self.n_features_in_ = shape[1]
        return self

    def predict(self, X: Any) -> Floats:
        """One value for each row, on the target's original scale."""
        check_is_fitted(self, "model_")
        return self.model_.predict(self._checked_array(X, reset=False) if is_array(X) else X)

    def _checked_array(self, X: Any, reset: bool) -> Any:
        """Arrays follow scikit-learn's rules for their shape. Words and gaps are still allowed."""
        with refusals():
            checks = {"dtype": None, "accept_sparse": True, "ensure_all_finite": False}
            return validate_data(self, unmasked(X, "X"), reset=reset, **checks)

    def _checked_target(self, y: Any) -> Any:
        if y is None and self.formula is None:
            raise LinealError("TableRegressor requires y to be passed, but the target y is None.")
        if is_array(y) and np.asarray(y).ndim == 2:
            with refusals():
                return column_or_1d(unmasked(y, "y"), warn=True)
        return y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = inputs.sparse = True
        return tags
