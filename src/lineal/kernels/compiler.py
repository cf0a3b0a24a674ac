"""How every kernel is compiled: serial, without the GIL, and cached where a folder allows."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from lineal import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Flags for sums whose order is free. The full `fastmath` set would also remove NaN checks.
REORDER = frozenset({"reassoc", "contract", "nsz"})


def kernel(fastmath: frozenset[str] = frozenset()) -> Callable[[Function], Function]:
    """Compile a function on first use.

    Numba's cache misses edits to a callee in another file, so keep callees beside their callers.
    """

    def compile_lazily(function: Function) -> Function:
        options: dict[str, Any] = {"nogil": True, "fastmath": set(fastmath), "error_model": "numpy"}
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no folder can be written
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily


@cache
def _announce_once() -> None:
    progress.announce("Compiling for this processor, once if a cache folder can be written.")


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce_once()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
