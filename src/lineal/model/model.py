"""The one result type, from every source and every solver."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from lineal.arrays import Floats, read_only
from lineal.data.atomic import PathLike
from lineal.data.inputs import is_array, is_dask
from lineal.data.source import Source
from lineal.errors import LinealError, option
from lineal.inference.distributions import checked_level, f_p_value
from lineal.inference.rows import RowFigures, RowModel
from lineal.inference.scoring import score, scores_of
from lineal.model import new_data, prediction, tables
from lineal.model.prediction import Request
from lineal.model.record import Record
from lineal.summary.block import Block

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted linear model. It never changes, and holds no training rows.

    Methods that read data take what `lineal.fit` takes, and as keywords its options for files:
    `na`, `separator`, `decimal`, `day_first`, `encoding`, `sheet`, `header` and `scheduler`.
    """

    record: Record

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of `coef`."""
        return self.record.profile.layout.terms

    @property
    def coef(self) -> Floats:
        """Each term's coefficient in the data's units, and 0 for an aliased one."""
        return read_only(self.record.solution.coef)

    @property
    def intercept(self) -> float:
        return self.record.solution.intercept

    @property
    def target(self) -> str:
        """The target as it was fitted, such as `log(price)`."""
        return self.record.design.target

    @property
    def method(self) -> str:
        return self.record.training.method

    @property
    def references(self) -> dict[str, str]:
        """For each category, the level that the others are measured against."""
        return self.record.profile.layout.references()

    @property
    def stats(self) -> Mapping[str, Any]:
        """Figures of the whole fit, with NaN for what is undefined."""
        stats, known = deepcopy(dict(self.record.stats)), self.record.uncertainty
        if known is not None:
            stats["f_p_value"] = f_p_value(stats["f_statistic"], stats["model_df"], known.test_df)
        return stats

    @property
    def notes(self) -> tuple[str, ...]:
        """All that was decided for you, and what deserves a look."""
        return self.record.notes

    @property
    def losses(self) -> Floats | None:
        """After descent, the MSE on all training rows at the end of each epoch."""
        losses = self.record.solution.losses
        return None if losses is None else read_only(losses)

    @property
    def alpha(self) -> float | None:
        return self.record.solution.alpha

    @property
    def path(self) -> pl.DataFrame | None:
        """After a penalised fit, each alpha that was tried, with its scores and coefficients."""
        path = self.record.solution.path
        return None if path is None else tables.frame_of(path)

    def coefficients(self, level: float = 0.95) -> pl.DataFrame:
        """One row a term, with intervals that cover `level`."""
        return tables.frame_of(self.coefficient_columns(level))

    def coefficient_columns(self, level: float = 0.95) -> dict[str, Any]:
        """`coefficients()` as plain arrays, with NaN for null."""
        return tables.coefficient_columns(self.record, level)

    def joint_tests(self) -> pl.DataFrame:
        """For each column or formula term, the F test that all of its coefficients are zero."""
        return tables.joint_tests(self.record)

    def vif(self) -> pl.DataFrame:
        """Each term's variance inflation factor."""
        return tables.inflation_factors(self.record)

    def f_test(self, other: Model) -> dict[str, float]:
        """Compare with a nested model of the same rows, in either order."""
        return tables.nested_test(self.record, other.record)

    def predict(
        self, data: Any, *, unseen: str = "error", scale: str = "original", **reading: Any
    ) -> Floats:
        """One value for each row, in order. For a Dask collection, a lazy one."""
        request = Request(self.record, unseen, scale)
        if not is_dask(data):
            values: Floats = prediction.predict(request, data, reading)[0]
            return values
        from lineal.data.dask_tables import lazy_map

        new_data.check_dask_width(self.record, data)
        lazy: Floats = lazy_map(data, partial(self.predict, unseen=unseen, scale=scale, **reading))
        return lazy

    def intervals(
        self,
        data: Any,
        level: float = 0.95,
        *,
        unseen: str = "error",
        scale: str = "original",
        **reading: Any,
    ) -> pl.DataFrame:
        """Predictions, with intervals for the mean and for one new row of weight 1."""
        request = Request(self.record, unseen, scale, checked_level(level))
        values = prediction.predict(request, data, reading)
        return tables.frame_of(dict(zip(request.names, values, strict=True)))

    def predict_frames(
        self,
        data: Any,
        intervals: bool = False,
        level: float = 0.95,
        *,
        unseen: str = "error",
        scale: str = "original",
        **reading: Any,
    ) -> Iterator[pl.DataFrame]:
        """The input's own columns and `prediction`, a few rows at a time, for data of any size."""
        request = Request(self.record, unseen, scale, checked_level(level) if intervals else None)
        return prediction.predict_frames(request, data, reading)

    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        weights: Any = None,
        unseen: str = "error",
        scale: str = "original",
        **reading: Any,
    ) -> dict[str, Any]:
        """Error metrics on a table that has the target, or on `X` and `y`."""
        request, design = Request(self.record, unseen, scale), self.record.design
        rescale = design.to_original_scale if request.rescales else None
        # Arrays are taken to be clean. If the totals show otherwise, they are checked.
        for checked in (False, True):
            source = new_data.scored_source(self.record, data, y, weights, reading, checked)
            result = score(source, self.record.predictor, unseen, rescale, ratios=True)
            if math.isfinite(result.totals.absolute):
                break
        if not result.totals.rows:
            raise LinealError("There are no rows to score: none has all of the model's columns.")
        dropped = source.census.dropped_rows + (result.unseen_rows if unseen == "missing" else 0)
        figures = scores_of(result.totals, dropped)
        if unseen == "average":
            figures["unseen_rows"] = result.unseen_rows
        if design.transforms_target:
            figures["scale"] = scale
        return figures

    def diagnostics(
        self, data: Any, y: Any = None, *, weights: Any = None, **reading: Any
    ) -> pl.DataFrame:
        """For each row of the training data: its fitted value, residual and influence."""
        training = self.record.training
        if training.weighted and weights is None and training.weights_column is None:
            raise LinealError(
                f"The model was fitted with an array of {option('weights')}: pass it."
            )
        return tables.row_table(self.record, self._training_source(data, y, weights, reading))

    def scan(
        self,
        data: Any,
        y: Any,
        work: Callable[[RowFigures], Result],
        merge: Callable[[Result, Result], Result],
        *,
        weights: Any = None,
        **reading: Any,
    ) -> Result:
        """Reduce the figures of `diagnostics` piece by piece, in bounded memory."""
        source = self._training_source(data, y, weights, reading)
        model = self.record.row_model
        if not self.record.knows_leverage(weights is not None):
            model = replace(model, uncertainty=None)
        return model.reduce(source, partial(_on_figures, work), merge)

    def update(self, data: Any, y: Any = None, *, weights: Any = None, **reading: Any) -> Model:
        """A new model of the earlier rows and these together."""
        from lineal.fitting.update import update

        return Model(update(self.record, data, y, weights, reading))

    def save(self, path: PathLike, updatable: bool = False) -> None:
        """Write the model as JSON. `updatable` adds the summary, which can reveal rare rows."""
        from lineal.model import storage

        storage.write(self.record, path, updatable)

    def report(
        self, path: PathLike, data: Any, y: Any = None, *, weights: Any = None, **reading: Any
    ) -> None:
        """Write one self-contained HTML page about the model and its fit to `data`."""
        from lineal.presentation.page import write_report

        write_report(self, path, self.open(data, **reading), y, weights=weights, **reading)

    def figures(
        self, data: Any, y: Any = None, *, weights: Any = None, **reading: Any
    ) -> dict[str, Figure]:
        """The report's plots as matplotlib figures."""
        from lineal.presentation.plots import model_figures

        return model_figures(self, self.open(data, **reading), y, weights=weights, **reading)

    def open(self, data: Any, **reading: Any) -> Any:
        """Open a file or stream once, for several calls. Arrays and Dask data stay as they are."""
        if is_array(data) or is_dask(data):
            return data
        return new_data.open_new(self.record, data, None, reading)[0]

    def __repr__(self) -> str:
        from lineal.presentation.text import model_text

        return model_text(self)

    def _repr_html_(self) -> str:
        from lineal.presentation.page import model_html

        return model_html(self)

    def _training_source(
        self, data: Any, y: Any, weights: Any, reading: Mapping[str, Any]
    ) -> Source:
        if weights is not None and not self.record.training.weighted:
            raise LinealError(f"The model was fitted without {option('weights')}, so pass none.")
        weights = self.record.training.weights_column if weights is None else weights
        return new_data.scored_source(self.record, data, y, weights, reading)


def load(path: PathLike) -> Model:
    """Open a model that `Model.save` wrote. The file is only data: nothing in it is run."""
    from lineal.model import storage

    return Model(storage.read(path))


def _on_figures(work: Callable[[RowFigures], Result], model: RowModel, block: Block) -> Result:
    return work(model.figures(block))
