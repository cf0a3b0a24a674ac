"""What the residuals say about the model's assumptions, as one mergeable record."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from heapq import nlargest

import numpy as np

from lineal.arrays import Floats
from lineal.inference.distributions import chi_squared_p_value
from lineal.inference.rows import FULL_LEVERAGE, RowModel
from lineal.summary.block import Block
from lineal.summary.summary import Summary

INFLUENTIAL = 1.0  # Cook's distance: the row alone moves the estimates by about their error
_MOST_NAMED = 20
_RARE = 6.0  # about one e² in seventy is larger, so the search for the largest starts with those


@dataclass(frozen=True, slots=True)
class Residuals:
    """Of e, the residual times the root of its precision, in units of σ."""

    powers: Floats  # Σ e⁰ to Σ e⁴
    steps: float  # Σ (eᵢ - eᵢ₋₁)²
    ends: tuple[float, ...]  # the first and last e, if there are rows
    # What the regression of e² - 1 on the terms needs: that target's coordinates in the fit's own
    # orthonormal basis or, where that basis does not suit, a summary of its own.
    squares: Floats | Summary
    largest: list[tuple[float, int]]  # the largest e², with their positions
    influential: list[tuple[float, int]]  # the largest Cook's distances, with their positions
    full_leverage: int

    @staticmethod
    def of(
        summarise: Callable[[Block], Summary] | None,
        model: RowModel,
        block: Block,
        errors: Floats | None = None,
    ) -> Residuals:
        """`errors` are the block's residuals, if they are at hand. They are overwritten."""
        leverage, coordinates = model.leverage(block)
        errors = model.residual(block) if errors is None else errors
        errors *= np.sqrt(model.precisions(block) / model.known.variance)
        counts, squares = block.weights if model.frequency else None, errors * errors
        if counts is None:
            weighted, sums = squares, [len(block), errors.sum(), errors @ errors]
        else:
            weighted, sums = counts * squares, [counts.sum(), counts @ errors, counts @ squares]
        sums += [weighted @ errors, weighted @ squares]
        steps = errors[1:] - errors[:-1]
        return Residuals(
            np.array(sums),
            float(steps @ steps),
            (float(errors[0]), float(errors[-1])) if len(block) else (),
            (weighted - (1 if counts is None else counts)) @ coordinates
            if summarise is None
            else summarise(replace(block, targets=squares[:, None] - 1, weights=counts)),
            _largest(squares, block),
            *_influence(model, block, leverage, squares),
        )

    def merge(self, other: Residuals) -> Residuals:
        if not (self.ends and other.ends):
            return self if self.ends else other
        return Residuals(
            self.powers + other.powers,
            self.steps + other.steps + (other.ends[0] - self.ends[1]) ** 2,
            (self.ends[0], other.ends[1]),
            self.squares + other.squares,  # type: ignore[operator, arg-type]
            sorted(self.largest + other.largest, reverse=True)[:_MOST_NAMED],
            nlargest(_MOST_NAMED, self.influential + other.influential),
            self.full_leverage + other.full_leverage,
        )

    def durbin_watson(self) -> float:
        return self.steps / float(self.powers[2])

    def jarque_bera(self) -> dict[str, float]:
        count = float(self.powers[0])
        _, mean, second, third, fourth = (self.powers / count).tolist()
        variance = second - mean**2
        if not variance > 0:
            return chi_squared_test(math.nan, 2)
        skew = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
        test = chi_squared_test(count / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4), 2)
        return test | {"skew": skew, "kurtosis": kurtosis}


def _largest(squares: Floats, block: Block) -> list[tuple[float, int]]:
    rows = (squares > _RARE).nonzero()[0]
    rows = np.arange(len(squares)) if len(rows) < _MOST_NAMED else rows
    if len(rows) > _MOST_NAMED:
        rows = rows[squares[rows].argpartition(-_MOST_NAMED)[-_MOST_NAMED:]]
    positions = map(int, map(block.positions.__getitem__, rows.tolist()))
    return sorted(zip(squares[rows].tolist(), positions, strict=True), reverse=True)


def _influence(
    model: RowModel, block: Block, leverage: Floats, squares: Floats
) -> tuple[list[tuple[float, int]], int]:
    """The influential rows, and the count of those with leverage 1."""
    # Cook's distance is e² h / (1 - h)² / rank. Most blocks can be cleared by their largest values.
    most, limit = leverage.max(initial=0), INFLUENTIAL * model.known.rank
    if most < FULL_LEVERAGE and squares.max(initial=0) * most <= limit * (1 - most) ** 2:
        return [], 0
    alone = leverage >= FULL_LEVERAGE
    large = np.flatnonzero((squares * leverage > limit * (1 - leverage) ** 2) & ~alone)
    distances = squares[large] * leverage[large] / (1 - leverage[large]) ** 2 / model.known.rank
    found = zip(distances.tolist(), block.position_array()[large].tolist(), strict=True)
    return nlargest(_MOST_NAMED, found), int(np.count_nonzero(alone))


def chi_squared_test(statistic: float, df: int) -> dict[str, float]:
    return {"statistic": statistic, "df": df, "p_value": chi_squared_p_value(statistic, df)}
