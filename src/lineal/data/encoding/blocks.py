"""From usable rows to a block: gaps filled, and the formula's terms computed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from lineal.arrays import Floats
from lineal.data.columns.cells import Cells
from lineal.data.columns.levels import crossed
from lineal.data.encoding.rows import RowReader, UsableRows
from lineal.design.layout import Piece, Slot
from lineal.errors import LinealError
from lineal.formula import Numeric, Part, Poly
from lineal.summary.block import Block, Factor


class Terms:
    """Computes the values of terms on some rows, each part once."""

    def __init__(self, reader: RowReader, rows: UsableRows) -> None:
        self._reader, self._rows = reader, rows
        self._parts: dict[Part, Sequence[Floats]] = {}
        self._columns: Mapping[str, Floats] = dict(rows.numbers) | {
            name: np.where(np.isnan(rows.numbers[name]), fill, rows.numbers[name])
            for name, fill in reader.design.fills.items()
        }

    def block(self) -> Block:
        design, rows = self._reader.design, self._rows
        numbers, factors = [], []
        for slot in design.slots:
            values = self._product(slot)
            if categories := slot.categories:
                factor = crossed([rows.categories[piece.name] for piece in categories])
                factors.append(Factor(factor.codes, factor.labels, values))
            elif values is not None:
                numbers.append(values)
        targets = np.empty((len(rows.positions), 0))
        if self._reader.with_target:
            targets = self.evaluate(design.response)[:, None]
        bare = rows.bare_block()
        return replace(bare, numbers=tuple(numbers), targets=targets, factors=tuple(factors))

    def evaluate(self, numeric: Numeric) -> Floats:
        values = numeric.evaluate(self._columns)
        return values if numeric.is_column else self._finite(values, numeric.name, [numeric])

    def _product(self, slot: Slot) -> Floats | None:
        pieces = [piece for piece in slot.pieces if not piece.category]
        if len(pieces) < 2:
            return self._piece(pieces[0]) if pieces else None
        with np.errstate(all="ignore"):
            values = reduce(np.multiply, map(self._piece, pieces))
        return self._finite(values, slot.owner, [piece.part for piece in pieces])

    def _piece(self, piece: Piece) -> Floats:
        part = piece.part
        if piece.flag:
            return np.isnan(self._rows.numbers[part.name]).astype(np.float64)
        if not isinstance(part, Numeric | Poly):
            return self._columns[part.name]
        if part not in self._parts:
            self._parts[part] = (
                self._powers(part) if isinstance(part, Poly) else [self.evaluate(part)]
            )
        return self._parts[part][max(piece.power - 1, 0)]

    def _powers(self, poly: Poly) -> Sequence[Floats]:
        values = self.evaluate(poly.argument)
        if poly.raw:
            with np.errstate(all="ignore"):
                powers: Sequence[Floats] = [values**k for k in range(1, poly.degree + 1)]
        else:
            powers = self._reader.design.bases[poly.name].evaluate(values)
        self._finite(powers[-1], poly.name, [poly])
        return powers

    def _finite(self, values: Floats, term: str, parts: Sequence[Part]) -> Floats:
        finite = np.isfinite(values)
        if finite.all():
            return values
        row = int(finite.argmin())
        names = dict.fromkeys(name for part in parts for name in part.columns)
        inputs = " and ".join(f"{name!r} is {self._columns[name][row]:g}" for name in names)
        place = self._reader.locate(int(self._rows.positions[row]))
        raise LinealError(f"{term!r} has no finite value in {place}, where {inputs}.")


def encode(reader: RowReader, cells: Mapping[str, Cells], start: int, height: int) -> Block:
    return Terms(reader, reader.read(cells, start, height)).block()
