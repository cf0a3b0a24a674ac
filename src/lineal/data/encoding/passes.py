"""One pass over a table: the caller's work on each frame, with the evidence gathered beside it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Generic, TypeAlias, TypeVar

import polars as pl

from lineal.data.columns.evidence import Evidence
from lineal.data.encoding.counts import RowCounts
from lineal.data.encoding.rows import RowReader
from lineal.data.encoding.usable import UsableRows
from lineal.errors import LinealError

Result = TypeVar("Result")
Work: TypeAlias = Callable[[RowReader, UsableRows], Result]
Merge: TypeAlias = Callable[[Result, Result], Result]


@dataclass(frozen=True, slots=True)
class Outcome(Generic[Result]):
    """Without `done`, the work was abandoned; `failure` is then the first refusal, if any."""

    findings: Mapping[str, Evidence]
    done: tuple[Result, RowCounts] | None = None
    failure: LinealError | None = None


@dataclass
class Pass(Generic[Result]):
    """While decisions are provisional, an error may be the fault of a wrong decision.

    An error therefore stops only the work. The evidence is still gathered to the end, so that one
    more pass is enough.
    """

    reader: RowReader
    work: Work[Result]
    combine: Merge[Result]
    provisional: bool
    counted: Mapping[str, float]
    capped: frozenset[str]
    sampled: bool  # whether to look for codes for missing
    in_place: bool  # as in `RowReader.read`
    # Frames that start later skip the work. Threads share this; a worker that misses it only
    # wastes effort.
    abandoned_at: float = math.inf

    def __call__(self, frame: pl.DataFrame, start: int) -> Outcome[Result]:
        cells = self.reader.cells(frame, start, left_out_too=self.provisional)
        findings = {
            name: own.evidence(self.counted.get(name, 0), self.sampled)
            for name, own in cells.items()
            if self.provisional
        }
        if self._overflows(findings) or start > self.abandoned_at:
            return Outcome(findings)
        try:
            rows = self.reader.read(cells, start, frame.height, self.in_place)
            results = (self.work(self.reader, piece) for piece in rows.pieces(self.reader.design))
            return Outcome(findings, (reduce(self.combine, results), rows.tally))
        except LinealError as error:
            if not self.provisional:
                raise
            self.abandoned_at = min(self.abandoned_at, start)
            return Outcome(findings, failure=error)

    def merge(self, left: Outcome[Result], right: Outcome[Result]) -> Outcome[Result]:
        findings = {name: own.merge(right.findings[name]) for name, own in left.findings.items()}
        if left.done is None or right.done is None or self._overflows(findings):
            return Outcome(findings, failure=left.failure or right.failure)
        (ours, our_tally), (theirs, their_tally) = left.done, right.done
        return Outcome(findings, (self.combine(ours, theirs), our_tally.merge(their_tally)))

    def _overflows(self, findings: Mapping[str, Evidence]) -> bool:
        if self.provisional and any(findings[name].levels is None for name in self.capped):
            self.abandoned_at = -1
        return self.abandoned_at < 0
