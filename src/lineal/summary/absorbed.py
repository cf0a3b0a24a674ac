"""A large category that is solved level by level, so that it needs no columns.

Centring every other column on its mean within each level gives the same slopes as indicators
would. Each level's effect then follows from its means.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import Equations, Places, equations
from lineal.summary.summary import Summary
from lineal.summary.twofold import Twofold, inner

ABSORB_ABOVE = 1_000  # levels
_MAX_CELLS = 50_000_000  # the large category's levels × the other terms


@dataclass(frozen=True)
class AbsorbedEquations(Equations):
    factor: int
    level_terms: Integers  # each level's term, or REFERENCE
    weights: Twofold  # of each level
    sums: Twofold  # levels × the columns of the equations

    def system(self, intercept: bool) -> tuple[Summary, Twofold, bool]:
        """The cross-products about each level's own means, which leaves no constant to fit."""
        summary, sums = self.summary, self.sums
        if summary.precise:
            return (
                summary,
                summary.products - inner(sums.T, (sums / self.weights[:, None]).T),
                False,
            )
        scaled = sums.high / np.sqrt(self.weights.high)[:, None]
        return summary, Twofold.of(summary.products.high - scaled.T @ scaled), False

    @property
    def eliminated(self) -> tuple[int, ...]:
        return (self.factor,)

    @property
    def eliminated_rank(self) -> int:
        return len(self.level_terms)

    def recover(self, coef: Floats, solved: Floats, constant: float) -> float:
        """A level's effect is its mean residual from the plane of the other terms."""
        centres, count = self.sums.high / self.weights.high[:, None], len(solved)
        effects = centres[:, count] - centres[:, :count] @ solved
        reference = self.level_terms == REFERENCE
        origin = float(effects[reference][0]) if reference.any() else -constant
        coef[self.level_terms[~reference]] = effects[~reference] - origin
        return origin


def compact_equations(summary: Summary, layout: Layout) -> Equations:
    """`equations`, with the largest category absorbed if it has very many levels."""
    sizes = [len(labels) for labels in summary.labels]
    if max(sizes, default=0) > ABSORB_ABOVE:
        sizes = [size * plain for size, plain in zip(sizes, summary.levels.plain, strict=True)]
    if max(sizes, default=0) <= ABSORB_ABOVE:
        return equations(summary, layout)
    large = int(np.argmax(sizes))
    places, levels = Places.of(summary, layout, [large]), summary.levels
    if sizes[large] * places.size > _MAX_CELLS:
        raise LinealError(
            f"{layout.factor_names[large]!r} has {sizes[large]:,} levels and the model has "
            f"{len(places.terms):,} other terms. The limit on their product is {_MAX_CELLS:,}."
        )
    own, first, pairs = levels.belongs_to([large]), levels.starts[large], levels.pairs
    sums = Twofold.zeros(sizes[large], places.size + 1)
    sums[:, places.numeric] = levels.sums[own]
    for near, far in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
        chosen = own[near]
        sums[near[chosen] - first, places.levels[far[chosen]]] = pairs.sums[chosen]
    terms, weights = places.level_terms[own], levels.squares[own]
    return AbsorbedEquations(
        places.expand(summary), places.terms, large, terms, weights, sums[:, :-1]
    )
