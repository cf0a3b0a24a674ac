"""Adjusted means: the fitted value at each level, with all else held alike, as in R's emmeans.

Other categories are averaged with equal weight on their levels, and numbers sit at their means.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.design.levels import as_number
from lineal.design.named_levels import level_named
from lineal.design.slots import Piece
from lineal.errors import LinealError, listed, option, warn
from lineal.inference.distributions import inference_columns, t_critical, tukey
from lineal.inference.hypotheses import Estimates
from lineal.names import names_of
from lineal.record.made_up import FamilyValues, column_moments
from lineal.record.record import Record
from lineal.record.tables import estimable_figures, estimates_of, frame_of, free_name
from lineal.record.term_grid import Cell, Family, TermGrid

if TYPE_CHECKING:
    import polars as pl

_MOST_MEANS = 1_000
_MOST_PAIRED = 50
_PURPOSE = "An adjusted mean"


def adjusted_means(
    record: Record, by: str | Sequence[str], pairwise: bool, at: Mapping[str, Any], level: float
) -> pl.DataFrame:
    estimates, grid = estimates_of(record, _PURPOSE), TermGrid(record)
    names = _categories(grid, by, _MOST_PAIRED if pairwise else _MOST_MEANS)
    _check_settings(record, grid, names, at)
    fixed = dict(_levels_of_numbers(record, grid, names, at))
    fixed |= {name: {_level(grid, name, at[name]): 1.0} for name in at if name in grid.levels}
    values = {family: _value(record, family, at) for family in grid.families}
    cells = list(product(*(grid.levels[name] for name in names)))
    weights = [fixed | {n: {own: 1.0} for n, own in zip(names, c, strict=True)} for c in cells]
    rows = np.array([grid.row(values, own) for own in weights])
    empty = np.array([any(grid.has_empty_cells(f, own) for f in values) for own in weights])
    if pairwise:
        return _differences(estimates, cells, rows, empty, level)
    if record.layout.effects:
        figures = _beside_effects(record, estimates, rows, empty)
    else:
        rows[:, 0] = record.design.intercept
        if record.design.intercept and not estimates.covered[0]:
            raise LinealError(
                "Adjusted means have no standard errors beside a very large category. Their "
                f"differences do: use {option('pairwise', True)}."
            )
        figures = estimable_figures(estimates, rows, empty, _PURPOSE)
    df = estimates.known.test_df
    columns = inference_columns(*figures, df, t_critical(level, df))
    labels = zip(names, zip(*cells, strict=True), strict=True)
    return frame_of({free_name(name, columns): list(own) for name, own in labels} | columns)


def _beside_effects(
    record: Record, estimates: Estimates, rows: Floats, empty: Booleans
) -> tuple[Floats, Floats]:
    """Absorbed effects are mixed as in the training rows, so the fit passes through their mean."""
    profile, known = record.profile, estimates.known
    shown = len(record.layout.shown_terms)
    centre = np.zeros(rows.shape[1])
    centre[1 : 1 + shown] = profile.x_mean[:shown]
    shifts = rows - centre
    # A term that the effects explain is held at its mean, which rounding must not undo.
    shifts[np.abs(shifts) <= 1e-12 * np.abs(centre)] = 0
    shift, std_error = estimable_figures(estimates, shifts, empty, _PURPOSE)
    if known.meat_root is not None:
        warn(
            "Beside absorbed effects, adjusted means have only classical standard errors. Their "
            f"differences have every kind: use {option('pairwise', True)}."
        )
        return profile.y_mean + shift, np.full(len(rows), np.nan)
    # With classical errors, the target's mean is unrelated to the slopes.
    return profile.y_mean + shift, np.sqrt(std_error**2 + known.variance / profile.weight)


def _differences(
    estimates: Estimates, cells: Sequence[Cell], rows: Floats, empty: Booleans, level: float
) -> pl.DataFrame:
    pairs = np.array(list(combinations(range(len(cells)), 2)))
    left, right = pairs.T
    differences, empty = rows[left] - rows[right], empty[left] | empty[right]
    estimate, std_error = estimable_figures(estimates, differences, empty, "A difference of means")
    df, compared = estimates.known.test_df, np.unique(pairs[~np.isnan(estimate)])
    p_value, critical = tukey(estimate / std_error, len(compared), df, level)
    names = [f"{':'.join(cells[a])} - {':'.join(cells[b])}" for a, b in pairs]
    columns = inference_columns(estimate, std_error, df, critical)
    return frame_of({"pair": names, **columns, "p_value": p_value})


def _categories(grid: TermGrid, by: str | Sequence[str], most: int) -> Sequence[str]:
    names = list(dict.fromkeys(names_of(by)))
    if (unknown := [name for name in names if name not in grid.levels]) or not names:
        known = f"Its categories are {listed(grid.levels)}." if grid.levels else "It has none."
        raise LinealError(f"The model has no category {listed(unknown) or repr(by)}. {known}")
    count = math.prod(len(grid.levels[name]) for name in names)
    if not 2 <= count <= most:
        raise LinealError(f"{listed(names)} has {count:,} levels, and this needs 2 to {most:,}.")
    return names


def _check_settings(
    record: Record, grid: TermGrid, by: Sequence[str], at: Mapping[str, Any]
) -> None:
    if not isinstance(at, Mapping):
        raise LinealError(f"{option('at')} takes a value for each column, such as {{'age': 40}}.")
    pieces = [piece for family in grid.families for piece in family.numbers]
    numbers = set(_columns([*pieces, *_made_from_numbers(record, grid)]))
    free = [name for name in (*grid.levels, *sorted(numbers)) if name not in by]
    for name, value in at.items():
        if name not in free:
            raise LinealError(f"{option('at')} cannot set {name!r}. It can set {listed(free)}.")
        if name in numbers and as_number(str(value)) is None:
            raise LinealError(f"{option('at')} needs a number for {name!r}, not {value!r}.")


def _level(grid: TermGrid, name: str, value: object) -> str:
    if level := level_named(str(value), grid.levels[name]):
        return level
    raise LinealError(f"{value!r} is no level of {name!r}. Those are {listed(grid.levels[name])}.")


def _columns(pieces: Sequence[Piece]) -> list[str]:
    return list(dict.fromkeys(name for piece in pieces for name in piece.part.columns))


def _made_from_numbers(record: Record, grid: TermGrid) -> list[Piece]:
    """The categories such as `cut(x, ...)` and `I(x > 5)`. Those of dates have no typical level."""
    design = record.design
    pieces = {piece.part: piece for family in grid.families for piece in family.categories}
    numbers = {name for name in design.numeric_columns if design.kinds[name] != "date"}
    numbers -= set(design.category_columns)
    return [piece for piece in pieces.values() if set(piece.part.columns) <= numbers]


def _levels_of_numbers(
    record: Record, grid: TermGrid, by: Sequence[str], at: Mapping[str, Any]
) -> Iterator[tuple[str, Mapping[str, float]]]:
    """Such a category takes the level at which its numbers are held."""
    for piece in _made_from_numbers(record, grid):
        if piece.part.name not in (*by, *at):
            factor = _held_values(record, _columns([piece]), at).levels(piece)
            counts = Counter(str(factor.labels[code]) for code in factor.codes)
            yield piece.part.name, {level: n / counts.total() for level, n in counts.items()}


def _held_values(record: Record, names: Sequence[str], at: Mapping[str, Any]) -> FamilyValues:
    """On a row for each combination of the values that these columns are held at."""
    held = [[float(at[name])] if name in at else _held_at(record, name) for name in names]
    columns = np.array(list(product(*held)), np.float64).T
    return FamilyValues(record.design, dict(zip(names, columns, strict=True)), {})


def _value(record: Record, family: Family, at: Mapping[str, Any]) -> float:
    """The family's numeric product, averaged over the values that its columns are held at."""
    if any(piece.flag for piece in family.numbers):
        return 0.0
    names = _columns(family.numbers)
    value = float(np.mean(_held_values(record, names, at).product(family)))
    if not math.isfinite(value):
        raise LinealError(
            f"{family.owner!r} has no value where {listed(names)} is held. Choose another value "
            f"with {option('at')}."
        )
    return value


def _held_at(record: Record, name: str) -> list[float]:
    """The column's mean. An indicator such as 0 or 1 is averaged as a category's levels are."""
    design, training = record.design, record.training
    if moments := column_moments(record, name):
        mean, spread = moments
        low = math.floor(mean)
        # Whole numbers have this variance only if they are all `low` or `low + 1`.
        if spread > 0 and math.isclose(spread**2, (mean - low) * (low + 1 - mean), rel_tol=1e-9):
            return [low, low + 1]
        if not training.weighted or training.weight_type == "frequency":
            return [mean]
    if name not in design.means or name in design.category_columns:
        raise LinealError(f"The model holds no mean of {name!r}. Give a value with {option('at')}.")
    return [design.means[name]]
