"""Huber's regression, with the scale taken from the median absolute residual.

The answer is the plane that minimises Huber's loss at the scale of its own residuals, which is
where the reweighted least squares of R's `MASS::rlm` ends. Newton's steps on the plane and the
scale together get there in a handful of passes. After one fails, they are damped: the rows beyond
the corner lend them some of the curvature that they have in reweighting. If that fails too,
reweighting takes over.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.solvers.huber.sums import (
    NORMAL_MEDIAN,
    Curvature,
    Sums,
    SumsRequest,
    median_and_window,
    sums_of,
)
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.passes.rows import Rows
from lineal.summary.quantiles import quantile_range_of

MOST_STEPS = 1_000

_FEW_ROWS = 300
_TOLERANCE = 5e-11  # of the scale
_DAMPING = 1e-7  # keeps Newton's step finite where every row of a level is beyond the corner
_MOST_DAMPING = 0.1


@dataclass(frozen=True, slots=True)
class HuberFit:
    plane: Floats
    scale: float  # 0 if at least half of the rows are on the plane
    dispersion: float  # what stands for σ² in the covariance of least squares
    outlying: float  # the rows beyond the corner
    unique: bool = True
    gap: float | None = None  # unless it converged: how far the pull is from zero, in scales


def fit_huber(rows: Rows, guess: Floats, frequency: bool) -> HuberFit:
    """`guess` should be the least-squares plane, from which `rlm` starts too."""
    sample, typical = rows.sample, _typical_target(rows.sample)
    if np.count_nonzero(np.abs(sample.residuals(guess)) > 1e3 * typical) > len(sample) / 2:
        guess = 0 * guess  # wild targets have carried it far from most rows
    if rows.count > 20 * len(sample):
        rough = _Iteration(rows.only_sample(), guess, frequency, typical).run(1e-3, 10)
        if rough.scale and rough.unique and rough.gap is None:
            guess = rough.plane
    return _Iteration(rows, guess, frequency, typical).run(_TOLERANCE, MOST_STEPS)


class _Iteration:
    """Distances and scales here are those of a row of the mean weight."""

    def __init__(self, rows: Rows, plane: Floats, frequency: bool, typical_target: float) -> None:
        self._rows, self._plane, self._frequency = rows, plane, frequency
        self._unit = 1.0 if frequency else math.sqrt(rows.weight / rows.count)
        self._least_scale = 1e-15 * typical_target
        self._newton_step: Floats | None = None  # the last step, if it may be taken back
        self._moved = math.inf  # the length of the last step
        self._scale = self._pull = math.inf  # as the last pass measured them
        self._progress = 0.0  # the share of the pull that Newton's last step left
        # With very few rows a term, Newton's steps may end at another answer than `rlm` does.
        has_few_rows = rows.count < min(3 * len(plane), _FEW_ROWS)
        self._reweightings = MOST_STEPS // 4 if has_few_rows else 0  # before Newton's next step
        self._damping = _DAMPING
        self._patience = 1  # the reweightings that follow the next step to be taken back

    def run(self, tolerance: float, most_steps: int) -> HuberFit:
        for _ in range(most_steps):
            last_pull = self._pull
            request, sums = self._measure()
            rounding = self._rows.coordinates.rounding(self._plane)
            balanced = self._pull <= tolerance * self._scale + rounding / 10
            if sums.loss_rise > 0:
                self._take_back()
            # A scale on its way to zero may take the pull below rounding before it gets there.
            elif self._scale <= (500 if balanced else 10) * (rounding + self._least_scale):
                return HuberFit(self._plane, 0.0, math.nan, math.nan)
            elif balanced:
                if not self._reweightings and not self._is_damped:
                    return self._result(request.median, sums)
                # Only Newton's own curvature shows whether it is unique.
                self._reweightings, self._damping, self._newton_step = 0, _DAMPING, None
            elif self._newton_step is None:
                self._progress = 0.0
                self._step(request, sums)
            elif self._is_damped and self._pull < 1.01 * last_pull:
                # Where the loss is a gentle slope the pull stays as it is, and the steps must grow.
                self._step(request, sums)
                self._damping, self._progress = max(self._damping / 8, _DAMPING), 1.0
            elif self._pull >= last_pull:
                self._take_back()
            else:
                self._progress = self._pull / last_pull
                step = self._step(request, sums)
                # If this step is sure to have been enough, no pass is spent on checking it.
                # Levels have too few rows each for the loss to be smooth enough to tell.
                is_enough = self._pull * max(self._progress, 0.003) <= tolerance * self._scale
                if is_enough and not self._rows.coordinates.levels:
                    return self._result(request.median - float(sums.falls @ step), sums)
        return replace(self._result(request.median, sums), gap=self._pull / (self._scale or 1))

    @property
    def _is_damped(self) -> bool:
        return self._damping > _DAMPING

    def _measure(self) -> tuple[SumsRequest, Sums]:
        """Find the scale of the plane's residuals, and then their sums at that scale."""
        rows, residuals = self._rows, self._rows.less(self._plane)
        median, window = median_and_window(residuals, self._frequency, self._unit * self._moved)
        last_scale, self._scale = self._scale, median / NORMAL_MEDIAN / self._unit
        was_long = self._is_damped or self._moved > min(self._scale, last_scale) / 10
        # The curvature is kept while Newton's steps are short and do well.
        fresh = self._newton_step is None or self._progress > 0.05 or was_long
        request = SumsRequest(
            self._frequency,
            median or 1e-200,
            window,
            damping=1.0 if self._reweightings else self._damping if fresh else None,
            subtract=not self._reweightings and rows.count > len(rows.sample),
            last_step=self._newton_step if was_long else None,
        )
        sums = Sums(*residuals.sums(partial(sums_of, request)))
        self._pull = math.sqrt(sums.pull @ sums.pull) / rows.weight
        if fresh:
            self._curvature = Curvature(rows, request, sums)
            self._growth = self._curvature.step(sums.outer_pull)  # how it follows the median
        return request, sums

    def _step(self, request: SumsRequest, sums: Sums) -> Floats:
        step = self._curvature.step(sums.pull)
        if self._reweightings:
            self._reweightings -= 1
        else:
            # The step changes the median, which moves the corner, which changes the step again.
            fall = float(sums.falls @ step) / max(1 + float(sums.falls @ self._growth), 1e-3)
            # With few rows a term, several scales may agree with their residuals. `rlm` comes down
            # to the largest, so a step must not take too much off.
            most = 0.5 if self._rows.count < 50 * len(step) else 0.95
            step -= self._growth * min(max(fall, -request.median), most * request.median)
            self._newton_step = step
        self._plane, self._moved = self._plane + step, math.sqrt(step @ step)
        return step

    def _take_back(self) -> None:
        """The step has made things worse. If damping is no help, it waits for longer each time."""
        assert self._newton_step is not None
        self._plane, self._newton_step = self._plane - self._newton_step, None
        self._reweightings = 1
        if not self._is_damped or self._damping == _MOST_DAMPING:
            self._reweightings, self._patience = self._patience, min(2 * self._patience, 16)
        self._damping = min(200 * self._damping if self._is_damped else 1, _MOST_DAMPING)

    def _result(self, median: float, sums: Sums) -> HuberFit:
        rows, rank = self._rows, len(self._plane)
        count = rows.weight if self._frequency else rows.count
        inside, dispersion = 1 - sums.outlying / count, math.nan
        if count > rank:  # Huber's correction for small samples, as in `summary.rlm`
            correction = 1 + rank * (1 - inside) / ((count - 1) * inside)
            dispersion = sums.squares / (count - rank) * (correction / inside) ** 2
        # Where only the damping gives the loss any curvature, the plane can move at no cost.
        flat = self._curvature.flatness() > 0.5 / _DAMPING
        return HuberFit(self._plane, median / NORMAL_MEDIAN, dispersion, sums.outlying, not flat)


def _typical_target(sample: RowPiece) -> float:
    """A size for the targets that neither zeros nor wild values decide."""
    sizes = np.abs(sample.targets[sample.targets != 0])
    return quantile_range_of(sizes, None, 0.25)[1] if len(sizes) else 1.0
