"""The order of a category's levels."""

from collections.abc import Iterable

from lineal.summary.block import MISSING


def as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if number == number and "_" not in label else None


def in_order(labels: Iterable[str]) -> list[str]:
    """Sorted, by value if all are numbers, with the missing level last."""
    distinct = set(labels)
    ordered = sorted(label for label in distinct if label != MISSING)
    if all(as_number(label) is not None for label in ordered):
        ordered.sort(key=float)
    return [*ordered, MISSING] if MISSING in distinct else ordered
