"""From the data arguments of `fit` to a source of training rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from lineal.data.arrays import ArraySource, as_matrix, as_vector
from lineal.data.inputs import NO_READING, is_array, is_dask, open_data
from lineal.data.source import Reading, Roles, Source
from lineal.errors import LinealError, check_choice, option
from lineal.metrics.pairs import require_aligned
from lineal.model.new_data import weights_of
from lineal.summary.summary import NotFinite

Result = TypeVar("Result")

_CLUSTER = "cluster"


@dataclass(frozen=True, slots=True)
class Request:
    """The data as the user gave it. `roles.target` and `roles.weights` are filled in here."""

    data: Any
    target: Any
    weights: Any
    roles: Roles
    reading: Reading
    scheduler: str | None = None
    cluster_labels: Any = None  # one a row, where they are not a column

    def __post_init__(self) -> None:
        check_choice("missing", self.roles.missing, ("drop", "indicator", "error"))
        require_aligned(self.data, self.target, self.weights, self.cluster_labels)
        if self.roles.formula is None:
            if self.target is None:
                raise LinealError(
                    f"Say what to predict: give a {option('target')} or a {option('formula')}."
                )
        elif self.named_target or self.roles.features is not None:
            given = option("target" if self.named_target else "features")
            raise LinealError(f"{given} cannot be used with {option('formula')}, which names them.")

    @property
    def named_target(self) -> bool:
        return isinstance(self.target, str | int)

    @property
    def array_width(self) -> int | None:
        if is_dask(self.data) and not hasattr(type(self.data), "columns"):
            return int(self.data.shape[1]) if self.data.ndim > 1 else 1
        positional = is_array(self.data) and not self.named_target
        return as_matrix(self.data).shape[1] if positional else None

    def run(self, work: Callable[[Source], Result]) -> Result:
        """Arrays are taken to be clean. If the sums show otherwise, they are read as a table."""
        if arrays := self._arrays():
            try:
                return work(arrays)
            except NotFinite:
                pass
        return work(self.table_source())

    def table_source(self) -> Any:
        from lineal.data.encoding import table_source
        from lineal.data.readers.extended import Extended

        values = None if self.named_target else self.target
        table, name = open_data(self.data, values, self.reading, self.scheduler)
        target = str(self.target) if self.named_target else None if self.roles.formula else name
        roles = replace(self.roles, target=target, weights=weights_of(self.weights))
        if self.cluster_labels is not None:
            column = _CLUSTER + "_" * max(len(name) for name in table.columns)
            table = Extended(table, column, _codes(self.cluster_labels))
            roles = replace(roles, groups=(column,))
        return table_source(table, roles, self.reading)

    def _arrays(self) -> ArraySource | None:
        plain = Roles(intercept=self.roles.intercept, missing=self.roles.missing)
        named = self.named_target or isinstance(self.weights, str) or self.scheduler is not None
        if named or self.roles != plain or self.reading != NO_READING or not is_array(self.data):
            return None
        matrix = as_matrix(self.data)
        rows = matrix.shape[0]
        targets, weights = as_vector(self.target, "y", rows), weights_of(self.weights)
        assert not isinstance(weights, str)
        if weights is not None:
            as_vector(weights, "weights", rows)
        if not rows:
            raise LinealError("X and y are empty, so there are no rows to fit.")
        if self.cluster_labels is not None:
            return None
        return ArraySource(matrix, targets[:, None], weights, self.roles.intercept)


def _codes(labels: Any) -> Any:
    import polars as pl

    series = pl.Series(np.asarray(labels).ravel().tolist(), strict=False)
    return (series.fill_nan(None) if series.dtype.is_float() else series).rank("dense").to_numpy()
