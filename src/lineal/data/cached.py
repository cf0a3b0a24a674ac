"""A small source that keeps its blocks, so that later passes parse and encode nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

from lineal import threads
from lineal.data.source import Source, View
from lineal.summary.block import Block
from lineal.summary.joining import join_blocks

Result = TypeVar("Result")

_MOST_CELLS = 12_000_000  # about 100 MB


class Cached(View):
    """For rows in this process. It drops the blocks if they prove too many."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._blocks: list[Block] | None = None
        self._read = False

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if self._blocks is not None:
            return reduce(merge, threads.ordered_map(work, self._blocks))
        if self._read:
            return self.source.reduce(work, merge)
        result: Result
        result, self._blocks = self.source.reduce(partial(_keeping, work), partial(_joined, merge))
        self._read = True
        return result

    def reduce_keys(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.reduce(work, merge) if self._read else self.source.reduce_keys(work, merge)

    def blocks(self) -> Iterator[Block]:
        return self.source.blocks() if self._blocks is None else iter(self._blocks)


@dataclass
class OneBlock(View):
    """All of a source's rows in one block, so that no pass has to match the labels of several."""

    source: Source
    block: Block

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return work(self.block)

    def blocks(self) -> Iterator[Block]:
        return iter([self.block])


def in_one_block(source: Source) -> Source:
    """The same rows, encoded once and for all if they are in memory and not too many."""
    cells = source.origin.cells
    if cells is None or cells > _MOST_CELLS:
        return source
    return OneBlock(source, join_blocks(source.map(_itself)))


def _itself(block: Block) -> Block:
    return block


def _keeping(work: Callable[[Block], Result], block: Block) -> tuple[Result, list[Block] | None]:
    return work(block), [block]


def _joined(
    merge: Callable[[Result, Result], Result],
    first: tuple[Result, list[Block] | None],
    second: tuple[Result, list[Block] | None],
) -> tuple[Result, list[Block] | None]:
    blocks = None if first[1] is None or second[1] is None else first[1] + second[1]
    if blocks and sum(len(b) * (b.width + len(b.factors) + 2) for b in blocks) > _MOST_CELLS:
        blocks = None
    return merge(first[0], second[0]), blocks
