"""Every row of a table as dense columns, with what puts the rows in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Booleans, Floats, Integers
from lineal.data.encoding import TableSource, read_new
from lineal.data.gathering import joined
from lineal.data.reading import Reading
from lineal.data.source import Roles
from lineal.data.table import Table
from lineal.design.design import Design
from lineal.errors import LinealError, counted, option
from lineal.summary.block import REFERENCE, Block, Layout
from lineal.summary.grouped import GROUP
from lineal.summary.levels import match_labels, seen_levels

MAX_TERMS = 100
MAX_CELLS = 200_000_000  # rows × terms

_UNSEEN = -2  # in place of a term, for a level that no fitted row has


@dataclass(frozen=True, slots=True)
class Timeline:
    """The rows in the table's order, with those that cannot be fitted."""

    layout: Layout
    terms: Integers  # the layout's index of each column but the last, in order of precedence
    values: Floats  # columns × rows, with the target last and 0 for what is missing
    weights: Floats  # 0 for a row that is not fitted
    predictable: Booleans  # whether a row has all its terms
    groups: Integers | None
    times: Floats | None


def read_timeline(source: TableSource, table: Table, reading: Reading) -> Timeline:
    """The source must be of this table, which is read again if some rows cannot be fitted."""
    _check_size(table.rows or 0, sum(not slot.categories for slot in source.design.slots))
    fitted = source.reduce(_checked_block, _checked_blocks)
    design, roles, rows = source.design, source.origin.roles, source.census.rows
    factors = zip(*(block.factors for block in fitted), strict=True)
    labels = [match_labels([factor.labels for factor in parts])[0] for parts in factors]
    layout = design.layout(labels)
    _check_size(rows, len(layout.terms))
    readable = placed = fitted
    if sum(map(len, fitted)) < rows:
        # Such a row still takes its place in a window, and gets a prediction if it can have one.
        readable = read_new(design.trained(labels), table, reading).map(_with_seen_levels)
        if roles.keys or roles.time:
            sides = Roles(keys=roles.keys, time=roles.time)
            placed = read_new(_without_terms(design), table, reading, roles=sides).map(_only_sides)

    terms = np.argsort(layout.precedence or [0] * len(layout.terms), kind="stable")
    values, weights = np.zeros((len(terms) + 1, rows)), np.zeros(rows)
    predictable = np.zeros(rows, bool)
    for block in fitted:
        values[-1, _places(block)] = block.targets[:, 0]
        weights[_places(block)] = 1 if block.weights is None else block.weights
    fill = partial(_fill, values, predictable, layout, np.argsort(terms))
    list(threads.ordered_map(fill, [piece for own in readable for piece in own.pieces(250_000)]))
    if not (roles.keys or roles.time):
        return Timeline(layout, terms, values, weights, predictable, None, None)
    whole = joined([_only_sides(block) for block in placed])
    groups = whole.keys[GROUP].codes if roles.keys else None
    times = whole.times
    if roles.time and times is not None:
        times = _with_exact_ties(times, table, roles.time)
    return Timeline(layout, terms, values, weights, predictable, groups, times)


def _with_exact_ties(times: Floats, table: Table, name: str) -> Floats:
    """Numbers in the order of the times, which are equal only where the times are.

    A float cannot tell apart nanoseconds, or integers of 19 digits. Such rows would share a window,
    and so the fit of each would see the later ones.
    """
    distinct = pl.Series(times).n_unique()
    if distinct == len(times):
        return times
    exact = pl.concat([_as_integers(frame[name]) for frame in table.frames([name])])
    keys = pl.DataFrame({"rounded": times, "exact": exact})
    if exact.null_count() or keys.n_unique() == distinct:
        return times
    return keys.to_struct().rank("dense").to_numpy().astype(np.float64)


def _as_integers(cells: pl.Series) -> pl.Series:
    """Whole numbers as they are, and times in their smallest unit. Other text gives nulls."""
    if cells.dtype != pl.String:
        return cells.to_physical().cast(pl.Int64, strict=False)
    # The part of a second is enough to order two times that are all but equal.
    nanoseconds = cells.str.extract(r":\d\d\.(\d{1,9})").fill_null("").str.pad_end(9, "0")
    digits = nanoseconds.zip_with(cells.str.contains(":"), cells.str.strip_chars())
    return digits.cast(pl.Int64, strict=False)


def _fill(
    values: Floats, predictable: Booleans, layout: Layout, columns: Integers, block: Block
) -> None:
    places = _places(block)
    predictable[places] = True
    for term, column in zip(layout.numbers, block.columns(), strict=False):
        values[columns[term], places] = column
    for factor, known in zip(block.factors, layout.levels, strict=True):
        terms = np.array([known.get(label, _UNSEEN) for label in factor.labels], int)[factor.codes]
        positions, own = block.position_array(), terms > REFERENCE
        cells = 1 if factor.values is None else factor.values[own]
        values[columns[terms[own]], positions[own]] = cells
        predictable[positions[terms == _UNSEEN]] = False


def _places(block: Block) -> slice | Integers:
    places = block.positions
    return slice(places.start, places.stop) if isinstance(places, range) else places


def _without_terms(design: Design) -> Design:
    return replace(design, formula=None, features=(), kinds={})


def _only_sides(block: Block) -> Block:
    return replace(block, numbers=(), targets=block.targets[:, :0], weights=None, factors=())


def _with_seen_levels(block: Block) -> Block:
    return replace(block, factors=tuple(map(seen_levels, block.factors)))


def _checked_block(block: Block) -> list[Block]:
    return _checked_blocks([], [_with_seen_levels(block)])


def _checked_blocks(earlier: Sequence[Block], later: Sequence[Block]) -> list[Block]:
    """Stop reading a table as soon as it is sure to be too large."""
    blocks, last = [*earlier, *later], later[-1]
    levels = sum(len(factor.labels) - 1 for factor in last.factors if factor.values is None)
    _check_size(sum(map(len, blocks)), last.width + levels)
    return blocks


def _check_size(rows: int, terms: int) -> None:
    if terms > MAX_TERMS:
        raise LinealError(
            f"A rolling fit takes up to {MAX_TERMS} terms, and this one has {terms:,} or more. "
            f"Leave columns out with {option('exclude')}, or fit the levels of a large category "
            f"apart with {option('by')}."
        )
    if rows * (terms + 1) > MAX_CELLS:
        raise LinealError(
            f"A rolling fit is made in memory, and {counted(rows, 'row')} of "
            f"{counted(terms + 1, 'column')} pass its limit of {MAX_CELLS:,} cells. "
            "Fit a part of the table at a time."
        )
