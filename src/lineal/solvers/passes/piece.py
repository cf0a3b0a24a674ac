"""Some rows in a solver's coordinates, and the few operations that solvers need from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.passes.matrices import Matrix, Products, stacked


@dataclass(frozen=True, slots=True)
class RowPiece:
    """Rows of positive weight. Their coordinates are `values`, or `[1, values] @ transform`.

    The second form lets a large array be used where it lies, with no copy.
    """

    values: Matrix
    targets: Floats
    weights: Floats | None
    positions: Integers  # ascending
    transform: Floats | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def weight_vector(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def fitted(self, plane: Floats) -> Floats:
        """Each row's value on a plane. A stack of planes gives a stack of results."""
        if self.transform is None:
            return np.asarray((self.values @ plane.T).T)
        coef = plane @ self.transform.T
        result: Floats = coef[..., 1:] @ self.values.T
        result += coef[..., :1]
        return result

    def residuals(self, plane: Floats) -> Floats:
        fitted = self.fitted(plane)
        return np.subtract(self.targets, fitted, out=fitted)

    def less(self, plane: Floats) -> RowPiece:
        residuals = self.residuals(plane)
        return RowPiece(self.values, residuals, self.weights, self.positions, self.transform)

    def total(self, factors: Floats) -> Floats:
        """Σ factor × coordinates."""
        sums: Floats = factors @ self.values
        if self.transform is not None:
            sums = sums @ self.transform[1:] + factors.sum() * self.transform[0]
        return sums

    def products(self, factors: Floats) -> Products:
        """Σ factor × coordinates coordinatesᵀ, for factors that are not negative."""
        inner = Products.of(self.values, factors)
        if self.transform is None:
            return inner
        whole = np.empty((len(self.transform),) * 2)
        whole[0, 0], whole[1:, 1:] = factors.sum(), inner.corner
        whole[0, 1:] = whole[1:, 0] = factors @ self.values
        return Products.whole(self.transform.T @ whole @ self.transform)

    def take(self, rows: Integers) -> RowPiece:
        dense = isinstance(self.values, np.ndarray) and self.values.flags.c_contiguous
        return RowPiece(
            self.values.take(rows, axis=0) if dense else self.values[rows],
            self.targets[rows],
            None if self.weights is None else self.weights[rows],
            self.positions[rows],
            self.transform,
        )

    def matrix(self) -> Matrix:
        if self.transform is None:
            return self.values
        return self.values @ self.transform[1:] + self.transform[0]


def joined(pieces: Sequence[RowPiece]) -> RowPiece:
    """One piece of all the rows."""
    if len(pieces) == 1:
        return pieces[0]
    weighted = any(piece.weights is not None for piece in pieces)
    return RowPiece(
        stacked([piece.values for piece in pieces]),
        np.concatenate([piece.targets for piece in pieces]),
        np.concatenate([piece.weight_vector() for piece in pieces]) if weighted else None,
        np.concatenate([piece.positions for piece in pieces]),
        pieces[0].transform,
    )
