"""A category of many levels in a table in memory, whose labels are made once for all frames.

Labelling each frame on its own would make, count and match the same labels again and again.
"""

from __future__ import annotations

from dataclasses import dataclass

from lineal.data.columns.base import Cells
from lineal.data.columns.evidence import MOST_LEVELS, Evidence, Form, Kind
from lineal.data.columns.values import Values
from lineal.summary.block import Factor
from lineal.summary.levels import seen_levels


@dataclass
class PartOfWhole(Cells):
    """One frame's cells, which begin at row `start` of the whole column."""

    own: Cells
    whole: Cells
    start: int

    def __post_init__(self) -> None:
        self.series, self.dtype = self.own.series, self.own.dtype

    def values(self, form: Form) -> Values:
        return self.own.values(form)

    def evidence(self, most_levels: float = 0, sampled: bool = False) -> Evidence:
        """The first frame speaks for all."""
        if self.start == 0:
            return self.whole.evidence(most_levels, sampled)
        return Evidence(frozenset(), 0, levels={})

    def factor(self, kind: Kind) -> Factor:
        """With many levels it keeps the unused ones, so that all frames share one list."""
        factor = self.whole.factor(kind).take(slice(self.start, self.start + len(self.series)))
        return factor if len(factor.labels) > MOST_LEVELS else seen_levels(factor)
