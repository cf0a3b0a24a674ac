"""`lineal.fit_groups`"""

from typing import Any, Unpack

import polars as pl

from lineal.data.opening import ColumnNames, Needs, open_table_source
from lineal.data.readers.forking import refuse_if_stuck
from lineal.errors import LinealError, option
from lineal.fitting.groups import fit_each_group
from lineal.keywords import Options, showing
from lineal.names import names_of
from lineal.notes import warn_of
from lineal.options import DataOptions, Names
from lineal.summary.grouped import GROUP


@showing(DataOptions)
def fit_groups(
    data: Any, target: Any = None, *, by: Names, **keywords: Unpack[DataOptions]
) -> pl.DataFrame:
    """Fit each group of rows on its own, by least squares.

    The result has the `by` columns, then each group's `coefficients()`, then a `note`. A group with
    fewer rows than coefficients gets nulls.
    """
    options = Options(keywords)
    options.allow_only(DataOptions, option("by"))
    if not (columns := ColumnNames(names_of(by))):
        raise LinealError(f"{option('by')} must name at least one column.")
    refuse_if_stuck()
    source = open_table_source(data, target, options, Needs({GROUP: columns}))
    if source.design.formula and source.design.formula.has_bar:
        raise LinealError(f"A formula with '|' cannot be used with {option('by')}.")
    table = fit_each_group(source)
    warn_of(source.census.notes)
    return table
