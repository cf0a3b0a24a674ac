"""Least squares beside a category of some hundreds of levels, with a column for each in the result.

Taking that category out level by level spares a factorisation whose time grows with the cube of
the levels. It also spares the digits that a rare reference level would cost all the others.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.exact import Aliasing, Effort, Solved, solve
from lineal.summary.absorbed import AbsorbedEquations, compact_equations
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import Equations
from lineal.summary.summary import Summary
from lineal.summary.twofold import Twofold

MANY_LEVELS = 100


def taken_out(summary: Summary, layout: Layout) -> AbsorbedEquations | None:
    """Without the category that no term may displace, if it is large and has a reference level."""
    for factor, levels in enumerate(layout.levels):
        if len(levels) > MANY_LEVELS and summary.levels.plain[factor]:
            ranks = [layout.precedence[term] for term in levels.values() if term != REFERENCE]
            if len(ranks) == len(levels) - 1 and not any(ranks):
                within = compact_equations(summary, layout, intercept=True, absorbed=factor)
                return cast("AbsorbedEquations", within)
    return None


def solve_by_level(
    whole: Equations, within: AbsorbedEquations, aliasing: Aliasing, effort: Effort
) -> Solved | None:
    """What `solve` gives for `whole` and an intercept. `within` has the category taken out."""
    columns, own = _Columns(whole, within), within.terms
    measure = aliasing.measure and partial(columns.measured, aliasing.measure)
    single = np.broadcast_to(aliasing.single_precision, len(whole.terms))[own]
    precedence = None if aliasing.precedence is None else aliasing.precedence[own]
    if (found := solve(within, True, Aliasing(single, precedence, measure), effort)) is None:
        return None
    coef = Twofold.of(columns.within_levels(found.coef.high, within.centres[:, 1 + len(own) :]))
    coef.low[1 + own] = found.coef.low[1:]
    # The levels' indicators are orthogonal to each other, and to what they leave of the rest.
    whitener = np.hstack(
        [columns.of_levels(np.diag(within.weights**-0.5)), columns.within_levels(found.whitener)]
    )
    null_vectors = columns.within_levels(np.pad(found.null_vectors, ((1, 0), (0, 0))))[1:]
    return replace(
        found,
        shift=whole.summary.shift,
        coef=coef,
        whitener=whitener,
        aliased=own[found.aliased],
        null_vectors=null_vectors,
    )


@dataclass(frozen=True, slots=True)
class _Columns:
    """Writes combinations as rows over the constant and all of the terms."""

    whole: Equations
    within: AbsorbedEquations

    def of_levels(self, values: Floats) -> Floats:
        """From one row a level. The reference level is the constant less all the others."""
        terms: Integers = self.within.level_terms
        reference = values[terms == REFERENCE]
        rows = np.zeros((1 + len(self.whole.terms), values.shape[1]))
        rows[1 + terms] = values - reference
        rows[:1] = reference
        return rows

    def within_levels(self, combinations: Floats, added: Floats | float = 0.0) -> Floats:
        """Combinations of the other terms, less their mean in each level and plus `added`."""
        means = self.within.centres[:, 1 : len(combinations)] @ combinations[1:]
        rows = self.of_levels(added - means)
        rows[1 + self.within.terms] = combinations[1:]
        return rows

    def measured(
        self, measure: Callable[[Floats, Floats], Floats], shift: Floats, vectors: Floats
    ) -> Floats:
        rows = self.within_levels(vectors)
        return measure(self.whole.summary.shift[: len(rows)], rows)
