"""One summary for each group of rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from lineal.summary.block import Block, Label
from lineal.summary.levels import seen_levels
from lineal.summary.summary import Backend, Summary, summarise

GROUP = "by"  # the key of a block that holds each row's group


def rows_of(only: Collection[Label] | None, block: Block) -> Block:
    """The rows of `only` some groups, with no other group's label, or all if that is None."""
    if only is None:
        return block
    groups = block.keys[GROUP]
    block = block.where(np.array([label in only for label in groups.labels], bool)[groups.codes])
    return replace(block, keys={GROUP: seen_levels(block.keys[GROUP])})


def summarise_each(backend: Backend, block: Block) -> Iterator[tuple[Label, Summary]]:
    """A whole summary for each group, one at a time."""
    groups = block.keys[GROUP]
    for label, rows in zip(
        groups.labels, block.split(groups.codes, len(groups.labels)), strict=True
    ):
        yield label, summarise(rows, backend)


def merge_by_group(
    first: dict[Label, Summary], second: dict[Label, Summary]
) -> dict[Label, Summary]:
    return first | {
        label: first[label].merge(summary) if label in first else summary
        for label, summary in second.items()
    }
