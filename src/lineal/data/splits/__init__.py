"""Which rows are held out, and each row's fold."""

from typing import Any

from lineal.data.splits.base import Split
from lineal.data.splits.random import RandomSplit


def choose_split(seed: int, split_by: Any, time: str | None) -> Split:
    if split_by is None and time is None:
        return RandomSplit(seed)
    from lineal.data.splits.ordered import GroupSplit, TimeSplit

    return GroupSplit(split_by, seed) if time is None else TimeSplit(time)
