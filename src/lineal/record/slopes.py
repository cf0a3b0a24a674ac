"""Average marginal effects: how the fitted value moves with each input, averaged over some rows.

A number's effect is a derivative. A category's is the change from its reference to each level.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import Floats
from lineal.design.design import Design
from lineal.errors import LinealError, listed
from lineal.inference.derivatives import Sloped
from lineal.inference.distributions import inference_columns, t_critical
from lineal.inference.scoring import reduce_in_pieces
from lineal.keywords import Options
from lineal.record.made_up import FamilyValues
from lineal.record.new_data import open_new
from lineal.record.record import Record
from lineal.record.tables import estimable_figures, estimates_of, frame_of
from lineal.record.term_grid import Cell, Family, TermGrid
from lineal.summary.block import Block, Factor

if TYPE_CHECKING:
    import polars as pl

_PIECE_CELLS = 262_144
_PURPOSE = "An average slope"

# Weighted sums by cell. The key is a family's place, and the column that its numeric product is
# differentiated by, or None for the product itself.
Sums = Mapping[tuple[int, str | None], Mapping[Cell, float]]
# An effect's name, and the weight that it puts on each cell of some families.
Effect = tuple[str, list[tuple[Family, Mapping[Cell, float]]]]


@dataclass(frozen=True, slots=True)
class _Totals:
    weight: float
    sums: Sums

    def merge(self, other: _Totals) -> _Totals:
        sums = {key: defaultdict(float, own) for key, own in self.sums.items()}
        for key, own in other.sums.items():
            for cell, total in own.items():
                sums[key][cell] += total
        return _Totals(self.weight + other.weight, sums)


def average_slopes(
    record: Record, data: Any, weights: Any, options: Options, level: float
) -> pl.DataFrame:
    estimates, grid = estimates_of(record, _PURPOSE), TermGrid(record)
    # Missing flags are no inputs, and a very large category has no covariances.
    families = [
        family
        for family in grid.families
        if not any(piece.flag for piece in family.numbers)
        and estimates.covered[1:][list(family.terms.values())].all()
    ]
    totals = _totals(record, families, data, weights, options)
    effects = [
        *_number_effects(record.design, families, totals.sums),
        *_level_effects(record, grid, families, totals.sums),
    ]
    rows, empty = np.zeros((len(effects), 1 + len(record.layout.terms))), []
    for row, (_, parts) in zip(rows, effects, strict=True):
        for family, sums in parts:
            for cell in sums.keys() & family.terms.keys():
                row[1 + family.terms[cell]] += sums[cell] / totals.weight
        empty.append(any(sums.keys() - family.trained for family, sums in parts))
    df = estimates.known.test_df
    figures = estimable_figures(estimates, rows, np.array(empty, bool), _PURPOSE)
    names = np.array([name for name, _ in effects], str)
    return frame_of({"term": names, **inference_columns(*figures, df, t_critical(level, df))})


def _totals(
    record: Record, families: Sequence[Family], data: Any, weights: Any, options: Options
) -> _Totals:
    """The rows are read by a design whose terms are just the input columns."""
    design, training = record.design, record.training
    if weights is None and training.weight_type == "frequency":
        weights = training.weights_column
    categories = frozenset(design.category_columns)
    inputs = replace(design, formula=None, features=design.columns, categorical=categories)
    inputs = replace(inputs, flagged=())
    source = open_new(replace(record, design=inputs), data, None, weights, options, "predicting")
    work = partial(_of_block, replace(design, fills={}), inputs, families)
    totals = reduce_in_pieces(source, work, _Totals.merge, _PIECE_CELLS, width=1)
    if not totals.weight:
        raise LinealError("There are no rows to average over: each lacks a needed value.")
    return totals


class _WithSlope(FamilyValues):
    varied: str

    def number(self, name: str) -> Any:
        values = super().number(name)
        return Sloped(values, 1.0) if name == self.varied else values


def _of_block(design: Design, inputs: Design, families: Sequence[Family], block: Block) -> _Totals:
    columns, factors = iter(block.columns()), iter(block.factors)
    categories = {slot.owner: next(factors) for slot in inputs.slots if slot.categories}
    numbers = {
        slot.owner: np.asarray(next(columns), np.float64)
        for slot in inputs.slots
        if not slot.categories
    }
    weights = np.ones(len(block)) if block.weights is None else block.weights
    values, sums = FamilyValues(design, numbers, categories), {}
    sloped: dict[str, _WithSlope] = {}
    for place, family in enumerate(families):
        cells = values.cells(family, len(block))
        products: dict[str | None, Any] = {None: values.product(family)}
        for name in _inputs_of(design, family):
            if name not in sloped:
                sloped[name] = _WithSlope(design, numbers, categories)
                sloped[name].varied = name
            products[name] = getattr(sloped[name].product(family), "slopes", 0.0)
        for key, product in products.items():
            sums[place, key] = _by_cell(family, cells, weights * product)
    return _Totals(float(weights.sum()), sums)


def _by_cell(family: Family, cells: Factor, values: Floats) -> dict[Cell, float]:
    totals = np.bincount(cells.codes, values, len(cells.labels))
    if not np.isfinite(totals).all():
        raise LinealError(f"{listed([family.owner])} has no finite value or slope in some rows.")
    return {tuple(cells.labels[at]): float(totals[at]) for at in np.flatnonzero(totals).tolist()}


def _inputs_of(design: Design, family: Family) -> list[str]:
    """The numeric columns that the family's product depends on."""
    names = dict.fromkeys(name for piece in family.numbers for name in piece.part.columns)
    return [name for name in names if name in design.numeric_columns]


def _number_effects(design: Design, families: Sequence[Family], sums: Sums) -> Iterator[Effect]:
    parts = defaultdict(list)
    for place, family in enumerate(families):
        for name in _inputs_of(design, family):
            parts[name].append((family, sums[place, name]))
    yield from parts.items()


def _level_effects(
    record: Record, grid: TermGrid, families: Sequence[Family], sums: Sums
) -> Iterator[Effect]:
    references = record.layout.references()
    for name in dict.fromkeys(name for family in families for name in family.names):
        reference = references.get(name, grid.levels[name][0])
        holders = [(at, family) for at, family in enumerate(families) if name in family.names]
        pooled = [(own, _moved(sums[at, None], own, name, reference)) for at, own in holders]
        for level in grid.levels[name]:
            if level != reference:
                parts = [(own, _moved(cells, own, name, level)) for own, cells in pooled]
                less = [(own, {cell: -v for cell, v in cells.items()}) for own, cells in pooled]
                yield f"{name}[{level}]", [*parts, *less]


def _moved(sums: Mapping[Cell, float], family: Family, name: str, level: str) -> dict[Cell, float]:
    """The sums if every row had this level of that category."""
    at = family.names.index(name)
    moved: dict[Cell, float] = defaultdict(float)
    for cell, total in sums.items():
        moved[(*cell[:at], level, *cell[at + 1 :])] += total
    return moved
