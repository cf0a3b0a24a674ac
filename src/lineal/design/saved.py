"""A design as JSON, and back with every field checked."""

import math
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from lineal.checking import damage_to, require, typed
from lineal.design.design import Design, Form, Kind, bare
from lineal.design.rules import ColumnRules
from lineal.formula import parse


def write_design(design: Design) -> dict[str, Any]:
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
        "all_levels": design.all_levels,
        "rules": design.rules.to_json(),
        "means": dict(design.means),
        "fills": dict(design.fills),
        "missing_indicators": list(design.flagged),
        "bases": dict(design.bases),
        "format_1": design.format_1,
    }


def read_design(saved: Mapping[str, Any]) -> Design:
    with damage_to("The model's description of its columns"):
        design = _build(saved).for_prediction
        _check(design)
    return design


def _build(saved: Mapping[str, Any]) -> Design:
    def texts(key: str) -> tuple[Any, ...]:
        return tuple(typed(item, str) for item in typed(saved[key], list))

    def mapping(key: str) -> dict[str, Any]:
        return dict(typed(saved[key], dict))

    formula = None if saved["formula"] is None else parse(saved["formula"])
    return Design(
        response=formula.target if formula else bare(typed(saved["target"], str)),
        formula=formula,
        features=texts("features"),
        kinds=mapping("types"),
        categorical=frozenset(texts("categorical")),
        intercept=typed(saved["intercept"], bool),
        na=texts("na"),
        means={name: float(mean) for name, mean in mapping("means").items()},
        fills=mapping("fills"),
        flagged=texts("missing_indicators"),
        bases=mapping("bases"),
        format_1=typed(saved["format_1"], bool),
        all_levels=typed(saved["all_levels"], bool),
        rules=ColumnRules.from_json(mapping("rules")),
        habits=frozenset(texts("spellings")),
        single=frozenset(texts("float32")),
    )


def _check(design: Design) -> None:
    kinds, bases = design.kinds, design.bases
    require(all(kind in get_args(Kind) for kind in kinds.values()), "its types")
    require({*design.columns, *design.response.columns} <= kinds.keys(), "its types")
    numeric = design.numeric_columns
    require(all(kinds[name] != "text" for name in numeric), "its types")
    require(len(set(design.features)) == len(design.features), "its features")
    require(design.habits <= set(get_args(Form)), "its spellings")
    require(design.categorical <= kinds.keys(), "its categorical columns")
    require(design.single <= kinds.keys(), "its float32 columns")
    require(design.fills.keys() <= set(design.numeric_columns), "its fills")
    fills = design.fills.values()
    require(all(type(fill) in (int, float) and math.isfinite(fill) for fill in fills), "its fills")
    require(set(design.flagged) <= design.fills.keys(), "its missing indicators")
    for part in design.learning_parts:
        with np.errstate(all="ignore"):
            columns = np.array(part.evaluate(np.zeros(1), bases[part.name]), np.float64)
        require(len(columns) == part.width and bool(np.isfinite(columns).all()), "its bases")
