"""The `lineal` command. Each command imports its numerical libraries only when it runs."""

from lineal.cli.process import main

__all__ = ["main"]
