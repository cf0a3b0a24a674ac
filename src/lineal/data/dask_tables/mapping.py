"""Predictions for a Dask collection, which stay lazy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Floats
from lineal.data.dask_tables.arrays import as_rows
from lineal.data.dask_tables.frames import as_frame
from lineal.data.readers import array_table, to_polars


def lazy_map(data: Any, function: Callable[[pl.DataFrame], Floats]) -> Any:
    """One number a row, as a Dask series for a frame and as a Dask array for an array."""
    if hasattr(data, "columns"):
        return as_frame(data).map_partitions(
            partial(_map_frame, function), meta=("prediction", "float64")
        )
    return as_rows(data).map_blocks(partial(_map_matrix, function), drop_axis=1, meta=np.empty(0))


def _map_frame(function: Callable[[pl.DataFrame], Floats], partition: Any) -> Any:
    import pandas as pd

    with threads.serial():
        return pd.Series(function(to_polars(partition)), partition.index, name="prediction")


def _map_matrix(function: Callable[[pl.DataFrame], Floats], block: Any) -> Floats:
    table = array_table(block)
    with threads.serial():
        return np.concatenate([function(frame) for frame in table.frames(table.columns)])
