"""How every kernel is compiled: serial, without the GIL, and cached where a folder allows."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler

from lineal import progress
from lineal.errors import LinealError

Function = TypeVar("Function", bound=Callable[..., Any])

# With NUMBA_DISABLE_JIT set, as for a debugger, Numba leaves every kernel as plain Python.
CAN_COMPILE = not getattr(numba.config, "DISABLE_JIT", False)

# Flags for sums whose order is free. The full `fastmath` set would also remove NaN checks.
REORDER = frozenset({"reassoc", "contract", "nsz"})


def kernel(
    fastmath: frozenset[str] = frozenset(), allocates: bool = True
) -> Callable[[Function], Function]:
    """Compile a function on first use.

    Numba's cache misses edits to a callee in another file, so keep callees beside their callers.
    One that `allocates` no array can skip counting references, an atomic step for each argument.
    """

    def compile_lazily(function: Function) -> Function:
        options: dict[str, Any] = {
            "nogil": True,
            "fastmath": set(fastmath),
            "error_model": "numpy",
            "_nrt": allocates,
            "pipeline_class": _AnnouncingCompiler,
        }
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no folder can be written
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily


def require_compiler() -> None:
    if not CAN_COMPILE:
        raise LinealError(
            "This fit needs compiled code, but NUMBA_DISABLE_JIT has turned Numba's compiler off. "
            "Unset that environment variable."
        )


@cache
def _announce_once() -> None:
    progress.announce("Compiling for this processor, once if a cache folder can be written.")


class _AnnouncingCompiler(Compiler):
    """Numba's usual compiler. Only our kernels use it, and only when the cache lacks them."""

    def define_pipelines(self) -> Any:
        _announce_once()
        return super().define_pipelines()  # type: ignore[no-untyped-call]
