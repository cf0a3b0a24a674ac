"""A model's terms on rows that are made up, or changed from real ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.columns.levels import crossed
from lineal.data.encoding.blocks import BlockValues
from lineal.design.design import Design
from lineal.design.levels import as_number
from lineal.design.slots import Piece, Slot
from lineal.formula import Column
from lineal.record.record import Record
from lineal.record.term_grid import TRUTHS, Family
from lineal.summary.block import Factor


class FamilyValues(BlockValues):
    """Outside a function's domain a value is NaN or infinite."""

    def __init__(
        self, design: Design, numbers: Mapping[str, Any], categories: Mapping[str, Factor]
    ) -> None:
        """A column that is given only as a category has the numbers that its levels spell."""
        spelled = [name for name in design.numeric_columns if name in categories]
        numbers = {name: _spelled_numbers(categories[name]) for name in spelled} | dict(numbers)
        super().__init__(design, numbers, categories)

    @np.errstate(all="ignore")
    def product(self, family: Family) -> Any:
        """The product of the family's numbers, which is 1 if it has none."""
        return self.of_slot(Slot(family.owner, family.numbers)) if family.numbers else 1.0

    @np.errstate(all="ignore")
    def cells(self, family: Family, count: int) -> Factor:
        """Each row's cell, with a tuple of levels as its label."""
        if not family.categories:
            return Factor(np.zeros(count, np.intp), [()])
        factor = crossed([self.levels(piece) for piece in family.categories])
        labels = [(label,) if isinstance(label, str) else label for label in factor.labels]
        return Factor(factor.codes, labels)

    @np.errstate(all="ignore")
    def levels(self, piece: Piece) -> Factor:
        if piece.category:
            return self._factor(piece.part)
        return Factor((self._of_piece(Piece(piece.part)) == 1).astype(np.intp), TRUTHS)


def column_moments(record: Record, name: str) -> tuple[float, float] | None:
    """A column's weighted training mean and standard deviation, if it is a term by itself."""
    numeric = (slot for slot in record.design.slots if not slot.categories)
    for slot, term in zip(numeric, record.layout.numbers, strict=True):
        if slot.owner == name and slot.pieces == (Piece(Column(name)),):
            return float(record.profile.x_mean[term]), float(record.profile.x_spread[term])
    return None


def _spelled_numbers(factor: Factor) -> Floats:
    labels = map(str, factor.labels)
    values = [TRUTHS.index(label) if label in TRUTHS else as_number(label) for label in labels]
    return np.array(values, np.float64)[factor.codes]
