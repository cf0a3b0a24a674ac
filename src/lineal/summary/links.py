"""How the levels of several absorbed effects are linked by the rows that they share.

Every level is scaled to unit weight. The levels of the largest effect share no row, so the effects'
normal equations are [[I, B], [Bᵀ, N]], where B links the largest effect to the others.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lineal.arrays import Floats, Integers
from lineal.summary.adding import Pairs
from lineal.summary.eigen import eigen


@dataclass(frozen=True)
class Links:
    """The levels of the largest effect come first, and then those of each other effect."""

    sizes: list[int]
    roots: Floats  # of each level's weight
    across: Any  # B, as a SciPy array
    among: Any  # N, likewise

    @staticmethod
    def of(sizes: list[int], weights: Floats, pairs: Pairs) -> Links:
        first, others, roots = sizes[0], sum(sizes[1:]), np.sqrt(weights)
        low, high = np.minimum(pairs.left, pairs.right), np.maximum(pairs.left, pairs.right)
        high -= first
        links = sparse.csr_array((pairs.sums.high, (low, high)), shape=(len(roots), others))
        del low, high
        links.data /= np.repeat(roots, np.diff(links.indptr))
        links.data /= roots[first:].take(links.indices)
        among = links[first:]
        links.resize((first, others))
        return Links(sizes, roots, links, among + among.T + sparse.eye_array(others))

    @cached_property
    def back(self) -> Any:
        """Bᵀ, stored by rows."""
        return self.across.T.tocsr()

    @cached_property
    def reduced(self) -> Any:
        """N - BᵀB: the other effects' equations, once the largest is eliminated."""
        return sparse.csr_array(self.among - self.back @ self.across)

    @cached_property
    def connected_sets(self) -> list[tuple[int, Integers]]:
        """For each later effect: into how many sets the largest links it, and each level's set."""
        found = []
        for start, end in pairwise(accumulate(self.sizes[1:], initial=0)):
            # Where the links are plenty, a few rows already connect all the levels.
            for rows in (self.across[: 4 * (end - start)], self.across):
                sets = _connected_sets(rows[:, start:end] if len(self.sizes) > 2 else rows)
                if sets[0] == 1:
                    break
            found.append(sets)
        return found

    def centre(self, values: Floats) -> None:
        """Take from the later levels' values their mean in each connected set, in place.

        The equations cannot see that mean, since the largest effect can take it over.
        """
        ends = pairwise(accumulate(self.sizes[1:], initial=0))
        for (_, sets), (start, end) in zip(self.connected_sets, ends, strict=True):
            roots = self.roots[self.sizes[0] :][start:end]
            means = np.bincount(sets, roots * values[start:end]) / np.bincount(sets, roots**2)
            values[start:end] -= roots * means[sets]

    def leverages(self, levels: Integers) -> Floats:
        """What the effects add to the leverage of rows of weight 1. `levels` is effects × rows."""
        first, inverse_roots = self.sizes[0], 1 / self.roots[levels]
        coordinates = self.across[levels[0]] @ self._whitener * -inverse_roots[0, :, None]
        for own, scale in zip(levels[1:], inverse_roots[1:], strict=True):
            coordinates += self._whitener[own - first] * scale[:, None]
        result: Floats = np.einsum("ij,ij->i", coordinates, coordinates) + inverse_roots[0] ** 2
        return result

    @cached_property
    def _whitener(self) -> Floats:
        values, vectors = eigen(self.reduced.toarray())
        seen = values > 1e-12 + 1e-16 * self.sizes[0]  # the others are the rounding of long sums
        return np.ascontiguousarray(vectors[:, seen] / np.sqrt(values[seen]), np.float64)


def _connected_sets(rows: Any) -> tuple[int, Integers]:
    """Of a sparse array's columns. Joining each row's to its first connects all that it does."""
    firsts = np.repeat(rows.indices[rows.indptr[:-1]], np.diff(rows.indptr))
    edges = np.ones(len(firsts), bool), (firsts, rows.indices)
    graph = sparse.coo_array(edges, shape=(rows.shape[1],) * 2)
    count, sets = csgraph.connected_components(graph, directed=False)
    return count, sets
