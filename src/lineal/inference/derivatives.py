"""Exact derivatives of a formula's terms, by carrying a slope beside each value."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lineal.arrays import Floats

_STEP = 2.0**-300


@dataclass(frozen=True, eq=False)
class Sloped(NDArrayOperatorsMixin):
    """Values with their derivatives, which NumPy's functions take as they would an array."""

    values: Floats
    slopes: Floats | float

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **_: Any) -> Any:
        values = function(*map(_plain, inputs))
        if values.dtype == bool or function is np.floor:  # a step has no slope
            return values
        if function is np.absolute:
            return Sloped(values, np.sign(self.values) * self.slopes)
        # A tiny imaginary step gives the derivative with no subtraction to lose its digits.
        stepped = (
            own.values + 1j * _STEP * own.slopes if isinstance(own, Sloped) else own
            for own in inputs
        )
        return Sloped(values, function(*stepped).imag / _STEP)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: object,
        inputs: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        if function is np.clip:
            return np.minimum(np.maximum(inputs[0], inputs[1]), inputs[2])
        if function is np.searchsorted:
            return np.searchsorted(*map(_plain, inputs), **keywords)
        return NotImplemented


def _plain(value: Any) -> Any:
    return value.values if isinstance(value, Sloped) else value
