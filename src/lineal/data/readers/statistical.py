"""The files of Stata, SPSS and SAS as tables. They are read whole."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lineal.data.readers.common import reading_errors
from lineal.data.readers.memory import MemoryTable
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.series import as_series, categories
from lineal.data.table import Table
from lineal.errors import listed, needs_extra, option

ValueLabels = Mapping[Any, str]


def _table(reader: str, file: File, reading: Reading) -> Table:
    """Special missing values, such as Stata's `.a` and those that SPSS declares, come as null."""
    with needs_extra("stats", f"Reading {file.name}, a file of Stata, SPSS or SAS,"):
        import pyreadstat
    options = {"encoding": reading.encoding} if reading.encoding else {}
    with reading_errors(file.name, (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)):
        cells, about = getattr(pyreadstat, reader)(file.path, output_format="dict", **options)
    columns, notes = [], []
    for name in about.column_names:
        column = as_series(cells.pop(name), name)
        if about.readstat_variable_types[name] == "float" and column.dtype.is_float():
            column = column.cast(pl.Float32)  # How the values were rounded matters for aliasing.
        labels = about.variable_value_labels.get(name, {})
        values = set(column.drop_nulls().unique().to_list()) - {""} if labels else set()
        if values and values <= labels.keys():
            column = _labelled(column, labels)
        elif labelled := sorted(values & labels.keys()):
            notes.append(_partly_labelled(name, {code: labels[code] for code in labelled}))
        columns.append(column)
    table = MemoryTable(about.column_names, columns.__getitem__, len(columns[0]) if columns else 0)
    table.name, table.notes = file.name, tuple(notes)
    return table


def _labelled(column: pl.Series, labels: ValueLabels) -> pl.Series:
    """A category of the labels, in the order of their codes."""
    is_text = column.dtype == pl.String
    codes = sorted(code for code in labels if isinstance(code, str) == is_text and code == code)
    uses = Counter(labels[code] for code in codes)
    levels = [
        labels[code] if uses[labels[code]] == 1 else f"{labels[code]} ({_shown(code)})"
        for code in codes
    ]
    places = {code: place for place, code in enumerate(codes)}
    found = np.array([places.get(value, -1) for value in column.to_list()])
    return categories(pl.Series(levels), found, declared=True)


def _partly_labelled(name: str, labels: ValueLabels) -> str:
    pairs = listed(f"{_shown(code)} = {label}" for code, label in labels.items())
    return (
        f"Column {name!r} keeps its stored values, as only some have labels: {pairs}. "
        f"If any of these stands for a missing value, give it to {option('na')}."
    )


def _shown(code: float | str) -> str:
    return code if isinstance(code, str) else f"{code:.15g}"


stata_table = partial(_table, "read_dta")
spss_table = partial(_table, "read_sav")
portable_table = partial(_table, "read_por")
sas_table = partial(_table, "read_sas7bdat")
xport_table = partial(_table, "read_xport")
