"""What the options ask of a fit, and which rows it is to be given."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.data.splits.base import Holdout
from lineal.design.design import Design
from lineal.errors import LinealError, option
from lineal.fitting.methods import choose_method
from lineal.fitting.methods.base import Method
from lineal.fitting.singletons import without_singletons
from lineal.fitting.validation import Validation
from lineal.keywords import Options
from lineal.notes import Findings


@dataclass(frozen=True, slots=True)
class SplitRows:
    whole: Source
    training: Source
    holdout: Holdout | None = None
    findings: Findings = field(default_factory=Findings)  # about rows that are in neither part


@dataclass(frozen=True, slots=True)
class Plan:
    """Making one refuses options that do not go together, before any data is read."""

    method: Method
    validation: Validation
    unseen: str

    @staticmethod
    def of(options: Options) -> Plan:
        method = choose_method(options)
        validation = Validation.of(options, method.needs, method.makes_folds)
        return Plan(method, validation, options.take("unseen"))

    def __post_init__(self) -> None:
        if self.validation.cv == "loo" and not self.method.leaves_one_out:
            raise LinealError(
                f"{option('cv', 'loo')} works only for least squares, and this is "
                f"{self.method.title.lower()}. Give a number of folds."
            )

    @property
    def needs(self) -> Needs:
        return self.method.needs + self.validation.needs(self.method.makes_folds)

    @property
    def needs_rows(self) -> str | None:
        """The option, if any, whose result cannot be updated from a summary."""
        return self.method.needs_rows or self.validation.needs_rows

    def suited_to(self, design: Design) -> Plan:
        """A formula with a bar can change the method, or rule it out."""
        if design.formula is None or not design.formula.has_bar:
            return self
        return replace(self, method=self.method.with_bar(design.formula))

    def split(self, source: Source) -> SplitRows:
        holdout = self.validation.holdout(source)
        training, dropped = without_singletons(holdout.training(source) if holdout else source)
        return SplitRows(source, training, holdout, dropped)
