"""The methods that put a model to work: in a service, in a database, and before a reader."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from lineal.errors import LinealError, counted, needs_extra
from lineal.keywords import Options
from lineal.options import ReadingOptions
from lineal.record.prediction import PredictionRequest, predict
from lineal.record.record import Record
from lineal.record.tables import frame_of

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from lineal.record.one_row import RowPredictor


class Serving:
    """A part of `Model`."""

    record: Record

    def predict_one(
        self, row: Mapping[str, Any], *, unseen: str | None = None, scale: str = "original"
    ) -> float:
        """What `predict` gives for one row, which is a dict of its columns, but far sooner."""
        return self._row_predictor.predict(row, unseen, scale)

    @cached_property
    def _row_predictor(self) -> RowPredictor:
        from lineal.record.one_row import RowPredictor

        return RowPredictor(self.record)

    def explain(
        self, data: Any, *, unseen: str | None = None, **reading: Unpack[ReadingOptions]
    ) -> pl.DataFrame:
        """The `baseline`, and how far each column or formula term moves each row from it.

        Each row adds up to its prediction on the fitted scale.
        """
        request = PredictionRequest.of(self.record, unseen, "model", explain=True)
        assert request.explainer is not None
        data = [data] if _is_one_row(data) else data
        values = predict(request, data, Options(reading, ReadingOptions))
        return frame_of(dict(zip(request.explainer.names, values[1:], strict=True)))

    def explain_figure(self, row: Any, *, unseen: str | None = None) -> Figure:
        """A plot of `explain` for one row, which is a dict or a table of one row."""
        from lineal.presentation.explanation import explanation_figure

        moves = self.explain(row, unseen=unseen)
        if moves.height != 1:
            raise LinealError(f"The plot explains one row, not {counted(moves.height, 'row')}.")
        if moves.item(0, 0) is None:
            raise LinealError("The row has no prediction to explain: a needed value is missing.")
        return explanation_figure(self.record, moves.row(0, named=True))

    def to_sql(self, dialect: str, *, unseen: str | None = None, scale: str = "original") -> str:
        """One expression that predicts from typed columns, for "duckdb", "postgres" or "sqlite".

        It is NULL where `predict` gives NaN or refuses the row.
        """
        with needs_extra("sql", "Writing SQL"):
            from lineal.record.sql import to_sql

        return to_sql(PredictionRequest.of(self.record, unseen, scale), dialect)


def _is_one_row(data: Any) -> bool:
    """Whether this is a dict of single values, and not of columns."""
    return isinstance(data, Mapping) and any(
        isinstance(value, str) or not hasattr(value, "__len__") for value in data.values()
    )
