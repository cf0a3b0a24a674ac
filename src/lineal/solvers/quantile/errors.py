"""The covariance of a quantile regression, by Hendricks and Koenker's sandwich.

Two more fits, a little under and a little over the quantile, measure each row's density: it is
high where they are close together. This is `se = "nid"` in R's quantreg.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.passes.piece import RowPiece, dense
from lineal.solvers.passes.rows import Rows
from lineal.summary.eigen import eigen

_NORMAL = NormalDist()
_UNMEASURED = 1e-9  # of the typical density


@dataclass(frozen=True, slots=True)
class Sandwich:
    """The covariance of the plane is W R Rᵀ Wᵀ, with W the whitener and R the root."""

    whitener: Floats  # of the rows' weighted cross-products
    root: Floats
    # Directions along which no row has a density, as columns. They were given the average one.
    unmeasured: Floats


def bandwidth(quantile: float, rows: float) -> float:
    """Hall and Sheather's, halved until both of the other fits have a quantile."""
    point = _NORMAL.inv_cdf(quantile)
    shape = 1.5 * _NORMAL.pdf(point) ** 2 / (2 * point**2 + 1)
    width = float((_NORMAL.inv_cdf(0.975) ** 2 * shape / rows) ** (1 / 3))
    while width >= min(quantile, 1 - quantile):
        width /= 2
    return width


def sandwich(
    rows: Rows, quantile: float, width: float, planes: tuple[Floats, Floats], frequency: bool
) -> Sandwich | None:
    """From the planes at `quantile` ∓ `width`. None if they are the same, as with many ties."""
    lower, upper = planes
    rounding = 100 * sum(map(rows.coordinates.rounding, planes))
    mean_gap = float(rows.coordinates.mean @ (upper - lower))
    whitener = rows.whitener
    if whitener is None or not mean_gap > rounding:
        return None
    # Gaps are measured in mean gaps, so that a typical density is 1.
    precision = rows.sample.weights is not None and not frequency
    work = partial(_products, (upper - lower) / mean_gap, rounding / mean_gap, precision)
    densities, *squares = (whitener.T @ dense(total) @ whitener for total in rows.sums(work))
    unmeasured = np.zeros((len(whitener), 0))
    inverse_root = whitener_of(densities)
    if inverse_root is None or np.square(inverse_root).max(initial=0) > 0.01 / _UNMEASURED:
        values, vectors = eigen(densities)
        blind = values < _UNMEASURED * max(1, 1e-5 * values[-1])
        inverse_root, unmeasured = vectors / np.sqrt(np.where(blind, 1, values)), vectors[:, blind]
    root = inverse_root @ inverse_root.T
    if precision:
        values, vectors = eigen(squares[0])
        root = root @ vectors * np.sqrt(np.maximum(values, 0))
    root *= (quantile * (1 - quantile)) ** 0.5 * mean_gap / (2 * width)
    return Sandwich(whitener, root, unmeasured)


def _products(gap: Floats, rounding: float, precision: bool, piece: RowPiece) -> tuple[Any, ...]:
    gaps = piece.fitted(gap)
    gaps[gaps <= rounding] = np.inf  # where the fits meet or cross, a row has no density
    densities = piece.products(piece.weighted(1 / gaps))
    return (densities, piece.products(piece.weight_vector() ** 2)) if precision else (densities,)
