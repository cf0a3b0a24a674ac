"""Categories that are solved level by level, so that they need no columns.

They are the effects after a formula's `|`, or else one category of very many levels. Taking from
every other column what they explain of it gives the same slopes as indicators would.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError, listed
from lineal.summary.adding import Pairs, precise_totals
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import Equations, Places, equations
from lineal.summary.levels import Levels
from lineal.summary.summary import Summary
from lineal.summary.twofold import Twofold, inner

if TYPE_CHECKING:
    from lineal.summary.links import Links

ABSORB_ABOVE = 1_000  # levels
_MAX_CELLS = 50_000_000  # the absorbed levels × the other terms
_TOLERANCE = 1e-13  # of the effects' equations, as a share of a column's norm
_PRECISE_TOLERANCE = 1e-19


@dataclass(frozen=True)
class AbsorbedEquations(Equations):
    """Its arrays hold the levels of the largest factor, and then those of each other one."""

    factors: tuple[int, ...]  # the largest first
    level_terms: Integers  # each level's term, or REFERENCE
    weights: Floats
    centres: Floats  # levels × columns: each column's regression on the levels
    within: Summary  # of what that regression leaves of each column
    links: Links | None  # if there are several factors
    are_effects: bool

    def system(self, intercept: bool) -> tuple[Summary, Twofold, bool]:
        """The levels explain the constant, if the model has one, so it takes no part."""
        return replace(self.summary, noise=self.within.noise), self.within.products, False

    @property
    def eliminated(self) -> tuple[int, ...]:
        return self.factors

    @property
    def eliminated_rank(self) -> int:
        """As fixest counts it, each effect after the first loses one level."""
        return len(self.level_terms) - len(self.factors) + 1

    @property
    def within_squares(self) -> float:
        """What the levels leave of the target's sum of squares, or 0 if that is only rounding."""
        squares = float(self.within.products.high[-1, -1])
        return squares if squares > self.within.noise[-1] ** 2 else 0.0

    def recover(self, coef: Floats, solved: Floats, constant: float) -> float:
        """The levels' effects are those of the residuals from the plane of the other terms."""
        count, reference = len(solved), self.level_terms == REFERENCE
        effects = self.centres[:, count] - self.centres[:, :count] @ solved
        if self.are_effects:  # the constant stays apart, or its offset would cost them digits
            origin = float(self.weights @ effects) / self.summary.weight
        else:
            origin = float(effects[reference][0]) if reference.any() else -constant
        effects[: self.links.sizes[0] if self.links else None] -= origin
        coef[self.level_terms[~reference]] = effects[~reference]
        return origin


def compact_equations(
    summary: Summary, layout: Layout, intercept: bool, absorbed: int | None = None
) -> Equations:
    """`equations`, with no columns for absorbed effects or for a category of very many levels.

    `absorbed` names a factor that counts as such a category, however few levels it has.
    """
    if not summary.level_parts:
        return equations(summary, layout)
    sizes = [len(labels) for labels in summary.labels]
    large = [k for k in range(len(sizes)) if k == absorbed or is_large(summary, layout, k)]
    factors = sorted(layout.effects or large, key=lambda factor: -sizes[factor])
    factors = factors if layout.effects else factors[:1]
    if not factors:
        return equations(summary, layout)
    places, levels, starts = (
        Places.of(summary, layout, factors),
        summary.levels,
        summary.levels.starts,
    )
    own = np.concatenate([np.arange(starts[factor], starts[factor + 1]) for factor in factors])
    if not intercept and REFERENCE in places.level_terms[own]:
        # No intercept can take the reference level's effect, so its rows are left as they are.
        own = own[places.level_terms[own] != REFERENCE]
        summary = summary.shifted_to(np.zeros(len(summary.shift)))
        levels = summary.levels
    if len(own) * places.size > _MAX_CELLS:
        raise LinealError(
            f"There are {len(own):,} levels of {listed(layout.factor_names[k] for k in factors)} "
            f"and {len(places.terms):,} other terms. The limit on their product is {_MAX_CELLS:,}."
        )
    expanded, weights = places.expand(summary), levels.squares[own]
    sums, pairs = _sums_and_pairs(levels, own, places, factors)
    links = None
    if len(factors) > 1:
        from lineal.summary.links import Links

        links = Links.of([sizes[factor] for factor in factors], weights.high, pairs)
    centres, within = _Regression(expanded, weights, sums, pairs, links).solve()
    return AbsorbedEquations(
        expanded,
        places.terms,
        tuple(factors),
        places.level_terms[own],
        weights.high,
        centres,
        within,
        links,
        bool(layout.effects),
    )


