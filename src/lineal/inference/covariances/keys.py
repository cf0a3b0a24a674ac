"""The clusters or times that scores are totalled by, as codes that blocks can share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.summary.block import Label
from lineal.summary.levels import match_labels

_ABSENT = -1


@dataclass(frozen=True, slots=True)
class Key:
    codes: Integers
    labels: Sequence[Label] | Floats  # times are numbers, in rising order
    # For each of the model's groupings, the code that each of its levels lies in. It is None once
    # a level has been seen under two codes, which means that the grouping is not nested.
    homes: tuple[Integers | None, ...] = ()

    @staticmethod
    def stacked(parts: Sequence[Key]) -> Key:
        """The codes of all the parts in turn, into one list of labels."""
        labels, places = _shared_labels([part.labels for part in parts])
        codes = np.concatenate([own[part.codes] for part, own in zip(parts, places, strict=True)])
        by_grouping = zip(*(part.homes for part in parts), strict=True)
        return Key(codes, labels, tuple(_shared_homes(homes, places) for homes in by_grouping))


def homes_of(levels: Integers, count: int, codes: Integers) -> Integers | None:
    """For each of `count` levels the one code that its rows have, or None if some have two."""
    homes = np.full(count, _ABSENT, np.intp)
    homes[levels] = codes
    return homes if np.array_equal(homes[levels], codes) else None


def crossed_codes(keys: Sequence[Key]) -> tuple[Integers, int]:
    """A code from 0 for each combination of the keys that occurs, and how many there are."""
    codes, count = _renumbered(keys[0].codes, len(keys[0].labels))
    for key in keys[1:]:
        width = len(key.labels)
        codes, count = _renumbered(codes * width + key.codes, count * width)
    return codes, count


def _renumbered(codes: Integers, bound: int) -> tuple[Integers, int]:
    codes = codes.astype(np.intp, copy=False)
    if bound > 16 * len(codes):
        distinct, codes = np.unique(codes, return_inverse=True)
        return codes, len(distinct)
    seen = np.zeros(bound, bool)
    seen[codes] = True
    if seen.all():
        return codes, bound
    present = np.flatnonzero(seen)
    numbers = np.empty(bound, np.min_scalar_type(len(present)))
    numbers[present] = np.arange(len(present))
    return numbers[codes].astype(np.intp), len(present)


def _shared_labels(lists: Sequence[Any]) -> tuple[Sequence[Label] | Floats, list[Integers]]:
    """All the labels, and the places there of each list's."""
    if not isinstance(lists[0], np.ndarray):
        return match_labels(lists, most=math.inf)
    times, codes = np.unique(np.concatenate(lists), return_inverse=True)
    return times, list(np.split(codes, np.cumsum([len(own) for own in lists[:-1]])))


def _shared_homes(parts: Sequence[Integers | None], places: Sequence[Integers]) -> Integers | None:
    levels, codes = [], []
    for homes, own in zip(parts, places, strict=True):
        if homes is None:
            return None
        levels.append(np.flatnonzero(homes != _ABSENT))
        codes.append(own[homes[levels[-1]]])
        count = len(homes)
    return homes_of(np.concatenate(levels), count, np.concatenate(codes))
