"""Choosing a model's coordinates, from the least-squares fit of the same rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.solvers.every_level import EveryLevel
from lineal.solvers.exact import Solved
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.passes.coordinates import (
    Coordinates,
    EveryLevelCoordinates,
    LevelCoordinates,
    numeric_places,
    suits_an_array,
)
from lineal.summary.block import Layout
from lineal.summary.equations import Equations, Profile

FEW_TERMS, _FEW_CELLS, _FEW_LEVELS = 60, 1_000_000, 10
WORTH_A_VIEW = 200_000  # values
_HARMLESS_CANCELLATION = 300  # costs under three digits of sixteen


def choose_coordinates(
    system: Equations, fit: Solved, profile: Profile, intercept: bool
) -> Coordinates:
    """They leave out the terms that `fit` has found to be aliased."""
    layout, terms = profile.layout, len(profile.layout.terms)
    shift, used = np.zeros(1 + terms), np.ones(1 + terms, bool)
    shift[1 + system.terms] = fit.shift[1 : 1 + len(system.terms)]
    shift *= intercept
    used[0], used[1 + system.terms[fit.aliased]] = intercept, False
    mean = np.append(1, profile.x_mean) - shift
    spread = np.hypot(np.append(0, profile.x_spread), mean)
    common = layout, shift, spread, used
    if (factor := _separate_factor(system, profile, used)) is not None:
        kind: Callable[..., Coordinates] = LevelCoordinates
        if every := EveryLevel.of(system, profile, intercept):
            kind, used[1 + every.held] = partial(EveryLevelCoordinates, every=every), False
        levels = _level_places(layout, factor, used)
        scaling = _level_by_level(system, layout, spread, used, levels)
        return kind(*common, scaling, mean @ scaling, levels=len(levels), factor=factor)
    transform = fit.whitener * profile.weight**0.5
    in_place = not layout.levels and profile.rows * terms > WORTH_A_VIEW
    if in_place:
        cancellation = (np.abs(shift) + spread) @ np.abs(transform)
        in_place = cancellation.max(initial=0) < _HARMLESS_CANCELLATION
    return Coordinates(*common, transform, mean @ transform, bool(in_place))


def _separate_factor(system: Equations, profile: Profile, used: Booleans) -> int | None:
    """The factor to solve level by level, if that pays."""
    if system.eliminated:
        return system.eliminated[0]
    layout, rank = profile.layout, int(used.sum())
    sizes = [len(_level_places(layout, factor, used)) for factor in range(len(layout.levels))]
    is_small = len(used) <= FEW_TERMS and profile.rows * len(used) <= _FEW_CELLS
    if is_small or not any(sizes):
        return None
    is_minor = max(sizes) < max(rank / 3, _FEW_LEVELS)
    return None if is_minor and suits_an_array(rank, layout) else sizes.index(max(sizes))


def _level_places(layout: Layout, factor: int, used: Booleans) -> Integers:
    """The places among `[1, terms]` of a factor's levels that are used."""
    places = 1 + np.fromiter(layout.levels[factor].values(), np.intp)
    return np.sort(places[used[places] & (places > 0)])


def _level_by_level(
    system: Equations, layout: Layout, spread: Floats, used: Booleans, last: Integers
) -> Any:
    """A transform that orthogonalises the numeric columns, and only scales the levels.

    The levels at the places `last` become the last coordinates.
    """
    from scipy import sparse

    numeric = numeric_places(layout)[used[numeric_places(layout)]]
    levels = np.append(np.setdiff1d(np.flatnonzero(used), np.append(numeric, last)), last)
    summary = system.summary if used[0] else system.summary.shifted_to(0 * system.summary.shift)
    columns = np.searchsorted(np.append(0, 1 + system.terms), numeric)
    whitener = whitener_of(summary.products.high[np.ix_(columns, columns)] / summary.weight)
    whitener = np.diag(1 / spread[numeric]) if whitener is None else whitener
    unit = sparse.eye_array(len(used), format="csc")
    parts = unit[:, numeric] @ sparse.csc_array(whitener), unit[:, levels] * (1 / spread[levels])
    return sparse.hstack(parts, format="csr")
