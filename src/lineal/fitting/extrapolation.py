"""Why a model did worse than the mean on rows that it had not seen."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.data.splits.base import Folds, Holdout
from lineal.errors import listed
from lineal.fitting.methods.base import Fit
from lineal.inference.scoring import reduce_in_pieces
from lineal.notes import Findings, Note
from lineal.summary.block import Block

_PIECE_CELLS = 500_000


def extrapolation_notes(
    stats: Mapping[str, Any], fit: Fit, source: Source, holdout: Holdout | None, folds: Folds | None
) -> Findings:
    """Only a negative R² costs a pass, which looks for a term that is out of its training range."""
    if holdout and _loses_to_baseline(stats["test"], fit):
        r2, rows, parts = stats["test"]["r2"], "held-out", partial(_held_out_and_others, holdout)
    elif folds and not fit.loss and stats["cv"]["r2"] < 0:
        r2, rows, parts = stats["cv"]["r2"], "cross-validated", partial(_each_fold, folds)
        source = holdout.training(source) if holdout else source
    else:
        return Findings()
    text = f"The predictions do not hold on the {rows} rows: their R² is {r2:.3g}."
    work, width = partial(_ranges, parts), len(fit.predictor.layout.numbers)
    ranges = reduce_in_pieces(source, work, _widest, _PIECE_CELLS, width)
    if names := _terms_out_of_range(ranges, fit):
        text += f" Some of them lie far outside the training range of {listed(names)}."
    return Findings(notes=[Note(text)])


def _loses_to_baseline(scores: Mapping[str, Any], fit: Fit) -> bool:
    """Under another loss, such as a high quantile's, a good fit can have a negative R²."""
    own_loss = fit.loss is None or scores[fit.loss.key] > scores["baseline"][fit.loss.key]
    return bool(scores["r2"] < 0 and own_loss)


def _held_out_and_others(holdout: Holdout, block: Block) -> Iterable[Block]:
    return block.split(holdout.trains(block).astype(np.intp), 2)


def _each_fold(folds: Folds, block: Block) -> Iterable[Block]:
    return folds.parts(block)


def _ranges(parts: Callable[[Block], Iterable[Block]], block: Block) -> Floats:
    """For each part, minus the lowest and then the highest value of each numeric column."""
    matrices = (part.matrix().astype(np.float64) for part in parts(block))
    return np.array([[(-m).max(0, initial=-np.inf), m.max(0, initial=-np.inf)] for m in matrices])


def _widest(first: Floats, second: Floats) -> Floats:
    return np.maximum(first, second)


def _terms_out_of_range(ranges: Floats, fit: Fit) -> list[str]:
    """The terms that pass the other parts' range by half its width. The last part only trains."""
    layout, coef = fit.predictor.layout, fit.predictor.coef
    outside = np.zeros(len(layout.numbers), bool)
    for index, own in enumerate(ranges[:-1]):
        others = np.delete(ranges, index, axis=0).max(axis=0)
        outside |= (own - others).max(axis=0) > others.sum(axis=0) / 2
    terms = np.asarray(layout.numbers, np.intp)[outside]
    return [layout.terms[term] for term in terms if coef[term]]
