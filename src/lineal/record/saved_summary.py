"""The summary of the training rows, as an updatable model file holds it."""

from __future__ import annotations

from dataclasses import asdict
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.checking import require, typed
from lineal.record.saved_values import Document, read_floats, read_indices, read_label, read_number
from lineal.summary.adding import Pairs
from lineal.summary.block import Layout
from lineal.summary.levels import Levels, starts_of
from lineal.summary.summary import Summary
from lineal.summary.twofold import Twofold


def write_summary(summary: Summary) -> dict[str, Any]:
    return {
        "rows": summary.rows,
        "precise": summary.precise,
        "log_weights": summary.log_weights,
        "shift": summary.shift,
        "noise": summary.noise,
        "products": asdict(summary.products),
        **(_write_levels(summary.levels) if summary.labels else {"levels": [], "crossings": []}),
    }


def _write_levels(levels: Levels) -> dict[str, Any]:
    """A file has an entry for each factor, and one for each pair of factors."""
    starts, pairs, factors, crossings = levels.starts, levels.pairs, [], []
    for labels, plain, ends in zip(levels.labels, levels.plain, pairwise(starts), strict=True):
        own = slice(*ends)
        sums = {"squares": asdict(levels.squares[own]), "sums": asdict(levels.sums[own])}
        factors.append({"labels": labels, "weights": levels.weights[own], **sums, "plain": plain})
    left, right = np.searchsorted(starts, [pairs.left, pairs.right], side="right") - 1
    for i, j in combinations(range(len(factors)), 2):
        found = pairs.where(np.flatnonzero((left == i) & (right == j)))
        places = {"left": found.left - starts[i], "right": found.right - starts[j]}
        crossings.append({"factors": (i, j), **places, "sums": asdict(found.sums)})
    return {"levels": factors, "crossings": crossings}


def read_summary(saved: Document, layout: Layout) -> Summary:
    size = len(layout.numbers) + 2
    shift = read_floats(saved["shift"], size)
    return Summary(
        typed(saved["rows"], int),
        1,
        shift,
        _twofold(saved["products"], size, size),
        read_floats(saved["noise"], size),
        typed(saved["precise"], bool),
        read_number(saved["log_weights"]),
        level_parts=(_read_levels(saved, layout, shift),) if layout.levels else (),
    )


def _read_levels(saved: Document, layout: Layout, shift: Floats) -> Levels:
    labels = [[read_label(label) for label in own["labels"]] for own in saved["levels"]]
    require([*map(sorted, labels)] == [*map(sorted, layout.levels)], "the summary's levels")
    starts, pairs = starts_of(labels), []
    weights, squares = np.zeros(starts[-1]), Twofold.zeros(starts[-1])
    sums = Twofold.zeros(starts[-1], len(shift))
    for own, (start, end) in zip(saved["levels"], pairwise(starts), strict=True):
        weights[start:end] = read_floats(own["weights"], end - start)
        squares[start:end] = _twofold(own["squares"], end - start)
        sums[start:end] = _twofold(own["sums"], end - start, len(shift))
    crossed = [tuple(own["factors"]) for own in saved["crossings"]]
    require(crossed == [*combinations(range(len(labels)), 2)], "the summary's crossings")
    for own, (i, j) in zip(saved["crossings"], crossed, strict=True):
        left = read_indices(own["left"], len(labels[i]))
        right = read_indices(own["right"], len(labels[j])).reshape(len(left))
        pairs.append(Pairs(starts[i] + left, starts[j] + right, _twofold(own["sums"], len(left))))
    plain = [typed(own["plain"], bool) for own in saved["levels"]]
    return Levels(labels, plain, shift, weights, squares, sums, Pairs.chained(pairs))


def _twofold(saved: Document, *shape: int) -> Twofold:
    return Twofold(read_floats(saved["high"], *shape), read_floats(saved["low"], *shape))
