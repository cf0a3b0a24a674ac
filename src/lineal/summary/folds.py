"""A summary for each of many folds, in little more memory than the summaries themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from lineal.arrays import Floats
from lineal.summary.block import Block
from lineal.summary.joining import join_blocks
from lineal.summary.summary import Backend, Summary, summarise
from lineal.summary.twofold import Twofold

_CHUNK = 10  # folds that are merged apart from the rest
_WIDE = 200  # columns


@dataclass(frozen=True, slots=True)
class FoldRows:
    """A fold's rows so far. Rows that take less memory than their summary would are kept."""

    backend: Backend
    shift: Floats | None  # while all the rows are of one block. Sharing it makes merging cheap.
    summarised: Summary | None = None
    waiting: tuple[Block, ...] = ()

    @staticmethod
    def of(block: Block, backend: Backend, shift: Floats) -> FoldRows:
        if len(block) < block.width // 2:  # A view, even of no rows, would keep all of its source.
            block = block.take(np.arange(len(block)))
        return FoldRows(backend, shift, None, (block,))._compact()

    def merge(self, other: FoldRows) -> FoldRows:
        summary = self.summarised or other.summarised
        if self.summarised and other.summarised:
            summary = self.summarised.merge(other.summarised)
        shift = self.shift if self.shift is other.shift else None
        return FoldRows(self.backend, shift, summary, self.waiting + other.waiting)._compact()

    def summary(self) -> Summary:
        if self.summarised and not self.waiting:
            return self.summarised
        rest = summarise(join_blocks(self.waiting), self.backend, self.shift)
        return self.summarised.merge(rest) if self.summarised else rest

    def _compact(self) -> FoldRows:
        if not self.waiting or sum(map(len, self.waiting)) < self.waiting[0].width // 2:
            return self
        return FoldRows(self.backend, self.shift, _lightened(self.summary()))


def _lightened(summary: Summary) -> Summary:
    """A wide float64 summary in half the memory. Its low halves are within its noise anyway."""
    high = summary.products.high
    if summary.precise or len(high) < _WIDE:
        return summary
    products = Twofold(high.copy(), np.broadcast_to(0.0, high.shape))
    noise = np.sqrt(summary.noise**2 + 1e-16 * high.diagonal())
    return replace(summary, products=products, noise=noise)


def merge_folds(first: list[FoldRows], second: list[FoldRows]) -> list[FoldRows]:
    """In place, so that there is never a second copy of them all."""
    for index, rows in enumerate(second):
        first[index] = first[index].merge(rows)
    return first


def all_but_each(parts: Sequence[Summary], outside: Summary) -> Iterator[Summary]:
    """For each part, the merge of `outside` and all the other parts.

    It only ever merges, since taking a part away from the whole would cancel digits.
    """
    if len(parts) > _CHUNK:
        chunks = [parts[start : start + _CHUNK] for start in range(0, len(parts), _CHUNK)]
        totals = [reduce(Summary.merge, chunk) for chunk in chunks]
        for chunk, others in zip(chunks, all_but_each(totals, outside), strict=True):
            yield from all_but_each(chunk, others)
        return
    after = list(parts[1:])
    for index in range(len(after) - 2, -1, -1):
        after[index] = after[index].merge(after[index + 1])
    for part in parts[:-1]:
        yield outside.merge(after.pop(0))
        outside = outside.merge(part)
    yield outside
