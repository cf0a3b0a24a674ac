"""Plain arithmetic first, and 30 digits only where a solver asks for them."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from lineal.data.source import Source, check_rows
from lineal.errors import LinealError
from lineal.summary.summary import Backend, Summary, summarise, summarise_except

Result = TypeVar("Result")

TINY_CELLS = 2_000  # up to which the last digits cost nothing
COMPILED_CELLS = 1_000_000  # below this, and for files, loading Numba costs more than it saves


def usual_backend(source: Source) -> Backend:
    """It follows only the size and kind of the source, so that a call always rounds alike."""
    cells = source.origin.cells
    if cells is None:
        return Backend.KERNEL if source.origin.remote_cells >= COMPILED_CELLS else Backend.BLAS
    if cells <= TINY_CELLS:
        return Backend.PRECISE
    return Backend.KERNEL if cells >= COMPILED_CELLS else Backend.BLAS


def with_enough_digits(
    source: Source, attempt: Callable[[Backend], Result | None], rough: bool = False
) -> Result:
    """The first result that is not None: with the usual back end, and then with the precise one.

    With `rough`, the last digits are of no use, so even a tiny source starts in plain arithmetic.
    """
    usual = usual_backend(source)
    first = Backend.BLAS if rough and usual is Backend.PRECISE else usual
    for backend in (first, Backend.PRECISE):
        if (result := attempt(backend)) is not None:
            return result
    # A precise summary always solves, so this one was merged with an earlier, plain one.
    raise LinealError(
        "With these rows the columns are so nearly dependent that the earlier rows' summary "
        "has too few digits. Fit again on all the rows."
    )


def summarise_source(source: Source, backend: Backend) -> Summary:
    if backend is Backend.KERNEL:
        summary = source.reduce_in_place(summarise_except, Summary.merge)
    else:
        summary = source.reduce(partial(summarise, backend=backend), Summary.merge)
    check_rows(summary.rows)
    return summary.settled()
