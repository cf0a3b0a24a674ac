"""The uncertainty of a fit with effects that are absorbed after a formula's `|`.

The effects get no standard errors. Every column is taken less what they explain of it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError, listed
from lineal.inference.absorbed import WithinUncertainty, within_fields
from lineal.inference.predictor import Predictor
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Note
from lineal.summary.absorbed import AbsorbedEquations
from lineal.summary.block import Block, Layout
from lineal.summary.equations import Equations

if TYPE_CHECKING:
    from lineal.summary.links import Links

# Leverage takes a dense matrix of the levels of all effects but the largest.
MOST_LEVELS_FOR_LEVERAGE = 2_000


@dataclass(frozen=True, kw_only=True)
class EffectsUncertainty(WithinUncertainty):
    sizes: tuple[int, ...]  # each effect's count of levels
    within: float  # the target's sum of squares, less what the effects explain
    # For the leverage beside several effects: their links, and each level's number among those.
    links: tuple[Links, Integers] | None = None
    sets: Floats | None = None  # as `Predictor.sets` describes

    @property
    def rank(self) -> int:
        return super().rank + sum(self.sizes) - len(self.sizes) + 1

    @property
    def effect_levels(self) -> tuple[int, ...]:
        return self.sizes

    @property
    def knows_leverage(self) -> bool:
        return super().knows_leverage and (len(self.sizes) == 1 or self.links is not None)

    @property
    def stats(self) -> dict[str, float]:
        residual = self.variance * self.residual_df
        return {"within_r2": 1 - residual / self.within if self.within > 0 else math.nan}

    def require_intervals(self) -> None:
        if len(self.sizes) > 1 or self.meat_root is not None:
            raise LinealError(
                "Absorbed effects have no standard errors, so there are intervals only beside one "
                "effect and with classical errors. Write them as terms instead, such as C(firm)."
            )
        if self.centres is None:
            raise LinealError(
                "Intervals need the means of the absorbed effect's levels, which a model file does "
                "not hold. Fit the model again."
            )

    def coordinates(self, block: Block, predictor: Predictor) -> tuple[Floats, Floats | float]:
        if self.centres is None:  # a saved model gives its rows' residuals, but no leverage
            return np.full((len(block), len(self.whitener.T)), np.nan), math.nan
        return super().coordinates(block, predictor)

    def effect_codes(self, block: Block, predictor: Predictor) -> list[Integers]:
        starts = np.cumsum([0, *self.sizes[:-1]])
        return [
            own - start for own, start in zip(self.places(block, predictor), starts, strict=True)
        ]

    def _alone(self, places: list[Integers]) -> Floats:
        if len(places) == 1:
            return super()._alone(places)
        if self.links is None:
            return np.full(len(places[0]), np.nan)
        links, numbers = self.links
        levels = np.sort(numbers[np.array(places)], axis=0)  # which puts the largest effect first
        trained, result = levels[0] >= 0, np.full(len(places[0]), np.nan)
        result[trained] = links.leverages(levels[:, trained])
        return result


def require_leverage(known: Uncertainty, purpose: str) -> None:
    if not known.knows_leverage:
        raise LinealError(
            f"{purpose} needs each row's leverage, which is known only where the absorbed effects "
            f"beside the largest have up to {MOST_LEVELS_FOR_LEVERAGE:,} levels."
        )


def disconnection_notes(system: Equations, layout: Layout) -> Iterator[Note]:
    """Name the effects whose levels fall into sets that no row links."""
    if not isinstance(system, AbsorbedEquations) or system.links is None:
        return
    largest, *others = (layout.factor_names[factor] for factor in system.factors)
    for name, (count, _) in zip(others, system.links.connected_sets, strict=True):
        if count > 1:
            yield Note(
                f"The levels of {listed([largest, name])} fall into {count:,} sets that no row "
                "links. The slopes are unharmed, but effects can be compared only within a set."
            )


def with_effects(known: Uncertainty, system: AbsorbedEquations, layout: Layout) -> Uncertainty:
    """Extend the uncertainty of the terms that have columns to the absorbed effects."""
    fields, links = within_fields(known, system), None
    if system.links and sum(system.links.sizes[1:]) <= MOST_LEVELS_FOR_LEVERAGE:
        numbers = np.full(len(system.level_terms) + 2, -1)
        numbers[system.level_terms - fields["first_term"]] = np.arange(len(system.level_terms))
        links = system.links, numbers
    return EffectsUncertainty(
        **fields,
        sizes=tuple(len(layout.levels[factor]) for factor in layout.effects),
        within=system.within_squares,
        links=links,
        sets=_signed_sets(system, fields["first_term"]),
    )


def _signed_sets(system: AbsorbedEquations, first_term: int) -> Floats | None:
    if (links := system.links) is None:
        return None
    largest, *others = np.split(system.level_terms - first_term, np.cumsum(links.sizes[:-1]))
    rows, start = [], 0
    for places, (count, sets) in zip(others, links.connected_sets, strict=True):
        if count > 1:
            partners = links.across[:, start : start + len(places)]
            row = np.zeros(len(system.level_terms))
            # Each of the largest effect's levels lies in the set of any level that it is linked to.
            row[largest], row[places] = sets[partners.indices[partners.indptr[:-1]]], -sets
            rows.append(row)
        start += len(places)
    return np.array(rows) if rows else None
