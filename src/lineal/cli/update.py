"""`lineal update`"""

from typing import Any

import click

import lineal
from lineal.cli import options
from lineal.cli.files import open_input
from lineal.cli.output import print_model, warnings_left_to_notes


@click.command("update", short_help="Add rows to a saved model.")
@options.model_file
@options.data
@options.save
@options.option("--updatable/--no-updatable", help="Save the summary again (default: yes).")
@options.declared(["decay"])
@options.as_json
@options.reading
def command(
    model_file: str,
    data: tuple[str, ...],
    save: str | None,
    updatable: bool | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Fit MODEL's rows and DATA together, without reading the earlier rows again.

    MODEL must have been saved with --updatable. It is never changed.

    \b
    Examples:
      lineal fit january.csv -y amount --save january.json --updatable
      lineal update january.json february.csv --save february.json
      lineal update february.json march.csv --decay 0.9 --save march.json
    """
    options.require(save or updatable is None, "--updatable and --no-updatable need --save.")
    keywords = options.given(values)
    model = lineal.load(model_file)
    table = open_input(data, keywords, [save], model_file)
    with warnings_left_to_notes():
        model = model.update(table, **keywords)
    if save:
        model.save(save, updatable=updatable is not False)
    print_model(model, as_json)
