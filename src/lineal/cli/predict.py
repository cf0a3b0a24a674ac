"""`lineal predict`"""

from typing import Any

import click

import lineal
from lineal.cli import options
from lineal.cli.files import check_standard_output, open_input


@click.command("predict", short_help="Add a saved model's predictions to a table.")
@options.model_file
@options.data
@options.output
@click.option("--intervals", is_flag=True, help="Add mean_low, mean_high, low and high.")
@options.option("--level", type=float, help="The intervals' coverage (default: 0.95).")
@click.option("--explain", is_flag=True, help="Add the baseline, and each column's effect on it.")
@options.scoring
@options.reading
def command(model_file: str, data: tuple[str, ...], output: str | None, **values: Any) -> None:
    """Write every row of DATA with MODEL's prediction, as CSV on standard output by default.

    \b
    Examples:
      lineal predict model.json new.csv
      lineal predict model.json new.csv --intervals --level 0.9 -o priced.xlsx
      lineal predict model.json new.csv --explain
      cat new.csv | lineal predict model.json - --unseen average
    """
    keywords = options.given(values)
    options.require(keywords["intervals"] or "level" not in keywords, "--level needs --intervals.")

    from lineal.data.writing import write_frames

    model = lineal.load(model_file)
    table = open_input(data, keywords, [output], model_file)
    check_standard_output(table)
    write_frames(model.predict_frames(table, **keywords), output)
