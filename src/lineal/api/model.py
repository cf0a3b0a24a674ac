"""The one result type, from every source and every solver."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from lineal.api.serving import Serving
from lineal.arrays import Floats, read_only
from lineal.data.atomic import PathLike
from lineal.data.inputs import is_array, is_dask
from lineal.inference.distributions import checked_level
from lineal.inference.rows import RowFigures
from lineal.keywords import Options
from lineal.options import ReadingOptions, UpdateOptions
from lineal.record import evaluation, new_data, prediction, tables
from lineal.record.prediction import PredictionRequest
from lineal.record.record import Record

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class Model(Serving):
    """A fitted linear model. It never changes, and holds no training rows.

    Methods that read data take what `lineal.fit` takes, with its options for reading files.
    """

    record: Record

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of `coef`."""
        return self.record.layout.shown_terms

    @property
    def coef(self) -> Floats:
        """Each term's coefficient in the data's units, and 0 for an aliased one."""
        return read_only(self.record.solution.coef[: len(self.terms)])

    @property
    def intercept(self) -> float:
        """It is 0 beside absorbed effects, which hold the constant."""
        return 0.0 if self.record.layout.effects else self.record.solution.intercept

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
        return self.record.layout.references()

    @property
    def stats(self) -> Mapping[str, Any]:
        """Figures of the whole fit, with NaN for what is undefined."""
        return tables.statistics(self.record)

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

    def joint_tests(self, type: int = 2) -> pl.DataFrame:
        """The ANOVA table of type 1, 2 or 3: an F test for each column or formula term."""
        from lineal.record.anova import joint_tests

        return joint_tests(self.record, type)

    def covariance_matrix(self) -> pl.DataFrame:
        """The coefficients' covariances, with the column `term` and then one for each term."""
        from lineal.record.contrasts import covariance_matrix

        return covariance_matrix(self.record)

    def contrast(self, *expressions: str, level: float = 0.95) -> pl.DataFrame:
        """A row like those of `coefficients()` for each sum such as `"kind[a] - kind[b]"`."""
        from lineal.record.contrasts import contrasts

        return contrasts(self.record, expressions, level)

    def test(self, *restrictions: str) -> dict[str, float]:
        """The Wald test that all of some equations hold, such as `"a = b"` and `"c = 0"`."""
        from lineal.record.contrasts import wald_test

        return wald_test(self.record, restrictions)

    def means(
        self,
        category: str | Sequence[str],
        pairwise: bool = False,
        *,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
    ) -> pl.DataFrame:
        """Each level's fitted value with all else held alike, or their differences by Tukey."""
        from lineal.record.means import adjusted_means

        return adjusted_means(self.record, category, pairwise, at or {}, level)

    def slopes(
        self,
        data: Any,
        level: float = 0.95,
        *,
        weights: Any = None,
        **reading: Unpack[ReadingOptions],
    ) -> pl.DataFrame:
        """Each input column's marginal effect, averaged over the rows of `data`."""
        from lineal.record.slopes import average_slopes

        return average_slopes(self.record, data, weights, _options(reading), level)

    def effects(self) -> pl.DataFrame:
        """Each level of each absorbed effect, with its estimate and its rows' total weight."""
        from lineal.record.effects import effect_table

        return effect_table(self.record)

    def vif(self) -> pl.DataFrame:
        """Each term's variance inflation factor."""
        return tables.inflation_factors(self.record)

    def f_test(self, other: Model) -> dict[str, float]:
        """Compare with a nested model of the same rows, in either order."""
        from lineal.record.nesting import nested_test

        return nested_test(self.record, other.record)

    def predict(
        self,
        data: Any,
        *,
        unseen: str | None = None,
        scale: str = "original",
        **reading: Unpack[ReadingOptions],
    ) -> Floats:
        """One value for each row, in order. For a Dask collection, a lazy one."""
        request = PredictionRequest.of(self.record, unseen, scale)
        if not is_dask(data):
            values: Floats = prediction.predict(request, data, _options(reading))[0]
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
        unseen: str | None = None,
        scale: str = "original",
        **reading: Unpack[ReadingOptions],
    ) -> pl.DataFrame:
        """Predictions, with intervals for the mean and for one new row."""
        request = PredictionRequest.of(self.record, unseen, scale, checked_level(level))
        values = prediction.predict(request, data, _options(reading))
        return tables.frame_of(dict(zip(request.names, values, strict=True)))

    def predict_frames(
        self,
        data: Any,
        intervals: bool = False,
        level: float = 0.95,
        *,
        unseen: str | None = None,
        scale: str = "original",
        explain: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> Iterator[pl.DataFrame]:
        """The input's own columns and `prediction`, a few rows at a time, for data of any size."""
        request = PredictionRequest.of(
            self.record, unseen, scale, checked_level(level) if intervals else None, explain
        )
        return prediction.predict_frames(request, data, _options(reading))

    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        weights: Any = None,
        unseen: str | None = None,
        scale: str = "original",
        **reading: Unpack[ReadingOptions],
    ) -> dict[str, Any]:
        """Error metrics on a table that has the target, or on `X` and `y`."""
        request = PredictionRequest.of(self.record, unseen, scale)
        source = new_data.open_new(self.record, data, y, weights, _options(reading), "scoring")
        return evaluation.evaluate(request, source)

    def diagnostics(
        self, data: Any, y: Any = None, *, weights: Any = None, **reading: Unpack[ReadingOptions]
    ) -> pl.DataFrame:
        """For each row of the training data: its fitted value, residual and influence."""
        source = evaluation.training_rows(self.record, data, y, weights, _options(reading))
        return evaluation.row_table(self.record, source)

    def scan(
        self,
        data: Any,
        y: Any,
        work: Callable[[RowFigures], Result],
        merge: Callable[[Result, Result], Result],
        *,
        weights: Any = None,
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """Reduce the figures of `diagnostics` piece by piece, in bounded memory."""
        source = evaluation.training_rows(self.record, data, y, weights, _options(reading))
        return evaluation.scan(self.record, source, work, merge)

    def update(
        self,
        data: Any,
        y: Any = None,
        *,
        weights: Any = None,
        decay: float = 1.0,
        **reading: Unpack[ReadingOptions],
    ) -> Model:
        """A new model of these rows and the earlier ones, whose weights `decay` multiplies."""
        from lineal.fitting.update import update

        options = Options({**reading, "decay": decay}, UpdateOptions)
        return Model(update(self.record, data, y, weights, options))

    def save(self, path: PathLike, updatable: bool = False) -> None:
        """Write the model as JSON. `updatable` adds the summary, which can reveal rare rows."""
        from lineal.record import storage

        storage.write(self.record, path, updatable)

    def report(
        self,
        path: PathLike,
        data: Any,
        y: Any = None,
        *,
        weights: Any = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        """Write one self-contained HTML page about the model and its fit to `data`."""
        from lineal.presentation.page import write_report

        table = self.open(data, **reading)
        source = evaluation.training_rows(self.record, table, y, weights, _options(reading))
        write_report(self.record, path, source, getattr(table, "locate", None))

    def figures(
        self, data: Any, y: Any = None, *, weights: Any = None, **reading: Unpack[ReadingOptions]
    ) -> dict[str, Figure]:
        """The report's plots as matplotlib figures."""
        from lineal.presentation.plots import model_figures

        source = evaluation.training_rows(self.record, data, y, weights, _options(reading))
        return model_figures(self.record, source)

    def open(self, data: Any, **reading: Unpack[ReadingOptions]) -> Any:
        """Open a file or stream once, for several calls. Arrays and Dask data stay as they are."""
        if is_array(data) or is_dask(data):
            return data
        return new_data.new_table(self.record, data, _options(reading))

    def __repr__(self) -> str:
        from lineal.presentation.text import model_text

        return model_text(self.record)

    def _repr_html_(self) -> str:
        from lineal.presentation.page import model_html

        return model_html(self.record)


def load(path: PathLike) -> Model:
    """Open a model that `Model.save` wrote. The file is only data: nothing in it is run."""
    from lineal.record import storage

    return Model(storage.read(path))


def _options(reading: Mapping[str, Any]) -> Options:
    return Options(reading, ReadingOptions)
