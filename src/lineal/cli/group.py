"""The list of commands."""

import click

from lineal import __version__
from lineal.cli import (
    compare,
    completion,
    demo,
    evaluate,
    export,
    fit,
    metrics,
    predict,
    rolling,
    show,
    table,
    update,
)


@click.group(
    commands=[
        module.command
        for module in (
            demo,
            fit,
            predict,
            evaluate,
            export,
            metrics,
            compare,
            update,
            rolling,
            show,
            table,
            completion,
        )
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="lineal %(version)s")
def commands() -> None:
    """Fit, score and explain linear regressions.

    \b
    Examples:
      lineal demo
      lineal fit houses.csv -y price --save model.json
      lineal predict model.json new.csv -o priced.csv
      lineal fit --help
    """
