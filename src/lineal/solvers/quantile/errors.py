"""The covariance of a quantile regression, by Hendricks and Koenker's sandwich.

Two more fits, a little under and a little over the quantile, measure each row's density: it is
high where they are close together. This is `se = "nid"` in R's quantreg.

That needs several rows of each level between the two fits. Without them some gaps are nearly zero
by chance, and the errors come out far too small. So a model with many rare levels takes one density
for all rows, from the mean gap.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.passes.matrices import Products
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.summary.eigen import eigen

_NORMAL = NormalDist()
_UNMEASURED = 1e-9  # of the typical density
_MANY_TERMS = 60
_FEW_BETWEEN = 4  # A level is rare if fewer of its rows are expected between the two fits.
_RARE_SHARE = 0.05  # of the rows


@dataclass(frozen=True, slots=True)
class Bandwidth:
    """The other fits are at the quantile ∓ `width`."""

    quantile: float
    width: float
    even: bool  # whether all rows are given one density

    @staticmethod
    def of(quantile: float, rows: float, rank: int, shares: Floats) -> Bandwidth:
        """Hall and Sheather's, halved until both fits have a quantile. `shares` are the levels'."""
        point = _NORMAL.inv_cdf(quantile)
        shape = 1.5 * _NORMAL.pdf(point) ** 2 / (2 * point**2 + 1)
        width = float((_NORMAL.inv_cdf(0.975) ** 2 * shape / rows) ** (1 / 3))
        while width >= min(quantile, 1 - quantile):
            width /= 2
        rare = shares[2 * width * rows * shares < _FEW_BETWEEN].sum()
        if rank <= _MANY_TERMS or rare <= _RARE_SHARE:
            return Bandwidth(quantile, width, even=False)
        # Even the mean gap needs two rows for each term between the fits.
        return Bandwidth(quantile, max(width, rank / rows), even=True)

    @property
    def quantiles(self) -> list[float]:
        """Of the other fits, or none if there are too few rows for them."""
        lower, upper = self.quantile - self.width, self.quantile + self.width
        return [lower, upper] if self.width < min(self.quantile, 1 - self.quantile) else []


@dataclass(frozen=True, slots=True)
class Sandwich:
    """In the whitened coordinates of `Rows`, the plane's covariance is H⁻¹ S H⁻¹ × scale²."""

    densities: Products  # H
    inverse: Floats  # of `densities.within()`
    squares: Products | None  # S, unless it is the identity
    scale: float
    # Where no row has a density, the average one was assumed. These are such directions of the
    # shared coordinates, as columns, and such levels.
    unmeasured: Floats
    unmeasured_levels: Booleans

    def root(self, count: int) -> Floats:
        """R, such that R Rᵀ is the covariance of the first `count` coordinates."""
        shared, squares = len(self.inverse), self.squares
        wanted = np.eye(shared + len(self.unmeasured_levels), count)
        columns = self.densities.solve(self.inverse.dot, wanted) * self.scale
        if squares is not None:
            values, vectors = eigen(squares.within())
            levels = columns[shared:] + squares.centres @ columns[:shared]
            columns[:shared] = (vectors * np.sqrt(np.maximum(values, 0))).T @ columns[:shared]
            columns[shared:] = levels * np.sqrt(squares.diagonal)[:, None]
        return columns.T

    def is_unmeasured(self, estimates: Floats) -> Booleans:
        """For rows of the first coordinates, whether they rest on an assumed density."""
        shared, levels = np.hsplit(estimates, [len(self.inverse)])
        shared = shared - levels @ self.densities.centres[: levels.shape[1]]
        assumed = np.square(shared @ self.unmeasured).sum(axis=1)
        assumed += np.square(levels) @ self.unmeasured_levels[: levels.shape[1]]
        return np.asarray(assumed > 1e-6 * np.square(estimates).sum(axis=1))


def sandwich(
    rows: Rows, bandwidth: Bandwidth, planes: tuple[Floats, Floats], frequency: bool
) -> Sandwich | None:
    """From the planes of the other fits. None if they are the same, as with many ties."""
    (lower, upper), quantile = planes, bandwidth.quantile
    rounding = 100 * sum(map(rows.coordinates.rounding, planes))
    mean_gap = float(rows.coordinates.mean @ (upper - lower))
    if rows.whitener is None or not mean_gap > rounding:
        return None
    precision = rows.sample.weights is not None and not frequency
    if bandwidth.even:
        work = partial(_even_products, rows.weight / rows.count, precision)
    else:  # Gaps are measured in mean gaps, so that a typical density is 1.
        work = partial(_products, (upper - lower) / mean_gap, rounding / mean_gap, precision)
    densities, *squares = (_whitened(total, rows) for total in rows.sums(work))
    blind_levels = densities.diagonal < _UNMEASURED
    densities = replace(densities, diagonal=np.where(blind_levels, 1, densities.diagonal))
    within = densities.within()
    inverse_root, unmeasured = whitener_of(within), within[:, :0]
    if inverse_root is None or np.square(inverse_root).max(initial=0) > 0.01 / _UNMEASURED:
        values, vectors = eigen(within)
        blind = values < _UNMEASURED * max(1, 1e-5 * values[-1])
        inverse_root, unmeasured = vectors / np.sqrt(np.where(blind, 1, values)), vectors[:, blind]
    scale = (quantile * (1 - quantile)) ** 0.5 * mean_gap / (2 * bandwidth.width)
    inverse, meat = inverse_root @ inverse_root.T, squares[0] if precision else None
    return Sandwich(densities, inverse, meat, scale, unmeasured, blind_levels)


def _whitened(products: Products, rows: Rows) -> Products:
    """The same products in the rows' whitened coordinates, where they have the same form."""
    whitener, centres, weights = rows.whitener, rows.products.centres, rows.products.diagonal
    assert whitener is not None
    border = (products.border - products.diagonal[:, None] * centres) @ whitener
    corner = whitener.T @ products.within(centres) @ whitener
    return Products(corner, border / np.sqrt(weights)[:, None], products.diagonal / weights)


def _even_products(mean_weight: float, precision: bool, piece: RowPiece) -> tuple[Any, ...]:
    """A precision weight says that the row's errors are so many times smaller."""
    weights = piece.weight_vector()
    if not precision:
        return (piece.products(weights),)
    return piece.products(weights**2 / mean_weight), piece.products(weights**2)


def _products(gap: Floats, rounding: float, precision: bool, piece: RowPiece) -> tuple[Any, ...]:
    gaps = piece.fitted(gap)
    gaps[gaps <= rounding] = np.inf  # where the fits meet or cross, a row has no density
    densities = piece.products(piece.weighted(1 / gaps))
    return (densities, piece.products(piece.weight_vector() ** 2)) if precision else (densities,)
