"""What differs between the databases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from sqlglot import exp

from lineal.errors import LinealError, listed
from lineal.record.sql import trees
from lineal.record.sql.trees import Tree, call, literal

ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_MOST_BRANCHES = 8


@dataclass(frozen=True, slots=True)
class Dialect:
    """The texts are SQL of one operand, `it`."""

    name: str  # sqlglot's
    number: str  # as a float, with NULL for NaN
    instant: str  # a date or a timestamp as seconds since 1970, in UTC
    local_instant: str  # the same, on the local clock
    clock: str  # a time or a duration as seconds
    month: str  # of whole days since 1970
    lower: str  # of the letters A to Z only, which no locale can change
    # The function that finds a value's place in a list. Without one, a CASE does every look-up.
    position: str | None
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
        pairs = [(literal(k), literal(value)) for k, value in table.items() if value != default]
        if self.position is None or len(pairs) <= _MOST_BRANCHES:
            return trees.case(pairs, literal(default), key)
        # DuckDB would compute the key again for each branch of a CASE.
        keys, values = (exp.Array(expressions=list(side)) for side in zip(*pairs, strict=True))
        place = call(
            self.position, keys if isinstance(next(iter(table)), str) else _floats(keys), key
        )
        found = exp.Bracket(this=exp.Paren(this=values), expressions=[place], offset=1)
        return found if default != default else call("COALESCE", found, literal(default))


def _floats(array: Tree) -> Tree:
    return exp.Cast(this=array, to=exp.DataType.build("ARRAY<DOUBLE>"))


_NAN_AS_NULL = "NULLIF(CAST(it AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"
_EPOCH = "CAST(EXTRACT(EPOCH FROM it) AS DOUBLE PRECISION)"
_LOCAL_EPOCH = _EPOCH.replace("it", "CAST(it AS TIMESTAMP)")
_MONTH = (
    "CAST(EXTRACT(MONTH FROM CAST('1970-01-01' AS DATE) + CAST(it AS INT)) AS DOUBLE PRECISION)"
)
_FRACTION = "CASE SUBSTR(it, 20, 1) WHEN '.' THEN CAST(SUBSTR(it, 20) AS REAL) ELSE 0.0 END"
DIALECTS = {
    "duckdb": Dialect(
        "duckdb",
        _NAN_AS_NULL,
        _EPOCH,
        _LOCAL_EPOCH,
        _EPOCH,
        _MONTH,
        f"TRANSLATE(it, '{ascii_uppercase}', '{ascii_lowercase}')",
        "LIST_POSITION",
    ),
    "postgres": Dialect(
        "postgres",
        _NAN_AS_NULL,
        _EPOCH,
        _LOCAL_EPOCH,
        _EPOCH,
        _MONTH,
        'LOWER(it COLLATE "C")',
        "ARRAY_POSITION",
        longest_name=63,
    ),
    # SQLite keeps dates as ISO text, and its own functions round them to milliseconds.
    "sqlite": Dialect(
        "sqlite",
        "CAST(NULLIF(it, '') AS REAL)",
        "STRFTIME('%s', CASE SUBSTR(it, 20, 1) WHEN '.' THEN SUBSTR(it, 1, 19) || "
        f"LTRIM(SUBSTR(it, 20), '.0123456789') ELSE it END) + {_FRACTION}",
        f"STRFTIME('%s', SUBSTR(it, 1, 19)) + {_FRACTION}",
        "CAST(NULLIF(it, '') AS REAL) * 3600 + CAST(SUBSTR(it, INSTR(it, ':') + 1) AS REAL) * 60 "
        "+ CAST(SUBSTR(it, INSTR(it, ':') + 4) AS REAL)",
        "CAST(STRFTIME('%m', it * 86400, 'unixepoch') AS REAL)",
        "LOWER(it)",
        None,
    ),
}
