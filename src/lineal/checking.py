"""Checks on values from a model's file, which anyone may have edited."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from lineal.errors import LinealError

Item = TypeVar("Item")


@contextmanager
def damage_to(what: str) -> Iterator[None]:
    """Turn whatever goes wrong while reading saved values into a refusal."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise LinealError(f"{what} is damaged: {cause}.") from error


def typed(value: Any, expected: type[Item]) -> Item:
    if not isinstance(value, expected):
        raise TypeError(f"{str(value)[:40]!r} has the wrong type")
    return value


def require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"the rest of it contradicts {what}")
