"""All of a source's rows as one matrix, for the solvers that cannot work from a summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.summary.block import REFERENCE, Block, Layout
from lineal.summary.joining import join_blocks
from lineal.summary.levels import seen_levels


@dataclass(frozen=True, slots=True)
class Gathered:
    # Its numbers have one column for each term, and are sparse if most terms are levels.
    # It still has its factors, which tell each level's share of any of its rows.
    block: Block
    layout: Layout

    def shares(self) -> Floats:
        """For each term that is a level, its share of the rows' weight."""
        shares = np.zeros(len(self.layout.terms) + 1)  # the last is for REFERENCE
        for factor, terms in zip(self.block.factors, self.layout.levels, strict=True):
            seen = seen_levels(factor)
            weights = np.bincount(seen.codes, self.block.weights)
            shares[[terms[label] for label in seen.labels]] = weights / weights.sum()
        return shares[:-1]


def gather(source: Source) -> Gathered:
    """The user's own matrix is not copied."""
    if (block := source.matrix_block()) is not None:
        return Gathered(block, source.design.layout())
    block = joined(source.map(Block.with_weight))
    layout = source.design.layout([factor.labels for factor in block.factors])
    matrix = _with_levels(block, layout) if layout.levels else block.numbers
    return Gathered(replace(block, numbers=matrix), layout)


def joined(blocks: Sequence[Block]) -> Block:
    """Several blocks as one, with a matrix of numbers and only the levels that its rows have."""
    whole = join_blocks(blocks)
    return replace(
        whole,
        numbers=whole.matrix(),
        positions=whole.position_array(),
        factors=tuple(map(seen_levels, whole.factors)),
        keys={name: seen_levels(key) for name, key in whole.keys.items()},
    )


def _with_levels(block: Block, layout: Layout) -> Any:
    """The numbers and the categories as columns, in their terms' places."""
    from scipy import sparse

    placing = sparse.eye_array(len(layout.terms), format="csr")[list(layout.numbers)]
    total = sparse.csr_array(block.numbers) @ placing
    for factor, terms in zip(block.factors, layout.levels, strict=True):
        columns = np.array([terms[label] for label in factor.labels])[factor.codes]
        rows = np.flatnonzero(columns != REFERENCE)
        values = np.ones(len(rows)) if factor.values is None else factor.values[rows]
        total += sparse.csr_array((values, (rows, columns[rows])), shape=total.shape)
    return total if len(layout.terms) > 2 * len(layout.numbers) else total.toarray()
