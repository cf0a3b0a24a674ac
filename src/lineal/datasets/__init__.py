"""A real table to learn and experiment on, shipped with the package."""

from importlib.resources import files
from typing import Literal, overload

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.readers.forking import refuse_if_stuck

__all__ = ["california_housing"]


@overload
def california_housing(
    *, return_X_y: Literal[False] = False, standardize: bool = False
) -> pl.DataFrame: ...
@overload
def california_housing(
    *, return_X_y: Literal[True], standardize: bool = False
) -> tuple[Floats, Floats]: ...
def california_housing(
    *, return_X_y: bool = False, standardize: bool = False
) -> pl.DataFrame | tuple[Floats, Floats]:
    """California's 20,640 block groups in the 1990 US census, from Pace and Barry (1997).

    The eight features are MedInc, HouseAge, AveRooms, AveBedrms, Population, AveOccup, Latitude
    and Longitude. The target, MedHouseVal, is the median house value in $100,000.
    `standardize` gives every column, the target too, mean 0 and population deviation 1.
    """
    refuse_if_stuck()
    table = pl.read_parquet(files(__name__).joinpath("california_housing.parquet").read_bytes())
    if standardize:
        table = table.select((pl.all() - pl.all().mean()) / pl.all().std(ddof=0))
    if not return_X_y:
        return table
    values = table.to_numpy()
    return np.array(values[:, :-1], order="C"), np.array(values[:, -1])
