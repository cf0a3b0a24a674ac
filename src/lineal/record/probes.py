"""Made-up rows on which two models' terms can be compared, since a model holds no rows.

Every trained level and combination of levels occurs, beside numbers like those of the data.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.design.levels import as_number
from lineal.formula import Column
from lineal.record.made_up import Columns, block_of, slot_values
from lineal.record.record import Record
from lineal.record.term_grid import TermGrid, category_names
from lineal.summary.block import Factor

_ROWS_FOR_EACH_TERM = 6
_SPARE_ROWS = 400
_GAP_SHARE = 0.2
_TRUTHS = {"false": 0.0, "true": 1.0}


def probe_columns(records: Sequence[Record], varied: Collection[str], terms: int) -> Columns:
    """Enough rows to tell so many terms apart. Categories that are not `varied` keep one level."""
    random = np.random.default_rng(0)
    count = _SPARE_ROWS + _ROWS_FOR_EACH_TERM * terms
    categories = _categories(records, varied, count, random)
    numbers = {}
    for name in dict.fromkeys(own for record in records for own in record.design.numeric_columns):
        if factor := categories.get(name):
            values = [_TRUTHS.get(str(level), as_number(str(level))) for level in factor.labels]
            numbers[name] = np.array(values, np.float64)[factor.codes]
        else:
            numbers[name] = _numbers(records, name, count, random)
    return Columns(count, numbers, categories)


def term_values(record: Record, columns: Columns, terms: Sequence[int]) -> Floats:
    """Rows × these terms, of which -1 is the intercept. A row of an untrained level is NaN."""
    block, predictor = block_of(record.design, columns), record.predictor
    place = np.full(len(predictor.coef) + 3, len(terms))  # the last column takes all the others
    place[1 + np.array(terms, np.intp)] = np.arange(len(terms))
    values, rows = np.zeros((columns.count, len(terms) + 1)), np.arange(columns.count)
    values[:, place[0]] = 1
    numbers, index = iter(record.layout.numbers), 0
    for product, factor in slot_values(record.design, block).values():
        if factor is None:
            values[:, place[1 + next(numbers)]] = product
        else:
            own = predictor.terms_of(index, factor.labels)[factor.codes]
            values[rows, np.where(own < 0, len(terms), place[1 + own])] = product
            index += 1
    values[predictor.unseen_rows(block)] = np.nan
    return values[:, :-1]


def _categories(
    records: Sequence[Record], varied: Collection[str], count: int, random: np.random.Generator
) -> dict[str, Factor]:
    levels = {name: own for record in records for name, own in TermGrid(record).levels.items()}
    codes: dict[str, Integers] = {name: np.zeros(count, np.intp) for name in levels}
    factors = [
        (category_names(slot), list(cells))
        for record in records
        for slot, cells in zip(
            [slot for slot in record.design.slots if slot.categories],
            record.layout.levels,
            strict=True,
        )
    ]
    # Crossed categories come last, so that rows get the combinations that were trained.
    for names, cells in sorted(factors, key=lambda factor: len(factor[0])):
        chosen = random.permutation(count) % (len(cells) if set(names) & {*varied} else 1)
        for at, name in enumerate(names):
            place = {level: code for code, level in enumerate(levels[name])}
            own = [place.get(cell if isinstance(cell, str) else cell[at], 0) for cell in cells]
            codes[name] = np.array(own)[chosen]
    return {name: Factor(codes[name], levels[name]) for name in levels}


def _numbers(
    records: Sequence[Record], name: str, count: int, random: np.random.Generator
) -> Floats:
    if any(record.design.kinds.get(name) == "boolean" for record in records):
        values = random.integers(0, 2, count).astype(np.float64)
    elif bounds := next(filter(None, (_bounds(record, name) for record in records)), None):
        values = random.uniform(*bounds, count)
    else:
        values = 10 ** random.uniform(-2, 4, count)
    if any(name in record.design.flagged for record in records):
        values[random.random(count) < _GAP_SHARE] = math.nan
    return values


def _bounds(record: Record, name: str) -> tuple[float, float] | None:
    """Where the column's training values lie, if the model can tell."""
    design, profile, found = record.design, record.profile, []
    numeric = [slot for slot in design.slots if not slot.categories]
    for slot, term in zip(numeric, record.layout.numbers, strict=True):
        if [(piece.part, piece.flag) for piece in slot.pieces] == [(Column(name), False)]:
            found.append((profile.x_mean[term], profile.x_spread[term]))
    for poly in design.orthogonal_polys:
        if poly.argument.is_column and poly.columns == (name,):
            found.append((design.bases[poly.name].center, design.bases[poly.name].off_diagonal[0]))
    return next(((mean - 3 * spread, mean + 3 * spread) for mean, spread in found), None)
