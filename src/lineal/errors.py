"""Refusals and warnings, and the wording that they share."""

import os
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PACKAGE = os.path.dirname(__file__) + os.sep

# Set by the command, so that messages name options as its users type them.
on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


class LinealError(ValueError):
    """lineal refuses the input or the settings. The message says why."""


class LinealWarning(UserWarning):
    """lineal decided something for the user, or a result falls short."""


def warn(message: str) -> None:
    """Warn at the line of the first caller outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, LinealWarning, stacklevel=level)


def option(name: str, value: object = None) -> str:
    """Spell an option for a message: `missing="drop"` in Python, `--missing drop` in a shell."""
    if not on_command_line.get():
        if value is None:
            return f"`{name}`"
        return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"
    flag = flag_of(name)
    if value is False:
        return f"--no-{flag[2:]}"
    return flag if value is None or value is True else f"{flag} {value}"


def flag_of(name: str) -> str:
    """A keyword's option in the command, which takes features and penalty factors one at a time."""
    return "--" + (name[:-1] if name in ("features", "penalty_factors") else name).replace("_", "-")


def counted(count: float, noun: str) -> str:
    """Give "1 row" or "1,200 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names, with control characters escaped, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return ", ".join(quoted)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise LinealError(f"{option(name)} must be one of {listed(choices)}, not {value!r}.")


def check_flag(name: str, value: object) -> None:
    """Text such as "no" would otherwise count as true."""
    if value not in (True, False):
        raise LinealError(f"{option(name)} must be True or False, not {value!r}.")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LinealError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'In a clone of lineal, run: pip install ".[{extra}]"'
        ) from error
