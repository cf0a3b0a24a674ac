"""Settings for speed. They affect the whole process, so the library leaves them to the command."""

import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune_process() -> None:
    # Imports make many objects and no garbage, so a collection among them only costs time.
    gc.set_threshold(500_000)
    # OpenBLAS's idle threads would spin for a tenth of a second, on cores that the reader needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Polars' allocator would keep the large buffers of Parquet row groups that are done with.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "oversize_threshold:1048576")
    # The C library would hand each chunk's memory back to the system, and the next chunk would
    # wait for fresh pages. These are the limits that it moves to by itself after one large array.
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_M_MMAP_THRESHOLD, 2**25)
        tune(_M_TRIM_THRESHOLD, 2**26)
