"""What the layers above need from the data: blocks on demand, and how they were encoded."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import iadd
from typing import Any, Literal, TypeAlias, TypeVar

from lineal.arrays import Booleans, Floats
from lineal.design.design import Design
from lineal.errors import LinealError
from lineal.notes import Note
from lineal.summary.block import Block

Result = TypeVar("Result")
Selection: TypeAlias = Callable[[Block], Booleans]  # says which of a block's rows to keep
# It gets a block, and the rows of it that do not count and may hold anything, if there are any.
WorkInPlace: TypeAlias = Callable[[Block, Booleans | None], Result]

SMALL_CELLS = 2_000_000
_SMALL_BYTES = 100_000_000


@dataclass(frozen=True, slots=True)
class Roles:
    """The user's choice of columns, with the names as typed."""

    target: str | None = None
    formula: str | None = None
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | Floats | None = None  # a column, or one weight a row
    frequency: bool = False  # whether a weight counts identical rows
    # For each of `Block.keys`, the columns whose levels it crosses.
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    time: str | None = None  # the column of `Block.times`
    intercept: bool = True
    all_levels: bool = False  # whether categories keep their reference level
    missing: Literal["drop", "indicator", "error"] | None = None

    @property
    def key_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for names in self.keys.values() for name in names))


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a source's rows are, and how the user asked for them."""

    roles: Roles
    cells: int | None = None  # rows × columns, if the rows are in this process's memory
    stored_bytes: int = 0  # what another pass reads from files
    paths: tuple[str, ...] = ()
    array_width: int | None = None  # of X, if the user gave an array and y
    sparse: bool = False
    weights_column: str | None = None  # if the user named one
    remote_cells: int = 0  # rows × columns of a Dask array whose chunks are used as they stand

    @property
    def is_small(self) -> bool:
        """Whether a second look at the rows is cheap."""
        if self.stored_bytes:
            return self.stored_bytes <= _SMALL_BYTES
        return self.cells is not None and self.cells <= SMALL_CELLS


@dataclass(frozen=True, slots=True)
class Census:
    """What a whole pass found."""

    rows: int  # all that were read, dropped or not
    dropped_rows: int = 0  # for a missing value; a weight of zero is no row at all
    notes: tuple[Note, ...] = ()


class Source(ABC):
    """Rows that can be read any number of times, always as the same blocks.

    The design is provisional until one pass has ended, since a late row can change a column's type.
    """

    @property
    @abstractmethod
    def design(self) -> Design: ...

    @property
    @abstractmethod
    def origin(self) -> Origin: ...

    @property
    @abstractmethod
    def census(self) -> Census: ...

    @abstractmethod
    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Apply `work` to every block, of which there is at least one, and merge in row order.

        Both functions must be pure and picklable. They may run on any thread or worker, and the
        pass starts again when a late row overturns a decision about a column.
        """

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """The blocks in order, in this process."""

    def map(self, work: Callable[[Block], Result]) -> list[Result]:
        """The result of `work` on each block, in row order."""
        return self.reduce(partial(_listed, work), iadd)

    def reduce_keys(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, for work that needs no terms, so that nothing has to be learned first."""
        return self.reduce(work, merge)

    def reduce_in_place(
        self, work: WorkInPlace[Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, for work that can skip rows, so that dropping them need copy nothing."""
        return self.reduce(partial(_skipping_none, work), merge)

    def learn_from(self, keep: Selection) -> None:  # noqa: B027
        """Let only these rows shape what the design learns. Call it before the first `reduce`."""

    def reopened(self) -> Source:
        """All rows of the data behind this source, with nothing learned from them yet."""
        return self

    def matrix_block(self) -> Block | None:
        """All rows as one block of the user's own matrix, which may be sparse, if there is one."""
        return None


def _skipping_none(work: WorkInPlace[Result], block: Block) -> Result:
    return work(block, None)


def _listed(work: Callable[[Block], Result], block: Block) -> list[Result]:
    return [work(block)]


class View(Source):
    """The base of a source that changes only how another's blocks are served."""

    source: Source

    @property
    def design(self) -> Design:
        return self.source.design

    @property
    def origin(self) -> Origin:
        return self.source.origin

    @property
    def census(self) -> Census:
        return self.source.census

    def blocks(self) -> Iterator[Block]:
        return self.source.blocks()

    def learn_from(self, keep: Selection) -> None:
        self.source.learn_from(keep)

    def reopened(self) -> Source:
        return self.source.reopened()


def merge_each(first: list[Any], second: list[Any]) -> list[Any]:
    """The `merge` of a pass whose work gives a list of things that merge."""
    return [a.merge(b) for a, b in zip(first, second, strict=True)]


def check_rows(count: int) -> None:
    if not count:
        raise LinealError("There are no rows to fit: none has a target and a weight above zero.")
