"""Pieces of SQL as sqlglot's trees, with the parentheses that they need."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import TypeAlias

import sqlglot
from sqlglot import exp

from lineal.errors import LinealError

Tree: TypeAlias = exp.Expr

_PRECEDENCE: dict[type, int] = {
    exp.Mul: 4,
    exp.Div: 4,
    exp.Add: 3,
    exp.Sub: 3,
    exp.And: 1,
    exp.Or: 0,
}
_COMPARING = 2
_LONGEST_CHAIN = 40


def literal(value: str | float) -> Tree:
    """NULL for a number that is not finite. An exponent keeps DuckDB from reading a decimal."""
    if isinstance(value, str):
        return exp.Literal.string(writable(value))
    if not math.isfinite(value):
        return exp.Null()
    text = repr(value if isinstance(value, int) else float(value) + 0.0)
    plain = "e" in text or "." not in text or text.endswith(".0")
    return exp.Literal(this=text if plain else f"{text}e0", is_string=False)


def writable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise LinealError(f"{text!r} has a character that SQL cannot hold.")
    return text


def binary(kind: type[exp.Binary], left: Tree, right: Tree) -> Tree:
    """Operations of equal rank keep their order, so the database rounds as NumPy does."""
    rank = _PRECEDENCE.get(kind, _COMPARING)
    left = exp.Paren(this=left) if _rank(left) < rank else left
    right = exp.Paren(this=right) if _rank(right) <= rank else right
    # A typed division is left as it stands. Its operands are never both integers.
    return kind(this=left, expression=right, **({"typed": True} if kind is exp.Div else {}))


def _rank(tree: Tree) -> float:
    return _PRECEDENCE.get(type(tree), _COMPARING) if isinstance(tree, exp.Binary) else math.inf


def chained(kind: type[exp.Binary], trees: Sequence[Tree]) -> Tree:
    """A sum or a conjunction, in groups, as databases limit an expression's depth to 1,000."""
    if len(trees) > _LONGEST_CHAIN:
        starts = range(0, len(trees), _LONGEST_CHAIN)
        groups = (chained(kind, trees[start : start + _LONGEST_CHAIN]) for start in starts)
        return chained(kind, [exp.Paren(this=group) for group in groups])
    return reduce(lambda left, right: binary(kind, left, right), trees)


def call(name: str, *arguments: Tree) -> Tree:
    return exp.Anonymous(this=name, expressions=list(arguments))


def is_null(tree: Tree) -> Tree:
    return binary(exp.Is, tree, exp.Null())


def negated(condition: Tree) -> Tree:
    return exp.Not(this=exp.Paren(this=condition))


def is_in(tree: Tree, values: Iterable[str | float]) -> Tree:
    return exp.In(this=tree, expressions=[literal(value) for value in sorted(values)])


def case(
    branches: Iterable[tuple[Tree, Tree]], otherwise: Tree | None = None, key: Tree | None = None
) -> Tree:
    ifs = [exp.If(this=condition, true=value) for condition, value in branches]
    if not ifs:
        return otherwise or exp.Null()
    return exp.Case(this=key, ifs=ifs, default=None if type(otherwise) is exp.Null else otherwise)


@cache
def template(text: str, dialect: str) -> Callable[[Tree], Tree]:
    """SQL of one operand, which stands for the name `it`."""
    parsed = sqlglot.parse_one(text, read=dialect)

    def fill(operand: Tree) -> Tree:
        operand = exp.Paren(this=operand) if isinstance(operand, exp.Binary) else operand
        return parsed.transform(lambda node: operand if node == exp.column("it") else node)

    return fill


def depth(tree: Tree) -> int:
    level, count = [tree], 0
    while level:
        children = {id(child): child for node in level for child in node.iter_expressions()}
        level, count = list(children.values()), count + 1
    return count
