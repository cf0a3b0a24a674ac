"""`lineal export`"""

from typing import Any

import click

import lineal
from lineal.cli import options


@click.command("export", short_help="Print a saved model as a SQL expression.")
@options.model_file
@click.option(
    "--sql",
    "dialect",
    required=True,
    type=click.Choice(["duckdb", "postgres", "sqlite"]),
    help="The database that will run it.",
)
@options.scoring
def command(model_file: str, dialect: str, **values: Any) -> None:
    """Print one SQL expression that gives MODEL's prediction from a table's typed columns.

    \b
    Examples:
      lineal export model.json --sql postgres > price.sql
      lineal export model.json --sql duckdb --unseen average
    """
    expression = lineal.load(model_file).to_sql(dialect, **options.given(values))
    # Bytes reach a file unchanged, whatever the locale, so that every level still matches.
    click.echo(expression.encode())
