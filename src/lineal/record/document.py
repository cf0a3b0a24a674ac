"""A model's record as plain data, and back with every shape and type checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import combinations, pairwise
from typing import Any, get_type_hints

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.checking import require, typed
from lineal.design.saved import read_design, write_design
from lineal.inference.absorbed import AbsorbedUncertainty, WithinUncertainty
from lineal.inference.effects import EffectsUncertainty
from lineal.inference.uncertainty import Uncertainty
from lineal.record.record import Record, Training
from lineal.record.saved_stats import read_stats
from lineal.solvers.solution import Solution
from lineal.summary.adding import Pairs
from lineal.summary.block import REFERENCE, Label, Layout
from lineal.summary.equations import Profile
from lineal.summary.levels import Levels, starts_of
from lineal.summary.summary import Summary
from lineal.summary.twofold import Twofold

Document = Mapping[str, Any]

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
        "uncertainty": known and _write_uncertainty(known, updatable),
        "summary": _write_summary(record.summary) if updatable and record.summary else None,
    }


def read(saved: Document) -> Record:
    levels = [[_label(label) for label in typed(own, list)] for own in saved["levels"]]
    design = read_design(saved["design"]).trained(levels)
    layout = design.layout(levels)
    count = len(layout.terms)
    require(layout.terms == tuple(row["term"] for row in saved["terms"]), "the terms")
    coef, std_errors, centre, mean, spread, shares = (
        _floats([row[name] for row in saved["terms"]], count, gaps=name == "std_error")
        for name in _TERM_FIELDS
    )
    target, intercept, known = saved["target"], saved["intercept"], saved["uncertainty"]
    stats = read_stats(saved["stats"], known is not None)
    solution = Solution(
        coef,
        _number(intercept["estimate"]),
        centre,
        _number(saved["base"]),
        _number(stats["mse"]),
        tuple(_indices(saved["aliased"], count).tolist()),
        None if saved["losses"] is None else _floats(saved["losses"], len(saved["losses"])),
        None if saved["alpha"] is None else _number(saved["alpha"]),
        None if saved["path"] is None else _read_path(saved["path"], count),
    )
    # Predictions come from `base`, so an edited intercept or coefficient must not pass unseen.
    drift = abs(solution.base - float(centre @ coef) - solution.intercept)
    scale = abs(solution.base) + float(np.abs(centre * coef).sum()) + abs(solution.intercept)
    require(drift <= 1e-9 * scale, "the intercept")
    weight, y_mean, y_variance = (_number(target[key]) for key in ("weight", "mean", "variance"))
    require(weight > 0 and y_variance >= 0, "the target")
    return Record(
        design,
        _read_training(saved["training"]),
        solution,
        Profile(layout, stats["rows"], weight, mean, spread, shares, y_mean, y_variance),
        stats,
        tuple(typed(note, str) for note in typed(saved["notes"], list)),
        np.append(_floats(intercept["std_error"], gaps=True), std_errors),
        None if known is None else _read_uncertainty(known, layout),
        None if saved["summary"] is None else _read_summary(saved["summary"], layout),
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
        "alpha": _floats(saved["alpha"], steps),
        "nonzero": _indices(saved["nonzero"], terms + 1).reshape(steps),
        "cv_mse": _floats(saved["cv_mse"], steps, gaps=True),
        "cv_std_error": _floats(saved["cv_std_error"], steps, gaps=True),
        "coef": _floats(saved["coef"], steps, terms),
    }


def _write_uncertainty(known: Uncertainty, updatable: bool) -> dict[str, Any]:
    saved: dict[str, Any] = {
        "variance": known.variance,
        "residual_df": known.residual_df,
        "test_df": known.test_df,
        "shift": known.shift,
        "whitener": known.whitener,
        "meat_root": known.meat_root,
        "aliases": known.aliases,
        "absorbed": None,
    }
    if isinstance(known, WithinUncertainty):
        saved["absorbed"] = {
            "weights": known.weights,
            "centres": known.centres if updatable else None,
        }
    if isinstance(known, AbsorbedUncertainty):
        saved["absorbed"] |= {"factor": known.factors[0], "f": known.f, "df": known.f_df}
    elif isinstance(known, EffectsUncertainty):
        saved["absorbed"] |= {"within": known.within, "sets": known.sets}
    return saved


def _read_uncertainty(saved: Document, layout: Layout) -> Uncertainty:
    factors, absorbed = layout.effects, saved["absorbed"]
    if absorbed is not None and not factors:
        factors = (int(_indices([absorbed["factor"]], len(layout.levels))[0]),)
    own = [term for k in factors for term in layout.levels[k].values() if term != REFERENCE]
    terms, rank = np.delete(np.arange(len(layout.terms)), own), len(saved["whitener"][0])
    aliases = saved["aliases"]
    known = Uncertainty(
        terms,
        _floats(saved["shift"], len(terms) + 1),
        _floats(saved["whitener"], len(terms) + 1, rank),
        float(_floats(saved["variance"], gaps=True)),
        typed(saved["residual_df"], int),
        typed(saved["test_df"], int),
        None if saved["meat_root"] is None else _floats(saved["meat_root"], rank, rank),
        None
        if aliases is None
        else _floats(aliases, len(terms), len(aliases[0]) if aliases else 0),
    )
    if not factors:
        return known
    centres = absorbed["centres"]
    fields: dict[str, Any] = vars(known) | {
        "factors": factors,
        "first_term": min(own),
        "weights": _floats(absorbed["weights"], len(own) + 2, gaps=True),
        "centres": None if centres is None else _floats(centres, len(own) + 2, len(terms) + 1),
    }
    if not layout.effects:
        f = float(_floats(absorbed["f"], gaps=True))
        return AbsorbedUncertainty(**fields, f=f, f_df=typed(absorbed["df"], int))
    sizes = tuple(len(layout.levels[factor]) for factor in factors)
    sets = absorbed["sets"]
    sets = None if sets is None else _floats(sets, len(sets), len(own))
    return EffectsUncertainty(**fields, sizes=sizes, within=_number(absorbed["within"]), sets=sets)


def _write_summary(summary: Summary) -> dict[str, Any]:
    return {
        "rows": summary.rows,
        "precise": summary.precise,
        "log_weights": summary.log_weights,
        "shift": summary.shift,
        "noise": summary.noise,
        "products": asdict(summary.products),
        **(_write_levels(summary.levels) if summary.labels else {"levels": [], "crossings": []}),
    }


def _write_levels(levels: Levels) -> dict[str, Any]:
    """A file has an entry for each factor, and one for each pair of factors."""
    starts, pairs, factors, crossings = levels.starts, levels.pairs, [], []
    for labels, plain, ends in zip(levels.labels, levels.plain, pairwise(starts), strict=True):
        own = slice(*ends)
        sums = {"squares": asdict(levels.squares[own]), "sums": asdict(levels.sums[own])}
        factors.append({"labels": labels, "weights": levels.weights[own], **sums, "plain": plain})
    left, right = np.searchsorted(starts, [pairs.left, pairs.right], side="right") - 1
    for i, j in combinations(range(len(factors)), 2):
        found = pairs.where(np.flatnonzero((left == i) & (right == j)))
        places = {"left": found.left - starts[i], "right": found.right - starts[j]}
        crossings.append({"factors": (i, j), **places, "sums": asdict(found.sums)})
    return {"levels": factors, "crossings": crossings}


def _read_summary(saved: Document, layout: Layout) -> Summary:
    size = len(layout.numbers) + 2
    shift = _floats(saved["shift"], size)
    return Summary(
        typed(saved["rows"], int),
        1,
        shift,
        _twofold(saved["products"], size, size),
        _floats(saved["noise"], size),
        typed(saved["precise"], bool),
        _number(saved["log_weights"]),
        level_parts=(_read_levels(saved, layout, shift),) if layout.levels else (),
    )


def _read_levels(saved: Document, layout: Layout, shift: Floats) -> Levels:
    labels = [[_label(label) for label in own["labels"]] for own in saved["levels"]]
    require([*map(sorted, labels)] == [*map(sorted, layout.levels)], "the summary's levels")
    starts, pairs = starts_of(labels), []
    weights, squares = np.zeros(starts[-1]), Twofold.zeros(starts[-1])
    sums = Twofold.zeros(starts[-1], len(shift))
    for own, (start, end) in zip(saved["levels"], pairwise(starts), strict=True):
        weights[start:end] = _floats(own["weights"], end - start)
        squares[start:end] = _twofold(own["squares"], end - start)
        sums[start:end] = _twofold(own["sums"], end - start, len(shift))
    crossed = [tuple(own["factors"]) for own in saved["crossings"]]
    require(crossed == [*combinations(range(len(labels)), 2)], "the summary's crossings")
    for own, (i, j) in zip(saved["crossings"], crossed, strict=True):
        left = _indices(own["left"], len(labels[i]))
        right = _indices(own["right"], len(labels[j])).reshape(len(left))
        pairs.append(Pairs(starts[i] + left, starts[j] + right, _twofold(own["sums"], len(left))))
    plain = [typed(own["plain"], bool) for own in saved["levels"]]
    return Levels(labels, plain, shift, weights, squares, sums, Pairs.chained(pairs))


def _twofold(saved: Document, *shape: int) -> Twofold:
    return Twofold(_floats(saved["high"], *shape), _floats(saved["low"], *shape))


def _floats(saved: Any, *shape: int, gaps: bool = False) -> Floats:
    values = np.array(saved, np.float64)
    require(values.shape == shape or values.size == 0 in shape, "the size of an array")
    if not (gaps or np.isfinite(values).all()):
        raise ValueError("a number is missing")
    return values.reshape(shape)


def _number(saved: Any) -> float:
    return float(_floats(saved))


def _indices(saved: Any, bound: int) -> Integers:
    require(all(type(index) is int and 0 <= index < bound for index in saved), "an index")
    return np.array(saved, np.intp)


def _label(saved: Any) -> Label:
    return saved if isinstance(saved, str) else tuple(typed(part, str) for part in saved)
