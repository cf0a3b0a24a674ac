"""Values that answer NumPy's functions with SQL, so that the code for vectors also writes it.

Where NumPy gives NaN or infinity, as for log(0), a database stops the whole query. So a value is
kept as cases, some of them constants, and later operations go into each case. NumPy itself works
out the constants, and one that is not finite in the end is written as NULL.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from sqlglot import exp

from lineal.errors import LinealError
from lineal.formula.splines import pick
from lineal.record.sql import trees
from lineal.record.sql.trees import Tree, binary, call, literal

_LARGEST_EXPONENT = 709.0
_SMALLEST_EXPONENT = -700.0  # PostgreSQL refuses an underflow too.


class Symbol(NDArrayOperatorsMixin):
    """A float that the database computes, with NULL for NaN."""

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **settings: Any) -> Any:
        return _apply(function, *operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, settings: Any) -> Any:
        if function is np.searchsorted:
            return _searchsorted(*operands, **settings)
        return _apply(function, *operands)


@dataclass(frozen=True, eq=False)
class Plain(Symbol):
    tree: Tree


@dataclass(frozen=True, eq=False)
class Cases(Symbol):
    conditions: Sequence[Tree]
    values: Sequence[Any]  # a symbol or a number for each condition, and then one for the rest
    nested: bool = False  # whether each condition implies the next

    @cached_property
    def tree(self) -> Tree:
        *own, rest = self.values
        branches: list[tuple[Tree, Any]] = []
        for condition, value in zip(self.conditions, own, strict=True):
            if self.nested and branches and _same(branches[-1][1], value):
                branches.pop()
            branches.append((condition, value))
        while branches and _same(branches[-1][1], rest):
            branches.pop()
        return trees.case([(when, tree_of(then)) for when, then in branches], tree_of(rest))


def tree_of(value: Any) -> Tree:
    return value.tree if isinstance(value, Plain | Cases) else literal(float(value))


def closed(value: Any) -> Any:
    """The value as one piece, so that later operations stay outside its cases."""
    return Plain(value.tree) if isinstance(value, Cases) else value


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Symbol) or isinstance(other, Symbol):
        return False
    return bool(one == other) or not (math.isfinite(one) or math.isfinite(other))


def _apply(function: Any, *operands: Any) -> Any:
    if function is np.where and not isinstance(operands[0], Symbol):
        return operands[1 if operands[0] else 2]
    if not any(isinstance(operand, Symbol) for operand in operands):
        return np.float64(function(*operands))
    first = next((operand for operand in operands if isinstance(operand, Cases)), None)
    if first is not None:

        def in_case(place: int, operand: Any) -> Any:
            alike = isinstance(operand, Cases) and operand.conditions is first.conditions
            return operand.values[place] if alike else closed(operand)

        places = range(len(first.values))
        values = [_apply(function, *map(partial(in_case, place), operands)) for place in places]
        return replace(first, values=values)
    if function not in _OPERATIONS:
        raise LinealError(f"SQL has no form of the function {function.__name__}.")
    if len(operands) == 2:
        for place, operand in enumerate(operands):
            if not (isinstance(operand, Symbol) or math.isfinite(operand)):
                return _beside_infinity(function, operands, place)
    return _OPERATIONS[function](*operands)


def _beside_infinity(function: Any, operands: Sequence[Any], place: int) -> Any:
    """With one operand infinite or NaN, the result depends only on the other's sign."""
    other, constant = operands[1 - place], operands[place]
    if math.isnan(constant):
        return math.nan
    signs = [_test(kind, other, 0) for kind in (exp.GT, exp.LT, exp.EQ)]
    pairs = [(sign, constant) if place else (constant, sign) for sign in (1.0, -1.0, 0.0)]
    values = [math.nan if function is np.power else function(*pair) for pair in pairs]
    return Cases(signs, [*values, math.nan])


def _test(kind: type[exp.Binary], left: Any, right: Any) -> Tree:
    return binary(kind, tree_of(left), tree_of(right))


def _arithmetic(kind: type[exp.Binary], left: Any, right: Any) -> Plain:
    return Plain(_test(kind, left, right))


def _call(name: str, *operands: Any) -> Plain:
    return Plain(call(name, *map(tree_of, operands)))


def _is(value: Any, constant: float) -> bool:
    return not isinstance(value, Symbol) and bool(value == constant)


def _add(left: Any, right: Any) -> Any:
    if _is(left, 0) or _is(right, 0):
        return right if _is(left, 0) else left
    if not isinstance(right, Symbol) and right < 0:
        return _arithmetic(exp.Sub, left, -right)
    return _arithmetic(exp.Add, left, right)


def _subtract(left: Any, right: Any) -> Any:
    return _arithmetic(exp.Sub, left, right) if isinstance(right, Symbol) else _add(left, -right)


