"""What every split provides, and the views of a source that follow from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import ClassVar, TypeVar

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Floats, Integers
from lineal.data.opening import Needs
from lineal.data.source import Source, View, check_rows
from lineal.errors import LinealError, counted, option
from lineal.summary.block import Block
from lineal.summary.folds import FoldRows, all_but_each, merge_folds
from lineal.summary.summary import Backend, Summary, choose_shift

Result = TypeVar("Result")

_PIECE_CELLS = 1_000_000  # rows are copied to split them, this many values at a time


class Split(ABC):
    """A way to keep rows from a fit. Each row draws a lot, and the lowest lots are held out."""

    @property
    @abstractmethod
    def needs(self) -> Needs: ...

    def can_place(self, block: Block) -> bool:
        """New data may lack the column that the training rows were split by."""
        return True

    @abstractmethod
    def lots(self, block: Block) -> Floats: ...

    @abstractmethod
    def cut(self, source: Source, share: float) -> float:
        """The lot below which about this share of the rows lie."""

    @abstractmethod
    def folds(self, source: Source, count: int) -> Folds: ...


@dataclass(frozen=True, slots=True)
class Holdout:
    split: Split
    cut: float

    def holds(self, block: Block) -> Booleans:
        if not self.split.can_place(block):
            return np.zeros(len(block), bool)
        return self.split.lots(block) < self.cut

    def trains(self, block: Block) -> Booleans:
        return ~self.holds(block)

    def training(self, source: Source) -> Source:
        source.learn_from(self.trains)
        return Subset(source, partial(_where, self.trains))

    def held_out(self, source: Source) -> Source:
        return Subset(source, partial(_where, self.holds))


def _where(keep: Callable[[Block], Booleans], block: Block) -> Block:
    return block.where(keep(block))


class Folds(ABC):
    """Each row is held out in one fold at most."""

    count: int
    trains_on_later_folds: ClassVar[bool] = True

    @abstractmethod
    def of(self, block: Block) -> Integers:
        """Each row's fold, or `count` for a row that is only ever trained on."""

    def held_out(self, index: int, block: Block) -> Block:
        return block.where(self.of(block) == index)

    def training(self, index: int, block: Block) -> Block:
        fold = self.of(block)
        if self.trains_on_later_folds:
            return block.where(fold != index)
        return block.where((fold < index) | (fold == self.count))

    def parts(self, block: Block) -> Iterator[Block]:
        """The held-out rows of each fold, and then the other rows."""
        return block.split(self.of(block), self.count + 1)

    def summarise(
        self, source: Source, backend: Backend
    ) -> tuple[Summary, Iterator[tuple[Summary, Summary]]]:
        """From one pass: the summary of all rows, and each fold's training and held-out rows."""
        rows = source.reduce(partial(self._rows_of_each, backend), merge_folds)
        *held_out, others = [rows.pop(0).summary() for _ in range(self.count + 1)]
        whole = reduce(Summary.merge, held_out, others)
        check_rows(whole.rows)
        self.check([summary.rows for summary in held_out])
        if self.trains_on_later_folds:
            training = all_but_each(held_out, others)
        else:
            training = accumulate(held_out[:-1], Summary.merge, initial=others)
        return whole, zip(training, held_out, strict=True)

    def check(self, rows: list[int]) -> None:
        if not all(rows):
            raise LinealError(
                f"{counted(sum(rows), 'usable row')} cannot fill {len(rows)} folds. "
                f"Choose a smaller {option('cv')}."
            )

    def _rows_of_each(self, backend: Backend, block: Block) -> list[FoldRows]:
        shift = choose_shift(block)

        def work(piece: Block) -> list[FoldRows]:
            return [FoldRows.of(part, backend, shift) for part in self.parts(piece)]

        return reduce(merge_folds, threads.ordered_map(work, _bounded_pieces(block)))


@dataclass
class Subset(View):
    """Some of a source's rows. It is itself a source."""

    source: Source
    choose: Callable[[Block], Block]

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce(partial(_on_chosen_rows, self.choose, work, merge), merge)

    def blocks(self) -> Iterator[Block]:
        for block in self.source.blocks():
            yield from map(self.choose, _bounded_pieces(block))

    def matrix_block(self) -> Block | None:
        block = self.source.matrix_block()
        return None if block is None else self.choose(block)


def _on_chosen_rows(
    choose: Callable[[Block], Block],
    work: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
    block: Block,
) -> Result:
    return reduce(merge, threads.ordered_map(lambda p: work(choose(p)), _bounded_pieces(block)))


def _bounded_pieces(block: Block) -> list[Block]:
    return block.pieces(max(_PIECE_CELLS // (block.width + 2), 4 * block.width))
