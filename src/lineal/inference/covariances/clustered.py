"""Errors that allow any correlation among the rows of a cluster, in up to three ways."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from lineal.arrays import Integers
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.errors import LinealError, listed, option
from lineal.inference.covariances.base import Covariance, Meat, small_sample_factor
from lineal.inference.covariances.keys import Key, crossed_codes, homes_of
from lineal.inference.covariances.scores import gather_scores
from lineal.inference.rows import RowModel
from lineal.keywords import Options
from lineal.notes import Findings, Note
from lineal.summary.block import MISSING, REFERENCE, Block

_KEYS = ("cluster", "cluster[1]", "cluster[2]")
_FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Clustered(Covariance):
    name = "cluster"
    chosen_by = "cluster"

    ways: Mapping[str, Any]  # for each key of the blocks: a column's name, or one label a row

    @staticmethod
    def of(options: Options) -> Covariance | None:
        if "cluster" not in options.given:
            return None
        ways = _ways_of(options.take("cluster"))
        if not 0 < len(ways) <= len(_KEYS):
            raise LinealError(f"{option('cluster')} takes one to three columns, not {len(ways)}.")
        return Clustered(dict(zip(_KEYS, ways, strict=False)))

    @property
    def needs(self) -> Needs:
        return Needs(self.ways)

    def meat(self, source: Source, model: RowModel) -> Meat:
        """Several ways combine by inclusion and exclusion, so that no pair of rows counts twice."""
        scores = gather_scores(source, model, partial(_keys, model, tuple(self.ways)))
        names = [way if isinstance(way, str) else key for key, way in self.ways.items()]
        matrix, sizes = np.zeros((len(model.known.whitener.T),) * 2), []
        for count in range(1, len(names) + 1):
            for keys in combinations(scores.keys, count):
                totals = scores.summed_by(*crossed_codes(keys))
                matrix -= (-1) ** count * totals.products(model.known.whitener)
                sizes.append(len(totals))
        counts = dict(zip(names, sizes, strict=False))  # the single ways came first
        for name, key in zip(names, scores.keys, strict=True):
            _check_clusters(name, key, counts[name])
        fewest, effects = min(counts.values()), len(model.known.effect_levels)
        by_grouping = zip(*(key.homes for key in scores.keys), strict=True)
        nested = [any(homes is not None for homes in ways) for ways in by_grouping]
        matrix *= small_sample_factor(model.known, fewest, nested[:effects])
        notes = list(_notes(model, fewest, nested[effects:]))
        return Meat(matrix, fewest - 1, Findings({"clusters": fewest, "cluster_by": counts}, notes))


def _ways_of(cluster: Any) -> Sequence[Any]:
    """A list of vectors, or of up to three distinct names, gives several ways."""
    if not isinstance(cluster, list | tuple):
        return [cluster]
    if len(cluster) > len(_KEYS):
        return cluster if np.ndim(cluster[0]) == 1 else [cluster]
    names = [way for way in cluster if isinstance(way, str)]
    vectors = [way for way in cluster if not isinstance(way, str) and np.ndim(way) == 1]
    return cluster if len(set(names)) + len(vectors) == len(cluster) else [cluster]


def _keys(model: RowModel, names: Sequence[str], block: Block) -> tuple[Key, ...]:
    groupings = list(_groupings(model, block))
    keys = []
    for name in names:
        key = block.keys[name]
        codes = key.codes.astype(np.intp, copy=False)
        homes = tuple(None if own is None else homes_of(*own, codes) for own in groupings)
        keys.append(Key(codes, key.labels, homes))
    return tuple(keys)


def _groupings(model: RowModel, block: Block) -> Iterator[tuple[Integers, int] | None]:
    """For each absorbed effect and then each factor: every row's level, and a bound on those."""
    known, predictor = model.known, model.predictor
    yield from zip(known.effect_codes(block, predictor), known.effect_levels, strict=True)
    for index, factor in enumerate(block.factors):
        if factor.values is not None or index in predictor.layout.effects:
            yield None
        else:
            levels = predictor.terms_of(index, factor.labels) - REFERENCE
            yield levels[factor.codes], len(predictor.coef) + 1


def _check_clusters(name: str, key: Key, count: int) -> None:
    labels = list(key.labels)
    if MISSING in labels and labels.index(MISSING) in key.codes:
        raise LinealError(
            f"Some rows have no value for {option('cluster')}"
            f"{'' if name in _KEYS else f' in {name!r}'}. Fill or drop them."
        )
    if count < 2:
        raise LinealError(f"{option('cluster')} needs at least two clusters, and there is one.")


def _notes(model: RowModel, clusters: int, nested: Sequence[bool]) -> Iterator[Note]:
    if clusters < _FEW_CLUSTERS:
        yield Note(f"With only {clusters} clusters, the errors may be too small.")
    layout = model.predictor.layout
    if inside := [name for name, own in zip(layout.factor_names, nested, strict=True) if own]:
        yield Note(
            f"Each level of {listed(inside)} lies within one cluster, and counting those levels "
            "makes the errors too large. Absorb them after '|' in a formula to leave them out."
        )
