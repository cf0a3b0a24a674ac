"""Progress of long work, on standard error, for terminals only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY_SECONDS = 1.0


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def track(label: str, unit: str, total: float | None = None) -> Iterator[Callable[[float], object]]:
    """Give a function to call with each amount done. Short work shows nothing."""
    if not _on_terminal():
        yield lambda amount: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label, total=total, unit=f" {unit}", unit_scale=True, delay=_DELAY_SECONDS, leave=False
    ) as bar:
        yield bar.update


def announce(message: str) -> None:
    """Say why the user is about to wait."""
    if _on_terminal():
        print(message, file=sys.stderr, flush=True)
