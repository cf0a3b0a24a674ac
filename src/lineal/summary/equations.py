"""A summary laid out by the model's terms, which is what solvers start from."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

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
            centred = (summary.products[1:, 1:] - sums[:, None] * offset).high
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


def level_terms(summary: Summary, layout: Layout) -> list[Integers]:
    """For each factor, the term of each of the summary's levels."""
    return [
        np.array([terms[label] for label in sums.labels], np.intp)
        for terms, sums in zip(layout.levels, summary.levels, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class Places:
    """Where a summary's sums go among the columns `[1, terms, targets]`."""

    terms: Integers  # those that have a column
    size: int
    numeric: Integers  # for each of the summary's own columns
    levels: list[Integers]  # for each factor. A reference level goes to a spare last column.

    @staticmethod
    def of(summary: Summary, layout: Layout, without: Collection[int] = ()) -> Places:
        terms, has_column = level_terms(summary, layout), np.ones(len(layout.terms), bool)
        for factor in without:
            has_column[terms[factor][terms[factor] != REFERENCE]] = False
        check_terms(int(has_column.sum()))
        size = 1 + int(has_column.sum()) + summary.targets
        column_of = np.append(np.cumsum(has_column), size)
        numeric = np.r_[0, column_of[list(layout.numbers)], size - summary.targets : size]
        return Places(np.flatnonzero(has_column), size, numeric, [column_of[own] for own in terms])


def equations(summary: Summary, layout: Layout, without: Collection[int] = ()) -> Equations:
    """Give each level of a summary's factors a column, but for the factors in `without`."""
    if not summary.levels:
        return Equations(summary, np.arange(len(layout.terms)))
    places = Places.of(summary, layout, without)
    size, numeric, columns = places.size, places.numeric, places.levels
    products = Twofold.zeros(size + 1, size + 1)
    products[np.ix_(numeric, numeric)] = summary.products
    for factor, sums in enumerate(summary.levels):
        if factor not in without:
            products[np.ix_(columns[factor], numeric)] = sums.sums
            products[np.ix_(numeric, columns[factor])] = sums.sums.T
            products[columns[factor], columns[factor]] = sums.squares
    for (i, j), crossing in summary.crossings.items():
        if i not in without and j not in without:
            left, right = columns[i][crossing.left], columns[j][crossing.right]
            products[left, right] = products[right, left] = crossing.sums
    products = products[:size, :size]

    shift = np.zeros(size)
    shift[numeric] = summary.shift
    noise = summary.noise[0] * np.sqrt(products.high.diagonal() / summary.weight)
    noise[numeric] = summary.noise
    expanded = replace(
        summary, shift=shift, products=products, noise=noise, levels=(), crossings={}
    )
    return Equations(expanded, places.terms)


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
    for terms, sums in zip(level_terms(summary, layout), summary.levels, strict=True):
        x_mean[terms] = sums.sums.high[:, 0] / summary.weight
        x_variance[terms] = np.maximum(sums.squares.high / summary.weight - x_mean[terms] ** 2, 0)
        shares[terms] = sums.weights / summary.weight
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
