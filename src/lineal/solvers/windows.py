"""The least-squares fit of the window that ends at each step, in time that ignores its length.

Each group's steps are cut into short runs. All the windows that end in one run share some whole
runs before it, whose state is merged once, by doubling. The kernel adds the steps at both ends.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.kernels.rotations import Rules, state_length
from lineal.kernels.windows import Runs, Steps, fit_runs, merge_states, summarise_runs
from lineal.summary.cells import ranges

_LONGEST_RUN = 60  # steps; the states of one run should stay in the processor's cache


@dataclass(frozen=True, slots=True)
class WindowFits:
    """NaN stands for what a window does not determine."""

    slopes: Floats  # terms × steps
    intercepts: Floats
    r2: Floats
    rows: Integers
    predictions: Floats  # one a row, from the window that ends at the step before its own


def fit_windows(
    steps: Steps, groups: Integers, window: int | None, rules: Rules, wait: int
) -> WindowFits:
    """`groups` has each group's first step, and then the count of steps.

    The first `wait` steps of each group get no fit.
    """
    size, count, lengths = len(steps.values), int(groups[-1]), np.diff(groups)
    reach = window if window and window < lengths.max() else 0  # otherwise no step ever leaves
    longest = max(_LONGEST_RUN, 2 * size)  # so that a state takes less memory than its rows
    length = reach // -(-reach // longest) if reach else longest

    counts = -(-lengths // length)
    group = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(group)) - (np.cumsum(counts) - counts)[group]
    first, group_end = groups[group] + rank * length, groups[group + 1]
    depth = np.minimum(rank, reach // length - 1) if reach else rank
    shares = depth > 0
    shared = _shared_states(steps, first[shares] - length, depth[shares], length)
    places = np.where(shares, np.cumsum(shares) - 1, -1)
    end = np.minimum(first + length, group_end)
    runs = Runs(first, end, groups[group], group_end, first - depth * length, places)

    figures, rows = np.empty((size + 1, count)), np.empty(count, np.int64)
    predictions = np.empty(len(steps.weights))

    def work(share: slice) -> None:
        own = Runs(*(column[share] for column in runs))
        if len(own.first):
            fit_runs(steps, own, shared, reach, rules, (figures, rows, predictions))

    list(threads.ordered_map(work, threads.shares(len(first), length * size**2 * (size + 8))))
    opening, starts = groups[:-1], steps.starts
    figures[:, ranges(opening, np.minimum(lengths, wait))] = np.nan
    waiting_rows = starts[opening + np.minimum(lengths, wait + 1)] - starts[opening]
    predictions[ranges(starts[opening], waiting_rows)] = np.nan
    return WindowFits(figures[:-2], figures[-2], figures[-1], rows, predictions)


def _shared_states(steps: Steps, first: Integers, depth: Integers, length: int) -> Floats:
    """For each run that starts at `first`, the state of the `depth` runs that end with it."""
    size, places = len(steps.values), np.arange(len(first))
    stretches = np.empty((len(first), state_length(size)))  # of `span` runs each

    def summarise(share: slice) -> None:
        summarise_runs(steps, first[share], length, stretches[share])

    list(threads.ordered_map(summarise, threads.shares(len(first), 4 * length * size**2)))
    if depth.max(initial=0) <= 1:
        return stretches
    # Each state takes its newest run, and then one stretch for each binary digit of the rest.
    states, taken, span = stretches.copy(), np.ones_like(depth), 1
    while span < depth.max():
        wanted = (depth - 1) & span > 0
        earlier = np.where(wanted, places - taken, -1)
        merge_states(states, stretches, earlier, np.power(steps.decay, length * taken))
        taken += span * wanted
        doubled = stretches.copy()
        earlier = np.where(depth > span, places - span, -1)
        fading = np.full(len(first), steps.decay ** (length * span))
        merge_states(doubled, stretches, earlier, fading)
        stretches, span = doubled, 2 * span
    return states
