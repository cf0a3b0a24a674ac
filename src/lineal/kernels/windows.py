"""The fits of moving windows, with one run of steps in each lane.

No row is ever taken out of a state. A window is the merge of two: its oldest steps, which were
added backwards, and all the others, which were added forwards.
"""

from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel
from lineal.kernels.lanes import WIDTH, if_above, load, store
from lineal.kernels.rotations import (
    Answer,
    Rules,
    add_point,
    copy_state,
    fade,
    merge,
    predict,
    solve,
    state_length,
)


class Steps(NamedTuple):
    """Rows in order of group and time. A step is the rows of one time."""

    values: Floats  # columns × rows, with the target last
    weights: Floats  # 0 for a row that is not fitted
    starts: Integers  # each step's first row, and then the count of rows
    decay: float  # what each step leaves of the earlier weights


class Runs(NamedTuple):
    """Runs of steps, each within one group."""

    first: Integers
    end: Integers
    group_first: Integers
    group_end: Integers
    # The steps from `shared_first` up to `first` are in every window that ends in the run.
    shared_first: Integers
    shared_state: Integers  # the place of their state, or -1 if there are none


class _Reader(NamedTuple):
    """Room for one step of each lane."""

    firsts: Integers
    counts: Integers
    row: Floats
    weights: Floats
    empty: Floats  # the state of no rows


