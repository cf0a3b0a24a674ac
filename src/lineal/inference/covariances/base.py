"""What every kind of standard errors provides."""

from __future__ import annotations

from dataclasses import dataclass

from lineal.arrays import Floats
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.inference.rows import RowModel
from lineal.notes import Findings


@dataclass(frozen=True, slots=True)
class Meat:
    """The middle of a sandwich covariance, in the coordinates that `Uncertainty` describes."""

    matrix: Floats
    test_df: float  # of t and F tests
    findings: Findings


class Covariance:
    """Classical errors. The other kinds derive from this class, and give a `meat`."""

    @property
    def name(self) -> str:
        """For `stats["covariance"]`."""
        return "classical"

    @property
    def chosen_by(self) -> str | None:
        """The option that asked for these errors."""
        return None

    @property
    def needs(self) -> Needs:
        return Needs()

    def meat(self, source: Source, model: RowModel) -> Meat | None:
        """From one more pass over the rows, given the fit with classical errors."""
        return None
