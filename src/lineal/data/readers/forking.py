"""Polars' threads do not survive a fork, and a call that needs them would wait for ever."""

import os
import threading
from functools import cache
from typing import Any

import polars as pl

from lineal import threads
from lineal.errors import LinealError

_PATIENCE_SECONDS = 3


def refuse_if_stuck(data: Any = None) -> None:
    """Refuse in a forked process whose parent had started Polars. Plain numbers need no threads."""
    if threads.was_forked() and not _is_numeric_frame(data) and _is_stuck(os.getpid()):
        raise LinealError(
            "This process was forked after Polars had started its threads, so it can read only "
            'arrays and numeric frames. Start workers with multiprocessing.get_context("spawn").'
        )


def _is_numeric_frame(data: Any) -> bool:
    if isinstance(data, pl.DataFrame):
        return all(dtype.is_numeric() for dtype in data.dtypes)
    pandas = hasattr(type(data), "iloc") and data.ndim == 2
    return pandas and all(dtype.kind in "iuf" for dtype in data.dtypes)


@cache
def _is_stuck(process: int) -> bool:
    probe = threading.Thread(target=pl.read_csv, args=[b"a\n1\n"], daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return probe.is_alive()
