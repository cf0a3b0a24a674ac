"""Linear combinations of the coefficients: which of them the data decide, and their tests.

A combination is a row of weights over `[1, terms]`. Where terms are aliased, the coefficients can
move in some directions without changing a fitted value. A combination is estimable if no such move
changes it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.errors import LinealError, listed
from lineal.inference.distributions import f_p_value
from lineal.inference.uncertainty import Uncertainty
from lineal.solvers.solution import Solution
from lineal.summary.equations import Profile

NEGLIGIBLE = 1e-7  # of a standardised vector's length


@dataclass(frozen=True, slots=True)
class JointTest:
    df: int
    sum_sq: float  # by how much the hypothesis would raise the residual sum of squares
    f: float
    p_value: float


@dataclass(frozen=True)
class Estimates:
    """The coefficients of a fit, with their uncertainty."""

    solution: Solution
    profile: Profile
    known: Uncertainty
    intercept: bool

    @cached_property
    def places(self) -> Integers:
        """The places among `[1, terms]` of the whitener's rows."""
        return np.append(0, 1 + self.known.terms)

    @cached_property
    def covered(self) -> Booleans:
        """For each of `[1, terms]`, whether the model holds its covariances."""
        covered = np.zeros(1 + len(self.solution.coef), bool)
        covered[self.places] = True
        covered[0] = self.known.whitener[0].any()
        return covered

    def narrowed(self, rows: Floats, purpose: str) -> Floats:
        """Rows over `[1, terms]` as rows over `places`, which the other methods take."""
        if (lacking := np.flatnonzero(rows.any(axis=0) & ~self.covered)).size:
            terms = ("(intercept)", *self.profile.layout.terms)
            raise LinealError(
                f"{purpose} needs the covariances of {listed(terms[at] for at in lacking)}, which "
                "a model does not hold beside absorbed effects or a very large category."
            )
        return rows[:, self.places]

    def values(self, rows: Floats) -> Floats:
        """The estimates, taken about the fit's centre so that no offset costs digits."""
        solution, terms = self.solution, self.known.terms
        centred = rows[:, 1:] - rows[:, :1] * solution.centre[terms]
        result: Floats = rows[:, 0] * solution.base + centred @ solution.coef[terms]
        return result

    def coordinates(self, rows: Floats) -> Floats:
        centred = rows - rows[:, :1] * np.append(0, self.known.shift[1:])
        result: Floats = centred @ self.known.whitener
        return result

    def std_errors(self, rows: Floats) -> Floats:
        return np.sqrt(self.known.variances(self.coordinates(rows)))

    def estimable(self, rows: Floats) -> Booleans:
        leaks = self.standardised(rows) @ self._free_directions()
        return np.asarray((np.abs(leaks) <= NEGLIGIBLE).all(axis=1))

    def tests(self, groups: Sequence[Floats], free: Floats | None = None) -> list[JointTest]:
        """For each group of independent rows, test that it is zero given that those before are.

        Only the estimable part of a group is tested. The columns of `free` are more directions in
        which the coefficients may move under the hypothesis.
        """
        rows = np.vstack(groups)
        rows /= self.lengths(rows)[:, None]
        relations = dependent_rows(self.standardised(rows) @ self._free_directions(free))
        tested = np.array(
            [rows[at] - weights @ rows[earlier] for at, earlier, weights in relations]
        )
        tested = tested.reshape(len(relations), len(self.places))
        plain, scaled = self.known.distances(self.coordinates(tested), self.values(tested))
        edges = list(accumulate(map(len, groups), initial=0))
        found = []
        for start, stop in pairwise(np.searchsorted([at for at, *_ in relations], edges).tolist()):
            df, sum_sq = stop - start, float(np.square(plain[start:stop]).sum())
            f = float(np.square(scaled[start:stop]).mean()) if df else math.nan
            found.append(JointTest(df, sum_sq, f, f_p_value(f, df, self.known.test_df)))
        return found

    def unit_rows(self, terms: Sequence[int] | Integers) -> Floats:
        """A row for each of these terms' coefficients. The intercept is term -1."""
        return np.asarray(self.places == 1 + np.array(terms, np.intp)[:, None], np.float64)

    def standardised(self, rows: Floats) -> Floats:
        """The rows for centred terms of unit spread, at unit length, so that units play no part."""
        result: Floats = self._in_standard_units(rows) / self.lengths(rows)[:, None]
        return result

    def lengths(self, rows: Floats) -> Floats:
        """What `standardised` divides each row by."""
        lengths = np.linalg.norm(self._in_standard_units(rows), axis=1)
        return np.where(lengths > 0, lengths, 1.0)

    def _in_standard_units(self, rows: Floats) -> Floats:
        mean, spread = self._units
        result: Floats = (rows - rows[:, :1] * mean) / spread
        return result

    @cached_property
    def _units(self) -> tuple[Floats, Floats]:
        terms = self.known.terms
        mean, spread = self.profile.x_mean[terms], self.profile.x_spread[terms]
        if not self.intercept:
            mean, spread = 0 * mean, np.hypot(mean, spread)
        # The spread of a constant term is rounding, which must not serve as its unit.
        spread = np.maximum(spread, NEGLIGIBLE * np.abs(mean))
        return np.append(0, mean), np.append(1, np.where(spread > 0, spread, 1))

    def _free_directions(self, more: Floats | None = None) -> Floats:
        """Columns of unit length, for centred terms of unit spread."""
        mean, spread = self._units
        aliases = self.known.aliases
        if aliases is None:  # the model was saved without them, so aliased terms count as absent
            aliased = np.flatnonzero(~self.known.whitener[1:].any(axis=1))
            aliases = np.equal.outer(np.arange(len(mean) - 1), aliased).astype(np.float64)
        free = np.vstack([np.zeros(len(aliases.T)), aliases])
        if more is not None:
            free = np.hstack([free, np.vstack([more[0] + mean @ more, more[1:]])])
        free *= spread[:, None]
        lengths = np.linalg.norm(free, axis=0)
        result: Floats = free / np.where(lengths > 0, lengths, 1)
        return result


def dependent_rows(vectors: Floats) -> list[tuple[int, Integers, Floats]]:
    """Each row that earlier ones span: its place, their places, and the weights that give it."""
    most = min(vectors.shape)
    basis, recipes = np.zeros((most, vectors.shape[1])), np.zeros((most, most))
    independent, rank, found = np.zeros(most, np.intp), 0, []
    for at, vector in enumerate(vectors):
        if np.linalg.norm(vector) <= NEGLIGIBLE:
            found.append((at, independent[:0], np.zeros(0)))
            continue
        along = basis[:rank] @ vector
        along += basis[:rank] @ (vector - along @ basis[:rank])  # once leaves rounding behind
        rest, weights = vector - along @ basis[:rank], along @ recipes[:rank, :rank]
        length = np.linalg.norm(rest)
        if length <= NEGLIGIBLE:
            found.append((at, independent[:rank], weights))
            continue
        basis[rank], recipes[rank, : rank + 1] = rest / length, np.append(-weights, 1) / length
        independent[rank], rank = at, rank + 1
    return found
