"""Coordinates in which the columns have a mean square of 1 and, where affordable, are orthogonal.

Units, offsets and aliased terms are dealt with here, so that no solver has to know of them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.exact import Solved
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.passes.piece import Matrix, RowPiece
from lineal.solvers.solution import Solution
from lineal.summary.block import REFERENCE, Block, Layout
from lineal.summary.equations import Equations, Profile
from lineal.summary.products import shifted

_RESIDUAL_ROUNDING = 2e-14
_MOST_DENSE_TERMS = 60
WORTH_A_VIEW = 200_000  # values
_HARMLESS_CANCELLATION = 300  # costs under three digits of sixteen


@dataclass(frozen=True)
class Coordinates:
    """A row's coordinates are `([1, terms] - shift) @ transform`. Its target loses `origin`."""

    layout: Layout
    shift: Floats
    transform: Floats  # `[1, terms]` × rank, with a row of zeros for an aliased term
    spread: Floats  # the root mean square of each of `[1, terms] - shift`
    mean: Floats  # of the coordinates
    sparse: bool  # each level keeps a column of its own, so the columns are not orthogonal
    in_place: bool = False  # rows are used as they are stored, with neither shift nor transform
    origin: float = 0.0

    @staticmethod
    def of(system: Equations, fit: Solved, profile: Profile, intercept: bool) -> Coordinates:
        """From the least-squares fit of the same rows, which has found the aliased terms."""
        layout, terms = profile.layout, len(profile.layout.terms)
        shift = np.zeros(1 + terms)
        shift[1 + system.terms] = fit.shift[1 : 1 + len(system.terms)]
        shift *= intercept
        mean = np.append(1, profile.x_mean) - shift
        spread = np.hypot(np.append(0, profile.x_spread), mean)
        stored = 1 + len(layout.numbers) + len(layout.levels)
        if system.eliminated or terms > max(_MOST_DENSE_TERMS, 3 * stored):
            transform = _level_by_level(system, fit, layout, spread, intercept)
            return Coordinates(layout, shift, transform, spread, mean @ transform, sparse=True)
        transform = fit.whitener * profile.weight**0.5
        in_place = not layout.levels and profile.rows * terms > WORTH_A_VIEW
        if in_place:
            cancellation = (np.abs(shift) + spread) @ np.abs(transform)
            in_place = cancellation.max(initial=0) < _HARMLESS_CANCELLATION
        return Coordinates(
            layout, shift, transform, spread, mean @ transform, False, bool(in_place)
        )

    @property
    def rank(self) -> int:
        return len(self.transform.T)

    @cached_property
    def _magnitudes(self) -> Floats:
        """For each coordinate, the size of the numbers that are added up to make it."""
        sizes = self.spread + np.abs(self.shift) if self.in_place else self.spread
        return sizes @ np.abs(self.transform)

    @cached_property
    def stored_width(self) -> int:
        """The values that a piece holds for each row."""
        return 2 * (len(self._numeric) + len(self.layout.levels)) if self.sparse else self.rank

    def rounding(self, plane: Floats) -> float:
        """A typical row's residual up to this size may be nothing but rounding."""
        return _RESIDUAL_ROUNDING * float(self._magnitudes @ np.abs(plane)) + 1e-200

    def plane_of(self, solution: Solution) -> Floats:
        """A solution of the same terms, as one number a coordinate."""
        base = solution.base - self.origin + (self.shift[1:] - solution.centre) @ solution.coef
        used = self.transform.any(axis=1)
        return np.asarray(
            np.linalg.solve(self.transform[used], np.append(base, solution.coef)[used])
        )

    def solution_of(self, plane: Floats, mse: float) -> Solution:
        coef = self.transform @ plane
        aliased = tuple(np.flatnonzero(~self.transform[1:].any(axis=1)).tolist())
        base = float(coef[0]) + self.origin
        return Solution.through(coef[1:], self.shift[1:], base, mse, aliased=aliased)

    def piece(self, block: Block) -> RowPiece:
        block = block.with_weight()
        targets = np.subtract(block.targets[:, 0], self.origin, dtype=np.float64)
        rest = (targets, block.weights, block.position_array())
        if self.in_place:
            return RowPiece(block.matrix().astype(np.float64, copy=False), *rest, self._unshifted)
        features = replace(block, targets=block.targets[:, :0])
        numbers = shifted(features, self.shift[self._numeric]).T
        if self.sparse:
            return RowPiece(self._sparse_rows(block, numbers), *rest)
        values = numbers @ self.transform[self._numeric]
        for index, factor in enumerate(block.factors):
            by_row = self._of_terms.take(self._terms(index, block), axis=0)
            values += by_row if factor.values is None else by_row * factor.values[:, None]
        return RowPiece(values, *rest)

    @cached_property
    def _numeric(self) -> Integers:
        """The places of the constant and of a block's numeric columns among `[1, terms]`."""
        return np.array([0, *(1 + term for term in self.layout.numbers)])

    @cached_property
    def _unshifted(self) -> Floats:
        transform = self.transform[self._numeric]
        transform[0] -= self.shift @ self.transform
        return transform

    @cached_property
    def _of_terms(self) -> Floats:
        """Each term's coordinates, and last the zeros of a level that has no term."""
        return np.vstack([self.transform[1:], np.zeros(self.rank)])

    @cached_property
    def _own_columns(self) -> tuple[Integers, Floats]:
        """In sparse coordinates, each level's one column, and its value there."""
        terms = self.transform[1:]
        return np.append(terms.argmax(axis=1), 0), np.append(terms.max(axis=1), 0)

    def _terms(self, index: int, block: Block) -> Integers:
        """Each row's term in one of the block's factors, or REFERENCE."""
        factor = block.factors[index]
        return np.maximum(self.layout.terms_of(index, factor.labels)[factor.codes], REFERENCE)

    def _sparse_rows(self, block: Block, numbers: Floats) -> Matrix:
        from scipy.sparse import csr_array

        numeric = self.transform[self._numeric]
        first = int(numeric.any(axis=0).sum())
        width = first + len(block.factors)
        values, columns = np.empty((len(block), width)), np.empty((len(block), width), np.int32)
        values[:, :first], columns[:, :first] = numbers @ numeric[:, :first], np.arange(first)
        own, scales = self._own_columns
        for index, factor in enumerate(block.factors):
            terms = self._terms(index, block)
            columns[:, first + index], values[:, first + index] = own[terms], scales[terms]
            if factor.values is not None:
                values[:, first + index] *= factor.values
        starts = np.arange(len(block) + 1, dtype=np.int32) * width
        return csr_array((values.ravel(), columns.ravel(), starts), (len(block), self.rank))


def _level_by_level(
    system: Equations, fit: Solved, layout: Layout, spread: Floats, intercept: bool
) -> Floats:
    """A transform that orthogonalises the numeric columns, and only scales the levels."""
    kept = np.ones(len(spread), bool)
    kept[0], kept[1 + system.terms[fit.aliased]] = intercept, False
    is_numeric = np.zeros(len(spread), bool)
    is_numeric[[0, *(1 + term for term in layout.numbers)]] = True
    numeric, levels = np.flatnonzero(kept & is_numeric), np.flatnonzero(kept & ~is_numeric)

    summary = system.summary
    if not intercept:
        summary = summary.shifted_to(np.zeros(len(summary.shift)))
    columns = np.searchsorted(np.append(0, 1 + system.terms), numeric)
    whitener = whitener_of(summary.products.high[np.ix_(columns, columns)] / summary.weight)
    transform = np.zeros((len(spread), len(numeric) + len(levels)))
    transform[numeric, : len(numeric)] = (
        np.diag(1 / spread[numeric]) if whitener is None else whitener
    )
    transform[levels, len(numeric) + np.arange(len(levels))] = 1 / spread[levels]
    return transform
