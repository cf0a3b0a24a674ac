"""From all the rows to the optimal vertex, through programs that fit in memory.

Each round gathers a band about a trial vertex and solves the band's program, whose solution is
the next trial. The band has the true slope of the loss, so a trial that already solves its own
band's program is the optimum of all rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.solvers.passes.piece import RowPiece, joined
from lineal.solvers.passes.rows import Rows
from lineal.solvers.quantile.band import Band, BandRequest, Candidates
from lineal.solvers.quantile.basis import FREE
from lineal.solvers.quantile.direct import Optimum, all_at_once, solve
from lineal.solvers.quantile.levels import LevelSpreads
from lineal.solvers.quantile.line import line_search
from lineal.solvers.quantile.program import Goal, Vertex
from lineal.solvers.quantile.start import ample_radius, sample_optima, warm_starts

BAND_CELLS = 800_000
FEW_CELLS = 30_000  # are solved as one program
LEAST_CORE_ROWS = 400
MOST_ROUNDS = 60
_SKETCH_WIDTH = 4
_LEAST_SHARE = 1e-10


def minimise(rows: Rows, quantiles: Sequence[float], guess: Floats) -> list[Optimum]:
    """The best plane for each quantile. The quantiles should be close together.

    Only the first is checked for being unique. `guess` is any plane, such as least squares'.
    """
    rank = rows.coordinates.rank
    if not rank:
        return [Optimum(guess) for _ in quantiles]
    # Nearer to 0 or 1, the slopes of the loss are lost in rounding. The plane is beyond every row
    # by then, and has stopped moving.
    quantiles = [min(max(quantile, _LEAST_SHARE), 1 - _LEAST_SHARE) for quantile in quantiles]
    rounding, preference = rows.coordinates.rounding, rows.coordinates.mean
    goals = [Goal(quantile, rows.weight, rounding, preference) for quantile in quantiles]
    # Wild targets can carry least squares further off than the flat plane through the origin.
    guess = min(guess, 0 * guess, key=lambda plane: np.abs(rows.sample.residuals(plane)).sum())
    if rows.kept is not None and rows.count <= max(FEW_CELLS / rank, 6 * _core_rows(rows)):
        return all_at_once(joined(rows.kept), goals, guess)

    starts, core = _starts(rows, goals, guess)
    reaches = LevelSpreads.of(rows, starts[0].plane).reaches() if rows.coordinates.levels else None
    candidates = partial(Candidates.of, _sketch(rows), rows.weight / rows.count, reaches)
    sample = candidates(rows.sample)
    # The goals share their passes, unless so many terms make each one's bands large.
    together = len(goals) if core * _cells_a_row(rows) <= 2.5 * BAND_CELLS else 1
    optima: list[Optimum] = []
    while len(optima) < len(goals):
        pairs = list(zip(goals, starts, strict=True))[len(optima) :][:together]
        searches = [_Search(rows, *pair, sample, core) for pair in pairs]
        searches[0].checks_uniqueness = not optima
        optima += _run(rows, searches, candidates)
    return optima


def _run(
    rows: Rows, searches: list[_Search], candidates: Callable[[RowPiece], Candidates]
) -> list[Optimum]:
    for _ in range(MOST_ROUNDS):
        active = [search for search in searches if search.optimum is None]
        if not active:
            break
        requests = [search.request() for search in active]
        bands = rows.reduce(partial(_bands, requests, candidates), _merge_bands)
        # A line search may read the source again, which is no work for the pool's threads.
        each = map if rows.kept is None else threads.ordered_map
        list(each(_advance, zip(active, bands, strict=True)))
    return [search.optimum or search.shortfall() for search in searches]


class _Search:
    """The rounds of one quantile."""

    def __init__(
        self, rows: Rows, goal: Goal, start: Vertex, sample: Candidates, core: int
    ) -> None:
        self.optimum: Optimum | None = None
        self.checks_uniqueness = False
        self._rows, self._goal = rows, goal
        self._trial = start
        self._core, self._rounds = core, 0
        self._best: Band | None = None
        self._proposed = False  # whether the trial comes from a band, and may be a step too far
        # The latest rows to hand, and how many each stands for, to judge the next band's width by.
        self._known = sample, np.full(len(sample.piece), rows.count / len(sample.piece))
        self._radius = ample_radius(sample.piece, start.plane)

    def request(self) -> BandRequest:
        return BandRequest.of(self._goal, self._trial, *self._known, 2 * self._core)

    def advance(self, band: Band) -> None:
        """Take the band about the trial, and find the next trial."""
        self._rounds += 1
        if self._rounds > 2:
            self._core = min(2 * self._core, _most_core_rows(self._rows))
        trial, goal = self._trial, self._goal
        if self._best is not None and self._proposed and _is_worse(band, self._best):
            self._trial, self._proposed = line_search(self._rows, self._best, trial), False
            self._radius /= 4
            return
        counts, rounding = band.counts(), goal.rounding(trial.plane)
        self._best, self._known, self._proposed = band, (band.parts[0][0], counts), True
        if band.loss <= 10 * rounding * goal.weight * min(goal.quantile, 1 - goal.quantile):
            self.optimum = Optimum(trial.plane)  # it fits every row
            return
        program = band.program(counts).walled(trial.plane, max(self._radius, 1e5 * rounding))
        simplex, solved = solve(program, trial.plane, _places(program.positions, trial.basis))
        self._trial = simplex.vertex()
        if (self._trial.basis < 0).any():  # a wall stopped it
            self._radius *= 3
        elif solved and set(self._trial.basis) == set(trial.basis):
            unique = not self.checks_uniqueness or simplex.is_unique()
            self.optimum = Optimum(simplex.plane, unique, steps=self._rounds)

    def shortfall(self) -> Optimum:
        """The best trial, and a bound on its gap."""
        assert self._best is not None
        band, plane = self._best, self._best.request.trial.plane
        # With each row counted once, the program's loss is nowhere above the true loss.
        program = band.program(np.ones(len(band.parts[0][1]))).walled(plane, self._radius)
        simplex, solved = solve(program, plane)
        if not solved or (simplex.vertex().basis < 0).any():
            return Optimum(plane, gap=1.0)
        gain = program.loss(plane) - program.loss(simplex.plane)
        return Optimum(plane, gap=min(max(gain, 0) / band.loss, 1))


def _is_worse(band: Band, other: Band) -> bool:
    """Whether the loss is higher at a band's trial than at another's, by more than rounding."""
    goal, trial = other.request.goal, other.request.trial
    if trial.shares_plane(band.request.trial, goal):
        return band.tie_loss > other.tie_loss + 1e-13 * goal.weight
    return band.loss > other.loss * (1 + 1e-13) + goal.weight * goal.rounding(trial.plane)


def _starts(rows: Rows, goals: list[Goal], guess: Floats) -> tuple[list[Vertex], int]:
    """Warm starts if there are any, or else a sample's optima, and the core rows that they need."""
    core = _core_rows(rows)
    if (starts := warm_starts(rows, goals, guess, tolerable_rows=core / 6)) is None:
        core = min(4 * core, _most_core_rows(rows))
        starts = sample_optima(rows, goals, guess, size=(3 if rows.kept else 8) * core)
    return starts, core


