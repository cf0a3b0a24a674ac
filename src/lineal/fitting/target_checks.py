"""The residual checks and the MAE of several targets, in one pass that finds the leverages once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.data.encoding.sharing import OneTarget, SharedRows
from lineal.data.source import SMALL_CELLS, merge_each
from lineal.fitting.checks import Errors, absolute_distances, summariser_of_squares
from lineal.fitting.exact import ExactFit
from lineal.fitting.methods.least_squares import classical_uncertainty, wants_checks
from lineal.fitting.validation import Validation
from lineal.inference.predictor import Predictor
from lineal.inference.residuals import Residuals
from lineal.inference.rows import RowModel
from lineal.inference.scoring import reduce_in_pieces
from lineal.notes import Findings
from lineal.summary.block import Block
from lineal.summary.products import shifted
from lineal.summary.summary import Summary

_BATCH = 10  # targets that are predicted together, and held in memory at once


@dataclass(frozen=True, slots=True)
class _Target:
    column: int  # in the shared blocks
    model: RowModel
    mean: float
    is_checked: bool
    summarise: Callable[[Block], Summary] | None


@dataclass(frozen=True, kw_only=True)
class _OnOneBlock(RowModel):
    """A model whose leverages for the block at hand are known already."""

    leverages: tuple[Floats, Floats]

    def leverage(self, block: Block) -> tuple[Floats, Floats]:
        return self.leverages


def check_together(
    shared: SharedRows,
    fits: Sequence[tuple[OneTarget, ExactFit]],
    validation: Validation,
    covariance: str,
) -> list[Findings]:
    """For each target, what `diagnose` adds to its own fit."""
    if not fits or not validation.wants_metrics(fits[0][0]):
        return [Findings()] * len(fits)
    targets = []
    for source, fit in fits:
        frequency = source.origin.roles.frequency
        known = classical_uncertainty(fit, source.design.intercept, frequency)
        model = RowModel(fit.predictor, known, frequency)
        is_checked = known.residual_df > 0 and wants_checks(source, fit, validation)
        summarise = summariser_of_squares(source, model, fit)
        column = shared.columns[source.name]
        targets.append(_Target(column, model, fit.profile.y_mean, is_checked, summarise))
    work, width = partial(_see_each, shared.features, targets), len(fits[0][1].least_squares.shift)
    seen = reduce_in_pieces(shared.source, work, merge_each, SMALL_CELLS // 2, width)
    return [own.findings(fit, covariance) for own, (_, fit) in zip(seen, fits, strict=True)]


def _see_each(features: Sequence[int], targets: Sequence[_Target], shared: Block) -> list[Errors]:
    columns = shared.columns()
    block = replace(shared, numbers=tuple(columns[place] for place in features))
    checked = [target.model for target in targets if target.is_checked]
    leverages = checked[0].leverage(block) if checked else None
    predict = _predictions_of(block, targets[0].model.predictor)

    def see_batch(start: int) -> list[Errors]:
        batch = targets[start : start + _BATCH]
        predictions = predict([target.model.predictor for target in batch])
        return [
            _see(target, block.with_targets(columns[target.column][:, None]), fitted, leverages)
            for target, fitted in zip(batch, predictions, strict=True)
        ]

    batches = threads.ordered_map(see_batch, range(0, len(targets), _BATCH))
    return list(chain.from_iterable(batches))


def _predictions_of(block: Block, first: Predictor) -> Callable[[list[Predictor]], Floats]:
    """A function that gives several fits' predictions. Numbers alone take one matrix product."""
    if block.factors:
        return lambda predictors: np.array([own.predict(block) for own in predictors])
    # The fits come from one summary, so they have the same centre.
    centred = shifted(block.with_targets(block.targets[:, :0]), np.append(0, first.centre))
    return lambda predictors: np.array([[own.base, *own.coef] for own in predictors]) @ centred


def _see(
    target: _Target, block: Block, fitted: Floats, leverages: tuple[Floats, Floats] | None
) -> Errors:
    model, errors = target.model, np.subtract(block.targets[:, 0], fitted, out=fitted)
    distances = absolute_distances(errors, target.mean, block)
    if leverages is None or not target.is_checked:
        return Errors(distances, None)
    ready = _OnOneBlock(model.predictor, model.uncertainty, model.frequency, leverages=leverages)
    return Errors(distances, Residuals.of(target.summarise, ready, block, errors))
