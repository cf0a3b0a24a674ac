"""Folds that are given as lists of rows, as scikit-learn's splitters give them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lineal.arrays import Integers
from lineal.data.source import Source
from lineal.data.splits.base import Folds
from lineal.summary.block import Block
from lineal.summary.summary import Backend, Summary, summarise


class ListedFolds(Folds):
    """For the rows of one matrix. A row may be in several folds, or several times in one."""

    def __init__(self, splits: Sequence[tuple[Integers, Integers]], rows: int) -> None:
        self.count, self._splits = len(splits), splits
        self._folds = np.full(rows, self.count, np.min_scalar_type(self.count))
        for index, (_, test) in enumerate(splits):
            self._folds[test] = index
        # The usual case: a row is held out once at most, and trains in every other fold.
        self._shared_out = all(
            np.count_nonzero(self._folds == index) == len(test)
            and np.array_equal(np.bincount(train, minlength=rows), self._folds != index)
            for index, (train, test) in enumerate(splits)
        )

    def of(self, block: Block) -> Integers:
        return self._folds[block.position_array()]

    def training(self, index: int, block: Block) -> Block:
        return block.take(self._splits[index][0])

    def held_out(self, index: int, block: Block) -> Block:
        return block.take(self._splits[index][1])

    def summarise(
        self, source: Source, backend: Backend
    ) -> tuple[Summary, Iterator[tuple[Summary, Summary]]]:
        if self._shared_out:
            return super().summarise(source, backend)
        (block,), of_rows = source.blocks(), partial(summarise, backend=backend)
        training = [of_rows(self.training(index, block)) for index in range(self.count)]
        held_out = [of_rows(self.held_out(index, block)) for index in range(self.count)]
        for summaries in (training, held_out):
            self.check([summary.rows for summary in summaries])
        return of_rows(block), zip(training, held_out, strict=True)
