"""How to fit: the options of `fit` that are not about the data, and which can go together."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from lineal.errors import LinealError, check_choice, check_flag, option
from lineal.solvers.descent.schedule import Schedule

SOLVERS = {
    "exact": "Least squares",
    "batch": "Batch gradient descent",
    "minibatch": "Mini-batch gradient descent",
    "sgd": "Stochastic gradient descent",
}
PENALTIES = {"ridge": "Ridge", "lasso": "Lasso", "elasticnet": "Elastic net"}
COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3")
MAX_FOLDS = 1_000


@dataclass(frozen=True, slots=True)
class Settings:
    """None means that the user left it out."""

    solver: str = "exact"
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    shuffle: bool = True
    seed: int = 0
    penalty: str | None = None
    alpha: float | None = None
    l1_ratio: float | None = None
    standardize: bool = True
    penalty_factors: Mapping[str, float] | None = None
    positive: bool = False
    cv: int | None = None
    cv_rule: str = "best"
    test_size: float | None = None
    covariance: str = "classical"
    clustered: bool = False
    weight_type: str = "precision"
    diagnose: bool | None = None

    @staticmethod
    def among(keywords: Mapping[str, Any]) -> "Settings":
        """From keywords for `fit`, of which the others are about the data."""
        own = {name: keywords[name] for name in keywords.keys() & Settings.__slots__}
        return Settings(**own, clustered=keywords.get("cluster") is not None)

    @property
    def penalised(self) -> bool:
        return self.penalty is not None or self.positive

    @property
    def least_squares(self) -> bool:
        return self.solver == "exact" and not self.penalised

    @property
    def method(self) -> str:
        if self.penalty is not None:
            return PENALTIES[self.penalty]
        return "Non-negative least squares" if self.positive else SOLVERS[self.solver]

    @property
    def needs_positions(self) -> bool:
        """Whether rows are split, put in folds or named by their place in the data."""
        searches = self.penalty is not None and self.alpha is None
        return bool(self.test_size or self.cv or self.diagnose or searches)

    @property
    def needs_rows(self) -> str | None:
        """The first option whose result a summary alone cannot update."""
        given = {
            "solver": self.solver != "exact",
            "penalty": self.penalty,
            "positive": self.positive,
            "covariance": self.covariance != "classical",
            "cluster": self.clustered,
            "test_size": self.test_size,
            "cv": self.cv,
        }
        return next((name for name, value in given.items() if value), None)

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combinations()

    def _check_values(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        check_choice("covariance", self.covariance, COVARIANCES)
        check_choice("cv_rule", self.cv_rule, ("best", "1se"))
        if self.penalty is not None:
            check_choice("penalty", self.penalty, PENALTIES)
        check_flag("standardize", self.standardize)
        check_flag("positive", self.positive)
        if self.diagnose is not None:
            check_flag("diagnose", self.diagnose)
        Schedule(self.batch_size, self.epochs, self.learning_rate, self.shuffle)  # checks them
        for name, kind, allowed, wanted in _RANGES:
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if isinstance(value, bool) or not isinstance(value, kind) or not allowed(value):
                raise LinealError(f"{option(name)} must be {wanted}, not {value!r}.")

    def _check_combinations(self) -> None:
        descent, penalty = self.solver != "exact", self.penalty is not None
        robust = self.covariance != "classical"
        method = (
            ("solver", self.solver) if descent else ("penalty" if penalty else "positive", None)
        )
        # An option, whether it was given, whether the other option is in force, and that option.
        needs = (
            ("epochs", self.epochs is not None, descent, ("solver", "batch")),
            ("learning_rate", self.learning_rate is not None, descent, ("solver", "batch")),
            ("shuffle", not self.shuffle, self.solver in ("minibatch", "sgd"), ("solver", "sgd")),
            ("batch_size", self.batch_size, self.solver == "minibatch", ("solver", "minibatch")),
            ("alpha", self.alpha is not None, penalty, ("penalty", "ridge")),
            ("standardize", not self.standardize, penalty, ("penalty", "ridge")),
            ("penalty_factors", self.penalty_factors is not None, penalty, ("penalty", "lasso")),
            ("cv_rule", self.cv_rule != "best", penalty, ("penalty", "lasso")),
            (
                "l1_ratio",
                self.l1_ratio is not None,
                self.penalty == "elasticnet",
                ("penalty", "elasticnet"),
            ),
        )
        conflicts = (
            ("penalty", penalty, descent, method),
            ("positive", self.positive, descent, method),
            ("cv", self.cv, descent, method),
            ("cv_rule", self.cv_rule != "best", self.alpha is not None, ("alpha", None)),
            ("covariance", robust, not self.least_squares, method),
            ("cluster", self.clustered, not self.least_squares, method),
            ("covariance", robust, self.clustered, ("cluster", None)),
        )
        for name, given, in_force, other in needs:
            if given and not in_force:
                raise LinealError(f"{option(name)} needs a method such as {option(*other)}.")
        for name, given, in_force, rival in conflicts:
            if given and in_force:
                raise LinealError(f"{option(name)} cannot be used with {option(*rival)}.")


_RANGES: tuple[tuple[str, type, Callable[[Any], bool], str], ...] = (
    ("seed", Integral, lambda v: 0 <= v < 2**64, "a whole number from 0 to 2⁶⁴ - 1"),
    ("cv", Integral, lambda v: 2 <= v <= MAX_FOLDS, f"a number of folds from 2 to {MAX_FOLDS:,}"),
    ("alpha", Real, lambda v: 0 <= v < math.inf, "a number of at least 0"),
    ("l1_ratio", Real, lambda v: 0 <= v <= 1, "a number from 0 to 1"),
    ("test_size", Real, lambda v: 0 < v < 1, "a fraction between 0 and 1"),
)
