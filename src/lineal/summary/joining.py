"""Several blocks as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lineal.summary.block import Block, Factor
from lineal.summary.levels import match_labels


def join_blocks(blocks: Sequence[Block]) -> Block:
    """A copy of the rows of blocks of one source, with one list of labels for each factor."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    numbers = [block.numbers for block in blocks]
    return Block(
        tuple(map(np.concatenate, zip(*numbers, strict=True)))
        if isinstance(first.numbers, tuple)
        else np.concatenate(numbers),
        np.concatenate([block.targets for block in blocks]),
        np.concatenate([block.position_array() for block in blocks]),
        _chained([block.weights for block in blocks]),
        tuple(map(_join_factors, zip(*(block.factors for block in blocks), strict=True))),
        {name: _join_factors([block.keys[name] for block in blocks]) for name in first.keys},
        _chained([block.times for block in blocks]),
    )


def _join_factors(parts: Sequence[Factor]) -> Factor:
    labels, places = match_labels([part.labels for part in parts])
    codes = [own.take(part.codes) for own, part in zip(places, parts, strict=True)]
    return Factor(np.concatenate(codes), labels, _chained([part.values for part in parts]))


def _chained(parts: Sequence[Any]) -> Any:
    return None if parts[0] is None else np.concatenate(parts)
