"""The values that each parameter may take, wherever it appears."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from lineal.errors import LinealError


class InvalidParameter(LinealError, TypeError):
    """Like scikit-learn's, it is both a ValueError and a TypeError."""


@dataclass(frozen=True, slots=True)
class Rule:
    description: str
    allows: Callable[[Any], bool]


# A parameter's value must meet one of these: a rule, a type, or a value that it may equal.
Allowed: TypeAlias = list[Rule | type | str | None]


def _number(kind: type, description: str, allows: Callable[[Any], bool]) -> Rule:
    return Rule(description, lambda value: isinstance(value, kind) and allows(value))


NOT_NEGATIVE = _number(Real, "a number of at least 0", lambda value: 0 <= value < math.inf)
SHARE = _number(Real, "a number from 0 to 1", lambda value: 0 <= value <= 1)
ARRAY = Rule("an array", lambda value: hasattr(value, "__len__") and not isinstance(value, str))
_COUNT = _number(Integral, "a whole number of at least 1", lambda value: value >= 1)
_WHOLE = _number(Integral, "a whole number of at least 0", lambda value: value >= 0)
_FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
_SPLITS = Rule(
    "a splitter, or a list of splits",
    lambda value: (
        not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable))
    ),
)

_COMMON: dict[str, Allowed] = {
    "alpha": [NOT_NEGATIVE],
    "alpha_per_target": [_FLAG],
    "alphas": [_COUNT, ARRAY],
    "copy_X": [_FLAG],
    "cv": [_number(Integral, "2 or more folds", lambda value: value >= 2), _SPLITS, None],
    "eps": [_number(Real, "a positive number", lambda value: 0 < value < math.inf)],
    "fit_intercept": [_FLAG],
    "gcv_mode": ["auto", "svd", "eigen", None],
    "l1_ratio": [SHARE],
    "max_iter": [_COUNT, None],
    "n_jobs": [Integral, None],
    "positive": [_FLAG],
    "precompute": ["auto", _FLAG, ARRAY],
    "random_state": [_WHOLE, np.random.RandomState, None],
    "scoring": [str, Rule("a function", callable), None],
    "selection": ["cyclic", "random"],
    "shuffle": [_FLAG],
    "solver": ["auto", "cholesky", "lbfgs", "lsqr", "sag", "saga", "sparse_cg", "svd"],
    "store_cv_results": [_FLAG],
    "tol": [NOT_NEGATIVE],
    "verbose": [_WHOLE, _FLAG],
    "warm_start": [_FLAG],
}


def check_parameters(owner: str, given: Mapping[str, Any], **particular: Allowed) -> None:
    """Refuse the values that scikit-learn's own class would refuse."""
    for name, value in given.items():
        rules = [_as_rule(entry) for entry in particular.get(name) or _COMMON.get(name, [])]
        if rules and not any(rule.allows(value) for rule in rules):
            wanted = ", or ".join(rule.description for rule in rules)
            raise InvalidParameter(
                f"The {name!r} parameter of {owner} must be {wanted}. Got {value!r} instead."
            )


def check_estimator_parameters(estimator: object, **particular: Allowed) -> None:
    """Check the parameters that are not at their defaults, which saves time on tiny arrays."""
    kind = type(estimator)
    changed = {k: v for k, v in vars(estimator).items() if v is not getattr(kind, k, ...)}
    check_parameters(kind.__name__, changed, **particular)


def _as_rule(entry: Rule | type | str | None) -> Rule:
    if isinstance(entry, Rule):
        return entry
    if isinstance(entry, type):
        return Rule(f"of type {entry.__name__}", lambda value: isinstance(value, entry))
    return Rule(repr(entry), lambda value: isinstance(value, type(entry)) and value == entry)
