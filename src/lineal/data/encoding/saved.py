"""A design as readable JSON, and back with every field checked."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from lineal.data.columns.evidence import Form, Kind
from lineal.data.encoding.design import TableDesign
from lineal.data.encoding.roles import bare
from lineal.errors import LinealError
from lineal.formula import PolyBasis, parse

Item = TypeVar("Item")


def write_design(design: TableDesign) -> dict[str, Any]:
    return {
        "target": design.target,
        "formula": None if design.formula is None else str(design.formula),
        "features": list(design.features),
        "intercept": design.intercept,
        "types": dict(design.kinds),
        "categorical": sorted(design.categorical),
        "float32": sorted(design.single),
        "na": list(design.na),
        "spellings": sorted(design.habits),
        "fills": dict(design.fills),
        "missing_indicators": list(design.flagged),
        "polynomials": {name: basis.to_json() for name, basis in design.bases.items()},
    }


def read_design(saved: Mapping[str, Any]) -> TableDesign:
    try:
        design = _build(saved)
        _check(design)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise LinealError(f"The model's description of its columns is damaged: {cause}.") from error
    return design


def _build(saved: Mapping[str, Any]) -> TableDesign:
    def texts(key: str) -> tuple[Any, ...]:
        return tuple(_typed(item, str, key) for item in _typed(saved[key], list, key))

    def mapping(key: str) -> dict[str, Any]:
        return dict(_typed(saved[key], dict, key))

    formula = None if saved["formula"] is None else parse(saved["formula"])
    return TableDesign(
        formula.target if formula else bare(_typed(saved["target"], str, "target")),
        formula,
        texts("features"),
        mapping("types"),
        frozenset(texts("categorical")),
        _typed(saved["intercept"], bool, "intercept"),
        texts("na"),
        mapping("fills"),
        texts("missing_indicators"),
        {name: PolyBasis.from_json(basis) for name, basis in mapping("polynomials").items()},
        frozenset(texts("spellings")),
        frozenset(texts("float32")),
    )


def _typed(value: Any, expected: type[Item], key: str) -> Item:
    if not isinstance(value, expected):
        raise TypeError(f"{key!r} holds a value of the wrong type")
    return value


def _check(design: TableDesign) -> None:
    kinds, bases = design.kinds, design.bases
    _require(all(kind in get_args(Kind) for kind in kinds.values()), "types")
    _require({*design.columns, *design.response.columns} <= kinds.keys(), "types")
    numeric = (*design.numeric_columns, *design.response.columns)
    _require(all(kinds[name] != "text" for name in numeric), "types")
    _require(len(set(design.features)) == len(design.features), "features")
    _require(design.habits <= set(get_args(Form)), "spellings")
    _require(design.categorical <= kinds.keys(), "categorical")
    _require(design.single <= kinds.keys(), "float32")
    _require(design.fills.keys() <= set(design.numeric_columns), "fills")
    fills = design.fills.values()
    _require(all(type(fill) in (int, float) and math.isfinite(fill) for fill in fills), "fills")
    _require(set(design.flagged) <= design.fills.keys(), "missing_indicators")
    for poly in design.orthogonal_polys:
        basis = bases[poly.name]
        numbers = (basis.count, basis.center, *basis.diagonal, *basis.off_diagonal)
        sound = basis.degree == poly.degree and basis.complete and all(map(math.isfinite, numbers))
        _require(sound, "polynomials")


def _require(condition: bool, key: str) -> None:
    if not condition:
        raise ValueError(f"{key!r} does not agree with the rest")
