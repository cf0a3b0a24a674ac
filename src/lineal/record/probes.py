"""Made-up rows on which two models' terms can be compared, since a model holds no rows.

Every trained level and combination of levels occurs, beside numbers like those of the data.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from lineal.arrays import Floats
from lineal.design.slots import Piece
from lineal.formula import Basis, Bins, Function
from lineal.record.made_up import FamilyValues, column_moments
from lineal.record.record import Record
from lineal.summary.block import Block, Factor

_ROWS_FOR_EACH_TERM = 6
_SPARE_ROWS = 600
_GAP_SHARE = 0.2


class Probes:
    def __init__(self, records: Sequence[Record], varied: Collection[str], terms: int) -> None:
        """Enough rows to tell so many terms apart. A category not in `varied` keeps one level."""
        self._records, self._random = records, np.random.default_rng(0)
        self._count = _SPARE_ROWS + _ROWS_FOR_EACH_TERM * terms
        self._categories = self._levels(varied)
        numeric = dict.fromkeys(name for own in records for name in own.design.numeric_columns)
        self._numbers = {
            name: self._values(name) for name in numeric if name not in self._categories
        }

    def values_of(self, record: Record, terms: Sequence[int]) -> Floats:
        """Rows × these terms, of which -1 is the intercept. A row of an untrained level is NaN."""
        bare = Block((), np.empty((self._count, 0)), range(self._count))
        block = FamilyValues(record.design, self._numbers, self._categories).fill(bare)
        predictor, spare = record.predictor, len(terms)  # the last column takes all other terms
        place = np.full(1 + len(predictor.coef), spare)
        place[1 + np.array(terms, np.intp)] = np.arange(spare)
        values, rows = np.zeros((self._count, spare + 1)), np.arange(self._count)
        values[:, place[0]] = 1
        for term, column in zip(record.layout.numbers, block.columns(), strict=True):
            values[:, place[1 + term]] = column
        for index, factor in enumerate(block.factors):
            own = predictor.terms_of(index, factor.labels)[factor.codes]
            columns = np.where(own < 0, spare, place[1 + own])
            values[rows, columns] = 1 if factor.values is None else factor.values
        values[predictor.unseen_rows(block)] = np.nan
        return values[:, :-1]

    def _levels(self, varied: Collection[str]) -> dict[str, Factor]:
        designs = [record.design for record in self._records]
        found = {}
        for name in dict.fromkeys(name for design in designs for name in design.category_columns):
            known = set().union(*(design.levels.get(name, ()) for design in designs))
            # A column that is only compared with text has no list of levels.
            labels = sorted(known) or sorted({"", *self._texts()})
            found[name] = Factor(self._random.permutation(self._count) % len(labels), labels)
        # The larger factors come last, so that rows get the combinations that were trained.
        for pieces, cells in sorted(self._factors(), key=lambda factor: len(factor[0])):
            varies = any(piece.name in varied for piece in pieces)
            chosen = self._random.permutation(self._count) % (len(cells) if varies else 1)
            for at, piece in enumerate(pieces):
                if factor := found.get(piece.name):
                    place = {level: code for code, level in enumerate(factor.labels)}
                    codes = [place[cell if isinstance(cell, str) else cell[at]] for cell in cells]
                    found[piece.name] = Factor(np.array(codes)[chosen], factor.labels)
        return found

    def _factors(self) -> Iterator[tuple[list[Piece], list[str | tuple[str, ...]]]]:
        for record in self._records:
            slots = [slot for slot in record.design.slots if slot.categories]
            for slot, cells in zip(slots, record.layout.levels, strict=True):
                yield slot.categories, list(cells)

    def _texts(self) -> Iterator[str]:
        nodes = [own.design.formula.right for own in self._records if own.design.formula]
        for node in nodes:
            nodes += node.children
            if node.kind == "text":
                yield node.value

    def _values(self, name: str) -> Floats:
        random, records = self._random, self._records
        marks = sorted({mark for record in records for mark in _landmarks(record, name)})
        if len(marks) > 1:  # each stretch between two marks gets its share of the rows
            places = random.uniform(0, len(marks) - 1, self._count)
            values = np.interp(places, np.arange(len(marks)), marks)
        else:
            values = 10 ** random.uniform(-2, 4, self._count)
        for record in records:  # two splines can agree on the data's range and differ beyond it
            if knots := _knots(record, name):
                values = values.clip(knots[0], knots[-1])
        if any(name in record.design.flagged for record in records):
            values[random.random(self._count) < _GAP_SHARE] = math.nan
        return values


def _landmarks(record: Record, name: str) -> Iterator[float]:
    """Values around the column's training values, and those at which its terms change."""
    design = record.design
    if moments := column_moments(record, name):
        yield from moments[0] + np.array([-3, 3]) * moments[1]
    if name in design.means:
        yield from design.means[name] * np.array([0.2, 3])
    yield from _knots(record, name)
    for part in _functions_of(record, name):
        if isinstance(part, Bins) and part.edges:
            yield from (part.edges[0] - 1, *part.edges, part.edges[-1] + 1)


def _knots(record: Record, name: str) -> Sequence[float]:
    bases = (
        part for part in _functions_of(record, name) if isinstance(part, Basis) and part.learns
    )
    return sorted(
        knot for part in bases for knot in record.design.bases[part.name].get("knots", ())
    )


def _functions_of(record: Record, name: str) -> Iterator[Function]:
    for part in record.design.parts:
        if isinstance(part, Function) and part.argument.is_column and part.columns == (name,):
            yield part
