"""Errors that allow any correlation among the rows of a cluster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.errors import LinealError, option
from lineal.inference.covariances.base import Covariance, Meat
from lineal.inference.rows import RowModel
from lineal.inference.scoring import reduce_in_pieces
from lineal.keywords import Options
from lineal.notes import Findings, Note
from lineal.summary.block import MISSING, Block, Label
from lineal.summary.levels import seen_levels

_PIECE_ROWS = 262_144
_FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Clustered(Covariance):
    cluster: Any  # a column's name, or one label a row

    @staticmethod
    def of(options: Options) -> Covariance | None:
        return Clustered(options.take("cluster")) if "cluster" in options.given else None

    @property
    def name(self) -> str:
        return "cluster"

    @property
    def chosen_by(self) -> str:
        return "cluster"

    @property
    def needs(self) -> Needs:
        return Needs({"cluster": self.cluster})

    def meat(self, source: Source, model: RowModel) -> Meat:
        parts = reduce_in_pieces(source, partial(_scores, model), _join, _PIECE_ROWS, width=0)
        by_cluster, known = _compact(parts), model.known
        if MISSING in by_cluster.labels:
            raise LinealError(
                f"Some rows have no value for {option('cluster')}. Fill or drop them."
            )
        scores = by_cluster.sums @ known.whitener
        count, rows = len(scores), known.residual_df + known.rank
        if count < 2:
            raise LinealError(f"{option('cluster')} needs at least two clusters, and there is one.")
        matrix = scores.T @ scores * (count / (count - 1) * (rows - 1) / known.residual_df)
        few = Note(f"With only {count} clusters, the errors may be too small.")
        return Meat(
            matrix, count - 1, Findings({"clusters": count}, [few] * (count < _FEW_CLUSTERS))
        )


@dataclass(frozen=True, slots=True)
class _Scores:
    """Σ weight × residual × ([1, terms] - shift) for each cluster."""

    labels: Sequence[Label]
    sums: Floats


def _scores(model: RowModel, block: Block) -> list[_Scores]:
    clusters = seen_levels(block.keys["cluster"])
    size = model.residual(block) * (1 if block.weights is None else block.weights)
    return [_Scores(clusters.labels, model.known.sums_by(clusters, size, block, model.predictor))]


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
