"""Encoded rows, and how their columns map to the model's terms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import TypeAlias

import numpy as np

from lineal.arrays import Booleans, Floats, Integers, Numbers
from lineal.errors import LinealError
from lineal.lazily import lazily

# A level's text. An interaction of several categories has one text for each of them.
Label: TypeAlias = str | tuple[str, ...]

MISSING = "(missing)"  # the level of empty cells
REFERENCE = -1  # in a layout, a level that has no term
UNSEEN = -2  # the term of a level that training did not have


class NotFinite(LinealError):
    """A block holds NaN, an infinity, a negative weight, or values that overflow."""

    def __str__(self) -> str:
        return (
            "The values are too large to square: lineal fits numbers up to about 1e130. "
            "Change the units of the largest column."
        )


@dataclass(frozen=True)
class Factor:
    """A category as codes into `labels`, which are distinct, in any order, and may be unused.

    It stands for one indicator column a level, each multiplied by `values` where a formula
    crosses the category with a number. Each block has labels of its own.
    """

    codes: Integers
    labels: Sequence[Label]
    values: Floats | None = None

    @lazily
    def counts(self) -> Integers:
        """The rows of each label."""
        if len(self.labels) == 2:  # `bincount` is slowest where it keeps adding to one count.
            ones = np.count_nonzero(self.codes)
            return np.array([len(self.codes) - ones, ones])
        return np.bincount(self.codes, minlength=len(self.labels))

    def take(self, rows: slice | Integers) -> Factor:
        values = None if self.values is None else self.values[rows]
        return Factor(self.codes[rows], self.labels, values)


@dataclass(frozen=True, slots=True)
class Block:
    """Some usable rows of a source. It may be empty, and its arrays may be read-only views."""

    # A rows × columns matrix of any real dtype and stride, or one float64 vector a column.
    numbers: Numbers | tuple[Floats, ...]
    # Rows × targets, of any real dtype. It has no columns when only predictions are wanted.
    targets: Numbers
    # Each row's place in the source, counted from 0 with the dropped rows.
    positions: range | Integers
    weights: Floats | None = None
    factors: tuple[Factor, ...] = ()
    # Labels that are no terms, by their purpose: each row's cluster, its group, and so on.
    keys: Mapping[str, Factor] = field(default_factory=dict)
    times: Floats | None = None  # what orders the rows

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def width(self) -> int:
        """The number of numeric columns."""
        return len(self.numbers) if isinstance(self.numbers, tuple) else self.numbers.shape[1]

    def matrix(self) -> Numbers:
        """The numeric columns as one matrix, which copies them if they are separate."""
        if not isinstance(self.numbers, tuple):
            return self.numbers
        return np.array(self.numbers).reshape(self.width, len(self)).T

    def columns(self) -> list[Numbers]:
        """The numeric columns and then the targets, each as a vector."""
        numbers = self.numbers if isinstance(self.numbers, tuple) else self.numbers.T
        return [*numbers, *self.targets.T]

    def position_array(self) -> Integers:
        places = self.positions
        if isinstance(places, range):
            return np.arange(places.start, places.stop, places.step)
        return places

    def take(self, rows: slice | Integers) -> Block:
        """The chosen rows: a view for a slice, otherwise a copy."""
        numbers = self.numbers
        return Block(
            tuple(column[rows] for column in numbers)
            if isinstance(numbers, tuple)
            else numbers[rows],
            self.targets[rows],
            self.positions[rows] if isinstance(rows, slice) else self.position_array()[rows],
            None if self.weights is None else self.weights[rows],
            tuple(factor.take(rows) for factor in self.factors),
            {name: key.take(rows) for name, key in self.keys.items()},
            None if self.times is None else self.times[rows],
        )

    def where(self, keep: Booleans) -> Block:
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def with_weight(self) -> Block:
        """Without the rows of weight zero."""
        return self if self.weights is None else self.where(self.weights != 0)

    @property
    def weighted_rows(self) -> int:
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))

    def split(self, codes: Integers, count: int) -> Iterator[Block]:
        """The rows of each code from 0 to `count - 1`: views if the codes are in order."""
        ends = np.cumsum(np.bincount(codes, minlength=count)).tolist()
        parts = map(slice, [0, *ends], ends)
        if (codes[1:] >= codes[:-1]).all():
            return map(self.take, parts)
        order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
        listed = replace(self, positions=self.position_array())  # once, and not for each code
        return (listed.take(order[part]) for part in parts)

    def pieces(self, rows: int) -> list[Block]:
        """Views of at most `rows` rows each. An empty block gives itself."""
        if len(self) <= rows:
            return [self]
        return [self.take(slice(start, start + rows)) for start in range(0, len(self), rows)]

    def require_finite(self, *more: Numbers) -> None:
        """Check the targets, the weights and any more values. Only the user's arrays can fail."""
        with np.errstate(all="ignore"):
            total = sum(values.sum(dtype=np.float64) for values in (self.targets, *more))
            if self.weights is not None:
                total += np.sqrt(self.weights).sum()
        if not np.isfinite(total):
            raise NotFinite

    def with_targets(self, targets: Numbers) -> Block:
        return Block(
            self.numbers, targets, self.positions, self.weights, self.factors, self.keys, self.times
        )


@dataclass(frozen=True, slots=True)
class Layout:
    """The model's terms in order, without the intercept, and where each comes from in a block."""

    terms: tuple[str, ...]
    # For each term, the column or formula term that it belongs to, as in a joint test.
    owners: tuple[str, ...]
    # For each numeric column of a block, the index of its term.
    numbers: Sequence[int]
    # For each factor of a block, every trained level's term index, or REFERENCE.
    levels: tuple[Mapping[Label, int], ...] = ()
    # For each factor, the column or formula term that it stands for.
    factor_names: tuple[str, ...] = ()
    # One number a term, or none. Where some terms explain each other, the solver keeps those with
    # the lower numbers, and among equals the earlier ones.
    precedence: Sequence[int] = ()
    # The factors that are absorbed effects. They come last, and so do their terms.
    effects: tuple[int, ...] = ()
    # For each factor, the labels that were last looked up, and their terms.
    _looked_up: dict[int, tuple[Sequence[Label], Integers]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def terms_of(self, factor: int, labels: Sequence[Label]) -> Integers:
        """Each label's term, REFERENCE or UNSEEN. The pieces of a block share one look-up."""
        last = self._looked_up.get(factor)
        if last is None or last[0] is not labels:
            terms = np.fromiter(map(self.levels[factor].get, labels, repeat(UNSEEN)), np.intp)
            terms.flags.writeable = False
            last = self._looked_up[factor] = labels, terms
        return last[1]

    @property
    def shown_terms(self) -> tuple[str, ...]:
        """The terms that are reported as coefficients: all but the levels of absorbed effects."""
        hidden = sum(len(self.levels[factor]) for factor in self.effects)
        return self.terms[: len(self.terms) - hidden]

    def references(self) -> dict[str, str]:
        """For each single category, the level that the others are measured against."""
        return {
            name: label
            for name, levels in zip(self.factor_names, self.levels, strict=True)
            for label, term in levels.items()
            if term == REFERENCE and isinstance(label, str)
        }
