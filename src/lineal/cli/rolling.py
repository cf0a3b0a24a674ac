"""`lineal rolling`"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import lineal
from lineal.cli import options
from lineal.cli.files import open_input
from lineal.names import names_of
from lineal.options import RollingOptions

if TYPE_CHECKING:
    import polars as pl

    from lineal.data.table import Table

_OPTIONS = [
    name for name in RollingOptions.__annotations__ if name not in ("weight_type", "scheduler")
]


@click.command("rolling", short_help="Fit a moving window, and predict each row from the past.")
@options.data
@options.target
@options.column("--by", multiple=True, help="Fit each group of this column apart (repeatable).")
@options.column("--time", help="Order the rows by this column. Equal times count as one row.")
@options.output
@options.declared(_OPTIONS)
def command(data: tuple[str, ...], output: str | None, **values: Any) -> None:
    """For each row of DATA, write the fit of the rows up to it, as CSV by default.

    The columns of --by and --time come first. The last column is the row's prediction from the
    window before it.

    \b
    Examples:
      lineal rolling prices.csv -y stock -x market --window 250
      lineal rolling sales.csv -y amount --half-life 30 --time day --by shop -o fits.parquet
    """
    keywords = options.given(values)
    target = options.pop_target(keywords)

    from lineal.data.writing import write_frames

    table = open_input(data, keywords, [output])

    def fitted() -> Iterator[pl.DataFrame]:  # lazy, so that a wrong suffix is refused first
        fits = lineal.fit_rolling(table, target, **keywords)
        yield _with_labels(fits, table, [*keywords.get("by", ()), *names_of(keywords.get("time"))])

    write_frames(fitted(), output)


def _with_labels(fits: pl.DataFrame, table: Table, typed: list[str]) -> pl.DataFrame:
    """Put these columns of the input first, so that the output can be read on its own."""
    import polars as pl

    from lineal.data.encoding.roles import find_column

    found = dict.fromkeys(find_column(table, name) for name in typed)
    names = [name for name in found if name not in fits.columns]
    if not names:
        return fits
    return pl.concat(table.frames(names), how="vertical_relaxed").hstack(fits)
