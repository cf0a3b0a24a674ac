"""The order of a category's levels."""

from collections.abc import Iterable, Sequence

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
    if all(as_number(label) is not None for label in others):
        others.sort(key=float)
    return first + others + [MISSING] * (MISSING in distinct)
