"""Array types, their rounding, and the one check that a user's values are numbers."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lineal.errors import LinealError

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Booleans: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[Any]  # any real dtype, order and stride

# A difference up to this share of a stored value's size may be nothing but rounding.
DOUBLE_ROUNDING = 1e-14
SINGLE_ROUNDING = 2.0**-23


def as_numbers(values: Any, name: str) -> Numbers:
    """View `values` as an array of real numbers, copying only what is not numeric already.

    None, pandas' NA and masked entries become NaN.
    """
    if _is_masked_array(values):
        return _without_mask(values, name)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise LinealError(f"The rows of {name} differ in length.") from error
    if array.ndim > 1 and isinstance(values, list | tuple) and any(map(_is_masked_array, values)):
        return _without_mask(np.ma.array(values), name)  # np.asarray has dropped the rows' masks.
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OUST":
        raise LinealError(f"{name} must hold real numbers, not {array.dtype}.")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        numbers = [_number(value, name, index) for index, value in np.ndenumerate(array)]
        return np.array(numbers).reshape(array.shape)


def read_only(values: Floats) -> Floats:
    """The same values, which cannot be changed through the result."""
    if not values.flags.writeable:
        return values
    view = values.view()
    view.flags.writeable = False
    return view


def require_aligned(*inputs: Any) -> None:
    local = (given for given in inputs if not hasattr(type(given), "__dask_graph__"))
    indexes = [given.index for given in local if hasattr(type(given), "iloc")]
    if len(indexes) > 1 and not all(indexes[0].equals(index) for index in indexes[1:]):
        raise LinealError(
            "The pandas objects have different indexes, so their rows may not match. Align them "
            "with .reindex(), or pass .to_numpy() to pair them by position."
        )


def position(name: str, index: tuple[Any, ...]) -> str:
    """Name one entry of an array as it is indexed: `X[3, 1]`."""
    return f"{name}[{', '.join(str(int(i)) for i in index)}]" if index else name


def _is_masked_array(values: Any) -> bool:
    # NumPy loads its masked arrays on first use, which takes 5 ms.
    return "numpy.ma" in sys.modules and isinstance(values, np.ma.MaskedArray)


def _without_mask(values: Any, name: str) -> Numbers:
    numbers = as_numbers(values.filled(0), name)
    return np.where(values.mask, np.nan, numbers) if values.mask.any() else numbers


def _number(value: Any, name: str, index: tuple[int, ...]) -> float:
    if value is None or type(value).__name__ == "NAType":
        return np.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        shown = repr(str(value)[:40])
        raise LinealError(f"{position(name, index)} is {shown}, which is not a number.") from None
