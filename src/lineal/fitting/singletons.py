"""Leaving out the rows that an absorbed effect fits exactly, because no other has their level."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, pairwise
from typing import TypeVar

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.data.cached import OneBlock, in_one_block
from lineal.data.source import Source, View, merge_each
from lineal.errors import LinealError, counted
from lineal.notes import Findings, Note
from lineal.summary.block import Block, Factor, Label
from lineal.summary.levels import Levels, seen_levels
from lineal.summary.summary import Summary, summarise

Result = TypeVar("Result")


def without_singletons(source: Source) -> tuple[Source, Findings]:
    """The rows that a fit uses. Dropping one singleton can leave another, which goes too."""
    design = source.design
    count = sum(term.role == "effect" for term in design.terms) if design.formula else 0
    if not count:
        return source, Findings()
    source, frequency = in_one_block(source), source.origin.roles.frequency
    alone = source.reduce(partial(_count_each, count, frequency), merge_each)
    if not any(1 in own.levels.weights for own in alone):
        return source, Findings({"singletons": 0})

    together = source.reduce(partial(_count_together, count, frequency), Summary.merge)
    levels = together.levels
    emptied, rows = _peel(levels)
    if rows == together.weight:
        raise LinealError(
            "The absorbed effects fit every row exactly, so none is left for the other terms. "
            "Absorb only columns whose levels have several rows."
        )
    ends = pairwise(levels.starts)
    gone = [{*compress(own, emptied[slice(*next(ends))])} for own in levels.labels]
    if isinstance(source, OneBlock):
        source = OneBlock(source.source, _without(gone, source.block))
    else:
        source = _Without(source, gone)
    note = Note(
        f"Dropped {counted(rows, 'singleton')}: a row that is alone in its level of an absorbed "
        "effect says nothing about the other terms. The model does not know those levels."
    )
    return source, Findings({"singletons": rows}, [note])


def _count_each(effects: int, frequency: bool, block: Block) -> list[Summary]:
    """For each effect, a summary whose levels' weights are their counts of rows."""
    block, found = block.with_weight(), []
    for factor in block.factors[-effects:]:
        counts = np.bincount(factor.codes, block.weights if frequency else None, len(factor.labels))
        found.append(
            _bare_summary([Factor(np.arange(len(counts)), factor.labels)], counts.astype(float))
        )
    return found


def _count_together(effects: int, frequency: bool, block: Block) -> Summary:
    block = block.with_weight()
    return _bare_summary(block.factors[-effects:], block.weights if frequency else None)


def _bare_summary(factors: Sequence[Factor], weights: Floats | None) -> Summary:
    rows = len(factors[0].codes)
    return summarise(Block((), np.empty((rows, 0)), range(rows), weights, tuple(factors)))


def _peel(levels: Levels) -> tuple[Booleans, int]:
    """The levels that lose all their rows, and the count of those rows.

    For each level and each effect, it keeps the sum over the level's rows of their levels' numbers.
    Once a level has one row left, those sums are that row's levels.
    """
    counts, pairs = np.rint(levels.weights).astype(np.int64), levels.pairs
    numbers, repeats = np.arange(len(counts)), np.rint(pairs.sums.high).astype(np.int64)
    effect = np.repeat(np.arange(len(levels.labels)), np.diff(levels.starts))
    sums = np.zeros((len(counts), len(levels.labels)), np.int64)
    sums[numbers, effect] = counts * numbers
    for near, far in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
        np.add.at(sums.reshape(-1), near * sums.shape[1] + effect[far], repeats * far)
    dropped, lonely = 0, np.flatnonzero(counts == 1)
    while len(lonely):
        rows = np.unique(sums[lonely], axis=0)
        np.subtract.at(counts, rows, 1)
        np.subtract.at(sums, rows, rows[:, None])
        dropped, lonely = dropped + len(rows), rows[counts[rows] == 1]
    return counts == 0, dropped


def _without(gone: Sequence[set[Label]], block: Block) -> Block:
    dropped = np.zeros(len(block), bool)
    for labels, factor in zip(gone, block.factors[-len(gone) :], strict=True):
        dropped |= np.fromiter(map(labels.__contains__, factor.labels), bool).take(factor.codes)
    block = block.where(~dropped)
    return replace(block, factors=tuple(map(seen_levels, block.factors)))


@dataclass
class _Without(View):
    source: Source
    gone: Sequence[set[Label]]  # for each effect

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce(partial(_on_the_rest, self.gone, work), merge)

    def blocks(self) -> Iterator[Block]:
        return map(partial(_without, self.gone), self.source.blocks())


def _on_the_rest(
    gone: Sequence[set[Label]], work: Callable[[Block], Result], block: Block
) -> Result:
    return work(_without(gone, block))
