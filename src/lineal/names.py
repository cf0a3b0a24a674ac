"""Matching a name as the user typed it against those that exist."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import Any


def matching(name: str, known: Collection[str]) -> list[str]:
    """The name itself if it is known, otherwise those that differ only in case or spacing."""
    if name in known:
        return [name]
    folded = _folded(name)
    return [other for other in known if _folded(other) == folded]


def nearest(name: str, known: Collection[str]) -> list[str]:
    """Up to three names that may have been meant."""
    import difflib

    folded, by_fold = _folded(name), {_folded(other): other for other in known}
    near = difflib.get_close_matches(folded, by_fold, n=3)
    near = near or [other for other in by_fold if folded and folded in other][:3]
    return [by_fold[other] for other in near]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def names_of(value: Any) -> tuple[str, ...]:
    """One name or several, as a tuple of text."""
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value)) if several else (str(value),)
