"""From usable rows to a block: gaps filled, and the formula's terms computed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lineal.arrays import Floats
from lineal.data.columns.cells import Cells
from lineal.data.columns.levels import crossed
from lineal.data.encoding.rows import RowReader
from lineal.data.encoding.usable import UsableRows
from lineal.design.design import Design
from lineal.design.values import TermValues
from lineal.errors import LinealError
from lineal.formula import Bins, Part
from lineal.summary.block import Block, Factor


class BlockValues(TermValues):
    """The values of terms on some rows, as a block holds them."""

    def __init__(
        self, design: Design, numbers: Mapping[str, Floats], categories: Mapping[str, Factor]
    ) -> None:
        super().__init__(design, numbers)
        self._categories = categories

    @np.errstate(all="ignore")
    def fill(self, bare: Block) -> Block:
        """The same rows with their terms."""
        numbers, factors = self._columns_of_slots()
        return replace(bare, numbers=numbers, factors=factors)

    def _columns_of_slots(self) -> tuple[tuple[Floats, ...], tuple[Factor, ...]]:
        numbers, factors = [], []
        for slot in self.design.slots:
            values = self.of_slot(slot)
            if slot.categories:
                factor = crossed([self._factor(piece.part) for piece in slot.categories])
                factors.append(factor if values is None else replace(factor, values=values))
            else:
                numbers.append(values)
        return tuple(numbers), tuple(factors)

    def is_level(self, name: str, level: str) -> Floats:
        factor = self._categories[name]
        return np.array([label == level for label in factor.labels], np.float64)[factor.codes]

    def _factor(self, part: Part) -> Factor:
        if isinstance(part, Bins):
            return Factor(self.codes(part), part.labels)
        return self._categories[part.name]


class Terms(BlockValues):
    """The same for a table's rows, where a value that is not finite is refused."""

    def __init__(self, reader: RowReader, rows: UsableRows) -> None:
        super().__init__(reader.design, rows.numbers, rows.categories)
        self._reader, self._rows = reader, rows

    @np.errstate(all="ignore")
    def block(self) -> Block:
        reader, rows, (numbers, factors) = self._reader, self._rows, self._columns_of_slots()
        if reader.with_target:
            targets = self.of_numeric(self.design.response)[:, None]
        else:
            targets = np.empty((len(rows.positions), 0))
        columns = np.array(numbers).T if reader.stacks and numbers else numbers
        return Block(columns, targets, rows.positions, rows.weights, factors, rows.keys, rows.times)

    def checked(self, values: Floats, term: str, parts: Sequence[Part]) -> Floats:
        finite = np.isfinite(values)
        if finite.all():
            return values
        row = int(finite.argmin())
        names = dict.fromkeys(n for part in parts for n in part.columns if n in self._rows.numbers)
        inputs = " and ".join(f"{name!r} is {self.number(name)[row]:g}" for name in names)
        place = self._reader.locate(int(self._rows.positions[row]))
        raise LinealError(f"{term!r} has no finite value in {place}, where {inputs}.")


def encode(reader: RowReader, cells: Mapping[str, Cells], start: int, height: int) -> Block:
    return Terms(reader, reader.read(cells, start, height)).block()
