"""What the user may set about a descent, and the algorithm that those settings choose."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from lineal.errors import LinealError, check_flag, option

PLAIN = "plain"


@dataclass(frozen=True, slots=True)
class Schedule:
    """None leaves a setting to be chosen from the data."""

    batch_size: int | None = None  # None is every row
    epochs: int | None = None
    learning_rate: float | None = None
    shuffle: bool = True
    seed: int | None = 0
    textbook: bool = False  # plain steps from random weights, even with no learning rate

    def __post_init__(self) -> None:
        for name, least in (("batch_size", 1), ("epochs", 1), ("seed", 0)):
            value = getattr(self, name)
            if value is not None and not (_is(value, Integral) and value >= least):
                raise LinealError(
                    f"{option(name)} must be a whole number of at least {least}, not {value!r}."
                )
        rate = self.learning_rate
        if rate is not None and not (_is(rate, Real) and 0 < rate < math.inf):
            raise LinealError(f"{option('learning_rate')} must be a positive number, not {rate!r}.")
        check_flag("shuffle", self.shuffle)

    @property
    def algorithm(self) -> str:
        if self.textbook or self.learning_rate is not None:
            return PLAIN
        return "conjugate gradients" if self.batch_size is None else "SVRG"

    def batch_of(self, rows: int) -> int:
        return min(self.batch_size or rows, rows)

    def generator(self) -> np.random.Generator | None:
        """What shuffles the rows, or None if they keep their order."""
        return np.random.default_rng(self.seed) if self.shuffle else None


def acceleration(stats: Mapping[str, Any]) -> str | None:
    """The accelerated algorithm that a model's statistics name, if any."""
    algorithm: str = stats.get("algorithm", PLAIN)
    return None if algorithm == PLAIN else algorithm


def how_to_get_plain() -> str:
    return f"For plain descent, give {option('learning_rate')} or {option('textbook', True)}."


def _is(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