def _multiply(left: Any, right: Any) -> Any:
    if _is(left, 1) or _is(right, 1):
        return right if _is(left, 1) else left
    # Most pieces of a spline are zero. The caller sees to it that a NULL is not lost here.
    return 0.0 if _is(left, 0) or _is(right, 0) else _arithmetic(exp.Mul, left, right)


def _divide(left: Any, right: Any) -> Any:
    if _is(right, 0):
        return left * math.inf
    if not isinstance(right, Symbol):
        return _arithmetic(exp.Div, left, right)
    conditions = [_test(exp.NEQ, right, 0), _test(exp.EQ, right, 0)]
    return Cases(conditions, [_arithmetic(exp.Div, left, right), left * math.inf, math.nan])


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(base, Symbol) and base > 0:
        return np.exp(exponent * math.log(base))
    power, conditions = _call("POWER", base, exponent), [_test(exp.GT, base, 0)]
    if isinstance(exponent, Symbol):
        whole = _test(exp.EQ, exponent, _call("FLOOR", exponent))
        conditions.append(binary(exp.And, _test(exp.LT, base, 0), whole))
        conditions.append(binary(exp.And, _test(exp.EQ, base, 0), _test(exp.GTE, exponent, 0)))
        return Cases([trees.chained(exp.Or, conditions)], [power, math.nan])
    if exponent % 1 == 0 and exponent >= 0:
        return base if exponent == 1 else power
    defined = _test(exp.GT if exponent % 1 else exp.NEQ, base, 0)
    return Cases([defined, _test(exp.EQ, base, 0)], [power, np.power(0.0, exponent), math.nan])


def _log(value: Any) -> Cases:
    conditions = [_test(exp.GT, value, 0), _test(exp.EQ, value, 0)]
    return Cases(conditions, [_call("LN", value), -math.inf, math.nan])


def _exp(value: Any) -> Cases:
    conditions = [_test(kind, value, _LARGEST_EXPONENT) for kind in (exp.LTE, exp.GT)]
    bounded = exp.Greatest(
        this=tree_of(value), expressions=[literal(_SMALLEST_EXPONENT)], ignore_nulls=True
    )
    return Cases(conditions, [Plain(call("EXP", bounded)), math.inf, math.nan])


def _extreme(kind: type[exp.Binary], left: Any, right: Any) -> Cases:
    """GREATEST and LEAST would pass over a NULL."""
    test = _test(kind, left, right)
    return Cases([test, trees.negated(test)], [left, right, math.nan])


def _compare(kind: type[exp.Binary], left: Any, right: Any) -> Cases:
    return Cases([_test(kind, left, right)], [1.0, 0.0])


def _searchsorted(edges: Sequence[float], value: Any, side: str = "left") -> Cases:
    conditions = [_test(exp.LTE if side == "left" else exp.LT, value, edge) for edge in edges]
    present = trees.negated(trees.is_null(tree_of(value)))
    return Cases([*conditions, present], [*range(len(edges) + 1), math.nan], nested=True)


@pick.register
def _pick(places: Cases, table: Any) -> Cases:
    return replace(places, values=[*(table[place] for place in places.values[:-1]), math.nan])


_OPERATIONS: dict[Any, Callable[..., Any]] = {
    np.add: _add,
    np.subtract: _subtract,
    np.multiply: _multiply,
    np.divide: _divide,
    np.power: _power,
    np.positive: lambda value: value,
    np.negative: lambda value: -1.0 * value,
    np.remainder: lambda value, period: value - period * np.floor(value / period),
    np.square: lambda value: value**2,
    np.sqrt: lambda value: Cases([_test(exp.GTE, value, 0)], [_call("SQRT", value), math.nan]),
    np.log: _log,
    np.log1p: lambda value: np.log(value + 1),
    np.log2: lambda value: np.log(value) / math.log(2),
    np.log10: lambda value: np.log(value) / math.log(10),
    np.exp: _exp,
    np.expm1: lambda value: np.exp(value) - 1,
    np.exp2: lambda value: 2.0**value,
    np.absolute: partial(_call, "ABS"),
    np.floor: partial(_call, "FLOOR"),
    np.sin: partial(_call, "SIN"),
    np.cos: partial(_call, "COS"),
    np.copysign: lambda size, value: size * _call("SIGN", value),
    np.clip: lambda value, low, high: np.minimum(np.maximum(value, low), high),
    np.maximum: partial(_extreme, exp.GT),
    np.minimum: partial(_extreme, exp.LT),
    np.less: partial(_compare, exp.LT),
    np.less_equal: partial(_compare, exp.LTE),
    np.greater: partial(_compare, exp.GT),
    np.greater_equal: partial(_compare, exp.GTE),
    np.equal: partial(_compare, exp.EQ),
    np.not_equal: partial(_compare, exp.NEQ),
    np.isnan: lambda value: Cases([trees.is_null(tree_of(value))], [1.0, 0.0]),
}
