"""`lineal fit`"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import lineal
from lineal import errors
from lineal.cli import options
from lineal.cli.files import open_input
from lineal.cli.options import column, require
from lineal.cli.output import print_json, print_model, print_models, warnings_left_to_notes
from lineal.keywords import Options
from lineal.options import FitOptions
from lineal.presentation.canvas import require_matplotlib

if TYPE_CHECKING:
    import polars as pl

    from lineal.data.table import Table

_TARGET = "{target}"


@click.command("fit", short_help="Fit a model and print it.")
@options.data
@column("-y", "--target", multiple=True, help="The column to predict (repeatable).")
@options.as_json
@options.save
@click.option("--updatable", is_flag=True, help="Save the summary that `lineal update` needs too.")
@options.report
@column("--by", multiple=True, help="Fit each group of this column on its own (repeatable).")
@options.output
@options.declared(FitOptions.__annotations__)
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
      lineal fit sales.csv -y amount -y margin --save 'model-{target}.json'
      lineal fit sales.xlsx -y amount -x price --by shop -o shops.csv
    """
    keywords = options.given(values)
    grouped = "by" in keywords
    targets = options.pop_target(keywords) or [None]
    target = targets[0]
    if len(targets) > 1:
        require(not (grouped or report), "Several targets cannot be used with --by or --report.")
        require(
            not save or _TARGET in save,
            f"With several targets, put {_TARGET} in the name: --save 'model-{_TARGET}.json'.",
        )
    clusters = keywords.get("cluster", ())
    require(
        len(set(clusters)) == len(clusters) <= 3, "--cluster takes up to three distinct columns."
    )
    require(save or not updatable, "--updatable needs --save.")
    if updatable and not grouped and (obstacle := _obstacle_to_updates(Options(keywords))):
        options.refuse(
            f"--updatable cannot be used with {obstacle}, since an update would "
            "need the earlier rows."
        )
    require(grouped or output is None, "--output needs --by. To keep a model, use --save.")
    require(not (grouped and (save or report)), "--by cannot be used with --save or --report.")
    require(not (as_json and output), "--json cannot be used with --output.")
    if report:
        require_matplotlib("--report")
    saves = [save] if len(targets) == 1 else [save and _name_for(save, own) for own in targets]
    table = open_input(data, keywords, [*saves, report, output])
    if len(targets) > 1:
        with warnings_left_to_notes():
            models = lineal.fit_targets(table, targets, **keywords)
        for model, path in zip(models.values(), filter(None, saves), strict=False):
            model.save(path, updatable=updatable)
        print_models(models, as_json)
        return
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


def _name_for(pattern: str, target: str) -> str:
    """A column's name may hold what would lead to another folder."""
    return pattern.replace(_TARGET, re.sub(r"[^\w-]", "_", target))


def _obstacle_to_updates(chosen: Options) -> str | None:
    from lineal.fitting.plan import Plan
    from lineal.formula import parse

    formula = chosen.given.get("formula")  # which has no left side if there are several targets
    if formula and parse(re.sub(r"^\s*~", "y ~", formula)).has_bar:
        return "instruments or absorbed effects"
    name = Plan.of(chosen).needs_rows
    return name and errors.option(name)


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
