"""The table of a comparison as text, with the lines that say which algorithms ran."""

import polars as pl

from lineal.presentation.text import frame_text
from lineal.presentation.wording import is_defined
from lineal.solvers.descent.schedule import acceleration, how_to_get_plain

_TEXTBOOK_COLUMNS = ("solver", "batch_size", "epochs", "learning_rate", "standardized_mse", "gap")
_TEXTBOOK_LEGEND = (
    "Plain gradient descent from random weights, on standardised columns.\n"
    "standardized_mse is the MSE of the standardised target; mae and rmse are in its own units.\n"
    "gap is how far the MSE is above the exact optimum, as a share of that optimum."
)


def comparison_text(table: pl.DataFrame) -> str:
    if "standardized_mse" in table.columns:
        return _textbook_text(table)
    if "algorithm" not in table.columns:
        return frame_text(table)
    text = frame_text(_first(table, "solver", "algorithm"))
    if faster := dict.fromkeys(filter(None, map(acceleration, table.to_dicts()))):
        text += f"\nAccelerated by {' and '.join(faster)}. {how_to_get_plain()}"
    return text


def _textbook_text(table: pl.DataFrame) -> str:
    # One MSE is enough to print, and its last decimal places are what tell the solvers apart.
    places = [f"{mse:.6f}" if is_defined(mse) else None for mse in table["standardized_mse"]]
    table = table.drop("algorithm", "seconds", "mse", "test_mse", "cv_mse", strict=False)
    table = table.with_columns(standardized_mse=pl.Series(places))
    shown = _first(table, *_TEXTBOOK_COLUMNS)
    return f"{frame_text(shown)}\n{_TEXTBOOK_LEGEND}"


def _first(table: pl.DataFrame, *names: str) -> pl.DataFrame:
    return table.select(*names, pl.exclude(names))
