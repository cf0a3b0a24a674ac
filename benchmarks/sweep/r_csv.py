"""Writes a frame as R's write.csv does with its default settings."""

import numpy as np
import pandas as pd


def write(frame, path):
    """Row names and text are quoted, a missing value is NA, and a boolean is TRUE or FALSE."""
    columns = [map(_quoted, frame.index)] + [map(_cell, frame[name].tolist()) for name in frame]
    rows = [map(_quoted, ["", *frame.columns]), *zip(*columns, strict=True)]
    path.write_text("".join(",".join(row) + "\n" for row in rows), "utf-8", newline="")


def rounded(frame):
    """The frame with the 15 digits that its file keeps, so that both hold the same numbers."""
    result, floats = frame.copy(), frame.select_dtypes("float")
    result[floats.columns] = floats.map(_to_15_digits)
    return result


def _to_15_digits(value):
    return float(f"{value:.15g}") + 0.0  # the sum turns -0 into 0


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
    short = _to_15_digits(value)
    fixed = np.format_float_positional(short, trim="-") if abs(value) < 1e15 else f"{value:.0f}"
    return min(fixed, np.format_float_scientific(short, trim="-"), key=len)
