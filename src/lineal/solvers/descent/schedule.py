"""What the user may set about a descent."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from lineal.errors import LinealError, check_flag, option


@dataclass(frozen=True, slots=True)
class Schedule:
    """None leaves a setting to be chosen from the data."""

    batch_size: int | None = None  # None is every row
    epochs: int | None = None
    learning_rate: float | None = None
    shuffle: bool = True
    seed: int | None = 0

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


def _is(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
