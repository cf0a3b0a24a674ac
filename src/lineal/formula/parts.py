"""The kinds of part that a term multiplies together."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from lineal.arrays import Floats
from lineal.formula.numeric import Numeric


@dataclass(frozen=True, slots=True)
class Column:
    """A bare name: a number or a category, by the column's type."""

    name: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True, slots=True)
class Category:
    """A column taken as a category, whatever its type."""

    column: str
    reference: str | None = None

    @property
    def name(self) -> str:
        return self.column

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True)
class Function:
    """A function of a number that gives several columns, or a category."""

    name: str
    argument: Numeric

    @property
    def columns(self) -> tuple[str, ...]:
        return self.argument.columns


@dataclass(frozen=True)
class Bins(Function):
    """A category whose level is the interval that the argument falls in."""

    edges: tuple[float, ...]  # each belongs to the interval below it
    labels: tuple[str, ...]  # one more than the edges
    reference: str | None = None


@dataclass(frozen=True)
class Basis(Function, ABC):
    """Columns that depend on something learned from the training rows, which the model keeps."""

    is_polynomial = False

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def learns(self) -> bool:
        return True

    def column_name(self, index: int) -> str:
        return f"{self.name}[{index + 1}]"

    @abstractmethod
    def gather(self, values: Floats, counts: Floats | None) -> Any:
        """What it needs of some rows, as an object that has a `merge`."""

    @abstractmethod
    def learn(self, gathered: Any) -> Mapping[str, Any]:
        """What it has learned from all the rows, as plain JSON values."""

    @abstractmethod
    def evaluate(self, values: Any, learned: Mapping[str, Any]) -> Sequence[Any]:
        """Its columns. Use only arithmetic and NumPy's functions on `values`."""


Part: TypeAlias = Column | Category | Numeric | Bins | Basis
