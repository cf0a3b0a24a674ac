"""The list of commands."""

from collections import UserDict
from importlib import import_module
from typing import Any

import click

from lineal import __version__

_NAMES = "compare completion demo evaluate export fit metrics predict rolling show table update"


class _Commands(UserDict[str, Any]):
    """Each command is the file of its name, which loads only when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        return import_module(super().__getitem__(name)).command


@click.group(
    commands=_Commands({name: f"lineal.cli.{name}" for name in _NAMES.split()}),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="lineal %(version)s")
def commands() -> None:
    """Fit, score and explain linear regressions.

    \b
    Examples:
      lineal demo
      lineal fit houses.csv -y price --save model.json
      lineal predict model.json new.csv -o priced.csv
      lineal fit --help
    """
