"""From the data arguments of `fit` to a source of training rows."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from lineal.arrays import require_aligned
from lineal.data.arrays import ArraySource, as_matrix
from lineal.data.inputs import (
    NO_READING,
    cluster_codes,
    is_array,
    is_dask,
    is_dask_array,
    open_data,
    weights_of,
    with_clusters,
    with_target,
    with_weights,
)
from lineal.data.reading import Reading
from lineal.data.remembered import Remembered
from lineal.data.source import Roles, Source
from lineal.errors import LinealError, check_choice, option
from lineal.summary.block import Factor
from lineal.summary.summary import NotFinite

if TYPE_CHECKING:
    from lineal.data.encoding import TableSource

Result = TypeVar("Result")

SMALL_CELLS = 2_000_000
_SMALL_BYTES = 100_000_000


def is_small(source: Source) -> bool:
    """Whether a second look at the rows is cheap."""
    if source.stored_bytes:
        return source.stored_bytes <= _SMALL_BYTES
    return source.cells is not None and source.cells <= SMALL_CELLS


@dataclass(frozen=True, slots=True)
class Request:
    """The data as the user gave it. `roles.target` and `roles.weights` are filled in here."""

    data: Any
    target: Any
    weights: Any
    roles: Roles
    reading: Reading
    scheduler: str | None = None
    _: KW_ONLY
    cluster_labels: Any = None  # one a row, where they are not a column
    needs_positions: bool = False

    def __post_init__(self) -> None:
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
        if is_dask_array(self.data):
            return int(self.data.shape[1]) if self.data.ndim > 1 else 1
        positional = is_array(self.data) and not self.named_target
        return as_matrix(self.data).shape[1] if positional else None

    def check_weight_type(self, weight_type: str) -> None:
        check_choice("weight_type", weight_type, ("precision", "frequency"))
        if self.weights is None and weight_type != "precision":
            raise LinealError(f"{option('weight_type')} needs {option('weights')}.")

    def run(self, work: Callable[[Source], Result]) -> tuple[Result, tuple[str, ...]]:
        """The result of `work`, and the files that it read.

        Arrays are taken to be clean. If the sums show otherwise, they are read as a table.
        """
        if arrays := self._arrays():
            try:
                return work(arrays), ()
            except NotFinite:
                pass
        source = self.table_source()
        local = self.scheduler is None and not is_dask(self.data)
        result = work(Remembered(source) if local and is_small(source) else source)
        return result, tuple(map(os.path.abspath, source.paths))

    def table_source(self) -> TableSource:
        from lineal.data.encoding import table_source

        numbered = self.needs_positions or not isinstance(self.weights, str | None)
        table, roles = open_data(self.data, self.reading, self.scheduler, numbered), self.roles
        if self.named_target:
            roles = replace(roles, target=str(self.target))
        elif self.target is not None:
            table, name = with_target(table, self.target)
            roles = replace(roles, target=None if roles.formula else name)
        if self.cluster_labels is not None:
            table, name = with_clusters(table, self.cluster_labels)
            roles = replace(roles, groups=(name,))
        table, weights = with_weights(table, self.weights)
        roles = replace(roles, weights=weights)
        return table_source(table, roles, self.reading)

    def _arrays(self) -> ArraySource | None:
        plain = Roles(intercept=self.roles.intercept, missing=self.roles.missing)
        named = self.named_target or isinstance(self.weights, str) or self.scheduler is not None
        if named or self.roles != plain or self.reading != NO_READING or not is_array(self.data):
            return None
        matrix, weights = as_matrix(self.data), weights_of(self.weights)
        assert not isinstance(weights, str)
        arrays = ArraySource.of(matrix, self.target, weights, self.roles.intercept)
        if not len(arrays.targets):
            raise LinealError("X and y are empty, so there are no rows to fit.")
        if self.cluster_labels is None:
            return arrays
        codes = cluster_codes(self.cluster_labels, len(arrays.targets))
        return replace(arrays, groups=Factor(codes, list(map(str, range(int(codes.max()) + 1)))))
