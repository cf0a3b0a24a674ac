"""Settings that shorten a command's run. They belong to the process, so the library sets none."""

import gc
import importlib.util
import os
import sys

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
        spec = None if name in vars(numpy) else importlib.util.find_spec(f"numpy.{name}")
        if spec is not None and spec.loader is not None:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
