"""What differs between the databases."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_lowercase, ascii_uppercase
from typing import Any, TypeAlias

from sqlglot import exp

from lineal.errors import LinealError, listed
from lineal.record.sql import trees
from lineal.record.sql.trees import Tree, call, literal

ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
Pairs: TypeAlias = Sequence[tuple[Tree, Tree]]  # keys in order, and their values


@dataclass(frozen=True, slots=True)
class SqlDialect:
    """The texts are SQL of one operand, `it`."""

    name: str  # sqlglot's
    number: str  # as a float, with NULL for NaN
    truth: str  # a boolean as 1 or 0
    instant: str  # a date or a timestamp as seconds since 1970, in UTC
    local_instant: str  # the same, on the local clock
    clock: str  # a time or a duration as seconds
    month: str  # of whole days since 1970
    lower: str  # of the letters A to Z only, which no locale can change
    most_branches: int  # of a CASE that looks a level up
    search: Callable[[Tree, Pairs], Tree]  # looks it up among more, and gives NULL for no match
    longest_name: int | None = None  # in bytes, where names are cut off but keep their case

    def fill(self, template: str, operand: Tree) -> Tree:
        return trees.template(template, self.name)(operand)

    def column(self, name: str) -> Tree:
        identifier = exp.Identifier(this=trees.writable(name), quoted=True)
        if self.name != "sqlite":
            return exp.Column(this=identifier)
        # SQLite reads a name in double quotes as text if no column has it. Backticks never are.
        return exp.Var(this=identifier.sql("mysql"))

    def check_names(self, names: Iterable[str]) -> None:
        alike: dict[object, str] = {}
        for name in map(trees.writable, names):
            cut = self.longest_name
            key = name.encode()[:cut] if cut else name.translate(ASCII_LOWER)
            if alike.setdefault(key, name) != name:
                raise LinealError(
                    f"{self.name} cannot tell the columns {listed([alike[key], name])} apart. "
                    "Rename one, and fit again."
                )

    def lookup(self, key: Tree, table: Mapping[Any, float], default: float) -> Tree:
        """The table's value for a key, and the default for any other key or for NULL."""
        entries = sorted(entry for entry in table.items() if entry[1] != default)
        pairs = [(literal(own), literal(value)) for own, value in entries]
        if len(pairs) <= self.most_branches:
            return trees.case(pairs, literal(default), key)
        found = self.search(key, pairs)
        return found if default != default else call("COALESCE", found, literal(default))


def _search_arrays(position: str, key: Tree, pairs: Pairs) -> Tree:
    """Unlike a CASE in DuckDB, this computes the key once."""
    keys, values = (exp.Array(expressions=list(side)) for side in zip(*pairs, strict=True))
    typed = keys if pairs[0][0].is_string else exp.cast(keys, "ARRAY<DOUBLE>", copy=False)
    place = call(position, typed, key)
    return exp.Bracket(this=exp.Paren(this=values), expressions=[place], offset=1)


def _search_buckets(key: Tree, pairs: Pairs) -> Tree:
    """SQLite has no arrays, and prepares a CASE in time that grows with the square of its length.

    So the key picks one of many short tables of values, which is then searched.
    """
    size, name, branches = math.isqrt(len(pairs)), exp.column("wanted"), []
    for start in range(0, len(pairs), size):
        bucket = pairs[start : start + size]
        values = exp.Values(expressions=[exp.Tuple(expressions=list(pair)) for pair in bucket])
        search = exp.select("column2").from_(values, copy=False)
        search = search.where("column1 = wanted", copy=False)
        branches.append((trees.binary(exp.LTE, name, bucket[-1][0]), exp.Subquery(this=search)))
    once = exp.Select(expressions=[exp.Alias(this=key, alias=name.this)])
    whole = exp.Select(expressions=[trees.case(branches)])
    return exp.Subquery(this=whole.from_(exp.Subquery(this=once), copy=False))


_EPOCH = "CAST(EXTRACT(EPOCH FROM it) AS DOUBLE PRECISION)"
_FRACTION = "CASE SUBSTR(it, 20, 1) WHEN '.' THEN CAST(SUBSTR(it, 20) AS REAL) ELSE 0.0 END"
_DUCKDB = SqlDialect(
    name="duckdb",
    number="NULLIF(CAST(it AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))",
    truth="CAST(CAST(it AS INT) AS DOUBLE PRECISION)",
    instant=_EPOCH,
    local_instant=_EPOCH.replace("it", "CAST(it AS TIMESTAMP)"),
    clock=_EPOCH,
    month="CAST(EXTRACT(MONTH FROM DATE '1970-01-01' + CAST(it AS INT)) AS DOUBLE PRECISION)",
    lower=f"TRANSLATE(it, '{ascii_uppercase}', '{ascii_lowercase}')",
    most_branches=8,
    search=partial(_search_arrays, "LIST_POSITION"),
)
DIALECTS = {
    "duckdb": _DUCKDB,
    "postgres": replace(
        _DUCKDB,
        name="postgres",
        lower='LOWER(it COLLATE "C")',
        search=partial(_search_arrays, "ARRAY_POSITION"),
        longest_name=63,
    ),
    # SQLite lets any column hold text, which a cast would read as 0. It keeps dates as ISO text,
    # and its own functions round them to milliseconds.
    "sqlite": SqlDialect(
        name="sqlite",
        number="CASE WHEN TYPEOF(it) <> 'text' OR CAST(it AS REAL) = it THEN CAST(it AS REAL) END",
        truth="CASE WHEN LOWER(it) IN ('1', '1.0', 'true') THEN 1.0 "
        "WHEN LOWER(it) IN ('0', '0.0', 'false') THEN 0.0 END",
        instant="STRFTIME('%s', CASE SUBSTR(it, 20, 1) WHEN '.' THEN SUBSTR(it, 1, 19) || "
        f"LTRIM(SUBSTR(it, 20), '.0123456789') ELSE it END) + {_FRACTION}",
        local_instant=f"STRFTIME('%s', SUBSTR(it, 1, 19)) + {_FRACTION}",
        clock="CASE WHEN INSTR(it, ':') > 0 THEN CAST(it AS REAL) * 3600 END "
        "+ CAST(SUBSTR(it, INSTR(it, ':') + 1) AS REAL) * 60 "
        "+ CAST(SUBSTR(it, INSTR(it, ':') + 4) AS REAL)",
        month="CAST(STRFTIME('%m', it * 86400, 'unixepoch') AS REAL)",
        lower="LOWER(it)",
        most_branches=1_000,
        search=_search_buckets,
    ),
}
