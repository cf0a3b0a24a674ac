"""`lineal show`"""

from typing import Any

import click

import lineal
from lineal.cli import options
from lineal.cli.files import open_input
from lineal.cli.output import print_model
from lineal.presentation.canvas import require_matplotlib


@click.command("show", short_help="Print a saved model.")
@options.model_file
@click.argument("data", nargs=-1, type=options.PATH)
@options.as_json
@options.report
@options.reading
def command(
    model_file: str, data: tuple[str, ...], as_json: bool, report: str | None, **values: Any
) -> None:
    """Print MODEL as `lineal fit` did. With --report, also draw how it does on DATA.

    \b
    Examples:
      lineal show model.json
      lineal show model.json houses.csv --report report.html
    """
    keywords = options.given(values)
    options.require(data or not report, "--report needs DATA, since a model holds no rows.")
    options.require(report or not (data or keywords), "DATA and its options need --report.")
    model = lineal.load(model_file)
    if report:
        require_matplotlib("--report")
        model.report(report, open_input(data, keywords, [report], model_file), **keywords)
    print_model(model, as_json)
