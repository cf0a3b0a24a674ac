"""What the layers above need from the data: blocks on demand, and how they were encoded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from lineal.arrays import Floats
from lineal.errors import check_choice, check_flag
from lineal.summary.block import Block, Label, Layout

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Roles:
    """The user's choice of columns, with the names as typed."""

    target: str | None = None
    formula: str | None = None
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | Floats | None = None  # a column, or one weight a row
    groups: tuple[str, ...] = ()  # the columns whose levels become `Block.groups`
    intercept: bool = True
    missing: Literal["drop", "indicator", "error"] = "drop"

    @staticmethod
    def of(
        features: Any,
        exclude: Any,
        categorical: Any,
        *,
        formula: str | None,
        intercept: bool,
        missing: Any,
        groups: Any,
    ) -> Roles:
        """From the keywords of `fit`, where one name may stand for a list of them."""
        check_choice("missing", missing, ("drop", "indicator", "error"))
        check_flag("intercept", intercept)
        return Roles(
            formula=formula,
            features=None if features is None else names_of(features),
            exclude=names_of(exclude),
            categorical=names_of(categorical),
            groups=names_of(groups),
            intercept=bool(intercept),
            missing=missing,
        )


def names_of(value: Any) -> tuple[str, ...]:
    """One name or several, as a tuple of text."""
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value)) if several else (str(value),)


@dataclass(frozen=True, slots=True)
class Note:
    """Something decided for the user. In Python, those that `warn` raise one warning together."""

    text: str
    warn: bool = False


@dataclass(frozen=True, slots=True)
class Census:
    """What a whole pass found."""

    rows: int  # all that were read, dropped or not
    dropped_rows: int = 0  # for a missing value; a weight of zero is no row at all
    notes: tuple[Note, ...] = ()


class Design(Protocol):
    """How rows become blocks. A model keeps its design to read new data the same way."""

    @property
    def target(self) -> str:
        """The target as it is fitted, such as `log(price)`."""

    @property
    def intercept(self) -> bool: ...

    @property
    def transforms_target(self) -> bool:
        """Whether the target is a transform of one column that can be undone."""

    @property
    def single_precision(self) -> Sequence[bool]:
        """For each numeric column of a block and then each factor, whether it was float32."""

    def to_original_scale(self, values: Floats) -> Floats:
        """Undo the formula's transform of the target."""

    def layout(self, levels: Sequence[Sequence[Label]]) -> Layout:
        """Name and order the terms, given each factor's trained levels in any order."""

    def to_json(self) -> Mapping[str, Any]: ...


class Source(Protocol):
    """Rows that can be read any number of times, always as the same blocks.

    Column decisions are provisional until one `reduce` has returned.
    """

    @property
    def design(self) -> Design: ...

    @property
    def census(self) -> Census: ...

    @property
    def cells(self) -> int | None:
        """Rows × columns if the rows are in this process's memory, otherwise None."""

    @property
    def stored_bytes(self) -> int:
        """What another pass reads from files: 0 for rows in memory."""

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Apply `work` to every block, of which there is at least one, and merge in row order.

        Both functions are pure and can be pickled: they may run on any thread or worker, and
        the pass starts again when a late row overturns a column decision.
        """

    def blocks(self) -> Iterator[Block]:
        """The blocks in order, in this process."""


class Wrapper:
    """The base of a source that changes only how another's blocks are served."""

    source: Source

    @property
    def design(self) -> Design:
        return self.source.design

    @property
    def census(self) -> Census:
        return self.source.census

    @property
    def cells(self) -> int | None:
        return self.source.cells

    @property
    def stored_bytes(self) -> int:
        return self.source.stored_bytes
