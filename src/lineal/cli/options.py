"""The options that several commands share. Each carries the name of the library's keyword."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import click

Decorator = Callable[[Any], Any]

# The library says what is wrong with a path. The type is here for the shell's completion.
PATH = click.Path(readable=False)

# An option that is left out must be None, flags too, so that the library's default applies.
option = partial(click.option, default=None)
column = partial(option, metavar="COLUMN")


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def refuse(message: str) -> NoReturn:
    raise click.UsageError(message, click.get_current_context())


def require(holds: object, message: str) -> None:
    if not holds:
        refuse(message)


def pop_target(keywords: dict[str, Any]) -> str | None:
    require({"target", "formula"} & keywords.keys(), "Give the column to predict: -y or --formula.")
    target: str | None = keywords.pop("target", None)
    return target


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def file_option(*names: str, help: str) -> Decorator:
    """An output that cannot share standard output with the printed result."""

    def check(context: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
        if path in ("", "-"):
            raise click.BadParameter("give the name of a file.")
        return path

    return option(*names, type=PATH, metavar="FILE", callback=check, help=help)


data = click.argument("data", nargs=-1, required=True, type=PATH)
model_file = click.argument("model_file", metavar="MODEL", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
output = option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="Write the table here: .csv, .tsv, .parquet, .arrow, .jsonl or .xlsx.",
)
save = file_option("--save", help="Save the model as JSON.")
report = file_option("--report", help="Write a self-contained HTML report.")
weights = column("--weights", help="The column of row weights.")
test_size = option(
    "--test-size", type=float, metavar="FRACTION", help="Hold out this share of rows to score on."
)
seed = option("--seed", type=int, help="The seed of splits, folds and shuffles (default: 0).")

roles = together(
    column("-y", "--target", help="The column to predict."),
    column("-x", "--feature", "features", multiple=True, help="Use only these (repeatable)."),
    column("--exclude", multiple=True, help="Leave this column out (repeatable)."),
    column("--categorical", multiple=True, help="Read this column as levels (repeatable)."),
    option("--formula", help="Instead of -y and -x: 'log(price) ~ area * C(zip)'."),
    option("--intercept/--no-intercept", help="Fit a constant term (default: yes)."),
    weights,
    option(
        "--weight-type",
        type=click.Choice(["precision", "frequency"]),
        help="Frequency weights count repeated rows (default: precision).",
    ),
    option(
        "--missing",
        type=click.Choice(["drop", "indicator", "error"]),
        help="What to do with a row that lacks a number (default: drop).",
    ),
)

descent = together(
    option("--epochs", type=int, help="Passes of descent (default: until it has converged)."),
    option("--learning-rate", type=float, help="The step of descent (default: from the data)."),
    option("--batch-size", type=int, help="Rows in each step of mini-batch descent."),
    option("--shuffle/--no-shuffle", help="Reorder the rows each epoch (default: yes)."),
)

scoring = together(
    option(
        "--unseen",
        type=click.Choice(["error", "average", "missing"]),
        help="What to do with a level that the model has not met (default: error).",
    ),
    option(
        "--scale",
        type=click.Choice(["original", "model"]),
        help="The units, where a formula transforms the target (default: original).",
    ),
)

reading = together(
    option("--na", multiple=True, help="Another spelling or value for missing (repeatable)."),
    option("--separator", metavar="CHARACTER", help="What stands between the fields."),
    option("--decimal", metavar="CHARACTER", help="The decimal mark: . or ,"),
    option("--day-first/--no-day-first", help="Whether 03/04/2020 is the third of April."),
    option("--encoding", metavar="NAME", help="The text's encoding, such as cp1250."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--header/--no-header", help="Whether the first row names the columns."),
)
