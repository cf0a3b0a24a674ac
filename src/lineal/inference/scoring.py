"""A pass that measures a fitted plane's errors on a source's rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.errors import counted, warn
from lineal.inference.predictor import Predictor
from lineal.metrics.totals import ErrorTotals
from lineal.summary.block import Block

Result = TypeVar("Result")

_FEW_CELLS = 6_000_000  # Up to here, handing pieces to other threads costs more than it saves.
_CELLS_A_ROW = 8  # what the work on a row costs beside its width


@dataclass(frozen=True, slots=True)
class Score:
    totals: ErrorTotals
    unseen_rows: int

    def merge(self, other: Score) -> Score:
        return Score(self.totals.merge(other.totals), self.unseen_rows + other.unseen_rows)


def cells_for_products(width: int) -> int:
    """The size of a piece whose rows are multiplied by a matrix: cached, yet with enough rows."""
    return max(131_072, 512 * width)


def reduce_in_pieces(
    source: Source,
    work: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
    cells: int,
    width: int,
) -> Result:
    """`source.reduce` over pieces of about `cells` values, for rows `width` values wide."""
    return source.reduce(partial(_in_pieces, work, merge, cells, width), merge)


def score(
    source: Source,
    predictor: Predictor,
    unseen: str = "average",
    rescale: Callable[[Floats], Floats] | None = None,
    ratios: bool = False,
) -> Score:
    """Score every row, after `rescale` on both the target and the prediction."""
    work = partial(score_block, predictor, unseen, rescale, ratios=ratios)
    return reduce_in_pieces(source, work, Score.merge, cells=262_144, width=1)


def scores_of(totals: ErrorTotals, dropped: int) -> dict[str, Any]:
    """The counts of rows and then the metrics, with a warning if rows were dropped."""
    if dropped:
        warn(f"{counted(dropped, 'row')} with a missing value could not be scored.")
    return {"rows": totals.rows, "dropped_rows": dropped, **totals.summary()}


def _in_pieces(
    work: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
    cells: int,
    width: int,
    block: Block,
) -> Result:
    # Each piece looks all of the block's labels up, so it needs enough rows to pay for that.
    labels = [len(factor.labels) for factor in (*block.factors, *block.keys.values())]
    rows = max(64, cells // (width + 1), 4 * max(labels, default=0))
    each = threads.ordered_map if len(block) * (width + _CELLS_A_ROW) > _FEW_CELLS else map
    return reduce(merge, each(partial(_on_piece, work), block.pieces(rows)))


def _on_piece(work: Callable[[Block], Result], piece: Block) -> Result:
    piece.require_finite()
    return work(piece.with_weight())


def score_block(
    predictor: Predictor,
    unseen: str,
    rescale: Callable[[Floats], Floats] | None,
    block: Block,
    ratios: bool = False,
) -> Score:
    new = predictor.unseen_rows(block)
    if unseen == "missing":
        block = block.where(~new)
    actual = np.asarray(block.targets[:, 0], np.float64)
    predicted = predictor.predict(block, unseen)
    if rescale is not None:
        actual, predicted = rescale(actual), rescale(predicted)
    return Score(ErrorTotals.of(actual, predicted, block.weights, ratios), int(new.sum()))
