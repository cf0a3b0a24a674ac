"""`lineal.fit_rolling`"""

from typing import Any, Unpack

import polars as pl

from lineal.arrays import require_aligned
from lineal.data import inputs
from lineal.data.opening import ColumnNames, Needs, open_table_source
from lineal.data.readers.forking import refuse_if_stuck
from lineal.data.timeline import read_timeline
from lineal.errors import LinealError, option
from lineal.fitting.rolling import Window, fit_each_window
from lineal.keywords import Options, showing
from lineal.names import names_of
from lineal.notes import warn_of
from lineal.options import FitOptions, Names, RollingOptions
from lineal.summary.grouped import GROUP


@showing(RollingOptions)
def fit_rolling(
    data: Any,
    target: Any = None,
    *,
    by: Names | None = None,
    time: str | None = None,
    **keywords: Unpack[RollingOptions],
) -> pl.DataFrame:
    """Fit least squares to the rows up to each row: the last `window`, or all of them.

    The result has a row for each input row: `(intercept)`, a column for each term, `rows`, `r2`,
    and the `prediction` for that row from the window before it. Each group of `by` is fitted on its
    own. `time` names a column that orders the rows, and those of one time then count as one step.
    """
    options = _options(keywords)
    window = options.build(Window)
    if not isinstance(time, str | None):
        raise LinealError(f"{option('time')} takes the name of a column.")
    if by is not None and not names_of(by):
        raise LinealError(f"{option('by')} must name at least one column.")
    needs = Needs({} if by is None else {GROUP: ColumnNames(names_of(by))}, time, positions=True)
    refuse_if_stuck()
    require_aligned(data, target, options.given.get("weights"))
    table = inputs.open_data(data, options)
    source = open_table_source(table, target, options, needs)
    window.check(source.design, timed=time is not None)
    line = read_timeline(source, table, inputs.reading_of(options))
    warn_of(source.census.notes)
    return fit_each_window(line, source.design, window)


class _Known(RollingOptions, FitOptions, total=False):
    pass


def _options(keywords: RollingOptions) -> Options:
    options = Options(keywords, _Known)
    options.allow_only(RollingOptions, "a rolling fit")
    if "weight_type" in options.given or "scheduler" in options.given:
        name = "scheduler" if "scheduler" in options.given else "weight_type"
        raise LinealError(f"{option(name)} cannot be used with a rolling fit.")
    if options.given.get("missing") == "indicator":
        raise LinealError(
            f"{option('missing', 'indicator')} fills gaps with a mean that takes in later rows, "
            "which a rolling fit must not see. Fill the gaps first, or leave the option out."
        )
    return options
