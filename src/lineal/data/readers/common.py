"""What all readers share: column names, the size of a frame, and refusals."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from itertools import groupby
from typing import TypeVar

import polars as pl

from lineal.data.reading import Reading
from lineal.errors import LinealError, option

Piece = TypeVar("Piece", bound=Sized)

_FRAME_CELLS = 2**21


def frame_rows(width: int) -> int:
    """Rows in a frame: enough to hide Python's overhead, and the same on any machine."""
    width = max(width, 1)
    return max(_FRAME_CELLS // width, min(2**16, 2 * _FRAME_CELLS // width), 64)


def clean_names(labels: Iterable[object]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Trimmed, distinct names, and those among them that stand for an empty label."""
    written = ["" if label is None else str(label).strip().lstrip("\ufeff") for label in labels]
    reserved = set(written)
    names: dict[str, bool] = {}
    copies: dict[str, int] = {}
    for place, label in enumerate(written, 1):
        name = stem = label or f"column_{place}"
        while name in names or (name != label and name in reserved):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = not label
    return tuple(names), frozenset(name for name, empty in names.items() if empty)


def at_least_one(
    frames: Iterable[pl.DataFrame], empty: pl.DataFrame | Sequence[str]
) -> Iterator[pl.DataFrame]:
    """The frames that have rows, or else an empty one. Columns given by name alone are text."""
    found = False
    for frame in filter(len, frames):
        found = True
        yield frame
    if not found:
        yield (
            pl.DataFrame(schema=dict.fromkeys(empty, pl.String))
            if isinstance(empty, Sequence)
            else empty
        )


def runs(
    pieces: Iterable[Piece], rows: int, kind: Callable[[Piece], object] = type
) -> Iterator[list[Piece]]:
    """Neighbouring pieces of one kind, gathered until they have half this many rows."""
    for _, alike in groupby(pieces, kind):
        run, height = [], 0
        for piece in alike:
            run.append(piece)
            height += len(piece)
            if 2 * height >= rows:
                yield run
                run, height = [], 0
        if run:
            yield run


def blank_rows(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows hold nothing but spaces, or None if there are no such rows."""
    if any(cells.dtype != pl.String and not cells.null_count() for cells in frame):
        return None
    blank = None
    for cells in frame:
        if cells.dtype == pl.String:
            empty = (cells.str.strip_chars() == "").fill_null(True)
        else:
            empty = cells.is_null()
        blank = empty if blank is None else blank & empty
        if not blank.any():
            return None
    return blank


def refuse_options(reading: Reading, what: str, allowed: Sequence[str] = ()) -> None:
    """Refuse the options about files that mean nothing for this kind of input."""
    if "header" in allowed:  # Whatever has a header has lines.
        allowed = (*allowed, "header_line", "skip_lines")
    for name in ("separator", "encoding", "sheet", "header", "header_line", "skip_lines"):
        if name not in allowed and getattr(reading, name) is not None:
            raise LinealError(f"{option(name)} does not apply to {what}.")


@contextmanager
def reading_errors(name: str, also: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn what the libraries raise about a damaged input into a refusal."""
    polars = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
    damage: tuple[type[BaseException], ...] = (OSError, *polars, *also)
    try:
        yield
    except (LinealError, MemoryError):
        raise
    except UnicodeError as error:
        raise LinealError(
            f"{name} is not {getattr(error, 'encoding', 'valid')} text throughout. "
            f"Give its encoding with {option('encoding')}."
        ) from error
    except EOFError as error:
        raise LinealError(f"{name} is cut short: its compressed data ends early.") from error
    except damage as error:
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0][:200]
        raise LinealError(f"Cannot read {name}: {reason.rstrip('.')!r}.") from error
