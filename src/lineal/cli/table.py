"""`lineal table`"""

from typing import Any

import click

import lineal
from lineal.cli import options


@click.command("table", short_help="Set saved models side by side.")
@click.argument("model_files", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@options.option(
    "--format",
    type=click.Choice(["text", "markdown", "html", "latex"]),
    help="The markup (default: text).",
)
@options.option("--stars", is_flag=True, help="Mark p-values under 0.1, 0.05 and 0.01.")
@options.option("--digits", type=int, help="Significant digits (default: 4).")
@options.option(
    "--term", "terms", multiple=True, metavar="TERM", help="Show only this term (repeatable)."
)
@options.option(
    "--name", "names", multiple=True, metavar="TEXT", help="Head the next column (repeatable)."
)
def command(model_files: tuple[str, ...], names: tuple[str, ...], **values: Any) -> None:
    """Print each MODEL as a column, with standard errors beneath the estimates.

    \b
    Examples:
      lineal table pooled.json within.json --stars
      lineal table pooled.json within.json --name Pooled --name Within --format latex > table.tex
    """
    distinct = len(set(names)) == len(names) == len(model_files)
    options.require(distinct or not names, "Give a different --name for each model, or none.")
    models = [lineal.load(path) for path in model_files]
    named = dict(zip(names, models, strict=False))
    click.echo(lineal.table(named or models, **options.given(values)))
