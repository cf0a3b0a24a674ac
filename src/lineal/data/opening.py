"""From the data arguments of `fit` to a source. Nothing above asks what kind of data it was."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.arrays import require_aligned
from lineal.data import inputs
from lineal.data.arrays import ArraysOrTable, ArraySource, as_matrix, as_vector, is_sparse
from lineal.data.cached import Cached
from lineal.data.source import Result, Roles, Source, View, WorkInPlace
from lineal.errors import LinealError, listed, option
from lineal.keywords import Options
from lineal.names import matching, names_of
from lineal.summary.block import Block

if TYPE_CHECKING:
    from lineal.data.encoding import TableSource
    from lineal.data.table import Table


@dataclass(frozen=True, slots=True)
class Needs:
    """What a method or a split needs of each row, beside its terms and its target."""

    # For each of `Block.keys`: a column's name, `ColumnNames` to cross, or one label a row.
    keys: Mapping[str, Any] = field(default_factory=dict)
    time: str | None = None
    positions: bool = False  # true row numbers, which on a cluster cost a pass
    all_levels: bool = False  # a term for every level, with none as the reference
    many_passes: bool = False  # so many that it pays to keep a large file's blocks on disk

    def __add__(self, other: Needs) -> Needs:
        return Needs(
            {**self.keys, **other.keys},
            self.time or other.time,
            self.positions or other.positions,
            self.all_levels or other.all_levels,
            self.many_passes or other.many_passes,
        )

    @property
    def labels(self) -> dict[str, Any]:
        """The keys that are given row by row."""
        return {name: key for name, key in self.keys.items() if not _is_names(key)}


def _is_names(key: Any) -> bool:
    return isinstance(key, str | ColumnNames)


class ColumnNames(tuple[str, ...]):
    """Names of columns, where a plain tuple could be one label a row."""


def open_source(data: Any, target: Any, options: Options, needs: Needs) -> Source:
    """The training rows of arrays, a frame, files or a Dask collection."""
    data, target = as_meant(data, target)
    roles = _roles_of(data, target, options, needs)

    def as_table() -> Source:
        local = "scheduler" not in options.given and not inputs.is_dask(data)
        new_source = _table_opener(data, target, options, needs, roles)
        return _Reopenable(new_source, local, needs.many_passes)

    if (
        not _are_plain_arrays(data, roles)
        or inputs.has_reading_options(options)
        or _has_words(target)
    ):
        return as_table()
    if inputs.is_dask_array(data):
        from lineal.data.dask_tables.chunks import chunk_source

        weights = options.take("weights")
        return as_table() if needs.keys else chunk_source(data, target, weights, roles, as_table)
    whole = array_block(as_matrix(data), target, options.take("weights"))
    if not len(whole):
        raise LinealError("X and y are empty, so there are no rows to fit.")
    if needs.keys:
        keys = {name: inputs.key_factor(key, name, len(whole)) for name, key in needs.keys.items()}
        whole = replace(whole, keys=keys)
    roles_with_weights = roles if whole.weights is None else replace(roles, weights=whole.weights)
    return ArraysOrTable(ArraySource(whole, roles_with_weights), as_table)


def open_table_source(data: Any, target: Any, options: Options, needs: Needs) -> TableSource:
    """For a caller that needs named columns."""
    data, target = as_meant(data, target)
    return _table_opener(data, target, options, needs, _roles_of(data, target, options, needs))()


def array_block(matrix: Any, y: Any, weights: Any) -> Block:
    """Checks only that there is one target, and one weight if any, a row."""
    targets = as_vector(y, "y", matrix.shape[0])
    if weights is not None:
        weights = inputs.weights_of(as_vector(weights, "weights", len(targets)))
    return Block(matrix, targets[:, None], range(len(targets)), weights)


def as_meant(data: Any, target: Any) -> tuple[Any, Any]:
    """Allow R's order of arguments, and a list of one name for the target."""
    is_formula = isinstance(data, str) and "~" in data[1:] and not os.path.exists(data)
    if is_formula and _may_be_data(target):
        data, target = target, data
    names = isinstance(target, list | tuple) and len(target) == 1 and isinstance(target[0], str)
    return data, target[0] if names else target


def _may_be_data(target: Any) -> bool:
    return os.path.exists(target) if isinstance(target, str) else not isinstance(target, int | None)


def _has_words(target: Any) -> bool:
    """A target such as yes and no is left to the table's rules for columns."""
    if inputs.is_dask(target):
        return False
    first = target[:1] if isinstance(target, list | tuple) else np.asarray(target).flat[:1]
    return any(isinstance(value, str) for value in first)


