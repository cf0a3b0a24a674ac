"""A model as HTML: a fragment for notebooks, and a page that needs no network and no script."""

from __future__ import annotations

import base64
from collections.abc import Callable
from importlib import resources
from typing import TYPE_CHECKING

from lineal.data.atomic import PathLike, atomic_output, check_output
from lineal.data.source import Source
from lineal.errors import counted
from lineal.presentation import canvas, content
from lineal.presentation.content import TextTable
from lineal.presentation.digest import Digest, digest_rows
from lineal.presentation.markup import STYLE, element, notes_html, table_html
from lineal.presentation.plots import draw_all
from lineal.presentation.wording import is_defined, number, share
from lineal.record import anova, tables

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from lineal.record.record import Record

_NOTEBOOK_TERMS = 60
_PAGE_TERMS = 500
_INFLUENTIAL_ROWS = 8
_INFLATED_TERMS = 5
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CAPTIONS = {
    "coefficients": "How many standard deviations the target moves when a term moves by one of its "
    "own. A grey estimate cannot be told from zero.",
    "actual_predicted": "A perfect model would put every row on the dashed line.",
    "residuals": "A bend in the local mean points to a missing curve or interaction, and a funnel "
    "to uneven variance.",
    "qq": "Quantiles of all the rows. Normal errors follow the dashed line; heavy tails leave it "
    "at the ends.",
    "leverage": "Rows to the right have unusual features. Those that are also far from zero pull "
    "the fit towards themselves.",
    "losses": "The mean squared error on all the training rows at the end of each epoch.",
    "path": "A larger alpha shrinks the estimates. The dashed line marks the alpha used.",
    "cv": "The error on rows that each fold's fit did not see. Lower is better.",
}


def model_html(model: Record) -> str:
    """What a notebook shows."""
    parts = [
        f"<p>{element('strong', content.title(model))}<br>"
        f"{element('span', content.subtitle(model), 'aside')}</p>",
        table_html(content.coefficient_table(model, _NOTEBOOK_TERMS)),
        table_html(content.metric_table(model)),
        element("p", " · ".join(f"{k}: {v}" for k, v in content.statistics(model)), "aside"),
        notes_html(model.notes),
    ]
    # The two other classes keep MathJax 2 and 3 from typesetting what lies between dollar signs.
    opening = '<div class="lineal tex2jax_ignore mathjax_ignore">'
    return f"{opening}<style>{STYLE}</style>{''.join(parts)}</div>"


def write_report(
    model: Record, path: PathLike, source: Source, locate: Callable[[int], str] | None
) -> None:
    """Write the page, with plots of the source's rows. `locate` says where the user finds one."""
    canvas.require_matplotlib()
    inputs = source.origin.paths
    check_output(path, inputs)
    page = _page(model, digest_rows(model, source), locate or _row)
    with atomic_output(path, inputs) as file:
        file.write(page.encode())


def _row(position: int) -> str:
    return f"row {position + 1:,}"


def _page(model: Record, digest: Digest, locate: Callable[[int], str]) -> str:
    with canvas.drawing():
        plots = [_figure(name, figure) for name, figure in draw_all(model, digest).items()]
    if "cooks_distance" in digest.figures:
        plots.append(_influential_rows(digest, locate))
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{element("title", content.title(model))}
<style>{STYLE}{style}</style>
</head>
<body>
<main class="lineal">
<header>{element("h1", content.title(model))}{element("p", content.subtitle(model))}</header>
{_headline(model)}
{_section("Notes", notes_html(model.notes))}
{_section("Errors", table_html(content.metric_table(model)))}
{_section("Coefficients", table_html(content.coefficient_table(model, _PAGE_TERMS)))}
{_section("Plots", f'{_other_rows(model, digest)}<div class="pair plots">{"".join(plots)}</div>')}
{_details(model)}
<footer>Made with lineal.</footer>
</main>
</body>
</html>
"""


def _section(heading: str, body: str) -> str:
    return f"<section>{element('h2', heading)}{body}</section>" if body else ""


def _headline(model: Record) -> str:
    """The few figures to quote: from rows that the fit did not see, where there are any."""
    label, figures = content.samples(model).popitem()
    scale = f", on the scale of {model.design.target}" if model.design.transforms_target else ""
    names = content.metrics(model)
    keys = [next(iter(names)), "mae", "rmse"] if model.loss else ["r2", "rmse", "mae"]
    tiles = [
        element("dt", names[key])
        + element("dd", share(figures[key]) if key == "r2" else number(figures[key], 4))
        for key in dict.fromkeys(keys)
        if is_defined(figures.get(key))
    ]
    listing = "".join(f"<div>{tile}</div>" for tile in tiles)
    source = element("p", f"Measured on {label}{scale}.", "aside")
    return f'<dl class="headline">{listing}</dl>{source}'


def _details(model: Record) -> str:
    statistics = content.statistics(model)
    sections = [_section("Statistics", table_html(TextTable((), statistics)) if statistics else "")]
    if model.uncertainty is not None:
        sections.append(f"<div>{_joint_tests(model)}{_inflation(model)}</div>")
    return f'<div class="pair">{"".join(sections)}</div>'


def _joint_tests(model: Record) -> str:
    tests = anova.joint_tests(model)
    tests = tests.filter((tests["df"] > 1) & tests["f"].is_not_null())
    meaning = "Whether all of a term's coefficients could be zero together."
    return _frame_section("Joint tests", tests.head(_PAGE_TERMS), meaning)


def _inflation(model: Record) -> str:
    factors = (
        tables.inflation_factors(model)
        .drop_nulls()
        .sort("vif", descending=True, maintain_order=True)
    )
    meaning = "How many times overlap with other terms multiplies an estimate's variance."
    return _frame_section("Largest variance inflation", factors.head(_INFLATED_TERMS), meaning)


def _frame_section(heading: str, frame: pl.DataFrame, footnote: str) -> str:
    listing = content.columns_table(frame.to_dict(as_series=False), [footnote])
    return _section(heading, table_html(listing) if frame.height else "")


def _other_rows(model: Record, digest: Digest) -> str:
    """Say so when the rows in the plots cannot be just those of the fit."""
    if digest.rows == model.stats["rows"]:
        return ""
    text = (
        f"The plots describe {counted(digest.rows, 'row')}, whereas the model was fitted on "
        f"{model.stats['rows']:,}."
    )
    if "leverage" in digest.figures and "test" not in model.stats:
        text += " Leverage and influence are overstated for a row that the fit did not use."
    return element("p", text, "aside")


def _figure(name: str, figure: Figure) -> str:
    picture = base64.b64encode(canvas.browser_svg(figure)).decode()
    image = f'<img alt="{figure.get_suptitle()}" src="data:image/svg+xml;base64,{picture}">'
    return f'<figure id="{name}">{image}{element("figcaption", _CAPTIONS[name])}</figure>\n'


def _influential_rows(digest: Digest, locate: Callable[[int], str]) -> str:
    places = digest.most_influential(_INFLUENTIAL_ROWS)
    if not len(places):
        return ""
    columns = {"where": [locate(int(position)) for position in digest.positions[places]]}
    for name in ("actual", "fitted", "leverage", "cooks_distance"):
        columns[name] = digest.figures[name][places].tolist()
    footnote = "Rows count from 1, after any header. Check these for errors of entry."
    listing = table_html(content.columns_table(columns, [footnote]))
    return f"<div>{element('h3', 'The most influential rows')}{listing}</div>"
