"""`lineal fit`"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import lineal
from lineal import errors
from lineal.cli import options
from lineal.cli.files import open_input, require_plots
from lineal.cli.options import column, option, require
from lineal.cli.output import print_json, print_model, warnings_left_to_notes
from lineal.fitting.settings import COVARIANCES, PENALTIES, SOLVERS, Settings

if TYPE_CHECKING:
    import polars as pl

    from lineal.data.table import Table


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


@click.command("fit", short_help="Fit a model and print it.")
@options.data
@options.roles
@options.as_json
@options.save
@click.option("--updatable", is_flag=True, help="Save the summary that `lineal update` needs too.")
@options.report
@column("--by", multiple=True, help="Fit each group of this column on its own (repeatable).")
@options.output
@options.test_size
@option("--cv", type=int, metavar="FOLDS", help="Score by cross-validation.")
@options.seed
@option(
    "--covariance",
    type=click.Choice(COVARIANCES),
    help="The kind of standard errors (default: classical).",
)
@column("--cluster", multiple=True, help="Cluster the standard errors by this column.")
@option("--diagnose/--no-diagnose", help="Check the residuals (default: if that is cheap).")
@option("--penalty", type=click.Choice(PENALTIES), help="Shrink the coefficients.")
@option("--alpha", type=float, help="The penalty's strength (default: by cross-validation).")
@option("--l1-ratio", type=float, help="The lasso's share of an elastic net.")
@option(
    "--cv-rule",
    type=click.Choice(["best", "1se"]),
    help="Take the best alpha, or the largest within a standard error of it (default: best).",
)
@option(
    "--penalty-factor",
    "penalty_factors",
    multiple=True,
    metavar="TERM=NUMBER",
    callback=_factors,
    help="Scale one term's penalty; 0 exempts it (repeatable).",
)
@option("--standardize/--no-standardize", help="Penalise standardised terms (default: yes).")
@option("--positive", is_flag=True, help="Allow no negative coefficient.")
@option("--solver", type=click.Choice(SOLVERS), help="How to solve (default: exact).")
@options.descent
@option("--scheduler", metavar="ADDRESS", help="Let this Dask cluster's workers read the files.")
@options.reading
def command(
    data: tuple[str, ...],
    as_json: bool,
    save: str | None,
    updatable: bool,
    report: str | None,
    output: str | None,
    **values: Any,
) -> None:
    """Fit a linear model to DATA: files, patterns, or - for standard input.

    \b
    Examples:
      lineal fit houses.csv -y price
      lineal fit houses.csv -y price --test-size 0.2 --save model.json
      lineal fit houses.csv --formula 'log(price) ~ area * C(zip)' --report fit.html
      lineal fit 'sales/*.parquet' -y amount --penalty lasso
      lineal fit sales.xlsx -y amount -x price --by shop -o shops.csv
    """
    keywords = options.given(values)
    grouped = "by" in keywords
    target = options.pop_target(keywords)
    if clusters := keywords.get("cluster"):
        require(len(clusters) == 1, "--cluster takes one column: there is no two-way clustering.")
        keywords["cluster"] = clusters[0]
    require(save or not updatable, "--updatable needs --save.")
    if updatable and (obstacle := Settings.among(keywords).needs_rows):
        options.refuse(
            f"--updatable cannot be used with {errors.option(obstacle)}, since an update would "
            "need the earlier rows."
        )
    require(grouped or output is None, "--output needs --by. To keep a model, use --save.")
    require(not (grouped and (save or report)), "--by cannot be used with --save or --report.")
    require(not (as_json and output), "--json cannot be used with --output.")
    if report:
        require_plots("--report")
    table = open_input(data, keywords, [save, report, output])
    if grouped:
        _fit_groups(table, target, keywords, output, as_json)
        return
    with warnings_left_to_notes():
        model = lineal.fit(table, target, **keywords)
        if report:
            model.report(report, table)
    if save:
        model.save(save, updatable=updatable)
    print_model(model, as_json)


def _fit_groups(
    table: Table, target: str | None, keywords: dict[str, Any], output: str | None, as_json: bool
) -> None:
    from lineal.data.writing import write_frames
    from lineal.presentation.text import frame_text

    def fitted() -> Iterator[pl.DataFrame]:  # lazy, so that a wrong suffix is refused first
        yield lineal.fit_groups(table, target, **keywords)

    if output is not None:
        write_frames(fitted(), output)
    elif as_json:
        print_json({"coefficients": next(fitted()).to_dicts()})
    else:
        click.echo(frame_text(next(fitted())))
