"""The uncertainty of a fit with absorbed categories, whose levels have no columns.

Each row is taken less what its levels explain of it. Beside one such category, a level's own mean
adds 1 / its weight to the leverage of its rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd
from typing import Any, Self

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.errors import LinealError, option
from lineal.inference.predictor import UNSEEN, Predictor
from lineal.inference.statistics import ratio
from lineal.inference.uncertainty import Uncertainty, squared_norms
from lineal.notes import Note
from lineal.solvers.exact import residual_and_rank
from lineal.summary.absorbed import AbsorbedEquations
from lineal.summary.block import REFERENCE, Block, Factor, Layout
from lineal.summary.equations import Equations
from lineal.summary.twofold import Twofold


@dataclass(frozen=True, kw_only=True)
class WithinUncertainty(Uncertainty):
    """Its arrays hold the levels in term order, then the mean level, then the reference."""

    factors: tuple[int, ...]
    first_term: int
    weights: Floats
    centres: Floats | None  # a saved model leaves them out, since they reveal rare levels' rows

    @property
    def knows_leverage(self) -> bool:
        return self.centres is not None

    def only(self, terms: Booleans, factors: Booleans) -> Self:
        return replace(
            super().only(terms, factors),
            factors=tuple(int(factors[:factor].sum()) for factor in self.factors),
            first_term=int(terms[: self.first_term].sum()),
            centres=self._stored_centres[:, np.append(True, terms[self.terms])],
        )

    def coordinates(self, block: Block, predictor: Predictor) -> tuple[Floats, Floats | float]:
        result, places = super().coordinates(block, predictor)[0], self.places(block, predictor)
        for own in places:
            result -= self._whitened_centres.take(own, axis=0)
        return result, self._alone(places)

    def explained(self, block: Block, predictor: Predictor) -> Floats:
        places = self.places(block, predictor)
        result: Floats = reduce(iadd, (self._stored_centres.take(own, axis=0) for own in places))
        return result

    def factors_with_columns(self, block: Block) -> Iterator[tuple[int, Factor]]:
        return (pair for pair in enumerate(block.factors) if pair[0] not in self.factors)

    def places(self, block: Block, predictor: Predictor) -> list[Integers]:
        """For each absorbed category, every row's place in the arrays."""
        found = []
        for index in self.factors:
            terms = predictor.terms_of(index, block.factors[index].labels)
            places = np.where(terms < 0, terms, terms - self.first_term)
            found.append(places.take(block.factors[index].codes))
        return found

    def _alone(self, places: list[Integers]) -> Floats:
        """What the levels add to each row's leverage."""
        return 1 / self.weights[places[0]]

    @property
    def _stored_centres(self) -> Floats:
        if self.centres is None:
            raise LinealError(
                "This needs the means of a large category's levels, which a model file holds "
                f"only when it is saved with {option('updatable', True)}."
            )
        return self.centres

    @cached_property
    def _whitened_centres(self) -> Floats:
        return self._stored_centres @ self.whitener