def is_large(summary: Summary, layout: Layout, factor: int) -> bool:
    """Whether a factor is worth solving level by level, and can be.

    That gives each level an effect of its own, and the intercept can stand for only one of them.
    In `a * b`, many cells of `a:b` have no term.
    """
    labels = summary.labels[factor]
    if len(labels) <= ABSORB_ABOVE or not summary.levels.plain[factor]:
        return False
    return int(np.count_nonzero(layout.terms_of(factor, labels) == REFERENCE)) <= 1


def _sums_and_pairs(
    levels: Levels, own: Integers, places: Places, factors: Sequence[int]
) -> tuple[Twofold, Pairs]:
    """The absorbed levels' sums of each column, and their pairs with each other."""
    numbers = np.full(len(levels.weights), -1)
    numbers[own] = np.arange(len(own))
    sums = Twofold.zeros(len(own), places.size + 1)
    sums[:, places.numeric] = levels.sums[own]
    pairs = levels.pairs
    if len(factors) < len(levels.labels):
        absorbed = numbers >= 0
        for near, far in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
            chosen = np.flatnonzero(absorbed[near] & ~absorbed[far])
            sums[numbers[near[chosen]], places.levels[far[chosen]]] = pairs.sums[chosen]
        pairs = pairs.where(np.flatnonzero(absorbed[pairs.left] & absorbed[pairs.right]))
    in_order = (numbers[own] == own).all()
    return sums[:, :-1], pairs if in_order else pairs.renumbered(numbers, numbers)


@dataclass(frozen=True, slots=True)
class _Regression:
    """Of the columns Z on the levels' indicators D. With weights W, it solves DᵀWD C = DᵀWZ."""

    summary: Summary
    weights: Twofold
    sums: Twofold  # S = DᵀWZ
    pairs: Pairs
    links: Links | None

    def solve(self) -> tuple[Floats, Summary]:
        """C, and the summary of Z - DC.

        Its products are ZᵀWZ - SᵀC - CᵀR, where R = S - DᵀWD C. That holds for any C, so an error
        in C enters only as its square.
        """
        summary, sums = self.summary, self.sums
        squares = summary.products.high.diagonal()
        if self.links is None:
            centres, misses = sums.high / self.weights.high[:, None], np.zeros(sums.high.shape)
        else:
            centres, misses = self._solve_linked(self.links, np.sqrt(squares))
        if summary.precise:
            misses = self._misses(centres).high
            products = summary.products - inner(sums.T, centres.T) - Twofold.of(centres.T @ misses)
            products = (products + products.T).scaled(0.5)
        else:
            plain = summary.products.high - (sums.high + misses).T @ centres
            products = Twofold.of((plain + plain.T) / 2)
        # Poorly linked effects can be far larger than the column, and cancel in each row.
        growth = self.weights.high @ centres**2 / np.where(squares > 0, squares, 1)
        noise = summary.noise * np.sqrt(np.maximum(growth, 1))
        return centres, replace(summary, products=products, noise=noise)

    def _solve_linked(self, links: Links, norms: Floats) -> tuple[Floats, Floats]:
        from lineal.summary.linked_solver import LinkedSolver

        solver, (centres, misses) = LinkedSolver(links), np.zeros((2, *self.sums.high.shape))
        centres[: links.sizes[0], 0] = 1  # the largest effect alone gives the constant
        centres[:, 1:], misses[:, 1:] = solver.solve(self.sums.high[:, 1:], _TOLERANCE * norms[1:])
        if self.summary.precise:
            missed = self._misses(centres).high[:, 1:]
            centres[:, 1:] += solver.solve(missed, _PRECISE_TOLERANCE * norms[1:])[0]
        return centres, misses

    def _misses(self, centres: Floats) -> Twofold:
        """R, precisely."""
        misses, pairs = self.sums - self.weights[:, None] * Twofold.of(centres), self.pairs
        if self.links is not None:
            for j, column in enumerate(centres.T):
                for near, far in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
                    shares = pairs.sums * Twofold.of(column[far])
                    misses[:, j] -= precise_totals(near, shares, len(centres))
        return misses
