"""Further passes over a fitted model's rows: metrics, held-out scores and residual checks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from lineal.data.source import Note, Source
from lineal.errors import LinealError, counted, option, warn
from lineal.fitting.exact import ExactFit, summariser
from lineal.fitting.settings import Settings
from lineal.fitting.splits import merge_each
from lineal.inference.predictor import Predictor
from lineal.inference.residuals import Residuals, chi_squared_test
from lineal.inference.rows import RowModel
from lineal.inference.scoring import Score, reduce_in_pieces, score_block
from lineal.metrics.totals import ErrorTotals
from lineal.solvers.exact import residual_and_rank
from lineal.summary.block import Block
from lineal.summary.equations import Profile, equations, means_and_variances

_METRICS = ("mae", "mse", "rmse", "r2")
_UNEVEN_P = 1e-3
_UNEVEN_SHARE = 0.01  # of the squared residuals' variance, so that many rows alone raise no note


@dataclass(slots=True)
class Findings:
    stats: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def add(self, other: Findings) -> None:
        self.stats |= other.stats
        self.notes += other.notes

    def warn(self) -> None:
        """Raise one warning for all the notes that ask for it."""
        if texts := [note.text for note in self.notes if note.warn]:
            warn(" ".join(texts))


def metrics(source: Source, predictor: Predictor, profile: Profile) -> tuple[dict[str, Any], int]:
    """The model's metrics beside those of the training mean, and the rows with unseen levels."""
    design = source.design
    rescale = design.to_original_scale if design.transforms_target else None
    work = partial(_score_each_way, predictor, profile.y_mean, rescale)
    own, baseline, *original = reduce_in_pieces(source, work, merge_each, cells=500_000, width=1)
    figures = {"rows": own.totals.rows, **_chosen(own), "baseline": _chosen(baseline)}
    if original:
        figures["original"] = _chosen(original[0])
    return figures, own.unseen_rows


def held_out(source: Source, predictor: Predictor, profile: Profile) -> Findings:
    figures, unseen = metrics(source, predictor, profile)
    if not figures["rows"]:
        raise LinealError(f"No row was held out. Choose a larger {option('test_size')}.")
    found = Findings({"test": figures | {"unseen_rows": unseen}})
    if unseen:
        found.notes.append(
            Note(
                f"{counted(unseen, 'held-out row')} had a level that no training row has, and "
                "were scored with that column's average effect."
            )
        )
    return found


def residual_checks(source: Source, model: RowModel, fit: ExactFit, settings: Settings) -> Findings:
    work = partial(Residuals.of, summariser(source, fit.summary.precise))
    seen = model.reduce(source, work, Residuals.merge)
    residual, rank = residual_and_rank(equations(seen.squares, fit.layout, absorb=True), True)
    # Koenker's form of Breusch-Pagan: rows × the R² of the squared residuals on the terms.
    total = means_and_variances(seen.squares)[1][-1] * seen.squares.weight
    share, df = max(1 - float(residual / total), 0) if total > 1e-20 else math.nan, rank - 1
    uneven = chi_squared_test(seen.squares.weight * share if df else math.nan, df)
    stats = {
        "breusch_pagan": uneven,
        "durbin_watson": seen.durbin_watson(),
        "jarque_bera": seen.jarque_bera(),
    }
    notes = list(_influence(seen))
    classical = settings.covariance == "classical" and not settings.clustered
    if classical and uneven["p_value"] < _UNEVEN_P and share > _UNEVEN_SHARE:
        notes.append(
            Note(
                "The errors have uneven variance (Breusch-Pagan test), so the standard errors "
                f"may mislead. {option('covariance', 'HC3')} allows for that."
            )
        )
    if classical or settings.clustered:  # the heteroskedastic pass has counted them already
        notes += full_leverage(seen.full_leverage)
    return Findings(stats, notes)


def full_leverage(count: int) -> list[Note]:
    text = (
        f"{counted(count, 'row')} of leverage 1, such as the only one of its level: the fit passes "
        "through such a row whatever its value, and robust errors cannot see its noise."
    )
    return [Note(text)] if count else []


def _influence(seen: Residuals) -> Iterator[Note]:
    if seen.influential:
        rows = [str(position + 1) for _, position in seen.influential]
        which = f"Row {rows[0]} drives" if len(rows) == 1 else f"Rows {', '.join(rows)} drive"
        yield Note(
            f"{which} the fit (counting from 1; Cook's distance up to "
            f"{seen.influential[0][0]:.3g}). Check for errors there."
        )


def _score_each_way(predictor: Predictor, mean: float, rescale: Any, block: Block) -> list[Score]:
    constant = ErrorTotals.of(block.targets[:, 0], np.full(len(block), mean), block.weights, False)
    scores = [score_block(predictor, "average", None, block), Score(constant, 0)]
    return [*scores, score_block(predictor, "average", rescale, block)] if rescale else scores


def _chosen(score: Score) -> dict[str, float]:
    summary = score.totals.summary()
    return {name: summary[name] for name in _METRICS}
