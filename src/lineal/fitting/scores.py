"""A fit's errors on its training rows, its held-out rows and its folds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source, merge_each
from lineal.data.splits.base import Folds, Subset
from lineal.errors import LinealError, counted, option
from lineal.fitting.methods.base import Fit, FoldFits
from lineal.inference.losses import Loss, LossScore
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import reduce_in_pieces
from lineal.metrics.totals import ErrorTotals
from lineal.notes import Findings, Note
from lineal.summary.block import Block

_METRICS = ("mae", "mse", "rmse", "r2")
_PIECE_CELLS = 500_000


def training_scores(source: Source, fit: Fit) -> Findings:
    figures = _metrics(source, fit)[0]
    wanted = ("original",) if fit.loss else ("mae", "baseline", "original")
    return Findings({key: figures[key] for key in wanted if key in figures})


def held_out_scores(source: Source, fit: Fit) -> Findings:
    figures, unseen = _metrics(source, fit)
    if not figures["rows"]:
        raise LinealError(f"No row was held out. Choose a larger {option('test_size')}.")
    return Findings({"test": figures | {"unseen_rows": unseen}}, _unseen(unseen, "held-out row"))


def fold_scores(source: Source, fits: FoldFits, loss: Loss | None = None) -> Findings:
    """Score each fold's rows by the fit that did not see them."""
    scores = _score_each_fold(source, fits, loss)
    fits.folds.check([score.totals.rows for score in scores])
    whole = reduce(LossScore.merge, scores)
    each = [{"rows": score.totals.rows, **_chosen(score)} for score in scores]
    errors = np.array([figures["mse"] for figures in each])
    weights = np.array([score.totals.actual.weight for score in scores])
    figures = {
        "folds": len(scores),
        **_chosen(whole),
        "mse_std_error": float(mean_and_std_error(errors, weights)[1]),
        "each_fold": each,
    }
    return Findings({"cv": figures}, _unseen(whole.unseen_rows, "cross-validated row"))


def mean_and_std_error(errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Over the folds, which run along the first axis and count by their weight."""
    mean = np.average(errors, axis=0, weights=weights)
    relative = errors / np.where(mean > 0, mean, 1) - (mean > 0)  # squares of errors may overflow
    scatter = np.average(relative**2, axis=0, weights=weights)
    return mean, mean * np.sqrt(scatter / (len(weights) - 1))


def _unseen(count: int, noun: str) -> list[Note]:
    text = (
        f"{counted(count, noun)} had a level that no training row has. Such a row is "
        "scored with its column's average effect."
    )
    return [Note(text)] if count else []


def _metrics(source: Source, fit: Fit) -> tuple[dict[str, Any], int]:
    """The model's metrics beside those of the baseline, and the rows with unseen levels."""
    design = source.design
    rescale = design.to_original_scale if design.transforms_target else None
    constant = fit.findings.stats["baseline"]["constant"] if fit.loss else fit.profile.y_mean
    work = partial(_score_each_way, fit.predictor, fit.loss, constant, rescale)
    own, baseline, *original = reduce_in_pieces(source, work, merge_each, _PIECE_CELLS, 1)
    figures = {"rows": own.totals.rows, **_chosen(own), "baseline": _chosen(baseline)}
    if original:
        figures["original"] = _chosen(original[0])
    return figures, own.unseen_rows


def _score_each_way(
    predictor: Predictor,
    loss: Loss | None,
    constant: float,
    rescale: Callable[[Floats], Floats] | None,
    block: Block,
) -> list[LossScore]:
    baseline = np.full(len(block), constant)
    totals = ErrorTotals.of(block.targets[:, 0], baseline, block.weights, False)
    scores = [
        LossScore.of(predictor, loss, block),
        LossScore(
            totals,
            0,
            {loss.key: loss.total(block.targets[:, 0] - baseline, block.weights)} if loss else {},
        ),
    ]
    return [*scores, LossScore.of(predictor, None, block, rescale=rescale)] if rescale else scores


def _score_each_fold(source: Source, fits: FoldFits, loss: Loss | None) -> list[LossScore]:
    if fits.rows_for_fold is None:
        work = partial(_score_folds, fits.predictors, fits.folds, loss)
        return reduce_in_pieces(source, work, merge_each, _PIECE_CELLS, 1)
    scores = []
    for index, predictor in enumerate(fits.predictors):
        rows = Subset(fits.rows_for_fold(index), partial(fits.folds.held_out, index))
        scores.append(rows.reduce(partial(LossScore.of, predictor, loss), LossScore.merge))
    return scores


def _score_folds(
    predictors: Sequence[Predictor], folds: Folds, loss: Loss | None, block: Block
) -> list[LossScore]:
    pairs = zip(predictors, folds.parts(block), strict=False)
    return [LossScore.of(predictor, loss, rows) for predictor, rows in pairs]


def _chosen(score: LossScore) -> dict[str, float]:
    summary = score.totals.summary()
    return {**score.means(), **{name: summary[name] for name in _METRICS}}
