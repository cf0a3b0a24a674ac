"""The order of a category's levels."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import pairwise

from lineal.summary.block import MISSING


def as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if number == number and "_" not in label else None


def in_order(labels: Iterable[str], declared: Sequence[str] = ()) -> list[str]:
    """The declared levels first. Then the others sorted, by value if all are numbers.

    The missing level is always last.
    """
    distinct = set(labels)
    first = [label for label in declared if label in distinct and label != MISSING]
    others = sorted(distinct.difference(first, [MISSING]))
    if None not in map(as_number, reversed(others)):  # Words sort last.
        others.sort(key=float)
    return first + others + [MISSING] * (MISSING in distinct)


def merged_order(orders: Sequence[Sequence[str]]) -> list[str]:
    """One order that respects all of these where it can, and is sorted where they are silent."""
    if len(orders) == 1:
        return list(orders[0])
    labels = in_order(label for order in orders for label in order)
    ranks = {label: rank for rank, label in enumerate(labels)}
    graph = TopologicalSorter[int](dict.fromkeys(ranks.values(), ()))
    for order in orders:
        for earlier, later in pairwise(order):
            graph.add(ranks[later], ranks[earlier])
    try:
        graph.prepare()
    except CycleError:  # The orders contradict each other, so none of them counts.
        return labels
    merged: list[str] = []
    ready: list[int] = []
    while graph.is_active():
        for rank in graph.get_ready():
            heappush(ready, rank)
        graph.done(rank := heappop(ready))
        merged.append(labels[rank])
    return merged
