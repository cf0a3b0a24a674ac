"""`lineal metrics`"""

from typing import Any

import click

from lineal.cli import options
from lineal.cli.output import print_scores


@click.command("metrics", short_help="Score anyone's predictions.")
@options.data
@click.option("--actual", metavar="COLUMN", required=True, help="The true values.")
@click.option("--predicted", metavar="COLUMN", required=True, help="The predictions.")
@options.weights
@options.as_json
@options.reading
def command(data: tuple[str, ...], as_json: bool, **values: Any) -> None:
    """Measure the errors between two columns of DATA.

    \b
    Example:
      lineal metrics priced.csv --actual price --predicted prediction
    """
    from lineal.fitting.columns import score_columns

    print_scores(score_columns(data, **options.given(values)), as_json)
