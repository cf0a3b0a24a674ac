"""Notes in plain words about a fit, given only where they matter."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineal.design.design import Design
from lineal.errors import counted, listed, option
from lineal.fitting.exact import ExactFit
from lineal.inference.statistics import variance_inflation
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Note
from lineal.summary.block import Layout

_ROWS_PER_TERM = 5
_PANEL_UNITS = 6  # levels
_SEVERE_INFLATION = 100  # standard errors ten times those of unrelated terms
_GIVES_AWAY = 0.999  # of the target's variance, by one column alone
_EXACT = 1e-12  # of the target's variance left unexplained
CONSTANT = "constant, to within rounding"


def aliasing_notes(fit: ExactFit) -> Iterator[Note]:
    """Name each aliased term with what explains it."""
    terms, layout, found = fit.equations.terms, fit.layout, fit.least_squares
    spread = fit.profile.x_spread[terms]
    by_cause: dict[str, list[str]] = {}
    for place, vector in zip(found.aliased, found.null_vectors.T, strict=True):
        parts = np.abs(vector) * spread
        others = terms[(parts > 1e-6 * spread[place]) & (terms != terms[place])]
        owners = list(dict.fromkeys(layout.owners[term] for term in others))
        constant = spread[place] <= 1e-7 * abs(fit.profile.x_mean[terms[place]])
        if not owners and not constant:
            owners = [layout.factor_names[factor] for factor in fit.equations.eliminated]
        own_levels = owners == [layout.owners[terms[place]]]
        if fit.rank >= fit.profile.rows:
            cause = f"{counted(fit.profile.rows, 'row')} cannot determine more terms"
        elif not owners:
            cause = CONSTANT
        elif len(owners) == 1 and owners[0] in layout.factor_names and not own_levels:
            cause = f"the same within each level of {listed(owners)}, which absorbs the effect"
        else:
            cause = f"a linear combination of {listed(owners)}"
        by_cause.setdefault(cause, []).append(layout.terms[terms[place]])
    for cause, names in by_cause.items():
        yield aliased_note(names, cause)


def aliased_note(names: list[str], cause: str) -> Note:
    return Note(f"Aliased, so left without a coefficient: {listed(names, 20)} ({cause}).", True)


def advice(fit: ExactFit, known: Uncertainty, validated: bool, intercept: bool) -> Iterator[Note]:
    """What the summary alone shows."""
    count = known.residual_df + known.rank
    if known.residual_df <= 0:
        yield Note(
            f"{counted(count, 'row')} and {counted(known.rank, 'coefficient')} leave nothing to "
            "measure the error with, so there are no standard errors. "
            f"{option('penalty', 'ridge')} gives a usable fit from few rows."
        )
        return
    # A constant for each unit of a panel is there to be held fixed, and is no sign of overfit.
    units = _panel_levels(fit.layout)
    terms = known.rank - (units or intercept)
    if count - units < _ROWS_PER_TERM * terms:
        measure = "" if validated else f"{option('cv', 5)} measures it, and "
        yield Note(
            f"With {(count - units) / terms:.1f} rows a term, the model is likely to "
            f"overfit: {measure}{option('penalty', 'ridge')} curbs it."
        )
    yield from _giveaway(fit)
    inflation = variance_inflation(fit.profile, known, intercept)
    numbers = np.asarray(fit.layout.numbers, np.intp)
    if len(severe := numbers[inflation[numbers] > _SEVERE_INFLATION]):
        yield Note(
            f"Severe collinearity: other terms nearly determine "
            f"{listed(fit.layout.terms[term] for term in severe)} (variance inflated up to "
            f"{inflation[severe].max():,.0f} times), so these coefficients are unstable. "
            + (
                "Leave one out."
                if units
                else f"Leave one out, or use {option('penalty', 'ridge')}."
            )
        )


def _panel_levels(layout: Layout) -> int:
    """How many levels the absorbed effects have, or else the largest category if it is large."""
    if layout.effects:
        return sum(len(layout.levels[factor]) for factor in layout.effects)
    largest = max(map(len, layout.levels), default=0)
    return largest if largest >= _PANEL_UNITS else 0


def idle_column_notes(design: Design, layout: Layout) -> Iterator[Note]:
    """Say so if a category cannot explain anything, or if no column is left to."""
    pairs = zip(layout.factor_names, layout.levels, strict=True)
    single = [name for name, levels in pairs if len(levels) == 1 and name in design.kinds]
    if single and design.intercept:
        yield Note(
            f"Every row has the same level of {listed(single)}, so it explains nothing.", True
        )
    if not layout.terms and (design.terms or design.formula is None):
        cause = "no column varies" if single else "no column is left to be a feature"
        yield Note(f"The model has no terms, as {cause}. It predicts one value for all rows.", True)


def _giveaway(fit: ExactFit) -> Iterator[Note]:
    profile, layout, summary = fit.profile, fit.layout, fit.summary
    unexplained = fit.solution.mse / profile.y_variance if profile.y_variance else 1.0
    if unexplained > 1 - _GIVES_AWAY or len(set(layout.owners)) < 2:
        return
    ending = f"If that is not known when predicting, leave it out with {option('exclude')}."
    if unexplained < _EXACT:
        shares = (fit.solution.coef * profile.x_spread) ** 2 / profile.y_variance
        owners = dict.fromkeys(layout.owners[term] for term in np.flatnonzero(shares > _EXACT))
        yield Note(
            f"The target follows exactly from {listed(owners)}, which gives it away. {ending}"
        )
        return
    numbers, products = np.asarray(layout.numbers, np.intp), summary.products.high / summary.weight
    covariance = products[-1, 1:-1] - products[0, 1:-1] * products[0, -1]
    spread = profile.x_spread[numbers]
    telling = (covariance**2 > _GIVES_AWAY * spread**2 * profile.y_variance) & (spread > 0)
    if telling.any():
        yield Note(
            f"{listed(layout.terms[term] for term in numbers[telling])} alone explains over "
            f"{_GIVES_AWAY:.1%} of the target's variance, and may give it away. {ending}"
        )
