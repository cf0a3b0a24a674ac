"""`lineal demo`"""

import os
import shlex
from contextlib import chdir, suppress
from importlib.util import find_spec
from itertools import count

import click

import lineal
from lineal.cli import options
from lineal.cli.output import tell
from lineal.errors import LinealError

# Each command, and what it gains where matplotlib is installed.
_STEPS = (
    ("fit houses.csv -y MedHouseVal --test-size 0.2 --save model.json", " --report report.html"),
    ("predict model.json houses.csv --intervals -o predictions.csv", ""),
    ("metrics predictions.csv --actual MedHouseVal --predicted prediction", ""),
    (
        "compare houses.csv -y MedHouseVal --textbook --batch-learning-rate 0.4"
        " --minibatch-learning-rate 0.008 --sgd-learning-rate 0.0002",
        " --plot losses.png",
    ),
)
_LESSON = """
Batch descent takes one step an epoch, using every row, and closes in on the optimum. Mini-batch and
stochastic descent take many noisy steps. They come near the optimum in fewer epochs, but at a
constant rate they hover above it.
To try this on a table of your own: lineal compare FILE -y COLUMN --textbook"""


@click.command("demo", short_help="Try lineal on California's house values.")
@click.argument("folder", required=False, type=options.PATH)
@click.pass_context
def command(context: click.Context, folder: str | None) -> None:
    """Write the California Housing table to a new FOLDER, and fit, predict and compare on it.

    It ends with the textbook experiment: batch, mini-batch and stochastic gradient descent,
    beside the exact fit.

    Without FOLDER, it makes lineal-demo here, or lineal-demo-2 if that is taken, and so on.

    \b
    Example:
      lineal demo
    """
    from lineal.data.writing import write_frames
    from lineal.presentation.wording import printable

    folder = _numbered_folder() if folder is None else _named_folder(folder)
    write_frames([lineal.datasets.california_housing()], os.path.join(folder, "houses.csv"))
    click.echo("California's 20,640 block groups in the 1990 census, from Pace and Barry (1997).")
    click.echo("MedHouseVal is the median house value, in $100,000.")
    click.secho(f"\n$ cd {printable(shlex.quote(folder))}", bold=True)
    root, plots = context.find_root(), find_spec("matplotlib") is not None
    with chdir(folder):
        for step, picture in _STEPS:
            line = step + picture if plots else step
            click.secho(f"\n$ lineal {line}", bold=True)
            with root.command.make_context("lineal", line.split()) as inner:
                root.command.invoke(inner)
    click.echo(_LESSON)
    tell(f"\nIn {os.path.abspath(folder)}: {', '.join(sorted(os.listdir(folder)))}")
    if not plots:
        tell('For the report and the plot, run in a clone of lineal: pip install ".[plot]"')


def _named_folder(folder: str) -> str:
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise LinealError(f"{folder!r} already exists. Name a new or empty folder, or none.")
    os.makedirs(folder, exist_ok=True)
    return folder


def _numbered_folder() -> str:
    with suppress(OSError):  # the current folder cannot be written
        for number in count(1):
            folder = "lineal-demo" if number == 1 else f"lineal-demo-{number}"
            with suppress(FileExistsError):
                os.mkdir(folder)
                return folder
    import tempfile

    return tempfile.mkdtemp(prefix="lineal-demo-")
