"""A summary laid out by the model's terms, which is what solvers start from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.summary import Summary, check_terms
from lineal.summary.twofold import Twofold


@dataclass(frozen=True, slots=True)
class Moments:
    """Weighted sums of products about the means, or about zero without an intercept."""

    weight: float
    x_mean: Floats  # terms; zeros without an intercept
    y_mean: Floats  # targets; zeros without an intercept
    xx: Floats  # terms × terms
    xy: Floats  # terms × targets
    yy: Floats  # targets


@dataclass(frozen=True, slots=True)
class Profile:
    """The training rows as a model describes them. Vectors have one entry a term."""

    layout: Layout
    rows: int
    weight: float
    x_mean: Floats
    x_spread: Floats  # the population standard deviation
    shares: Floats  # a level's share of the weight; 0 for a numeric term
    y_mean: float
    y_variance: float

    def standardisers(self) -> Floats:
        """What turns the intercept and each coefficient into standard deviations of the target."""
        return np.append(np.nan, self.x_spread / (self.y_variance**0.5 or np.nan))


@dataclass(frozen=True)
class Equations:
    """The cross-products of `[1, terms, targets] - shift`, with categories as indicators."""

    summary: Summary  # of those columns, so it has no levels of its own
    terms: Integers  # the layout's index of each term that has a column here

    def system(self, intercept: bool) -> tuple[Summary, Twofold, bool]:
        """What to solve: the summary, the cross-products, and whether the constant takes part."""
        summary = self.summary
        if not intercept:
            summary = summary.shifted_to(np.zeros(len(summary.shift)))
        return summary, summary.products, intercept

    @property
    def eliminated(self) -> tuple[int, ...]:
        """The factors that have no columns, since `system` has taken them out of the others."""
        return ()

    @property
    def eliminated_rank(self) -> int:
        return 0

    def recover(self, coef: Floats, solved: Floats, constant: float) -> float:
        """Put the eliminated terms' estimates into `coef`, and give what the intercept gains."""
        return 0.0

    def moments(self, intercept: bool) -> Moments:
        summary, count = self.summary, len(self.terms)
        if intercept:
            sums = summary.products[0, 1:]
            offset = sums / summary.products[0, :1]
            plain = summary.products.high[1:, 1:]
            centred = plain - np.outer(sums.high, offset.high)
            # Only a column whose mean lies far from its shift cancels digits here.
            far = np.flatnonzero(8 * centred.diagonal() < plain.diagonal())
            if len(far):
                centred[far] = (summary.products[1 + far, 1:] - sums[far, None] * offset).high
                centred[:, far] = centred[far].T
            centred = (centred + centred.T) / 2
            mean = summary.shift[1:] + offset.high
        else:
            centred = summary.shifted_to(np.zeros(len(summary.shift))).products.high[1:, 1:]
            mean = np.zeros(len(centred))
        return Moments(
            summary.weight,
            mean[:count],
            mean[count:],
            np.ascontiguousarray(centred[:count, :count]),
            np.ascontiguousarray(centred[:count, count:]),
            centred.diagonal()[count:].copy(),
        )


def level_terms(summary: Summary, layout: Layout) -> Integers:
    """The term of each of the summary's levels, or REFERENCE."""
    return np.concatenate([*starmap(layout.terms_of, enumerate(summary.labels))])


@dataclass(frozen=True, slots=True)
class Places:
    """Where a summary's sums go among the columns `[1, terms, targets]`."""

    terms: Integers  # those that have a column
    size: int
    numeric: Integers  # for each of the summary's own columns
    level_terms: Integers
    levels: Integers  # each level's column. A level that has none goes to a spare last one.

    @staticmethod
    def of(summary: Summary, layout: Layout, without: Sequence[int] = ()) -> Places:
        terms, has_column = level_terms(summary, layout), np.ones(len(layout.terms) + 1, bool)
        if without:
            has_column[terms[summary.levels.belongs_to(without)]] = False
        has_column[REFERENCE] = False
        own = has_column.nonzero()[0]
        check_terms(len(own))
        size = 1 + len(own) + summary.targets
        column_of = np.where(has_column, has_column.cumsum(), size)
        numbers = column_of[np.asarray(layout.numbers, np.intp)]
        numeric = np.concatenate([[0], numbers, np.arange(1 + len(own), size)])
        return Places(own, size, numeric, terms, column_of[terms])

    def expand(self, summary: Summary) -> Summary:
        """The summary of these columns."""
        size, numeric, levels = self.size, self.numeric, summary.levels
        own = (self.levels < size).nonzero()[0]
        columns, sums = self.levels[own], levels.sums[own]
        products = Twofold.zeros(size + 1, size + 1)
        products[numeric[:, None], numeric] = summary.products
        if len(own):
            left, right = self.levels[levels.pairs.left], self.levels[levels.pairs.right]
            products[left, right] = products[right, left] = levels.pairs.sums
            products[columns[:, None], numeric] = products[numeric, columns[:, None]] = sums
            products[columns, columns] = levels.squares[own]
        products = products[:size, :size]

        shift = np.zeros(size)
        shift[numeric] = summary.shift
        noise = summary.noise[0] * np.sqrt(products.high.diagonal() / summary.weight)
        noise[numeric] = summary.noise
        return replace(summary, shift=shift, products=products, noise=noise, level_parts=())


def equations(summary: Summary, layout: Layout, without: Sequence[int] = ()) -> Equations:
    """Give each level of a summary's factors a column, but for the factors in `without`."""
    if not summary.level_parts:
        return Equations(summary, np.arange(len(layout.terms)))
    places = Places.of(summary, layout, without)
    return Equations(places.expand(summary), places.terms)


def numeric_equations(summary: Summary, layout: Layout) -> Equations:
    """Of the numbers alone, for a caller that keeps the levels' sums apart."""
    return Equations(replace(summary, level_parts=()), np.array(layout.numbers, np.intp))


def means_and_variances(summary: Summary) -> tuple[Floats, Floats]:
    """Of each of the summary's columns."""
    offset = summary.products.high[0] / summary.weight
    variance = summary.products.high.diagonal() / summary.weight - offset * offset
    if (offset[1:] ** 2 > 100 * variance[1:]).any():  # the shift lies far from the mean
        sums, weight = summary.products[0], summary.products[0, :1]
        squares = summary.products[np.diag_indices(len(offset))]
        variance = (squares - sums * sums / weight).high / summary.weight
    return summary.shift + offset, np.maximum(variance, 0)


def profile(summary: Summary, layout: Layout) -> Profile:
    """Describe the terms and the first target."""
    mean, variance = means_and_variances(summary)
    target = len(mean) - summary.targets
    x_mean, x_variance, shares = np.zeros((3, len(layout.terms) + 1))  # the last is for REFERENCE
    numbers = np.asarray(layout.numbers, np.intp)
    x_mean[numbers], x_variance[numbers] = mean[1:target], variance[1:target]
    if summary.level_parts:
        terms, levels = level_terms(summary, layout), summary.levels
        x_mean[terms] = means = levels.sums.high[:, 0] / summary.weight
        x_variance[terms] = np.maximum(levels.squares.high / summary.weight - means**2, 0)
        shares[terms] = levels.weights / summary.weight
    return Profile(
        layout,
        summary.rows,
        summary.weight,
        x_mean[:-1],
        np.sqrt(x_variance[:-1]),
        shares[:-1],
        float(mean[target]),
        float(variance[target]),
    )