@dataclass(frozen=True, kw_only=True)
class AbsorbedUncertainty(WithinUncertainty):
    """Beside one category of very many levels, which are terms like any others."""

    f: float  # the classical F statistic of the category
    f_df: int  # fewer than its terms, where it explains others

    @property
    def rank(self) -> int:
        return super().rank + int(np.isfinite(self.weights).sum()) - 1

    @property
    def stats(self) -> dict[str, float]:
        return {"absorbed_f": self.f} if self.meat_root is None else {}

    def only(self, terms: Booleans, factors: Booleans) -> Self:
        return replace(super().only(terms, factors), f=math.nan)

    def require_intervals(self) -> None:
        if self.meat_root is not None:
            raise LinealError(
                "Robust errors leave a large category's levels without standard errors, so there "
                f"are no intervals. Fit without {option('covariance')} and {option('cluster')}."
            )

    def limits(self, layout: Layout) -> Iterator[Note]:
        yield from super().limits(layout)
        if self.meat_root is not None:
            name = layout.factor_names[self.factors[0]]
            yield Note(f"The levels of {name!r} and the intercept get no robust errors.")

    def std_errors(self, term_count: int, intercept: bool) -> Floats:
        errors = super().std_errors(term_count, intercept=False)
        if self.meat_root is not None:
            return errors
        centres, alone = self._whitened_centres, 1 / self.weights
        start = centres[REFERENCE] if alone[REFERENCE] else self._origin
        effects = squared_norms(centres[:UNSEEN] - start) + alone[:UNSEEN] + alone[REFERENCE]
        errors[1 + self.first_term :][: len(effects)] = np.sqrt(self.variance * effects)
        if intercept and alone[REFERENCE]:  # With a term for every level, it is not estimated.
            unit = np.square(self._origin - start).sum() + alone[REFERENCE]
            errors[0] = np.sqrt(self.variance * unit)
        return errors

    def wald_f(self, terms: Integers, coef: Floats) -> tuple[int, float]:
        own = np.count_nonzero(~np.isin(terms, self.terms))
        if not own:
            return super().wald_f(terms, coef)
        whole = own == len(terms) == len(self.weights) - 2 and self.meat_root is None
        return (self.f_df, self.f) if whole else (len(terms), math.nan)


def with_absorbed(
    known: Uncertainty, system: AbsorbedEquations, intercept: bool, coef: Floats
) -> Uncertainty:
    """Extend the uncertainty of the terms that have columns to a large category."""
    gain, rank = residual_and_rank(_of_level_effects(system, coef), intercept)
    df = known.rank + len(system.level_terms) - rank
    f = ratio(gain / max(df, 1), known.variance)
    return AbsorbedUncertainty(**within_fields(known, system), f=f, f_df=df)


def _of_level_effects(system: AbsorbedEquations, coef: Floats) -> Equations:
    """The other terms, with each row's level effect as the target.

    What they leave of it is what the category adds to the fit. As the difference between the
    residuals with and without the category, that would cancel in a close fit.
    """
    summary, weights, count = system.summary, system.weights, len(coef)
    effects = system.centres[:, count] - system.centres[:, :count] @ coef
    has_all_rows = math.isclose(weights.sum(), summary.weight, rel_tol=1e-12)
    mean = weights @ effects / summary.weight if has_all_rows else 0.0
    effects -= mean
    sums = np.append((weights * effects) @ system.centres[:, :count], weights @ effects**2)
    products = Twofold(summary.products.high.copy(), summary.products.low.copy())
    products[count] = products[:, count] = Twofold.of(sums)
    shift, noise = summary.shift.copy(), summary.noise.copy()
    shift[count] += mean - shift[:count] @ coef
    noise[count] = noise[0] * math.sqrt(sums[count] / summary.weight)
    return Equations(replace(summary, shift=shift, products=products, noise=noise), system.terms)


def within_fields(known: Uncertainty, system: AbsorbedEquations) -> dict[str, Any]:
    """The fields of a `WithinUncertainty`."""
    terms, columns = system.level_terms, len(known.shift)
    own = terms[terms != REFERENCE]
    places = np.where(terms == REFERENCE, REFERENCE, terms - own.min())
    weights, centres = np.full(len(own) + 2, np.inf), np.zeros((len(own) + 2, columns))
    weights[places], centres[places] = system.weights, system.centres[:, :columns]
    whole = system.summary.weight
    if system.are_effects:
        weights[UNSEEN], centres[UNSEEN] = whole, system.summary.products.high[0, :columns] / whole
    else:  # Without an intercept, the reference level may be missing from the system.
        weights[UNSEEN] = whole * (whole / system.weights.sum())
        centres[UNSEEN] = system.weights @ system.centres[:, :columns] / whole
    arrays = {"first_term": int(own.min()), "weights": weights, "centres": centres}
    return vars(known) | arrays | {"factors": tuple(sorted(system.factors))}
