"""A model's terms by their numbers and levels, for combinations that range over the levels.

A comparison such as `I(age > 65)` counts here as a category with the levels false and true.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from lineal.arrays import Floats
from lineal.design.levels import in_order
from lineal.design.slots import Piece, Slot
from lineal.formula import Numeric
from lineal.record.record import Record
from lineal.summary.block import REFERENCE

TRUTHS = ("false", "true")

Cell = tuple[str, ...]  # a level of each of some categories
# For some categories, the weight of each level. The others weigh all their levels equally.
LevelWeights = Mapping[str, Mapping[str, float]]


def has_levels(piece: Piece) -> bool:
    compares = isinstance(piece.part, Numeric) and piece.part.is_comparison
    return piece.category or compares


@dataclass(eq=False)
class Family:
    """The terms that multiply the same numbers by the cells of the same categories."""

    owner: str
    numbers: tuple[Piece, ...]
    categories: tuple[Piece, ...]
    terms: dict[Cell, int] = field(default_factory=dict)  # a reference cell has none
    trained: set[Cell] = field(default_factory=set)

    @property
    def names(self) -> list[str]:
        return [piece.part.name for piece in self.categories]

    @property
    def compared(self) -> set[str]:
        """The categories whose levels are measured against a reference."""
        pieces = self.categories
        return {piece.part.name for piece in pieces if not piece.full and piece.truth is None}

    def terms_by_levels(self, names: Collection[str]) -> list[list[int]]:
        """The terms, grouped by their levels of these categories."""
        places = [at for at, name in enumerate(self.names) if name in names]
        groups = defaultdict(list)
        for cell, term in self.terms.items():
            groups[tuple(cell[at] for at in places)].append(term)
        return list(groups.values())


class TermGrid:
    """Absorbed effects are left out."""

    def __init__(self, record: Record) -> None:
        design, layout = record.design, record.layout
        self._width = 1 + len(layout.terms)
        families: dict[tuple[str, tuple[Piece, ...]], Family] = {}
        numbers, factors = iter(layout.numbers), iter(layout.levels)
        for slot in design.slots:
            terms = next(factors) if slot.categories else {(): next(numbers)}
            if slot.role == "effect":
                continue
            plain = tuple(piece for piece in slot.pieces if not has_levels(piece))
            empty = Family(slot.owner, plain, tuple(filter(has_levels, slot.pieces)))
            family = families.setdefault((slot.owner, plain), empty)
            for label, term in terms.items():
                _add_cell(family, slot, (label,) if isinstance(label, str) else label, term)
        self.families = list(families.values())
        self.levels: dict[str, Sequence[str]] = {}  # of each category, in order
        self._by_numbers = defaultdict(list)
        for family in self.families:
            self._by_numbers[frozenset(family.numbers)].append(family)
            for piece in family.categories:
                name = piece.part.name
                own = design.levels[name] if piece.category else TRUTHS
                self.levels[name] = in_order(own, design.orders.get(name, ()))

    def alike(self, family: Family) -> list[Family]:
        """The families that multiply the same numbers, this one among them."""
        return self._by_numbers[frozenset(family.numbers)]

    def row(self, values: Mapping[Family, float], weights: LevelWeights) -> Floats:
        """The weighted sum of `[1, terms]` over the levels, given each family's numeric value.

        The entries of the intercept and of the families that are left out are zero.
        """
        row = np.zeros(self._width)
        for family, value in values.items():
            shares = self._weights(family, weights)
            for cell, term in family.terms.items():
                own = (each.get(level, 0) for each, level in zip(shares, cell, strict=True))
                row[1 + term] = value * math.prod(own)
        return row

    def has_empty_cells(self, family: Family, weights: LevelWeights) -> bool:
        """Whether a cell of the family has weight, but had no training rows."""
        wanted = self._weights(family, weights)
        if len(wanted) < 2:
            return any((level,) not in family.trained for own in wanted for level in own)
        present = sum(
            all(level in own for level, own in zip(cell, wanted, strict=True))
            for cell in family.trained
        )
        return present < math.prod(map(len, wanted))

    def _weights(self, family: Family, weights: LevelWeights) -> list[Mapping[str, float]]:
        return [
            weights.get(name) or dict.fromkeys(self.levels[name], 1 / len(self.levels[name]))
            for name in family.names
        ]


def _add_cell(family: Family, slot: Slot, label: Cell, term: int) -> None:
    """A model does not record which outcomes of a comparison occurred, so both count as trained."""
    levels = iter(label)
    pieces = list(filter(has_levels, slot.pieces))
    cell = tuple(next(levels) if own.category else TRUTHS[own.truth is not False] for own in pieces)
    if term != REFERENCE:
        family.terms[cell] = term
    choices = ([level] if own.category else TRUTHS for own, level in zip(pieces, cell, strict=True))
    family.trained.update(product(*choices))