def _core_rows(rows: Rows) -> int:
    """The rows that a band should hold for certain. Passes over a file cost more than rows do."""
    if rows.kept is None:
        return _most_core_rows(rows)
    rank, levels = rows.coordinates.rank, rows.coordinates.levels
    # Beside levels, the other terms are not orthogonal, and many may be rare levels too.
    for_terms = 12 * levels + 40 * rows.coordinates.shared if levels else 12 * rank
    return max(LEAST_CORE_ROWS, for_terms, int((rows.count * rank) ** 0.5 / 3))


def _most_core_rows(rows: Rows) -> int:
    cells = BAND_CELLS * (1 if rows.kept is None else 4)
    return max(12 * rows.coordinates.rank, cells // _cells_a_row(rows) // 2)


def _cells_a_row(rows: Rows) -> int:
    """The solvers add about 20 numbers to each row's own."""
    return rows.coordinates.stored_width + 20


def _sketch(rows: Rows) -> Floats:
    """A few random planes, on which a typical row's squared values add up to 1."""
    rank = rows.coordinates.rank
    sketch = np.random.default_rng(0).standard_normal((rank, _SKETCH_WIDTH))
    sketch /= np.linalg.norm(sketch)
    return (sketch if rows.whitener is None else rows.from_whitened(sketch) * rows.weight**0.5).T


def _places(positions: Integers, basis: Integers) -> Integers | None:
    """Where the rows of an earlier basis are in a new program, if they all are."""
    places = np.flatnonzero(np.isin(positions, basis[basis > FREE], kind="sort"))
    return places if len(places) == len(basis) > 0 else None


def _advance(round_: tuple[_Search, Band]) -> None:
    search, band = round_
    search.advance(band.compacted())


def _bands(
    requests: list[BandRequest], candidates: Callable[[RowPiece], Candidates], piece: RowPiece
) -> list[Band]:
    rows = candidates(piece)
    return [Band.of(request, rows) for request in requests]


def _merge_bands(first: list[Band], second: list[Band]) -> list[Band]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]
