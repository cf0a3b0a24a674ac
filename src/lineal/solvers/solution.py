"""What every solver returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.arrays import Floats


@dataclass(frozen=True, slots=True)
class Solution:
    """The plane `base + (terms - centre) @ coef`, in the data's units.

    Any point of the plane will do as `(centre, base)`. One near the means keeps the digits of
    predictions from columns with large offsets. Without an intercept, both are zero.
    """

    coef: Floats
    intercept: float
    centre: Floats
    base: float
    mse: float  # weighted, over the training rows
    aliased: tuple[int, ...] = ()
    losses: Floats | None = None
    alpha: float | None = None
    path: Mapping[str, Any] | None = None  # the columns of `Model.path`, as arrays

    def leaves_noise(self, variance: float) -> bool:
        """Whether the residuals are more than the rounding of a target of this variance."""
        return self.mse > 1e-20 * variance > 0

    def estimates(self) -> Floats:
        """The intercept and then the coefficients, with NaN where aliased."""
        values = np.append(self.intercept, self.coef)
        values[1:][list(self.aliased)] = np.nan
        return values

    @staticmethod
    def through(coef: Floats, centre: Floats, base: float, mse: float, **rest: Any) -> Solution:
        return Solution(coef, base - float(centre @ coef), centre, base, mse, **rest)
