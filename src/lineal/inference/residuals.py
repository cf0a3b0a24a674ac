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


@dataclass(frozen=True, slots=True)
class Residuals:
    """Of e, the residual times the root of its precision, in units of σ."""

    powers: Floats  # Σ e⁰ to Σ e⁴
    steps: float  # Σ (eᵢ - eᵢ₋₁)²
    ends: tuple[float, ...]  # the first and last e, if there are rows
    squares: Summary  # with e² as the target
    influential: list[tuple[float, int]]  # the largest Cook's distances, with their positions
    full_leverage: int

    @staticmethod
    def of(summarise: Callable[[Block], Summary], model: RowModel, block: Block) -> Residuals:
        figures, known = model.figures(block), model.uncertainty
        assert known and figures.leverage is not None and figures.cooks_distance is not None
        errors = figures.residual * np.sqrt(model.precisions(block) / known.variance)
        counts = block.weights if model.frequency else None
        squares = errors * errors
        each = np.ones(len(block)) if counts is None else counts
        weighted = each * squares
        sums = [each.sum(), each @ errors, weighted.sum(), weighted @ errors, weighted @ squares]
        large = np.flatnonzero(figures.cooks_distance > INFLUENTIAL)
        distances = figures.cooks_distance[large].tolist()
        return Residuals(
            np.array(sums),
            float(np.square(np.diff(errors)).sum()),
            (float(errors[0]), float(errors[-1])) if len(block) else (),
            summarise(replace(block, targets=squares[:, None], weights=counts)),
            nlargest(_MOST_NAMED, zip(distances, figures.positions[large].tolist(), strict=True)),
            int(np.count_nonzero(figures.leverage >= FULL_LEVERAGE)),
        )

    def merge(self, other: Residuals) -> Residuals:
        if not (self.ends and other.ends):
            return self if self.ends else other
        return Residuals(
            self.powers + other.powers,
            self.steps + other.steps + (other.ends[0] - self.ends[1]) ** 2,
            (self.ends[0], other.ends[1]),
            self.squares.merge(other.squares),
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


def chi_squared_test(statistic: float, df: int) -> dict[str, float]:
    return {"statistic": statistic, "df": df, "p_value": chi_squared_p_value(statistic, df)}
