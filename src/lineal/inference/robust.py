"""Sandwich covariances, from one more pass, with statsmodels' small-sample factors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.errors import LinealError, option
from lineal.inference.rows import FULL_LEVERAGE, RowModel
from lineal.inference.scoring import reduce_in_pieces
from lineal.inference.uncertainty import Uncertainty
from lineal.summary.block import MISSING, Block, Label
from lineal.summary.levels import seen_levels

_LEVERAGE_POWER = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
_CLUSTER_ROWS = 262_144


def heteroskedastic(source: Source, model: RowModel, kind: str) -> tuple[Uncertainty, int]:
    """HC0 to HC3, and the count of rows of leverage 1, whose zero residuals add nothing."""
    known = model.uncertainty
    assert known is not None
    meat, alone = model.reduce(source, partial(_meat, _LEVERAGE_POWER[kind]), _add_pairs)
    if kind == "HC1":
        meat *= 1 + known.rank / known.residual_df
    return replace(known, meat_root=_root(meat)), alone


def clustered(source: Source, model: RowModel) -> tuple[Uncertainty, int]:
    """Errors that allow any correlation within a cluster, and the count of clusters."""
    known = model.uncertainty
    assert known is not None
    parts = reduce_in_pieces(source, partial(_scores, model), _join, cells=_CLUSTER_ROWS, width=0)
    by_cluster = _compact(parts)
    if MISSING in by_cluster.labels:
        raise LinealError(f"Some rows have no value for {option('cluster')}. Fill or drop them.")
    scores = by_cluster.sums @ known.whitener
    count, rows = len(scores), known.residual_df + known.rank
    if count < 2:
        raise LinealError(f"{option('cluster')} needs at least two clusters, and there is one.")
    meat = scores.T @ scores * (count / (count - 1) * (rows - 1) / known.residual_df)
    return replace(known, meat_root=_root(meat), test_df=count - 1), count


def _meat(power: int, model: RowModel, block: Block) -> tuple[Floats, int]:
    leverage, coordinates = model.leverage(block)
    alone = leverage >= FULL_LEVERAGE
    size = model.residual(block)
    if block.weights is not None:
        size *= np.sqrt(block.weights) if model.frequency else block.weights
    if power:
        room = np.where(alone, math.inf, 1 - leverage)
        size /= room if power == 2 else np.sqrt(room)
    coordinates *= size[:, None]
    return coordinates.T @ coordinates, int(np.count_nonzero(alone))


def _add_pairs(first: tuple[Floats, int], second: tuple[Floats, int]) -> tuple[Floats, int]:
    return first[0] + second[0], first[1] + second[1]


def _root(meat: Floats) -> Floats:
    values, vectors = np.linalg.eigh(meat)
    result: Floats = vectors * np.sqrt(np.maximum(values, 0))
    return result


@dataclass(frozen=True, slots=True)
class _Scores:
    """Σ weight × residual × ([1, terms] - shift) for each cluster."""

    labels: Sequence[Label]
    sums: Floats


def _scores(model: RowModel, block: Block) -> list[_Scores]:
    known, predictor = model.uncertainty, model.predictor
    assert known is not None and block.groups is not None
    groups = seen_levels(block.groups)
    codes, count = groups.codes.astype(np.intp, copy=False), len(groups.labels)
    size = model.residual(block) * (1 if block.weights is None else block.weights)
    columns = known.column_of(len(predictor.coef))
    sums = np.zeros((len(known.shift) + 1, count))  # the spare last row takes reference levels
    sums[0] = np.bincount(codes, size, count)
    for term, values in zip(predictor.layout.numbers, block.columns(), strict=False):
        column = columns[term]
        sums[column] = np.bincount(codes, size * (values - known.shift[column]), count)
    for index, factor in enumerate(block.factors):
        terms = predictor.terms_of(index, factor.labels)
        if known.levels is not None and index == known.levels.factor:
            places = known.levels.places(terms)[factor.codes]
            for column, centres in enumerate(known.levels.stored_centres().T):
                sums[column] -= np.bincount(codes, size * centres[places], count)
        else:
            cells = (columns[terms] % len(sums) * count)[factor.codes] + codes
            values = size if factor.values is None else size * factor.values
            sums += np.bincount(cells, values, sums.size).reshape(sums.shape)
    return [_Scores(groups.labels, sums[:-1].T)]


def _join(first: list[_Scores], second: list[_Scores]) -> list[_Scores]:
    """Parts wait until they outgrow the first, so that many clusters still merge in linear time."""
    parts = first + second
    waiting = sum(len(part.labels) for part in parts[1:])
    return [_compact(parts)] if waiting > len(parts[0].labels) else parts


def _compact(parts: list[_Scores]) -> _Scores:
    index: dict[Label, int] = {}
    places = [[index.setdefault(label, len(index)) for label in part.labels] for part in parts]
    sums = np.zeros((len(index), parts[0].sums.shape[1]))
    for part, own in zip(parts, places, strict=True):
        sums[own] += part.sums
    return _Scores(list(index), sums)
