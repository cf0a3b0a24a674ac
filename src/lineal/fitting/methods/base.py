"""What every method provides, and the one type of its result."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.data.splits.base import Folds
from lineal.errors import LinealError
from lineal.fitting.validation import Validation
from lineal.formula import Formula
from lineal.inference.losses import Loss
from lineal.inference.predictor import Predictor
from lineal.inference.uncertainty import Uncertainty
from lineal.keywords import Options
from lineal.notes import Findings
from lineal.solvers.solution import Solution
from lineal.summary.equations import Profile
from lineal.summary.summary import Summary


@dataclass(frozen=True, slots=True)
class FoldFits:
    """For each fold, the fit of its training rows."""

    folds: Folds
    predictors: Sequence[Predictor]
    # Gives the rows as a fold encodes them, if each fold has learned its own fills or bases.
    rows_for_fold: Callable[[int], Source] | None = None


@dataclass(frozen=True, slots=True)
class Fit:
    solution: Solution
    profile: Profile
    findings: Findings = field(default_factory=Findings)
    uncertainty: Uncertainty | None = None  # if the method has standard errors
    summary: Summary | None = None  # if more rows could be added to it
    fold_fits: FoldFits | None = None  # if the method has a quicker way than fitting each anew
    loss: Loss | None = None  # what it minimised, if that is not the squared error
    scorer: Predictor | None = None  # for the training blocks, if they hold instruments too

    @property
    def predictor(self) -> Predictor:
        return self.scorer or Predictor.of(self.solution, self.profile)


class Method(ABC):
    """A frozen dataclass whose fields are the options that it takes."""

    title: ClassVar[str]
    leaves_one_out: ClassVar[bool] = False  # whether its leverages give the errors of `cv="loo"`

    @classmethod
    def of(cls, options: Options) -> Self:
        return options.build(cls)

    @property
    @abstractmethod
    def needs_rows(self) -> str | None:
        """The option, if any, whose result cannot be updated from a summary."""

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def makes_folds(self) -> bool:
        """Whether it cross-validates even when `cv` is left out."""
        return False

    def with_bar(self, formula: Formula) -> Method:
        """The method that fits a formula with absorbed effects or instruments."""
        raise LinealError(
            "Absorbed effects and instruments, after '|', work only with least squares, and this "
            f"is {self.title.lower()}. Write an effect as a term instead, such as C(firm)."
        )

    @abstractmethod
    def fit(self, source: Source, validation: Validation) -> Fit: ...

    def predictor(self, source: Source, validation: Validation) -> Predictor:
        """The plane alone, which is all that a fold needs."""
        return self.fit(source, validation).predictor
