"""One least-squares fit for each row, from the rows up to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import DOUBLE_ROUNDING, SINGLE_ROUNDING, Booleans, Floats, Integers
from lineal.data.timeline import Timeline
from lineal.design.design import Design
from lineal.design.layout import slot_of_each_term
from lineal.errors import LinealError, counted, listed, option, warn
from lineal.fitting.exact import check_sizes
from lineal.kernels.compiler import require_compiler
from lineal.kernels.rotations import Rules
from lineal.kernels.windows import Steps
from lineal.record.tables import INTERCEPT, frame_of
from lineal.solvers.windows import fit_windows
from lineal.summary.block import NotFinite

_OWN_COLUMNS = ("rows", "r2", "prediction")
_LARGEST = 1e130

# A term is aliased if the others leave less than this share of its variance.
_ROTATION_NOISE = 1e-24
# Under decay, what tells a term from the others may lie only in rows that have all but faded. Its
# coefficient is then off by 1e-16 over that share. Levels, which add up to one, meet this often.
_FADED_NUMBER, _FADED_LEVEL = 1e-12, 1e-7


@dataclass(frozen=True, slots=True)
class Window:
    window: int | None
    half_life: float | None
    min_rows: int | None

    def check(self, design: Design, timed: bool) -> None:
        """Refuse what no window could fit, or could fit only with a look at later rows."""
        if self.window and self.half_life:
            raise LinealError(f"{option('window')} cannot be used with {option('half_life')}.")
        if design.formula and design.formula.has_bar:
            raise LinealError(
                "A rolling fit takes no formula with '|'. Write an effect as a term, such as "
                f"C(firm), or fit each group apart with {option('by')}."
            )
        if parts := design.learning_parts:
            raise LinealError(
                f"{listed(part.name for part in parts)} would learn from later rows, which a "
                "rolling fit must not see. Use poly(x, 2, raw=True), cut, clip or arithmetic."
            )
        if self.window and not timed and self.window < (self.min_rows or 0):
            raise LinealError(f"{option('min_rows')} cannot be more than {option('window')}.")


def fit_each_window(line: Timeline, design: Design, window: Window) -> pl.DataFrame:
    """A row for each of the table's: the coefficients, then `_OWN_COLUMNS`."""
    require_compiler()
    names = [line.layout.terms[term] for term in line.terms]
    if clashes := set(names) & {INTERCEPT, *_OWN_COLUMNS}:
        raise LinealError(f"The result has a column {listed(clashes)} of its own. Rename yours.")
    _check_magnitudes(line, [*names, design.target])
    order, starts, groups = _arrange(line)
    steps = Steps(
        _reordered(line.values, order),
        _relative(line.weights if order is None else line.weights[order]),
        starts,
        0.5 ** (1 / float(window.half_life)) if window.half_life else 1.0,
    )
    rules = _rules(line, design, window)
    length = window.window and min(int(window.window), len(starts))
    fits = fit_windows(
        steps, groups, length, rules, length - 1 if length and not window.min_rows else 0
    )

    # For each row of the table: its place among the ordered rows, and its step.
    place = step = None if order is None else _inverse(order)
    if len(starts) <= len(line.weights):
        step = _in_order(np.repeat(np.arange(len(starts) - 1), np.diff(starts)), place)
    predictions = _in_order(fits.predictions, place)
    predictions[~line.predictable] = np.nan
    if design.transforms_target:
        predictions = design.to_original_scale(predictions)
    slopes = dict(zip(names, fits.slopes, strict=True))
    columns = {INTERCEPT: fits.intercepts} if design.intercept else {}
    columns |= {name: slopes[name] for name in line.layout.terms}
    figures: dict[str, Any] = columns | {"rows": fits.rows, "r2": fits.r2}
    ordered = threads.ordered_map(lambda values: _in_order(values, step), figures.values())
    table = frame_of(dict(zip(figures, ordered, strict=True)) | {"prediction": predictions})
    if all(table[name].null_count() == table.height for name in columns):
        warn(
            f"No window gave a fit: the largest has {counted(int(fits.rows.max()), 'usable row')}. "
            f"See {option('window')} and {option('min_rows')}."
        )
    return table


def _rules(line: Timeline, design: Design, window: Window) -> Rules:
    slots = [slot for slot, _ in slot_of_each_term(design.slots, line.layout)]
    in_blocks = sorted(design.slots, key=lambda slot: bool(slot.categories))
    rounded = [slot for slot, own in zip(in_blocks, design.single_precision, strict=True) if own]
    is_level = np.array([bool(slots[term].categories) for term in line.terms], bool)
    single = np.array([slots[term] in rounded for term in line.terms], bool)
    stored = np.where(single, SINGLE_ROUNDING, DOUBLE_ROUNDING) ** 2
    faded = np.where(is_level, _FADED_LEVEL, _FADED_NUMBER)
    spread = np.maximum(stored, faded if window.half_life else _ROTATION_NOISE)
    # Levels are not counted, or one that comes late would decide about the rows before it.
    least = window.min_rows or max(design.intercept + len(line.layout.numbers), 1)
    return Rules(design.intercept, min(int(least), 2**53), stored, spread, is_level)


def _arrange(line: Timeline) -> tuple[Integers | None, Integers, Integers]:
    """The rows' order, unless they have it; each step's first row; and each group's first step."""
    rows, order = len(line.weights), None
    keys = {"group": line.groups, "time": line.times}
    sides = pl.DataFrame({name: key for name, key in keys.items() if key is not None})
    if not all(column.is_sorted() for column in sides):
        chosen = pl.arg_sort_by(sides.columns, maintain_order=True)
        order = sides.select(chosen).to_series().to_numpy().astype(np.intp)
    if line.groups is None and line.times is None:
        return None, np.arange(rows + 1), np.array([0, rows])
    new_group = _changes(line.groups, order, rows)
    if line.times is None:
        return order, np.arange(rows + 1), np.flatnonzero(new_group)
    starts = np.flatnonzero(new_group | _changes(line.times, order, rows))
    return order, starts, np.flatnonzero(new_group[starts])


def _changes(key: Any, order: Integers | None, rows: int) -> Booleans:
    """Whether each row differs from the one before it. Both ends of the table count as changes."""
    changes = np.zeros(rows + 1, bool)
    changes[[0, -1]] = True
    if key is not None:
        key = _in_order(key, order)
        changes[1:-1] = key[1:] != key[:-1]
    return changes


def _in_order(values: Any, order: Integers | None) -> Any:
    return values if order is None else values.take(order)


def _reordered(values: Floats, order: Integers | None) -> Floats:
    """Reorder each column where it lies, which spares a second copy of the table."""

    def reorder(column: Floats) -> None:
        column[:] = _in_order(column, order)

    if order is not None:
        list(threads.ordered_map(reorder, values))
    return values


def _inverse(order: Integers) -> Integers:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def _relative(weights: Floats) -> Floats:
    """Weights near 1, so that the sums stay in range. A power of four changes no rounding."""
    exponent = int(np.frexp(weights.max())[1]) // 2 * 2
    return np.ldexp(weights, -exponent) if exponent else weights


def _check_magnitudes(line: Timeline, names: list[str]) -> None:
    sizes = np.array(list(threads.ordered_map(lambda own: max(own.max(), -own.min()), line.values)))
    if sizes.max() > _LARGEST:
        raise NotFinite
    check_sizes(sizes, names)
