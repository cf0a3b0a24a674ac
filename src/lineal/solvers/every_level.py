"""A large category with a term for every level beside an intercept, as in `y ~ a:b`.

Together its levels repeat the constant, so any intercept fits as well as any other. Least squares
sets it to 0. The other solvers hold one level at 0 instead, and then follow least squares.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.solution import Solution
from lineal.summary.block import REFERENCE
from lineal.summary.equations import Equations, Profile


@dataclass(frozen=True, slots=True)
class EveryLevel:
    terms: Integers
    held: int  # the term of the commonest level

    @staticmethod
    def of(system: Equations, profile: Profile, intercept: bool) -> EveryLevel | None:
        if not (intercept and system.eliminated):
            return None
        terms = np.fromiter(profile.layout.levels[system.eliminated[0]].values(), np.intp)
        if REFERENCE in terms:
            return None
        return EveryLevel(terms, int(terms[profile.x_mean[terms].argmax()]))

    def against_held(self, coef: Floats) -> Floats:
        """The coefficients of the same plane, once the intercept has taken the held level's."""
        moved = coef.copy()
        moved[self.terms] -= coef[self.held]
        return moved

    def without_intercept(self, found: Solution) -> Solution:
        """The same plane, with its intercept added to each level."""
        coef, base = found.coef.copy(), found.base - found.intercept
        coef[self.terms] += found.intercept
        aliased = tuple(term for term in found.aliased if term != self.held)
        return replace(found, coef=coef, intercept=0.0, base=base, aliased=aliased)
