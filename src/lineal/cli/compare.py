"""`lineal compare`"""

from typing import Any

import click

import lineal
from lineal.cli import options
from lineal.cli.files import open_input
from lineal.cli.output import print_json
from lineal.options import CompareOptions, DescentOptions
from lineal.presentation.canvas import require_matplotlib

# The settings that each kind of descent takes.
_KINDS = {
    "batch": ("epochs", "learning_rate"),
    "minibatch": ("epochs", "learning_rate", "shuffle", "batch_size"),
    "sgd": ("epochs", "learning_rate", "shuffle"),
}
_own_settings = options.together(
    *(
        options.option(f"--{kind}-{name}", type=number, help=f"--{name} for {kind} alone.")
        for kind in _KINDS
        for name, number in (("epochs", int), ("learning-rate", float))
    )
)


@click.command("compare", short_help="Set the exact fit beside three kinds of descent.")
@options.data
@options.target
@options.as_json
@options.option("--losses", is_flag=True, help="Compare the MSE, MAE and Huber losses instead.")
@options.declared(["textbook"])
@options.file_option("--plot", help="Draw the loss curves: .png, .svg or .pdf.")
@options.declared(name for name in CompareOptions.__annotations__ if name != "scheduler")
@options.declared(DescentOptions.__annotations__)
@_own_settings
def command(data: tuple[str, ...], as_json: bool, plot: str | None, **values: Any) -> None:
    """Fit DATA exactly and by batch, mini-batch and stochastic descent, and compare the errors.

    \b
    Examples:
      lineal compare houses.csv -y price --textbook --plot losses.png
      lineal compare houses.csv -y price --test-size 0.2
      lineal compare houses.csv -y price --epochs 15 --batch-epochs 100 --batch-size 64
      lineal compare houses.csv -y price --losses --cv 5 --split-by town
    """
    keywords = _by_kind(options.given(values))
    target = options.pop_target(keywords)
    options.require(not (plot and "losses" in keywords), "--plot cannot be used with --losses.")
    if plot:
        require_matplotlib("--plot")
        from lineal.presentation import plots

        plots.picture_kind(plot)  # refuses a wrong ending before the long work
    table = open_input(data, keywords, [plot])
    comparison = lineal.compare(table, target, **keywords)
    if plot:
        plots.save_figure(comparison.figure(), plot, table.paths)
    if as_json:
        print_json({"losses" if "losses" in keywords else "solvers": comparison.table().to_dicts()})
    else:
        click.echo(str(comparison))


def _by_kind(keywords: dict[str, Any]) -> dict[str, Any]:
    """Gather the settings of descent under each kind. A kind's own go before the shared ones."""
    shared = {name: keywords.pop(name, None) for name in _KINDS["minibatch"]}
    for kind, names in _KINDS.items():
        own = {name: keywords.pop(f"{kind}_{name}", shared[name]) for name in names}
        keywords[kind] = options.given(own)
    return keywords
