"""The uncertainty of a fit with an absorbed category, whose levels have no columns.

Each row is first centred on the means of its level. A level's own mean adds 1 / its weight to the
leverage of its rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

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


@dataclass(frozen=True, kw_only=True)
class AbsorbedUncertainty(Uncertainty):
    """Its arrays hold the levels in term order, then the mean level, then the reference."""

    factor: int
    first_term: int
    weights: Floats
    centres: Floats | None  # a saved model leaves them out, since they reveal rare levels' rows
    f: float  # the classical F statistic of the category

    @property
    def rank(self) -> int:
        return super().rank + int(np.isfinite(self.weights).sum()) - 1

    @property
    def knows_leverage(self) -> bool:
        return self.centres is not None

    @property
    def stats(self) -> dict[str, float]:
        return {"absorbed_f": self.f} if self.meat_root is None else {}

    def only(self, terms: Booleans, factors: Booleans) -> Self:
        return replace(
            super().only(terms, factors),
            factor=int(factors[: self.factor].sum()),
            first_term=int(terms[: self.first_term].sum()),
            centres=self._stored_centres[:, np.append(True, terms[self.terms])],
            f=math.nan,
        )

    def require_intervals(self) -> None:
        if self.meat_root is not None:
            raise LinealError(
                "Robust errors leave a large category's levels without standard errors, so there "
                f"are no intervals. Fit without {option('covariance')} and {option('cluster')}."
            )

    def limits(self, layout: Layout) -> Iterator[Note]:
        yield from super().limits(layout)
        if self.meat_root is not None:
            name = layout.factor_names[self.factor]
            yield Note(f"The levels of {name!r} and the intercept get no robust errors.")

    def std_errors(self, term_count: int, intercept: bool) -> Floats:
        errors = super().std_errors(term_count, intercept=False)
        if self.meat_root is not None:
            return errors
        centres, alone = self._whitened_centres, 1 / self.weights
        start = centres[REFERENCE] if alone[REFERENCE] else self._origin
        effects = squared_norms(centres[:UNSEEN] - start) + alone[:UNSEEN] + alone[REFERENCE]
        errors[1 + self.first_term :][: len(effects)] = np.sqrt(self.variance * effects)
        if intercept:
            unit = np.square(self._origin - start).sum() + alone[REFERENCE]
            errors[0] = np.sqrt(self.variance * unit)
        return errors

    def wald_f(self, terms: Integers, coef: Floats) -> tuple[int, float]:
        own = np.count_nonzero(~np.isin(terms, self.terms))
        if not own:
            return super().wald_f(terms, coef)
        whole = own == len(terms) == len(self.weights) - 2 and self.meat_root is None
        return len(terms), self.f if whole else math.nan

    def coordinates(self, block: Block, predictor: Predictor) -> tuple[Floats, Floats | float]:
        result, places = super().coordinates(block, predictor)[0], self._places(block, predictor)
        result -= self._whitened_centres[places]
        return result, 1 / self.weights[places]

    def explained(self, block: Block, predictor: Predictor) -> Floats:
        return self._stored_centres.take(self._places(block, predictor), axis=0)

    def factors_with_columns(self, block: Block) -> Iterator[tuple[int, Factor]]:
        return (pair for pair in enumerate(block.factors) if pair[0] != self.factor)

    def _places(self, block: Block, predictor: Predictor) -> Integers:
        factor = block.factors[self.factor]
        terms = predictor.terms_of(self.factor, factor.labels)
        return np.where(terms < 0, terms, terms - self.first_term)[factor.codes]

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


def with_absorbed(
    known: Uncertainty, system: Equations, intercept: bool, residual: float
) -> Uncertainty:
    """Extend the uncertainty of the terms that have columns to an absorbed category, if any."""
    if not isinstance(system, AbsorbedEquations):
        return known
    terms, columns = system.level_terms, len(known.shift)
    own = terms[terms != REFERENCE]
    places = np.where(terms == REFERENCE, REFERENCE, terms - own.min())
    weights, sums = np.full(len(own) + 2, np.inf), np.zeros((len(own) + 2, columns))
    weights[places], sums[places] = system.weights.high, system.sums.high[:, :columns]
    weights[UNSEEN], sums[UNSEEN] = system.weights.high.sum(), sums.sum(axis=0)
    without, rank = residual_and_rank(Equations(system.summary, system.terms), intercept)
    gain = max(without - residual, 0) / max(known.rank + len(terms) - rank, 1)
    return AbsorbedUncertainty(
        **vars(known),
        factor=system.factor,
        first_term=int(own.min()),
        weights=weights,
        centres=sums / weights[:, None],
        f=ratio(gain, known.variance),
    )
