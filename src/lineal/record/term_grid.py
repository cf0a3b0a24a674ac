"""A model's terms by slot and level, for combinations that average over the levels."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from lineal.arrays import Floats
from lineal.design.layout import Piece, Slot, slot_of_each_term
from lineal.design.levels import in_order
from lineal.record.record import Record

# For some categories, the weight of each level. The others weigh all their levels equally.
LevelWeights = Mapping[str, Mapping[str, float]]


def category_names(slot: Slot) -> list[str]:
    return [piece.name for piece in slot.categories]


def numeric_pieces(slot: Slot) -> frozenset[Piece]:
    return frozenset(piece for piece in slot.pieces if not piece.category)


class TermGrid:
    def __init__(self, record: Record) -> None:
        self._design, self._layout = record.design, record.layout

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each category's levels, in order."""
        design = self._design
        return {
            name: in_order(own, design.rules.orders.get(name, ()))
            for name, own in design.levels.items()
        }

    @cached_property
    def terms(self) -> dict[Slot, dict[tuple[str, ...], int]]:
        """For each slot, the term of each combination of levels that has one."""
        found: dict[Slot, dict[tuple[str, ...], int]] = {slot: {} for slot in self._design.slots}
        for term, (slot, levels) in enumerate(slot_of_each_term(self._design.slots, self._layout)):
            found[slot][levels] = term
        return found

    @cached_property
    def slots_by_numbers(self) -> dict[frozenset[Piece], list[Slot]]:
        found = defaultdict(list)
        for slot in self._design.slots:
            found[numeric_pieces(slot)].append(slot)
        return found

    def row(self, values: Mapping[Slot, float], weights: LevelWeights) -> Floats:
        """The weighted mean of `[1, terms]` over the levels, given each slot's numeric value.

        The entries of the intercept and of the slots that are left out are zero.
        """
        row = np.zeros(1 + len(self._layout.terms))
        for slot, value in values.items():
            names = category_names(slot)
            for levels, term in self.terms[slot].items():
                shares = (self._weight(weights, *pair) for pair in zip(names, levels, strict=True))
                row[1 + term] = value * math.prod(shares)
        return row

    def terms_by_levels(self, slot: Slot, names: Collection[str]) -> list[list[int]]:
        """The slot's terms, grouped by their levels of these categories."""
        places = [at for at, name in enumerate(category_names(slot)) if name in names]
        groups = defaultdict(list)
        for levels, term in self.terms[slot].items():
            groups[tuple(levels[at] for at in places)].append(term)
        return list(groups.values())

    def has_empty_cells(self, slot: Slot, weights: LevelWeights | None = None) -> bool:
        """Whether a combination of the slot's levels has weight, but had no training rows."""
        names, weights = category_names(slot), weights or {}
        if len(names) < 2:
            return False
        wanted = [weights.get(name, self.levels[name]) for name in names]
        present = sum(
            all(level in own for level, own in zip(levels, wanted, strict=True))
            for levels in self._cells[slot]
        )
        return present < math.prod(map(len, wanted))

    @cached_property
    def _cells(self) -> dict[Slot, Collection[str | tuple[str, ...]]]:
        factors = [slot for slot in self._design.slots if slot.categories]
        return dict(zip(factors, self._layout.levels, strict=True))

    def _weight(self, weights: LevelWeights, name: str, level: str) -> float:
        return weights[name].get(level, 0.0) if name in weights else 1 / len(self.levels[name])
