"""Solving the normal equations of several absorbed effects, which `Links` describes.

The largest effect is eliminated exactly, which leaves the sparse and singular system N - BᵀB.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from lineal import threads
from lineal.arrays import Floats
from lineal.errors import LinealError
from lineal.summary.links import Links

# From a right-hand side and a tolerance to a solution, or to None if it has not settled.
Way: TypeAlias = Callable[[Floats, float], Floats | None]

_FIRST_STEPS = 30  # of conjugate gradients, which are enough for well-linked levels
_MOST_STEPS = 100_000
_REFINEMENTS = 200
_RIDGE = 1e-9  # which lets the singular system be factorised
_ROUGH = 1e-8  # a tolerance that is safely above the rounding of the longest sums
_THREADED_PAIRS = 100_000


class LinkedSolver:
    def __init__(self, links: Links) -> None:
        self._links, self._back = links, links.back
        self._each = threads.ordered_map if links.across.nnz > _THREADED_PAIRS else map
        self._ways = _ways(links)
        self._way = next(self._ways)

    def solve(self, sums: Floats, tolerances: Floats) -> tuple[Floats, Floats]:
        """For each column of levels' totals: the effects that give them, and what those miss.

        A year's equation sums over all people, and its rounding would keep an iteration from
        settling. So a rough solution comes first, and is corrected from a carefully summed miss.
        """
        links, first = self._links, self._links.sizes[0]
        scaled = np.ascontiguousarray(sums.T) / links.roots
        rough = _ROUGH * np.linalg.norm(scaled, axis=1) + tolerances
        found = self._solve_each([z[first:] - self._back @ z[:first] for z in scaled], rough)
        misses = list(self._each(self._miss, zip(scaled, found, strict=True)))
        floors = tolerances + 1e-14 * np.linalg.norm(found, axis=1)
        effects, left = np.zeros((2, *scaled.shape))
        for j, step in enumerate(self._solve_each(misses, floors)):
            links.centre(others := found[j] + step)
            effects[j] = np.append(scaled[j, :first] - links.across @ others, others)
            left[j, first:] = misses[j] - _reduced_times(links, step)
        return (effects / links.roots).T, (left * links.roots).T

    def _miss(self, given: tuple[Floats, Floats]) -> Floats:
        (scaled, others), first = given, self._links.sizes[0]
        largest = scaled[:first] - self._links.across @ others
        fitted = _careful_product(self._back, largest) + _careful_product(self._links.among, others)
        self._links.centre(miss := scaled[first:] - fitted)
        return miss

    def _solve_each(self, wanted: list[Floats], tolerances: Floats) -> list[Floats]:
        found: dict[int, Floats] = {}
        limits: list[float] = tolerances.tolist()
        while True:
            pending = [j for j in range(len(wanted)) if j not in found]
            results = self._each(lambda j: self._way(wanted[j], limits[j]), pending)
            found |= {j: own for j, own in zip(pending, results, strict=True) if own is not None}
            if len(found) == len(wanted):
                return [found[j] for j in range(len(wanted))]
            self._way = next(self._ways)


def _ways(links: Links) -> Iterator[Way]:
    """Each is tried until it has cost about as much as the next one would."""
    across = links.across
    # This is the reduced system's diagonal, which is zero for a level that nothing links.
    diagonal = 1 - np.bincount(across.indices, across.data**2, across.shape[1])
    iterate = partial(_conjugate_gradients, sparse.diags_array(1 / np.maximum(diagonal, 1e-4)))
    implicit = linalg.LinearOperator(links.among.shape, partial(_reduced_times, links), dtype=float)
    forming = np.square(np.diff(across.indptr), dtype=float).sum() / across.nnz
    yield partial(iterate, implicit, max(_FIRST_STEPS, int(forming)))

    # Where few rows link the levels, the reduced system is far sparser than B.
    system = links.reduced
    steps = _factorising_work(system) / (10 * system.nnz + 100_000)
    yield partial(iterate, system, int(min(steps + 1, _MOST_STEPS)))

    # Long chains of levels defeat conjugate gradients, but have sparse factors.
    ridged = sparse.csc_array(system + _RIDGE * sparse.eye_array(system.shape[0]))
    options = {"SymmetricMode": True}
    factors = linalg.splu(ridged, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    yield partial(_refine, system, factors)
    raise LinealError("The absorbed effects are linked too weakly to be told apart. Leave one out.")


def _reduced_times(links: Links, values: Floats) -> Floats:
    result: Floats = links.among @ values - links.across.T @ (links.across @ values)
    return result


def _careful_product(matrix: Any, values: Floats) -> Floats:
    """NumPy adds each row's terms pairwise, where SciPy would add them one after another."""
    terms = values.take(matrix.indices)
    terms *= matrix.data
    result: Floats = np.add.reduceat(terms, matrix.indptr[:-1])
    return result


def _conjugate_gradients(
    preconditioner: Any, system: Any, steps: int, wanted: Floats, tolerance: float
) -> Floats | None:
    with np.errstate(all="ignore"):
        found, unsettled = linalg.cg(
            system, wanted, rtol=0, atol=tolerance, maxiter=steps, M=preconditioner
        )
    return None if unsettled else found


def _refine(system: Any, factors: Any, wanted: Floats, tolerance: float) -> Floats | None:
    found, miss = np.zeros(len(wanted)), wanted
    for _ in range(_REFINEMENTS):
        if np.linalg.norm(miss) <= tolerance:
            return found
        found += factors.solve(miss)
        miss = wanted - system @ found
    # What remains may be the rounding of the totals themselves, which no effects can give.
    return found if np.linalg.norm(miss) <= 1_000 * tolerance else None


def _factorising_work(system: Any) -> float:
    """A bound on the multiply-adds of a factorisation, from the widths of a banded order."""
    size, degrees = system.shape[0], np.diff(system.indptr)
    # A level that is linked to very many, such as a year, is eliminated last and widens each row.
    usual = np.flatnonzero(degrees <= 10 * np.median(degrees) + 10)
    graph = system[usual][:, usual] + sparse.eye_array(len(usual))
    order = csgraph.reverse_cuthill_mckee(sparse.csr_array(graph), symmetric_mode=True)
    banded = sparse.csr_array(graph[order][:, order])
    widths = np.arange(len(usual)) - np.minimum.reduceat(banded.indices, banded.indptr[:-1])
    hubs = size - len(usual)
    return float(np.square(widths + hubs, dtype=float).sum() + hubs**3 / 3)
