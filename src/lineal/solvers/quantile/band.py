"""One pass that shrinks a quantile regression to the rows near a trial plane.

A row that stays on its side of the plane adds a linear term to the loss, so one sum can stand for
all such rows. The band keeps the rows that may change sides: every row close to the plane, and a
weighted sample of the others that thins out with distance. Its program has the true slope at the
trial plane. It is exact nearby, and further off it is a fair estimate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.data.splits.random import uniform
from lineal.solvers.passes.piece import RowPiece, joined
from lineal.solvers.quantile.levels import level_of_each
from lineal.solvers.quantile.program import Goal, Program, Vertex, jitter

_DRAW = 12  # keeps these draws independent of splits, folds and samples


@dataclass(frozen=True, slots=True)
class Candidates:
    """Rows with what decides their chance of being kept."""

    piece: RowPiece
    # Rows with much leverage or weight are kept more often. This is the row's leverage over a
    # typical row's, times its weight over the mean weight. Both ratios are at least 1.
    importance: Floats
    draws: Floats  # uniform between 0 and 1 / importance
    reaches: Floats | None  # for each level, how many times wider the band is there

    @staticmethod
    def of(
        sketch: Floats, mean_weight: float, reaches: Floats | None, piece: RowPiece
    ) -> Candidates:
        """`sketch` has a few random directions, which measure leverage well enough."""
        moves = piece.fitted(sketch)
        importance = np.maximum(np.einsum("ij,ij->j", moves, moves), 1)
        if piece.weights is not None:
            importance *= np.maximum(piece.weights / mean_weight, 1)
        draws = uniform(piece.positions, 0, _DRAW) / importance
        return Candidates(piece, importance, draws, reaches)

    def take(self, rows: Integers) -> Candidates:
        piece = self.piece.take(rows)
        return Candidates(piece, self.importance[rows], self.draws[rows], self.reaches)

    def widened(self, nearness: Floats) -> Floats:
        """Each row's nearness times the reach of its level."""
        if self.reaches is None:
            return nearness
        return np.asarray(nearness * self.reaches[level_of_each(self.piece)])


@dataclass(frozen=True, slots=True)
class BandRequest:
    """A row is kept if its draw is under `floor + (width / residual)²`.

    Tied rows may be too many to keep. Their jitter then stands for the residual, with a width of
    its own.
    """

    goal: Goal
    trial: Vertex
    width: float
    tie_width: float
    floor: float
    most_rows: int

    @staticmethod
    def of(goal: Goal, trial: Vertex, known: Candidates, counts: Floats, size: int) -> BandRequest:
        """Ask for about `size` rows near the plane, as many tied rows, and `size / 4` at random.

        The widths are estimated from some known rows, each of which stands for `counts` rows.
        """
        residuals, tied, sides = trial.residuals(goal, known.piece)
        residuals[tied] = sides
        squares = np.square(residuals / known.widened(np.ones(len(counts)))) / known.importance
        is_tied = np.zeros(len(counts), bool)
        is_tied[tied] = True
        # The trial was fitted to these rows, so its basis says nothing about the others.
        others = ~np.isin(known.piece.positions, trial.basis, kind="sort")
        width, tie_width = (
            _width_for(size, squares[part], counts[part])
            for part in (others & ~is_tied, others & is_tied)
        )
        floor = size / 4 / float(counts @ known.importance)
        return BandRequest(goal, trial, width, tie_width, floor, 5 * size // 2)


@dataclass(frozen=True, slots=True)
class Band:
    request: BandRequest
    loss: float  # of all rows, at the trial plane
    tie_loss: float  # what the jitter adds to it, which ranks the nudges of one plane
    pull: Floats  # of all rows: minus the slope of the loss there
    parts: list[tuple[Candidates, Floats]]  # the kept rows, each with its width / residual
    narrowing: float = 1.0  # of both widths, where they let in too many rows

    @staticmethod
    def of(request: BandRequest, rows: Candidates) -> Band:
        piece, trial = rows.piece, request.trial
        residuals, tied, sides = trial.residuals(request.goal, piece)
        with np.errstate(divide="ignore", over="ignore"):
            nearness = request.width / residuals
            nearness[tied] = request.tie_width / sides
            nearness = rows.widened(nearness)
            kept = np.flatnonzero(rows.draws - request.floor <= np.square(nearness))
        forces = piece.weighted(request.goal.quantile - np.signbit(nearness))
        pull = piece.total(forces)
        tie_loss = -pull @ trial.nudge
        if len(tied):
            tie_loss += forces[tied] @ jitter(piece.positions[tied])
        parts = [(rows.take(kept), nearness[kept].clip(-1e100, 1e100))]
        return Band(request, float(forces @ residuals), float(tie_loss), pull, parts)

    def merge(self, other: Band) -> Band:
        merged = Band(
            self.request,
            self.loss + other.loss,
            self.tie_loss + other.tie_loss,
            self.pull + other.pull,
            self.parts + other.parts,
            min(self.narrowing, other.narrowing),
        )
        crowded = sum(len(nearness) for _, nearness in merged.parts) > 1.3 * self.request.most_rows
        return merged.compacted() if crowded else merged

    def compacted(self) -> Band:
        """The same in one part, and narrower if it has more rows than were asked for."""
        parts, most = [rows for rows, _ in self.parts], self.request.most_rows
        nearness = np.concatenate([nearness for _, nearness in self.parts])
        rows = Candidates(
            joined([part.piece for part in parts]),
            np.concatenate([part.importance for part in parts]),
            np.concatenate([part.draws for part in parts]),
            parts[0].reaches,
        )
        needed = np.sqrt(np.maximum(rows.draws - self.request.floor, 0)) / (abs(nearness) + 1e-300)
        narrowing = self.narrowing
        if len(needed) > most:
            narrowing = min(narrowing, float(np.partition(needed, most)[most]))
        kept = np.flatnonzero(needed <= narrowing)
        if len(kept) < len(needed):
            rows, nearness = rows.take(kept), nearness[kept]
        return replace(self, parts=[(rows, nearness)], narrowing=narrowing)

    def counts(self) -> Floats:
        """How many rows each row of a compacted band stands for."""
        [(rows, nearness)] = self.parts
        chances = self.request.floor + np.square(self.narrowing * nearness)
        return 1 / np.minimum(chances * rows.importance, 1)

    def program(self, counts: Floats) -> Program:
        """The kept rows, each counted so many times, and the pull of whatever that leaves out."""
        [(rows, nearness)] = self.parts
        piece, goal = rows.piece, self.request.goal
        weights = piece.weighted(counts)
        pull = self.pull - piece.total(weights * (goal.quantile - np.signbit(nearness)))
        return Program.of(goal, replace(piece, weights=weights), pull)


def _width_for(size: int, squares: Floats, counts: Floats) -> float:
    """The width at which Σ count × min(1, width² / square) is `size`."""
    order = squares.argsort()
    squares, counts = np.maximum(squares[order], 1e-280), counts[order]
    within = counts.cumsum() - counts
    beyond = (counts / squares)[::-1].cumsum()[::-1]
    place = int((within + squares * beyond).searchsorted(size))
    if place == len(squares):
        return 1e3 * math.sqrt(squares[-1]) if place else 1.0
    return math.sqrt((size - within[place]) / beyond[place])
