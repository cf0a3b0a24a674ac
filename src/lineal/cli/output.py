"""Results go to standard output, and messages to standard error."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from lineal.errors import LinealWarning

if TYPE_CHECKING:
    from lineal.api.model import Model


def tell(message: str) -> None:
    from lineal.presentation.wording import printable

    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(_strict(value), indent=2, allow_nan=False, default=str))


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    from lineal.presentation.text import mapping_text

    if as_json:
        print_json(scores)
    else:
        click.echo(mapping_text(scores))


def print_model(model: Model, as_json: bool) -> None:
    if as_json:
        print_json(_facts(model))
    else:
        click.echo(str(model))


def print_models(models: Mapping[str, Model], as_json: bool) -> None:
    if as_json:
        print_json({name: _facts(model) for name, model in models.items()})
    else:
        click.echo("\n\n".join(map(str, models.values())))


def _facts(model: Model) -> dict[str, Any]:
    columns = model.coefficient_columns()
    rows = zip(*columns.values(), strict=True)
    coefficients = [dict(zip(columns, row, strict=True)) for row in rows]
    return {"coefficients": coefficients, "stats": model.stats, "notes": model.notes}


@contextmanager
def warnings_left_to_notes() -> Iterator[None]:
    """A fit's warning repeats its notes, which are printed with the model."""
    with warnings.catch_warnings(action="ignore", category=LinealWarning):
        yield


def _strict(value: object) -> object:
    """Plain JSON values, with null for the numbers that JSON lacks."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
