"""The options that several commands share. Each carries the name of the library's keyword."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, NoReturn

import click

from lineal.errors import flag_of
from lineal.keywords import DECLARED, Keyword
from lineal.options import FileOptions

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


def pop_target(keywords: dict[str, Any]) -> Any:
    """The value of -y, or None with a formula."""
    require({"target", "formula"} & keywords.keys(), "Give the column to predict: -y or --formula.")
    return keywords.pop("target", None)


def _only_one(context: click.Context, flag: click.Parameter, names: tuple[str, ...]) -> str | None:
    """Of a repeated -y, click would keep the last, and the others would become features."""
    require(len(names) < 2, "This command takes one target. Only `lineal fit` takes several.")
    return names[0] if names else None


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def declared(names: Iterable[str]) -> Decorator:
    """The library's keywords as options, with hyphens for underscores."""
    return together(*(_declared(DECLARED[name]) for name in names))


def _declared(keyword: Keyword) -> Decorator:
    name, declaration = keyword.name, keyword.option
    flag, default = flag_of(name), declaration.default
    remarks = ["repeatable"] * declaration.repeatable
    if default not in (None, False) or type(default) is int:
        remarks.append(f"default: {'yes' if default is True else default}")
    settings: dict[str, Any] = {"metavar": declaration.metavar, "multiple": declaration.repeatable}
    if keyword.is_flag:
        flag += "" if default is False else f"/--no-{flag[2:]}"
        settings["is_flag"] = True
    elif declaration.numbers:
        whole = declaration.numbers.kind is Integral
        settings["type"] = _whole_or_word if keyword.choices else int if whole else float
    elif keyword.choices:
        settings["type"] = click.Choice(keyword.choices)
    if name == "penalty_factors":
        settings["callback"] = _factors
    text = f"{declaration.help[:-1]} ({', '.join(remarks)})." if remarks else declaration.help
    return option(*["-x"] * (name == "features"), flag, name, help=text, **settings)


def _whole_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _factors(
    context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, float] | None:
    factors: dict[str, Any] = {}
    for pair in pairs:
        term, _, factor = pair.rpartition("=")
        if not term or term in factors:
            raise click.BadParameter(f"give TERM=NUMBER, once for each term, not {pair!r}.")
        factors[term] = click.FLOAT(factor, parameter, context)
    return factors or None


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
weights = declared(["weights"])
reading = declared(FileOptions.__annotations__)
target = column("-y", "--target", multiple=True, callback=_only_one, help="The column to predict.")

scoring = together(
    option(
        "--unseen",
        type=click.Choice(["error", "average", "missing"]),
        help="What to do with a level that the model has not met (default: as it was fitted).",
    ),
    option(
        "--scale",
        type=click.Choice(["original", "model"]),
        help="The units, where a formula transforms the target (default: original).",
    ),
)
