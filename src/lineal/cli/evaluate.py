"""`lineal evaluate`"""

from typing import Any

import click

import lineal
from lineal.cli import options
from lineal.cli.output import print_scores


@click.command("evaluate", short_help="Score a saved model on a table.")
@options.model_file
@options.data
@options.as_json
@options.weights
@options.scoring
@options.reading
def command(model_file: str, data: tuple[str, ...], as_json: bool, **values: Any) -> None:
    """Measure MODEL's errors on DATA, which must have the target column.

    \b
    Examples:
      lineal evaluate model.json test.csv
      lineal evaluate model.json 'test/*.parquet' --json
    """
    print_scores(lineal.load(model_file).evaluate(data, **options.given(values)), as_json)
