"""The values that each parameter may take, wherever it appears."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints

_NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
_COUNT = Interval(Integral, 1, None, closed="left")
SHARE = Interval(Real, 0, 1, closed="both")

_COMMON: dict[str, list[Any]] = {
    "alpha": [_NOT_NEGATIVE],
    "alpha_per_target": ["boolean"],
    "alphas": [_COUNT, "array-like"],
    "copy_X": ["boolean"],
    "cv": ["cv_object"],
    "eps": [Interval(Real, 0, None, closed="neither")],
    "fit_intercept": ["boolean"],
    "gcv_mode": [StrOptions({"auto", "svd", "eigen"}), None],
    "l1_ratio": [SHARE],
    "max_iter": [_COUNT, None],
    "n_jobs": [Integral, None],
    "positive": ["boolean"],
    "precompute": [StrOptions({"auto"}), "boolean", "array-like"],
    "random_state": ["random_state"],
    "scoring": [str, callable, None],
    "selection": [StrOptions({"cyclic", "random"})],
    "solver": [
        StrOptions({"auto", "cholesky", "lbfgs", "lsqr", "sag", "saga", "sparse_cg", "svd"})
    ],
    "store_cv_results": ["boolean"],
    "tol": [_NOT_NEGATIVE],
    "verbose": ["verbose"],
    "warm_start": ["boolean"],
}
ALPHA_OR_SEVERAL = [_NOT_NEGATIVE, "array-like"]


def check_parameters(owner: str, given: Mapping[str, Any], **particular: list[Any]) -> None:
    """Raise scikit-learn's InvalidParameterError for a value that its own class would refuse."""
    validate_parameter_constraints({**_COMMON, **particular}, given, owner)


def check_estimator_parameters(estimator: object, **particular: list[Any]) -> None:
    """Check the parameters that are not at their defaults, which saves time on tiny arrays."""
    kind = type(estimator)
    changed = {k: v for k, v in vars(estimator).items() if v is not getattr(kind, k, ...)}
    check_parameters(kind.__name__, changed, **particular)
