"""Settings for speed. They affect the whole process, so the library leaves them to the command."""

import gc
import os


def tune_process() -> None:
    # Imports make many objects and no garbage, so a collection among them only costs time.
    gc.set_threshold(500_000)
    # OpenBLAS's idle threads would spin for a tenth of a second, on cores that the reader needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Polars' allocator would keep the large buffers of Parquet row groups that are done with.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "oversize_threshold:1048576")
