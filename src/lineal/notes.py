"""What a fit has to say beside its coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lineal.errors import warn


@dataclass(frozen=True, slots=True)
class Note:
    """Something that was decided for the user, or that deserves a look."""

    text: str
    warn: bool = False


@dataclass(frozen=True, slots=True)
class Findings:
    """Entries for `Model.stats` and `Model.notes`. Each step of a fit adds its own."""

    stats: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[Note] = ()

    def __add__(self, later: Findings) -> Findings:
        return Findings({**self.stats, **later.stats}, [*self.notes, *later.notes])


def warn_of(notes: Iterable[Note]) -> None:
    """Raise one warning for all the notes that ask for it."""
    if texts := [note.text for note in notes if note.warn]:
        warn(" ".join(texts))
