"""A model's record as plain data, and back with every shape and type checked."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any, get_type_hints

import numpy as np

from lineal.checking import require, typed
from lineal.design.saved import read_design, write_design
from lineal.record.record import Record, Training
from lineal.record.saved_stats import read_stats
from lineal.record.saved_summary import read_summary, write_summary
from lineal.record.saved_uncertainty import read_uncertainty, write_uncertainty
from lineal.record.saved_values import Document, read_floats, read_indices, read_label, read_number
from lineal.solvers.solution import Solution
from lineal.summary.equations import Profile

_TERM_FIELDS = ("estimate", "std_error", "centre", "mean", "spread", "share")


def write(record: Record, updatable: bool) -> dict[str, Any]:
    solution, profile, known = record.solution, record.profile, record.uncertainty
    columns = [solution.coef, record.std_errors[1:], solution.centre]
    columns += [profile.x_mean, profile.x_spread, profile.shares]
    rows = zip(profile.layout.terms, np.transpose(columns).tolist(), strict=True)
    return {
        "training": asdict(record.training),
        "design": write_design(record.design),
        "levels": [list(levels) for levels in profile.layout.levels],
        "intercept": {"estimate": solution.intercept, "std_error": record.std_errors[0]},
        "terms": [{"term": t, **dict(zip(_TERM_FIELDS, row, strict=True))} for t, row in rows],
        "aliased": solution.aliased,
        "base": solution.base,
        "target": {
            "weight": profile.weight,
            "mean": profile.y_mean,
            "variance": profile.y_variance,
        },
        "stats": record.stats,
        "notes": record.notes,
        "losses": solution.losses,
        "alpha": solution.alpha,
        "path": solution.path,
        "uncertainty": known and write_uncertainty(known, updatable),
        "summary": write_summary(record.summary) if updatable and record.summary else None,
    }


def read(saved: Document) -> Record:
    levels = [[read_label(label) for label in typed(own, list)] for own in saved["levels"]]
    design = read_design(saved["design"]).trained(levels)
    layout = design.layout(levels)
    count = len(layout.terms)
    require(layout.terms == tuple(row["term"] for row in saved["terms"]), "the terms")
    coef, std_errors, centre, mean, spread, shares = (
        read_floats([row[name] for row in saved["terms"]], count, gaps=name == "std_error")
        for name in _TERM_FIELDS
    )
    target, intercept, known = saved["target"], saved["intercept"], saved["uncertainty"]
    stats = read_stats(saved["stats"], known is not None)
    solution = Solution(
        coef,
        read_number(intercept["estimate"]),
        centre,
        read_number(saved["base"]),
        read_number(stats["mse"]),
        tuple(read_indices(saved["aliased"], count).tolist()),
        None if saved["losses"] is None else read_floats(saved["losses"], len(saved["losses"])),
        None if saved["alpha"] is None else read_number(saved["alpha"]),
        None if saved["path"] is None else _read_path(saved["path"], count),
    )
    # Predictions come from `base`, so an edited intercept or coefficient must not pass unseen.
    drift = abs(solution.base - float(centre @ coef) - solution.intercept)
    scale = abs(solution.base) + float(np.abs(centre * coef).sum()) + abs(solution.intercept)
    require(drift <= 1e-9 * scale, "the intercept")
    weight, y_mean, y_variance = (
        read_number(target[key]) for key in ("weight", "mean", "variance")
    )
    require(weight > 0 and y_variance >= 0, "the target")
    return Record(
        design,
        _read_training(saved["training"]),
        solution,
        Profile(layout, stats["rows"], weight, mean, spread, shares, y_mean, y_variance),
        stats,
        tuple(typed(note, str) for note in typed(saved["notes"], list)),
        np.append(read_floats(intercept["std_error"], gaps=True), std_errors),
        None if known is None else read_uncertainty(known, layout),
        None if saved["summary"] is None else read_summary(saved["summary"], layout),
    )


def _read_training(saved: Document) -> Training:
    notes = tuple(typed(note, str) for note in saved["data_notes"])
    hints = get_type_hints(Training)
    own = {name: typed(saved[name], hints[name]) for name in hints if name != "data_notes"}
    require(0 <= own["seed"] < 2**64, "the seed")
    return replace(Training(**own), data_notes=notes)


def _read_path(saved: Document, terms: int) -> dict[str, Any]:
    steps = len(saved["alpha"])
    return {
        "alpha": read_floats(saved["alpha"], steps),
        "nonzero": read_indices(saved["nonzero"], terms + 1).reshape(steps),
        "cv_mse": read_floats(saved["cv_mse"], steps, gaps=True),
        "cv_std_error": read_floats(saved["cv_std_error"], steps, gaps=True),
        "coef": read_floats(saved["coef"], steps, terms),
    }