def _with_target(table: Table, target: Any, roles: Roles) -> tuple[Table, Roles]:
    """The target may be a column's name, a formula, or the values."""
    if roles.target is not None:
        if "~" not in roles.target or matching(roles.target.strip(), table.columns):
            return table, roles
        if roles.features is not None:
            raise LinealError(
                f"{option('features')} cannot be used with a formula, which names them."
            )
        return table, replace(roles, target=None, formula=roles.target)
    if target is None:
        return table, roles
    if _are_columns(target, table):
        raise LinealError(
            f"A model has one target, and {listed(target)} are several. "
            "lineal.fit_targets fits a model for each."
        )
    table, name = inputs.with_target(table, target)
    return table, replace(roles, target=None if roles.formula else name)


def _are_columns(values: Any, table: Table) -> bool:
    """Whether a list that should hold one value a row names the table's columns instead."""
    if not isinstance(values, list | tuple) or not values:
        return False
    return all(isinstance(name, str) and matching(name, table.columns) for name in values)


def _roles_of(data: Any, target: Any, options: Options, needs: Needs) -> Roles:
    """The roles that are given by name. Values that are given row by row join them later."""
    formula, features, weights = map(options.take, ("formula", "features", "weights"))
    require_aligned(data, target, weights, *needs.labels.values())
    named_target = isinstance(target, str | int)
    if formula is None and target is None:
        raise LinealError(
            f"Say what to predict: give a {option('target')} or a {option('formula')}."
        )
    if formula is not None and (named_target or features is not None):
        given = option("target" if named_target else "features")
        raise LinealError(f"{given} cannot be used with {option('formula')}, which names them.")
    if weights is None and "weight_type" in options.given:
        raise LinealError(f"{option('weight_type')} needs {option('weights')}.")
    return Roles(
        target=str(target) if named_target else None,
        formula=formula,
        features=None if features is None else names_of(features),
        exclude=names_of(options.take("exclude")),
        categorical=names_of(options.take("categorical")),
        weights=weights if isinstance(weights, str) else None,
        frequency=options.take("weight_type") == "frequency",
        keys={name: names_of(key) for name, key in needs.keys.items() if _is_names(key)},
        time=needs.time,
        intercept=bool(options.take("intercept")),
        all_levels=needs.all_levels,
        missing=options.take("missing"),
    )


def _are_plain_arrays(data: Any, roles: Roles) -> bool:
    """Whether each column of a matrix is a term as it stands."""
    if roles.missing == "indicator" and not is_sparse(data):  # each column's mean must be learned
        return False
    named = [roles.target, roles.formula, roles.features, roles.weights, roles.time]
    chosen = roles.exclude or roles.categorical or roles.keys
    is_matrix = inputs.is_array(data) or inputs.is_dask_array(data)
    return named.count(None) == len(named) and not chosen and is_matrix


def _table_opener(
    data: Any, target: Any, options: Options, needs: Needs, roles: Roles
) -> Callable[[], TableSource]:
    """Open the data once, since a stream cannot be opened again. Each call gives a new source."""
    from lineal.data.encoding import table_source

    weights = options.take("weights")
    named_weights = weights if isinstance(weights, str) else None
    numbered = needs.positions or not isinstance(weights, str | None)
    table = inputs.open_data(data, options, numbered)
    positional = roles.target is None and (inputs.is_array(data) or inputs.is_dask_array(data))
    array_width = len(table.columns) if positional else None
    table, roles = _with_target(table, target, roles)
    for key, labels in needs.labels.items():
        if key == "cluster" and _are_columns(labels, table) and len(set(labels)) == len(labels):
            raise LinealError(f"{option(key)} takes one to three columns, not {len(labels)}.")
        table, name = inputs.with_labels(table, labels, key)
        roles = replace(roles, keys={**roles.keys, key: (name,)})
    table, weights = inputs.with_weights(table, weights)

    def new_source() -> TableSource:
        source = table_source(table, replace(roles, weights=weights), inputs.reading_of(options))
        source.array_width, source.weights_column = array_width, named_weights
        return source

    return new_source


class _Reopenable(View):
    """A table's rows, which are kept in this process if they are few or are read many times."""

    def __init__(self, new_source: Callable[[], Source], local: bool, many_passes: bool) -> None:
        self._new_source, self._local, self._many_passes = new_source, local, many_passes
        source = new_source()
        spools = many_passes and source.origin.cells is None
        keeps = local and (spools or source.origin.is_small)
        self.source = Cached(source, spools) if keeps else source

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce(work, merge)

    def reduce_keys(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce_keys(work, merge)

    def reduce_in_place(
        self, work: WorkInPlace[Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.source.reduce_in_place(work, merge)

    def reopened(self) -> Source:
        return _Reopenable(self._new_source, self._local, self._many_passes)
