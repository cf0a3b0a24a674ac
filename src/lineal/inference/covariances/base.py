"""What every kind of standard errors provides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from lineal.arrays import Floats
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.inference.rows import RowModel
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Findings, Note
from lineal.summary.block import Layout
from lineal.summary.eigen import eigen

_ROUNDING = 1e-9  # an eigenvalue below zero by this share of the largest is no fault


@dataclass(frozen=True, slots=True)
class Meat:
    """The middle of a sandwich covariance, in the coordinates that `Uncertainty` describes."""

    matrix: Floats
    test_df: float  # of t and F tests
    findings: Findings

    def applied_to(self, known: Uncertainty, layout: Layout) -> tuple[Uncertainty, Findings]:
        """The uncertainty with these errors, and all that there is to say about them."""
        matrix, notes = self.matrix, []
        sizes = np.linalg.eigvalsh(matrix)
        if len(sizes) and sizes[0] < -_ROUNDING * np.abs(sizes).max():
            matrix = _repaired(matrix, known)
            text = (
                "The covariance was not positive definite, so its negative eigenvalues were set "
                "to zero. That happens with few clusters, and the errors are then unreliable."
            )
            notes.append(Note(text, warn=True))
        known = known.with_meat(matrix, self.test_df)
        return known, self.findings + Findings(notes=[*notes, *known.limits(layout)])


def _repaired(meat: Floats, known: Uncertainty) -> Floats:
    """The meat whose covariance has no negative eigenvalue, in the coefficients' own units."""
    rows = known.coefficient_coordinates
    rows = rows[rows.any(axis=1)]
    # LAPACK finds the small eigenvalues accurately when the largest variances come first.
    rows = rows[np.argsort(-np.linalg.norm(rows, axis=1))]
    values, vectors = eigen(rows @ meat @ rows.T)
    lacking = np.linalg.solve(rows, vectors * np.sqrt(np.maximum(-values, 0)))
    result: Floats = meat + lacking @ lacking.T
    return result


def small_sample_factor(known: Uncertainty, groups: int, nested: Sequence[bool] = ()) -> float:
    """G / (G - 1) × (n - 1) / (n - K). K leaves out the absorbed effects that are `nested`."""
    rows, count = known.residual_df + known.rank, known.rank
    if known.effect_levels:
        counted = [size for size, own in zip_longest(known.effect_levels, nested) if not own]
        count = len(known.whitener.T) + 1 + sum(counted) - len(counted)
    return groups / (groups - 1) * (rows - 1) / max(rows - count, 1)


class Covariance:
    """Classical errors. The other kinds derive from this class, and give a `meat`."""

    name: str = "classical"  # for `stats["covariance"]`
    chosen_by: str | None = None  # the option that asked for these errors

    @property
    def needs(self) -> Needs:
        return Needs()

    def meat(self, source: Source, model: RowModel) -> Meat | None:
        """From one more pass over the rows, given the fit with classical errors."""
        return None
