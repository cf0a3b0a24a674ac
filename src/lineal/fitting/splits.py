"""Passes over a source's training rows, its held-out rows, or its folds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from lineal import threads
from lineal.data.assignment import fold_of, is_held_out
from lineal.data.source import Source, Wrapper
from lineal.summary.block import Block
from lineal.summary.summary import Summary, choose_shift

Result = TypeVar("Result")

_PIECE_CELLS = 1_000_000  # rows are copied to split them, this many values at a time


def bounded_pieces(block: Block) -> list[Block]:
    return block.pieces(max(_PIECE_CELLS // (block.width + 2), 4 * block.width))


@dataclass
class Split(Wrapper):
    """The training or the held-out rows of a source. It is itself a source."""

    source: Source
    test_size: float
    seed: int
    held_out: bool

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce(partial(_on_chosen_rows, self._chooser(), work, merge), merge)

    def blocks(self) -> Iterator[Block]:
        for block in self.source.blocks():
            yield from map(self._chooser(), bounded_pieces(block))

    def _chooser(self) -> Callable[[Block], Block]:
        return partial(_choose, self.test_size, self.seed, self.held_out)


def _choose(test_size: float, seed: int, held_out: bool, block: Block) -> Block:
    return block.where(is_held_out(block.position_array(), test_size, seed) == held_out)


def _on_chosen_rows(
    choose: Callable[[Block], Block],
    work: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
    block: Block,
) -> Result:
    return reduce(merge, threads.ordered_map(lambda p: work(choose(p)), bounded_pieces(block)))


def summarise_folds(
    source: Source, summarise: Callable[..., Summary], folds: int, seed: int
) -> list[Summary]:
    """One summary a fold, in one pass. `summarise` comes from `exact.summariser`."""
    return source.reduce(partial(_fold_summaries, summarise, folds, seed), merge_each)


def leave_each_out(summaries: Sequence[Summary]) -> Iterator[Summary]:
    """For each fold, the summary of all the others."""
    after = list(summaries)
    for index in range(len(after) - 2, 0, -1):
        after[index] = after[index].merge(after[index + 1])
    yield after[1]
    before = summaries[0]
    for index in range(1, len(summaries) - 1):
        yield before.merge(after[index + 1])
        before = before.merge(summaries[index])
    yield before


def _fold_summaries(
    summarise: Callable[..., Summary], folds: int, seed: int, block: Block
) -> list[Summary]:
    with np.errstate(all="ignore"):
        shift = choose_shift(block)

    def work(piece: Block) -> list[Summary]:
        fold = fold_of(piece.position_array(), folds, seed)
        return [summarise(piece.where(fold == index), shift=shift) for index in range(folds)]

    return reduce(merge_each, threads.ordered_map(work, bounded_pieces(block)))


def merge_each(first: list[Any], second: list[Any]) -> list[Any]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]
