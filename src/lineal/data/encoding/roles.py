"""The user's choice of columns, checked against the table and spelled as the table does."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from lineal.data.source import Roles
from lineal.data.table import Table
from lineal.design.design import bare
from lineal.errors import LinealError, listed, option
from lineal.formula import Formula, Numeric, parse
from lineal.names import matching, nearest

_ROW_LABEL = re.compile(r"id|rownames|unnamed: ?0(\.\d+)?|__index_level_\d+__", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Choice:
    """What to fit, before any column's type is known."""

    response: Numeric
    formula: Formula | None
    candidates: tuple[str, ...]  # the features, or what a formula's `.` stands for
    optional: frozenset[str]  # the candidates that may be left out
    categorical: frozenset[str]
    row_labels: tuple[str, ...]
    intercept: bool

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that the terms may need."""
        return (*self.candidates, *(self.formula.columns if self.formula else ()))


def find_column(table: Table, name: str) -> str:
    """The table's spelling of a name, which matches in any letter case if only one column does."""
    name = str(name).strip()
    alike = matching(name, table.columns)
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise LinealError(f"{name!r} could be any of the columns {listed(alike)}.")
    near = nearest(name, table.columns)
    hint = (
        f"The nearest: {listed(near)}." if near else f"Its columns are {listed(table.columns, 12)}."
    )
    raise LinealError(f"There is no column {name!r} in {table.name}. {hint}")


def find_columns(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    exact = set(table.columns)
    return tuple(dict.fromkeys(n if n in exact else find_column(table, n) for n in names))


def with_side_columns(table: Table, roles: Roles) -> Roles:
    """The roles with the columns of weights, keys and times in the table's spelling."""
    weights = find_column(table, roles.weights) if isinstance(roles.weights, str) else roles.weights
    keys = {key: find_columns(table, names) for key, names in roles.keys.items()}
    time = None if roles.time is None else find_column(table, roles.time)
    return replace(roles, weights=weights, keys=keys, time=time)


def choose(table: Table, roles: Roles) -> Choice:
    """Expects roles that went through `with_side_columns`."""
    response, formula = _response(table, roles)
    excluded = find_columns(table, roles.exclude)
    categorical = find_columns(table, roles.categorical)
    features = None if roles.features is None else find_columns(table, roles.features)
    mentioned = tuple(formula.right.names()) if formula else ()
    named = features or _named_in(formula)
    weights = (roles.weights,) if isinstance(roles.weights, str) else ()
    side = (*roles.key_columns, *filter(None, [roles.time]))
    _refuse_shared(response.columns, "the target", excluded, "excluded")
    _refuse_shared(response.columns, "the target", categorical, "categorical")
    _refuse_shared(response.columns, "the target", features or (), "a feature")
    _refuse_shared(response.columns, "the target", side, "a group, cluster or time")
    _refuse_shared(named, "a feature", excluded, "excluded")
    _refuse_shared(categorical, "categorical", excluded, "excluded")

    taken = {*response.columns, *excluded, *weights, *side}
    free = [name for name in table.columns if name not in taken]
    if formula is not None and formula.terms(free) == formula.terms():
        free = []
    asked = {*named, *mentioned, *categorical}
    labels: tuple[str, ...] = ()
    if features is None:
        labels = tuple(name for name in free if name not in asked and _is_row_label(table, name))
        features = tuple(name for name in free if name not in labels)
    used = {*features, *named, *roles.key_columns}
    if idle := [name for name in categorical if name not in used]:
        raise LinealError(f"{option('categorical')} names {listed(idle)}, which is no feature.")
    intercept = roles.intercept and (formula is None or formula.intercept)
    optional = frozenset(features) - asked
    return Choice(response, formula, features, optional, frozenset(categorical), labels, intercept)


def _response(table: Table, roles: Roles) -> tuple[Numeric, Formula | None]:
    if roles.formula is None:
        assert roles.target is not None
        return bare(find_column(table, roles.target)), None
    formula = parse(roles.formula).rename(partial(find_column, table))
    return formula.target, formula


def _named_in(formula: Formula | None) -> tuple[str, ...]:
    terms = formula.terms() if formula else ()
    return tuple(name for term in terms for part in term.parts for name in part.columns)


def _is_row_label(table: Table, name: str) -> bool:
    return name in table.unnamed or _ROW_LABEL.fullmatch(name) is not None


def _refuse_shared(names: Sequence[str], role: str, others: Sequence[str], other: str) -> None:
    if shared := sorted(set(names) & set(others)):
        raise LinealError(f"Column {shared[0]!r} cannot be both {role} and {other}.")
