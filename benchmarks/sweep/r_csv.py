"""Writes a frame as R's write.csv does with its default settings."""

import numpy as np
import pandas as pd


def write(frame, path):
    """Row names and text are quoted, a missing value is NA, and a boolean is TRUE or FALSE."""
    columns = [map(_quoted, frame.index)] + [map(_cell, frame[name].tolist()) for name in frame]
    rows = [map(_quoted, ["", *frame.columns]), *zip(*columns, strict=True)]
    path.write_text("".join(",".join(row) + "\n" for row in rows), "utf-8", newline="")


def _quoted(text):
    return '"' + str(text).replace('"', '""') + '"'


def _cell(value):
    if pd.isna(value):
        return "NA"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return str(value)
    return _number(value) if isinstance(value, float) else _quoted(value)


def _number(value):
    """Up to 15 significant digits, in scientific notation only where that is shorter."""
    if np.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    value = float(f"{value:.15g}") + 0.0
    fixed = np.format_float_positional(value, trim="-")
    return min(fixed, np.format_float_scientific(value, trim="-"), key=len)
