"""A model's coefficients, arranged by the slots of its design."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from lineal.design.slots import Slot
from lineal.formula import Bins, Column
from lineal.record.record import Record
from lineal.summary.block import UNSEEN, Label


@dataclass(frozen=True, slots=True)
class Slope:
    """A slot of numbers, which adds `coef * (value - centre)`."""

    slot: Slot
    coef: float
    centre: float


@dataclass(frozen=True, slots=True)
class Effects:
    """A slot with categories, which adds its level's effect times the slot's numbers, if any."""

    slot: Slot
    of_level: Mapping[Label, float]
    average: float  # for a level that training did not have


@dataclass(frozen=True, slots=True)
class Plane:
    """A prediction on the fitted scale is `base` plus what each slot adds."""

    base: float
    slopes: tuple[Slope, ...]
    effects: tuple[Effects, ...]
    # The data decide a prediction only if each of these sums is 0. See `Predictor.sets`.
    set_checks: tuple[tuple[Effects, ...], ...]

    @staticmethod
    def of(record: Record) -> Plane:
        predictor, slots, layout = record.predictor, record.design.slots, record.layout
        numbers = np.asarray(layout.numbers, np.intp)
        slopes = map(
            Slope,
            [slot for slot in slots if not slot.categories],
            predictor.coef[numbers].tolist(),
            predictor.centre[numbers].tolist(),
        )
        effects = []
        for index, slot in enumerate(slot for slot in slots if slot.categories):
            labels = list(layout.levels[index])
            terms = np.append(predictor.terms_of(index, labels), UNSEEN)
            *own, average = predictor.effects(index, terms).tolist()
            effects.append(Effects(slot, dict(zip(labels, own, strict=True)), average))
        centres_of_levels = float(np.delete(predictor.centre * predictor.coef, numbers).sum())
        base, checks = float(predictor.base) - centres_of_levels, _set_checks(record)
        return Plane(base, tuple(slopes), tuple(effects), tuple(checks))


def _set_checks(record: Record) -> Iterator[tuple[Effects, ...]]:
    sets, layout = record.predictor.sets, record.layout
    slots = [slot for slot in record.design.slots if slot.categories]
    first = len(layout.shown_terms)
    for row in [] if sets is None else sets.tolist():
        check = []
        for index in layout.effects:
            numbers = {label: row[term - first] for label, term in layout.levels[index].items()}
            if any(numbers.values()):
                check.append(Effects(slots[index], numbers, 0.0))
        yield tuple(check)


def bare_column(slot: Slot) -> str | None:
    """The name of the column, if the slot is just that."""
    piece, *others = slot.pieces
    is_column = not isinstance(piece.part, Bins) if piece.category else type(piece.part) is Column
    return piece.part.name if is_column and not (others or piece.flag) else None
