"""A source's rows in a solver's coordinates: kept if they are few, and otherwise read again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.data.splits.random import uniform
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.passes.coordinates import Coordinates
from lineal.solvers.passes.matrices import Products
from lineal.solvers.passes.piece import RowPiece, joined
from lineal.summary.block import Block
from lineal.summary.equations import Profile
from lineal.summary.quantiles import quantile_range_of

Result = TypeVar("Result")

KEPT_CELLS = 8_000_000  # 64 MB. Rows that were in memory already may take four times as much.
PIECE_CELLS = 400_000
SAMPLE_ROWS = 20_000
_SAMPLE = 11  # keeps the sample independent of splits and folds


@dataclass(frozen=True)
class Rows:
    source: Source
    coordinates: Coordinates
    count: int
    weight: float
    kept: list[RowPiece] | None
    sample: RowPiece  # each row is as likely to be in it as any other
    plane: Floats | None = None  # still to be taken off the sample, and the rows that are not kept

    @staticmethod
    def of(source: Source, coordinates: Coordinates, profile: Profile) -> Rows:
        """Read the rows once. With an intercept, targets are then measured from a typical one."""
        cells = profile.rows * (coordinates.stored_width + 4)
        keep = cells <= KEPT_CELLS * (1 if source.origin.cells is None else 4)
        # A larger sample can save a whole pass over rows that must be read again.
        size = min(max(profile.rows / 10, SAMPLE_ROWS / 4), SAMPLE_ROWS)
        size = size if keep else 5 * SAMPLE_ROWS
        share = min(size, 5 * PIECE_CELLS / (coordinates.stored_width + 1)) / profile.rows
        work = _listed if keep else partial(_sampled, share)
        pieces = source.reduce(partial(_in_pieces, coordinates, work, add), add)
        pieces = [piece for piece in pieces if len(piece)]
        step = round(1 / share) if keep else 1
        sample = joined(
            [p.take(np.arange(0, len(p), step)) for p in pieces] if step > 1 else pieces
        )
        if coordinates.used[0]:
            # The mean would not do: one wild target would take the digits of all the others.
            origin = quantile_range_of(sample.targets, None, 0.5)[1]
            coordinates = replace(coordinates, origin=origin)
            pieces = [replace(piece, targets=piece.targets - origin) for piece in pieces]
            sample = replace(sample, targets=sample.targets - origin)
        kept = pieces if keep else None
        return Rows(source, coordinates, profile.rows, profile.weight, kept, sample)

    def only_sample(self) -> Rows:
        sample = self.sample
        weight = float(sample.weight_vector().sum())
        return Rows(self.source, self.coordinates, len(sample), weight, [sample], sample)

    def less(self, plane: Floats) -> Rows:
        """The rows with their residuals from a plane as targets, which saves work in each pass."""
        kept = self.kept and self.reduce(lambda piece: [piece.less(plane)], add)
        return replace(self, kept=kept, plane=plane)

    def reduce(
        self, work: Callable[[RowPiece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """As `Source.reduce`, over pieces."""
        if self.kept is None:
            if self.plane is not None:
                work = partial(_on_residuals, self.plane, work)
            return self.source.reduce(partial(_in_pieces, self.coordinates, work, merge), merge)
        return reduce(merge, threads.ordered_map(work, self.kept))

    def sums(self, work: Callable[[RowPiece], tuple[Any, ...]]) -> tuple[Any, ...]:
        """Add up several figures of each piece."""
        return self.reduce(work, _add_each)

    @cached_property
    def products(self) -> Products:
        """Σ weight × coordinates coordinatesᵀ."""
        if not self.coordinates.levels:
            return Products.whole(np.eye(self.coordinates.rank) * self.weight)
        return self.reduce(_products, Products.__add__)

    @cached_property
    def whitener(self) -> Floats | None:
        """Of `products.within()`, unless float64 cannot tell the columns apart."""
        if not self.coordinates.levels:
            return np.eye(self.coordinates.rank) * float(self.weight**-0.5)
        return whitener_of(self.products.within())

    def from_whitened(self, planes: Floats) -> Floats:
        """Planes, as columns, from coordinates in which `products` is the identity."""
        assert self.whitener is not None
        products, count = self.products, self.coordinates.shared
        shared, levels = self.whitener @ planes[:count], planes[count:].T / products.diagonal**0.5
        return np.concatenate([shared, levels.T - products.centres @ shared])

    def whitened(self, pull: Floats) -> Floats:
        """A sum of rows, in the same whitened coordinates."""
        assert self.whitener is not None
        products, count = self.products, self.coordinates.shared
        shared = (pull[:count] - pull[count:] @ products.centres) @ self.whitener
        return np.append(shared, pull[count:] / products.diagonal**0.5)


def _in_pieces(
    coordinates: Coordinates,
    work: Callable[[RowPiece], Result],
    merge: Callable[[Result, Result], Result],
    block: Block,
) -> Result:
    # Each piece's products have a row for each term, so it needs enough rows to pay for that.
    pieces = block.pieces(max(PIECE_CELLS // (coordinates.stored_width + 4), 8 * coordinates.rank))
    return reduce(merge, threads.ordered_map(lambda part: work(coordinates.piece(part)), pieces))


def _on_residuals(plane: Floats, work: Callable[[RowPiece], Result], piece: RowPiece) -> Result:
    return work(piece.less(plane))


def _listed(piece: RowPiece) -> list[RowPiece]:
    return [piece]


def _sampled(share: float, piece: RowPiece) -> list[RowPiece]:
    return [piece.take(np.flatnonzero(uniform(piece.positions, 0, _SAMPLE) < share))]


def _products(piece: RowPiece) -> Products:
    return piece.products(piece.weight_vector())


def _add_each(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(add, first, second))
