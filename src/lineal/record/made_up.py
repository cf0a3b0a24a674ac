"""A model's terms on rows that are made up, or changed from real ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.encoding.blocks import Terms
from lineal.data.encoding.counts import RowCounts
from lineal.data.encoding.rows import UsableRows
from lineal.design.design import Design
from lineal.design.layout import Slot
from lineal.formula import Part
from lineal.summary.block import Block, Factor


@dataclass(frozen=True, slots=True)
class Columns:
    """The input columns of some rows, already parsed."""

    count: int
    numbers: Mapping[str, Floats]
    categories: Mapping[str, Factor]


class _UncheckedTerms(Terms):
    def _finite(self, values: Floats, term: str, parts: Sequence[Part]) -> Floats:
        return values


def block_of(design: Design, columns: Columns) -> Block:
    """A value outside a function's domain is left as NaN."""
    reader: Any = SimpleNamespace(design=design, with_target=False)
    count = columns.count
    rows = UsableRows(
        columns.numbers, columns.categories, {}, None, None, range(count), RowCounts(count, count)
    )
    return _UncheckedTerms(reader, rows).block()


def slot_values(design: Design, block: Block) -> dict[Slot, tuple[Floats, Factor | None]]:
    """For each slot, the product of its numbers, and its levels if it has categories."""
    numbers, factors = iter(block.columns()), iter(block.factors)
    found: dict[Slot, tuple[Floats, Factor | None]] = {}
    for slot in design.slots:
        factor = next(factors) if slot.categories else None
        values = next(numbers) if factor is None else factor.values
        found[slot] = np.ones(len(block)) if values is None else np.asarray(values, float), factor
    return found
