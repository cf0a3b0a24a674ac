"""A summary laid out by the model's terms, which is what solvers start from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.errors import LinealError
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.summary import Summary, check_terms
from lineal.summary.twofold import Twofold, inner

ABSORB_ABOVE = 1_000  # levels
_MAX_ABSORBED_CELLS = 50_000_000  # the large category's levels × the other terms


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


@dataclass(frozen=True, slots=True)
class Absorbed:
    """A large category that is solved level by level, so that it needs no columns."""

    factor: int
    terms: Integers  # each level's term, or REFERENCE
    weights: Twofold
    sums: Twofold  # levels × the columns of the equations

    def centres(self) -> Twofold:
        return self.sums / self.weights[:, None]


@dataclass(frozen=True, slots=True)
class Equations:
    """The cross-products of `[1, terms, targets] - shift`, with categories as indicators."""

    summary: Summary  # of those columns, so it has no levels of its own
    terms: Integers  # the layout's index of each term here: all but the absorbed ones
    absorbed: Absorbed | None = None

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

    def within_levels(self, absorbed: Absorbed) -> Twofold:
        """The cross-products about each level's own means."""
        if self.summary.precise:
            return self.summary.products - inner(absorbed.sums.T, absorbed.centres().T)
        scaled = absorbed.sums.high / np.sqrt(absorbed.weights.high)[:, None]
        return Twofold.of(self.summary.products.high - scaled.T @ scaled)


def level_terms(summary: Summary, layout: Layout) -> list[Integers]:
    """For each factor, the term of each of the summary's levels."""
    return [
        np.array([terms[label] for label in sums.labels], np.intp)
        for terms, sums in zip(layout.levels, summary.levels, strict=True)
    ]


def equations(summary: Summary, layout: Layout, absorb: bool = False) -> Equations:
    """Expand a summary's categories. With `absorb`, one very large category is kept apart."""
    count = len(layout.terms)
    if not summary.levels:
        return Equations(summary, np.arange(count))
    terms = level_terms(summary, layout)
    sizes = [len(sums.labels) if sums.plain else 0 for sums in summary.levels]
    large = int(np.argmax(sizes)) if absorb and max(sizes) > ABSORB_ABOVE else None
    dense = np.ones(count, bool)
    if large is not None:
        dense[terms[large][terms[large] != REFERENCE]] = False
    check_terms(int(dense.sum()))

    # Reference levels go to a spare last column, which is then cut off.
    size = 1 + int(dense.sum()) + summary.targets
    column_of = np.append(np.cumsum(dense), size)
    numeric = np.r_[0, column_of[list(layout.numbers)], size - summary.targets : size]
    columns = [column_of[factor_terms] for factor_terms in terms]
    products = Twofold.zeros(size + 1, size + 1)
    products[np.ix_(numeric, numeric)] = summary.products
    for factor, sums in enumerate(summary.levels):
        if factor != large:
            products[np.ix_(columns[factor], numeric)] = sums.sums
            products[np.ix_(numeric, columns[factor])] = sums.sums.T
            products[columns[factor], columns[factor]] = sums.squares
    for (i, j), crossing in summary.crossings.items():
        if large not in (i, j):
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
    if large is None:
        return Equations(expanded, np.arange(count))

    if sizes[large] * size > _MAX_ABSORBED_CELLS:
        raise LinealError(
            f"{layout.factor_names[large]!r} has {sizes[large]:,} levels and the model has "
            f"{size - 2:,} other terms. The limit on their product is {_MAX_ABSORBED_CELLS:,}."
        )
    sums_by_level = Twofold.zeros(sizes[large], size + 1)
    sums_by_level[:, numeric] = summary.levels[large].sums
    for (i, j), crossing in summary.crossings.items():
        if i == large:
            sums_by_level[crossing.left, columns[j][crossing.right]] = crossing.sums
        elif j == large:
            sums_by_level[crossing.right, columns[i][crossing.left]] = crossing.sums
    absorbed = Absorbed(large, terms[large], summary.levels[large].squares, sums_by_level[:, :size])
    return Equations(expanded, np.flatnonzero(dense), absorbed)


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
