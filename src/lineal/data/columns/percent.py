"""A spreadsheet stores 58% as 0.58 and writes it to text as 58%, which is read as 58."""

import numpy as np
import polars as pl

from lineal.data.columns.cells import cells_of
from lineal.data.columns.evidence import Evidence, Kind
from lineal.data.columns.missing import Absent
from lineal.errors import LinealError, warn


def check_scale(first_rows: pl.Series, evidence: Evidence, trained: Kind) -> None:
    """Keep new data from being a hundred times off the training data unnoticed."""
    name, signed = first_rows.name, "%" in evidence.symbols
    if trained == "number" and signed:
        warn(
            f"Column {name!r} has percent signs, and the training data had none. 58% is read as "
            "58, which is wrong if the model was fitted on shares such as 0.58."
        )
    elif trained == "percent" and not signed:
        cells = cells_of(first_rows, Absent())
        sizes = np.abs(cells.values(evidence.leaning("number") or "point").numbers)
        if 0 < np.nanmax(sizes, initial=0) <= 1:
            raise LinealError(
                f"The model was fitted on percentages in {name!r}, with 58% as 58, but here the "
                "column seems to hold shares of 1. Write them as text with a percent sign."
            )
