"""Settings that shorten a command's run. They belong to the process, so the library sets none."""

import gc
import os
from importlib import import_module
from types import ModuleType

# Importing SciPy touches every name in NumPy, which would load these for nothing.
_UNUSED_BY_SCIPY = ("f2py", "ma", "polynomial", "testing")


def tune_process() -> None:
    # Imports make many objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(50_000)
    # OpenBLAS's idle threads would spin for a tenth of a second, on cores that the reader needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Polars' allocator would keep the large buffers of Parquet row groups that are done with.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "oversize_threshold:1048576")
    # Once it has freed one large block, glibc reuses such blocks, and chunks cost no page faults.
    bytes(31 << 20)


def defer_numpy_parts() -> None:
    """Let NumPy's larger submodules load when something in them is first used."""
    import numpy

    for name in _UNUSED_BY_SCIPY:
        vars(numpy).setdefault(name, _Deferred(f"numpy.{name}"))


class _Deferred(ModuleType):
    """Stands in until the real import replaces it. `LazyLoader` is not thread-safe on 3.11."""

    def __getattr__(self, name: str) -> object:
        return getattr(import_module(self.__name__), name)
