"""`lineal show`"""

from dataclasses import fields
from typing import Any

import click

import lineal
from lineal.cli import options, questions
from lineal.cli.files import open_input
from lineal.cli.output import print_model
from lineal.presentation.canvas import require_matplotlib


@click.command("show", short_help="Print a saved model.")
@options.model_file
@click.argument("data", nargs=-1, type=options.PATH)
@options.as_json
@options.report
@questions.declared
@options.reading
def command(
    model_file: str, data: tuple[str, ...], as_json: bool, report: str | None, **values: Any
) -> None:
    """Print MODEL as `lineal fit` did, or the tests that you ask of it.

    With --report, also draw how it does on DATA.

    \b
    Examples:
      lineal show model.json
      lineal show model.json houses.csv --report report.html
      lineal show model.json --anova 2 --contrast 'kind[a] - kind[b]'
      lineal show model.json --means kind --pairwise
      lineal show model.json houses.csv --slopes
    """
    asked = questions.Questions(*(values.pop(field.name) for field in fields(questions.Questions)))
    keywords, reads = options.given(values), "--report" if report else asked.slopes and "--slopes"
    options.require(data or not reads, f"{reads} needs DATA, since a model holds no rows.")
    options.require(
        reads or not (data or keywords), "DATA and its options need --report or --slopes."
    )
    model = lineal.load(model_file)
    if report:
        require_matplotlib("--report")
    table = open_input(data, keywords, [report], model_file) if reads else None
    answers = asked.answers(model, table, keywords)
    if report:
        model.report(report, table, **keywords)
    if answers:
        questions.print_answers(answers, as_json)
    else:
        print_model(model, as_json)
