"""The level that a user's text stands for, in a formula or an option."""

from collections.abc import Collection

from lineal.design.levels import as_number


def level_named(text: str, levels: Collection[str]) -> str | None:
    """That very level, or else the only one that is the same number or differs only in case."""
    if text in levels:
        return text
    number = as_number(text)
    alike = [
        level
        for level in levels
        if level.casefold() == text.casefold() or as_number(level) == number is not None
    ]
    return alike[0] if len(alike) == 1 else None
