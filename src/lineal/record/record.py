"""Everything that a model holds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lineal.arrays import Floats
from lineal.data.splits import choose_split
from lineal.data.splits.base import Holdout
from lineal.design.design import Design
from lineal.errors import LinealError, option
from lineal.inference.effects import EffectsUncertainty
from lineal.inference.losses import Loss, loss_of
from lineal.inference.predictor import Predictor
from lineal.inference.rows import RowModel
from lineal.inference.uncertainty import Uncertainty
from lineal.solvers.solution import Solution
from lineal.summary.block import Layout
from lineal.summary.equations import Profile
from lineal.summary.summary import Summary


@dataclass(frozen=True, slots=True)
class Training:
    """What later calls must know of how the model was fitted."""

    method: str
    weighted: bool = False
    weights_column: str | None = None
    weight_type: str = "precision"
    missing: str = "drop"
    array_width: int | None = None  # of X, if it was an array
    needs_rows: str | None = None  # the option that rules `update` out, if one does
    test_size: float | None = None
    seed: int = 0
    split_by: str | None = None
    time: str | None = None
    cut: float | None = None  # rows whose lot is below this were held out
    unseen: str = "error"  # what a prediction does with a new level, unless told otherwise
    data_notes: tuple[str, ...] = ()  # the notes about the data, which outlast an update

    @property
    def holdout(self) -> Holdout | None:
        split = choose_split(self.seed, self.split_by, self.time)
        return None if self.cut is None else Holdout(split, self.cut)


@dataclass(frozen=True)
class Record:
    design: Design
    training: Training
    solution: Solution
    profile: Profile
    stats: Mapping[str, Any]
    notes: tuple[str, ...]
    std_errors: Floats  # the intercept's, then each term's
    uncertainty: Uncertainty | None = None  # if the fit has standard errors
    summary: Summary | None = None  # for `update`
    inputs: tuple[str, ...] = ()  # the training files, which `save` must not replace; never saved

    def knows_leverage(self, has_weights: bool) -> bool:
        """Whether the model and some rows together have all that a row's leverage takes."""
        known, training = self.uncertainty, self.training
        if known is None or self.loss or self.instrumented or not known.knows_leverage:
            return False
        return has_weights or not training.weighted

    def require_uncertainty(self, purpose: str) -> Uncertainty:
        if self.uncertainty is None and self.loss:
            raise LinealError(f"{purpose} needs standard errors, and this fit has none.")
        if self.uncertainty is None:
            method = self.training.method.lower()
            raise LinealError(f"{purpose} needs an exact least-squares fit, and this is {method}.")
        return self.uncertainty

    def require_least_squares(self, purpose: str) -> Uncertainty:
        """For what rests on normal errors, or on sums of squares."""
        if self.loss:
            raise LinealError(
                f"{purpose} needs a least-squares fit, and this one has "
                f"{option('loss', self.stats['loss'])}."
            )
        return self.require_uncertainty(purpose)

    def require_summary(self) -> Summary:
        if self.layout.effects:
            raise LinealError(
                "A model with absorbed effects cannot be updated, since new rows would change "
                "which rows are singletons. Write the effects as terms instead, such as C(firm)."
            )
        if self.instrumented:
            raise LinealError("A model with instruments cannot be updated. Fit it again.")
        if self.training.needs_rows:
            raise LinealError(
                f"A model fitted with {option(self.training.needs_rows)} cannot be updated, since "
                "that needs the earlier rows."
            )
        if self.summary is None:
            raise LinealError(
                f"This model's file lacks the summary that an update needs. Fit it again, and "
                f"save it with {option('updatable', True)}."
            )
        return self.summary

    @property
    def instrumented(self) -> bool:
        return self.design.formula is not None and self.design.formula.instruments is not None

    @property
    def layout(self) -> Layout:
        return self.profile.layout

    @cached_property
    def predictor(self) -> Predictor:
        sets = self.uncertainty.sets if isinstance(self.uncertainty, EffectsUncertainty) else None
        return replace(Predictor.of(self.solution, self.profile), sets=sets)

    @property
    def loss(self) -> Loss | None:
        """What was minimised, if that is not the squared error."""
        return loss_of(self.stats, self.training.weight_type == "frequency")

    @property
    def row_model(self) -> RowModel:
        frequency = self.training.weight_type == "frequency"
        known = None if self.instrumented else self.uncertainty  # leverage needs the instruments
        return RowModel(self.predictor, known, frequency, self.training.holdout, self.loss)
