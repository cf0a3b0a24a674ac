"""Every option of `fit`, declared once.

Its check, its line in `help(lineal.fit)` and its flag in the command all come from here.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

Names: TypeAlias = str | Sequence[str]
MAX_FOLDS = 1_000


@dataclass(frozen=True, slots=True)
class Numbers:
    """The numbers that an option accepts, and how a message describes them."""

    kind: type
    allows: Callable[[Any], bool]
    description: str


@dataclass(frozen=True, slots=True)
class Option:
    help: str
    default: Any = None
    metavar: str | None = None  # what the command's help calls the value
    numbers: Numbers | None = None
    repeatable: bool = False  # in the command


_COUNT = Numbers(Integral, lambda v: v >= 1, "a whole number of at least 1")
_FOLDS = Numbers(Integral, lambda v: 2 <= v <= MAX_FOLDS, "a number of folds from 2 to 1,000")
_SEED = Numbers(Integral, lambda v: 0 <= v < 2**64, "a whole number from 0 to 2⁶⁴ - 1")
_WHOLE = Numbers(Integral, lambda v: v >= 0, "a whole number of at least 0")
_YEAR = Numbers(Integral, lambda v: 1000 <= v <= 2900, "a year of four digits")
_POSITIVE = Numbers(Real, lambda v: 0 < v < math.inf, "a positive number")
_NOT_NEGATIVE = Numbers(Real, lambda v: 0 <= v < math.inf, "a number of at least 0")
_SHARE = Numbers(Real, lambda v: 0 <= v <= 1, "a number from 0 to 1")
_FRACTION = Numbers(Real, lambda v: 0 < v < 1, "a fraction between 0 and 1")
_DECAY = Numbers(Real, lambda v: 0 < v <= 1, "a number above 0 and up to 1")


def _columns(help: str) -> Option:
    return Option(help, metavar="COLUMN", repeatable=True)


class FileOptions(TypedDict, total=False):
    """How to read a table. What is left out is worked out from the table."""

    na: Annotated[Any, Option("Another spelling or value for missing.", repeatable=True)]
    separator: Annotated[str | None, Option("What stands between fields.", metavar="CHARACTER")]
    decimal: Annotated[str | None, Option("The decimal mark: . or ,", metavar="CHARACTER")]
    day_first: Annotated[bool | None, Option("Whether 03/04/2020 is the third of April.")]
    year_first: Annotated[bool | None, Option("Whether 21/03/14 is in the year 21.")]
    century: Annotated[
        int | None,
        Option("The earliest year that two digits can mean, such as 1930.", None, "YEAR", _YEAR),
    ]
    spellings: Annotated[
        Literal["join", "keep"] | None, Option("Whether York and york are one level, or two.")
    ]
    encoding: Annotated[str | None, Option("The text's encoding, such as cp1250.", metavar="NAME")]
    sheet: Annotated[str | int | None, Option("The sheet of a workbook.", metavar="NAME")]
    header: Annotated[bool | None, Option("Whether the first row names the columns.")]
    header_line: Annotated[
        int | None, Option("The line that names the columns, counted from 1.", None, "LINE", _COUNT)
    ]
    skip_lines: Annotated[
        Any, Option("Lines to skip, such as 2, 2-3 or 40-.", metavar="LINES", repeatable=True)
    ]


class ReadingOptions(FileOptions, total=False):
    scheduler: Annotated[
        str | None, Option("Let this Dask cluster's workers read the files.", metavar="ADDRESS")
    ]


class ColumnOptions(TypedDict, total=False):
    """Which columns play which role."""

    features: Annotated[Names | None, _columns("Use only these columns.")]
    exclude: Annotated[Names | None, _columns("Leave these columns out.")]
    categorical: Annotated[Names | None, _columns("Read these columns as categories.")]
    formula: Annotated[str | None, Option("The target and terms: 'log(price) ~ area * C(zip)'.")]
    intercept: Annotated[bool, Option("Fit a constant term.", True)]
    weights: Annotated[Any, Option("The rows' weights.", metavar="COLUMN")]
    weight_type: Annotated[
        Literal["precision", "frequency"],
        Option("Frequency weights count repeated rows.", "precision"),
    ]
    missing: Annotated[
        Literal["drop", "indicator", "error"] | None,
        Option("What to do with a row that lacks a feature."),
    ]


class DataOptions(ColumnOptions, ReadingOptions, total=False):
    pass


class SplitOptions(TypedDict, total=False):
    """Which rows are kept from a fit, to score it on."""

    test_size: Annotated[
        float | None, Option("Hold out this share of rows to score on.", None, "SHARE", _FRACTION)
    ]
    cv: Annotated[
        int | Literal["loo"] | None,
        Option(
            "Score by cross-validation; loo leaves out one row at a time.", None, "FOLDS", _FOLDS
        ),
    ]
    split_by: Annotated[
        Any, Option("Keep each group of this column on one side of every split.", metavar="COLUMN")
    ]
    time: Annotated[
        str | None,
        Option("The column that orders the rows. Splits then train on the past.", metavar="COLUMN"),
    ]
    seed: Annotated[int, Option("The seed of splits, folds and shuffles.", 0, numbers=_SEED)]


class ValidationOptions(SplitOptions, total=False):
    diagnose: Annotated[
        bool | None, Option("Add the MAE and check the residuals (default: if that is cheap).")
    ]


class DescentOptions(TypedDict, total=False):
    epochs: Annotated[
        int | None, Option("Passes of descent (default: until it has converged).", numbers=_COUNT)
    ]
    learning_rate: Annotated[
        float | None, Option("The step of descent (default: from the data).", numbers=_POSITIVE)
    ]
    batch_size: Annotated[
        int | None, Option("Rows in each step of mini-batch descent.", numbers=_COUNT)
    ]
    shuffle: Annotated[bool, Option("Reorder the rows each epoch.", True)]


class MethodOptions(DescentOptions, total=False):
    """Each of these belongs to some methods, and the others refuse it."""

    loss: Annotated[
        Literal["mse", "mae", "quantile", "huber"], Option("The error to minimise.", "mse")
    ]
    quantile: Annotated[
        float | None, Option("The quantile to predict, with the quantile loss.", numbers=_FRACTION)
    ]
    solver: Annotated[
        Literal["exact", "batch", "minibatch", "sgd"], Option("How to solve.", "exact")
    ]
    textbook: Annotated[
        bool, Option("Descend by plain steps from random weights, with no acceleration.", False)
    ]
    covariance: Annotated[
        Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC"],
        Option("The kind of standard errors.", "classical"),
    ]
    cluster: Annotated[Any, _columns("Cluster the standard errors by this column.")]
    lags: Annotated[int | None, Option("How many periods HAC errors look back.", numbers=_WHOLE)]
    penalty: Annotated[
        Literal["ridge", "lasso", "elasticnet"] | None, Option("Shrink the coefficients.")
    ]
    alpha: Annotated[
        float | None,
        Option("The penalty's strength (default: by cross-validation).", numbers=_NOT_NEGATIVE),
    ]
    l1_ratio: Annotated[
        float | None, Option("The lasso's share of an elastic net.", numbers=_SHARE)
    ]
    cv_rule: Annotated[
        Literal["best", "1se"],
        Option("Take the best alpha, or the largest within a standard error of it.", "best"),
    ]
    penalty_factors: Annotated[
        Mapping[str, float] | None,
        Option("Scale a term's penalty; 0 exempts it.", metavar="TERM=NUMBER", repeatable=True),
    ]
    standardize: Annotated[bool, Option("Penalise standardised terms.", True)]
    positive: Annotated[bool, Option("Allow no negative coefficient.", False)]


class FitOptions(ColumnOptions, ValidationOptions, MethodOptions, ReadingOptions, total=False):
    unseen: Annotated[
        Literal["error", "average", "missing"],
        Option("What the model will do with a level that training did not have.", "error"),
    ]


class CompareOptions(DataOptions, SplitOptions, total=False):
    pass


class WindowOptions(TypedDict, total=False):
    """Which rows each fit of `fit_rolling` has."""

    window: Annotated[
        int | None, Option("Fit this many of the latest rows (default: all).", None, "ROWS", _COUNT)
    ]
    half_life: Annotated[
        float | None, Option("Halve a row's weight after this many rows.", None, "ROWS", _POSITIVE)
    ]
    min_rows: Annotated[
        int | None,
        Option("Give a fit from this many rows (default: a whole window).", None, "ROWS", _COUNT),
    ]


class RollingOptions(WindowOptions, DataOptions, total=False):
    pass


class UpdateOptions(ReadingOptions, total=False):
    decay: Annotated[float, Option("How much the earlier rows count.", 1, "SHARE", _DECAY)]
