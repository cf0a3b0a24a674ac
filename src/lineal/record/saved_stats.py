"""A saved model's `stats`, checked for everything that printing and later calls read from them.

A key that is not named here is kept as it is, so a new method can add its own.
"""

import math
from collections.abc import Mapping
from typing import Any

from lineal.checking import require, typed

_LARGEST_COUNT = 2**63
_COUNTS = {
    *("rows", "dropped_rows", "rank", "folds", "model_df", "residual_df"),
    *("clusters", "lags", "epochs", "downweighted_rows"),
}
_NEVER_NEGATIVE = {"scale", "learning_rate", "epoch"}
_NUMBERS = {
    *("mae", "mse", "rmse", "r2", "adjusted_r2", "within_r2", "uncentered_r2", "total_weight"),
    *("mean_pinball_loss", "mean_huber_loss", "quantile", "gap", "residual_std_error"),
    *("f_statistic", "f_p_value", "log_likelihood", "aic", "bic", "statistic", "p_value"),
    *("durbin_watson", "first_stage_f", "sargan", "sargan_p_value"),
    *("wu_hausman", "wu_hausman_p_value", *_NEVER_NEGATIVE),
}
_TEXTS = {"covariance", "loss", "algorithm"}

# Entries that hold figures of their own, or lists of those, and the keys that these must have.
_SCORES = ("mse", "rmse", "r2")
_TABLES = {
    "baseline": _SCORES,
    "original": _SCORES,
    "test": (*_SCORES, "rows"),
    "cv": (*_SCORES, "folds"),
    "breusch_pagan": ("statistic", "p_value"),
    "jarque_bera": ("statistic", "p_value"),
}
_LISTS = {"each_fold": _SCORES, "losses_within_epochs": ("epoch", "mse")}

# An entry, and those that come with it.
_COMPANIONS = {
    "f_statistic": ("model_df", "residual_df"),
    "sargan": ("sargan_p_value",),
    "wu_hausman": ("wu_hausman_p_value",),
}


def read_stats(saved: Any, has_uncertainty: bool) -> dict[str, Any]:
    required = ("rows", "dropped_rows", "rank", "adjusted_r2", *_SCORES)
    stats = _table(saved, (*required, "f_statistic") if has_uncertainty else required)
    for key, companions in _COMPANIONS.items():
        if key in stats:
            _require_keys(stats, companions)
    require(stats["rows"] > 0 and not stats.get("gap", 0) <= -1, "the rows or the gap")
    if stats.get("loss") == "huber":
        require(math.isfinite(stats["scale"]), "the scale")
    elif "loss" in stats:
        require(stats["loss"] in ("mae", "quantile") and 0 < stats["quantile"] < 1, "the loss")
    return stats


def _table(saved: Any, required: tuple[str, ...]) -> dict[str, Any]:
    _require_keys(typed(saved, dict), required)
    return {key: _entry(key, value) for key, value in saved.items()}


def _require_keys(table: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    for key in keys:
        if key not in table:
            raise KeyError(key)


def _entry(key: str, value: Any) -> Any:
    if key in _TABLES:
        return _table(value, _TABLES[key])
    if key in _LISTS:
        return [_table(item, _LISTS[key]) for item in typed(value, list)]
    if key == "cluster_by":  # Its keys are the user's names, as are those of the next.
        return {name: _count(key, count) for name, count in typed(value, dict).items()}
    if key == "first_stage_f_by_term":
        return {name: _number(key, figure) for name, figure in typed(value, dict).items()}
    if key in _TEXTS:
        return typed(value, str)
    if key in _COUNTS:
        return _count(key, value)
    return _number(key, value) if key in _NUMBERS or value in (None, "inf", "-inf") else value


def _count(key: str, value: Any) -> int:
    if type(value) is not int or not 0 <= value < _LARGEST_COUNT:
        raise ValueError(f"{key!r} in its stats is not a count")
    return value


def _number(key: str, value: Any) -> float:
    if not (type(value) in (int, float) or value in (None, "inf", "-inf")):
        raise ValueError(f"{key!r} in its stats is not a number")
    number = math.nan if value is None else float(value)
    if key in _NEVER_NEGATIVE and number < 0:
        raise ValueError(f"{key!r} in its stats is negative")
    return number