@kernel()
def _lanes(rows: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(rows * WIDTH + 8)
    skip = -np.int64(spare.ctypes.data // 8) % 8
    return spare[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@kernel()
def _reader(size: int) -> _Reader:
    firsts, counts = np.zeros(WIDTH, np.int64), np.zeros(WIDTH, np.int64)
    return _Reader(firsts, counts, _lanes(size), _lanes(1), _lanes(state_length(size)))


@kernel(allocates=False)
def _seek(reader: _Reader, starts: Integers, base: Integers, shift: int, bounds: Any) -> int:
    """Turn each lane to step `base + shift`, if that is in its bounds. Gives the most rows."""
    most = 0
    for lane in range(WIDTH):
        count = 0
        if lane < len(base) and bounds[0][lane] <= base[lane] + shift < bounds[1][lane]:
            step = np.uint64(base[lane] + shift)
            reader.firsts[lane] = starts[step]
            count = starts[step + np.uint64(1)] - starts[step]
        reader.counts[lane] = count
        most = max(most, count)
    return most


@kernel(allocates=False)
def _read(reader: _Reader, steps: Steps, turn: int) -> None:
    """A lane that has run out of rows gets any row, with no weight."""
    for lane in range(WIDTH):
        has_row = turn < reader.counts[lane]
        place = np.uint64(reader.firsts[lane] + turn if has_row else 0)
        reader.weights[0, lane] = steps.weights[place] if has_row else 0.0
        for j in range(len(reader.row)):
            reader.row[j, lane] = steps.values[j, place]


@kernel(allocates=False)
def _add_step(state: Floats, reader: _Reader, steps: Steps, most: int) -> None:
    if steps.decay < 1:
        fade(state, len(reader.row), steps.decay)
    for turn in range(most):
        _read(reader, steps, turn)
        weight = load(reader.weights, 0)
        add_point(state, reader.row, reader.empty, weight, if_above(weight, 0.0, 1.0, 0.0))


@kernel(allocates=False)
def _fetch(state: Floats, states: Floats, places: Integers) -> None:
    for lane in range(WIDTH):
        present = lane < len(places) and places[lane] >= 0
        for entry in range(len(state)):
            state[entry, lane] = states[places[lane], entry] if present else 0.0


@kernel(allocates=False)
def _put(state: Floats, states: Floats) -> None:
    for lane in range(len(states)):
        for entry in range(len(state)):
            states[lane, entry] = state[entry, lane]


@kernel()
def summarise_runs(steps: Steps, first: Integers, length: int, states: Floats) -> None:
    """Set each row of `states` from the `length` steps that start at its `first`."""
    size = len(steps.values)
    state, reader = _lanes(state_length(size)), _reader(size)
    for start in range(0, len(first), WIDTH):
        own = first[start : start + WIDTH]
        bounds = own, own + length
        copy_state(reader.empty, 0, state, 0, size)
        for shift in range(length):
            _add_step(state, reader, steps, _seek(reader, steps.starts, own, shift, bounds))
        _put(state, states[start : start + WIDTH])


@kernel()
def merge_states(later: Floats, states: Floats, earlier: Integers, fading: Floats) -> None:
    """Add to each row of `later` the row of `states` that `earlier` names, times its `fading`."""
    size = int(np.sqrt(later.shape[1])) - 1
    state, other, row = _lanes(state_length(size)), _lanes(state_length(size)), _lanes(size)
    places = np.arange(len(later))
    for start in range(0, len(later), WIDTH):
        _fetch(state, later, places[start : start + WIDTH])
        _fetch(other, states, earlier[start : start + WIDTH])
        for lane, factor in enumerate(fading[start : start + WIDTH]):
            row[0, lane] = factor
        fade(other, size, load(row, 0))
        merge(state, other, row)
        _put(state, later[start : start + WIDTH])


@kernel()
def fit_runs(
    steps: Steps, runs: Runs, shared: Floats, window: int, rules: Rules, results: Any
) -> None:
    """Fit the window that ends at each step of the runs. A `window` of 0 has no oldest step.

    The results are a matrix with a column for each step, which holds the terms, the intercept and
    R²; the count of rows for each step; and a prediction for each row.
    """
    size, longest = len(steps.values), (runs.end - runs.first).max()
    length, reader = state_length(size), _reader(size)
    oldest, newest, whole = _lanes(length * longest * (window > 0)), _lanes(length), _lanes(length)
    parts = _lanes(size * (size + 6)).reshape(size + 6, size, WIDTH)
    leftovers = parts[6:].reshape(size * size, WIDTH)
    answer = Answer(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], leftovers)
    figures = _lanes(size + 2)
    for start in range(0, len(runs.first), WIDTH):
        own = slice(start, start + WIDTH)
        first, end = runs.first[own], runs.end[own]
        before, within = (runs.group_first[own], runs.shared_first[own]), (first, end)
        following = first, np.minimum(end + 1, runs.group_end[own])
        count = (end - first).max()
        if window:
            copy_state(reader.empty, 0, whole, 0, size)
            # The window that ends at step `first + place` starts at `first + place + 1 - window`.
            reach = ((window - 1 - first + before[1]) * (before[1] > before[0])).max()
            for place in range(max(count, reach) - 1, -1, -1):
                most = _seek(reader, steps.starts, first, place + 1 - window, before)
                _add_step(whole, reader, steps, most)
                if place < count:
                    copy_state(whole, 0, oldest, place * length, size)
        _fetch(newest, shared, runs.shared_state[own])
        for place in range(count):
            _add_step(newest, reader, steps, _seek(reader, steps.starts, first, place, within))
            copy_state(newest, 0, whole, 0, size)
            if window:
                merge(whole, oldest[place * length : (place + 1) * length], reader.row)
            store(figures, size, solve(whole, rules, answer, reader.row))
            store(figures, size + 1, load(whole, length - 1))
            _write_fits(answer, figures, within, place, results)
            for turn in range(_seek(reader, steps.starts, first, place + 1, following)):
                _read(reader, steps, turn)
                store(figures, 0, predict(whole, rules, answer, reader.row))
                for lane in range(WIDTH):
                    if turn < reader.counts[lane]:
                        results[2][reader.firsts[lane] + turn] = figures[0, lane]


@kernel(allocates=False)
def _write_fits(answer: Answer, figures: Floats, bounds: Any, place: int, results: Any) -> None:
    size = len(answer.coef)
    for j in range(size):
        store(figures, j, if_above(load(answer.hidden, j), 0.0, np.nan, load(answer.coef, j)))
    for lane in range(len(bounds[0])):
        if bounds[0][lane] + place < bounds[1][lane]:
            step = np.uint64(bounds[0][lane] + place)
            for j in range(size + 1):
                results[0][j, step] = figures[j, lane]
            results[1][step] = figures[size + 1, lane]
