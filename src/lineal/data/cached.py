"""A source that keeps its blocks, so that later passes parse and encode nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

from lineal import threads
from lineal.data.source import Source, View
from lineal.data.spool import Spool
from lineal.summary.block import Block
from lineal.summary.joining import join_blocks

Result = TypeVar("Result")

MOST_CELLS = 12_000_000  # about 100 MB


@dataclass(frozen=True, slots=True)
class _Kept:
    """Some blocks in order. Each is either in memory, or a number that finds it in the spool."""

    blocks: list[Block | int]
    cells: int  # of them all, wherever they are


class Cached(View):
    """For rows in this process. If the blocks prove too many for memory, it drops them.

    With `spools`, they go to a temporary file instead, provided that the disk has room.
    """

    def __init__(self, source: Source, spools: bool = False) -> None:
        self.source = source
        self._spool: Spool[Block] | None = Spool() if spools else None
        self._kept: _Kept | None = None
        self._read = False

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if self._kept is not None:
            return reduce(merge, threads.ordered_map(work, self.blocks()))
        if self._read:
            return self.source.reduce(work, merge)
        result: Result
        joined = partial(self._joined, merge)
        result, self._kept = self.source.reduce(partial(_keeping, work), joined)
        self._read = True
        return result

    def reduce_keys(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.reduce(work, merge) if self._read else self.source.reduce_keys(work, merge)

    def blocks(self) -> Iterator[Block]:
        return self.source.blocks() if self._kept is None else map(self._loaded, self._kept.blocks)

    def _loaded(self, block: Block | int) -> Block:
        if isinstance(block, Block):
            return block
        assert self._spool is not None
        return self._spool.get(block)

    def _joined(
        self,
        merge: Callable[[Result, Result], Result],
        first: tuple[Result, _Kept | None],
        second: tuple[Result, _Kept | None],
    ) -> tuple[Result, _Kept | None]:
        result = merge(first[0], second[0])
        if first[1] is None or second[1] is None:
            return result, None
        blocks, cells = first[1].blocks + second[1].blocks, first[1].cells + second[1].cells
        if cells <= MOST_CELLS:
            return result, _Kept(blocks, cells)
        if self._spool is None:
            return result, None
        try:
            blocks = [self._spool.put(b) if isinstance(b, Block) else b for b in blocks]
        except OSError:
            self._spool = None  # This frees the disk, and later passes read the source again.
            return result, None
        return result, _Kept(blocks, cells)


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
    if cells is None or cells > MOST_CELLS:
        return source
    return OneBlock(source, join_blocks(source.map(_itself)))


def _itself(block: Block) -> Block:
    return block


def _keeping(work: Callable[[Block], Result], block: Block) -> tuple[Result, _Kept | None]:
    return work(block), _Kept([block], len(block) * (block.width + len(block.factors) + 2))
