"""Polars' threads do not survive a fork, and a call that needs them would wait for ever."""

import os
import sys
import threading
from collections.abc import Mapping
from functools import cache
from numbers import Real
from typing import Any

import polars as pl

from lineal import threads
from lineal.errors import LinealError

_PATIENCE_SECONDS = 3


def refuse_if_stuck(data: Any = None) -> None:
    """Refuse in a child of a process that had started Polars, unless `data` is plain numbers."""
    if _may_be_forked() and not _is_numeric(data) and _is_stuck(os.getpid()):
        raise LinealError(
            "This process was forked after Polars had started its threads, so it can only fit and "
            "predict plain numbers, in arrays or frames. Start workers with "
            'multiprocessing.get_context("spawn").'
        )


def _may_be_forked() -> bool:
    """A worker that imported lineal only after its fork shows no change of process id."""
    workers = sys.modules.get("multiprocessing")
    return threads.was_forked() or bool(workers and workers.parent_process())


def _is_numeric(data: Any) -> bool:
    if isinstance(data, pl.DataFrame):
        return all(dtype.is_numeric() for dtype in data.dtypes)
    if isinstance(data, pl.Series):
        return data.dtype.is_numeric()
    if isinstance(data, Mapping):
        return all(map(_is_numeric, data.values()))
    if isinstance(data, list | tuple | range):
        return all(isinstance(value, Real) for value in data)
    is_pandas_frame = hasattr(type(data), "iloc") and data.ndim == 2
    dtypes = data.dtypes if is_pandas_frame else [getattr(data, "dtype", None)]
    return all(getattr(dtype, "kind", "O") in "biuf" for dtype in dtypes)


@cache
def _is_stuck(process: int) -> bool:
    probe = threading.Thread(target=pl.read_csv, args=[b"a\n1\n"], daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return probe.is_alive()
