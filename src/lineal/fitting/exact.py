"""The passes of an exact fit: a quick summary, then a precise one only if the solver asks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.data.source import Design, Note, Source
from lineal.errors import LinealError, counted, listed, option
from lineal.fitting.splits import leave_each_out, summarise_folds
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import score
from lineal.solvers.exact import Effort, LeastSquares, solve
from lineal.solvers.solution import Solution
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import Equations, Profile, equations, level_terms, profile
from lineal.summary.summary import Summary, summarise

# The back end follows the size and kind of the source, so that a call always rounds alike.
_ALWAYS_PRECISE_CELLS = 2_000
COMPILED_CELLS = 1_000_000  # below this, and for files, loading Numba costs more than it saves
_SMALLEST = 1e-130


@dataclass(frozen=True, slots=True)
class ExactFit:
    summary: Summary
    layout: Layout
    equations: Equations
    least_squares: LeastSquares  # every target
    solution: Solution  # the first target, over all of the layout's terms
    profile: Profile

    @property
    def rank(self) -> int:
        return self.least_squares.rank(self.equations)


def summariser(source: Source, precise: bool = False) -> Callable[..., Summary]:
    """`summarise`, with the back end that suits this source."""
    cells = source.cells
    tiny = cells is not None and cells <= _ALWAYS_PRECISE_CELLS
    compiled = cells is not None and cells >= COMPILED_CELLS
    return partial(summarise, precise=precise or tiny, compiled=compiled)


def summarise_source(source: Source, precise: bool = False) -> Summary:
    summary = source.reduce(summariser(source, precise), Summary.merge)
    check_rows(summary.rows)
    return summary


def summarise_by_fold(
    source: Source, folds: int, seed: int, precise: bool = False
) -> tuple[Summary, list[Summary]]:
    """The summary of all rows and that of each fold, from one pass."""
    summaries = summarise_folds(source, summariser(source, precise), folds, seed)
    whole = reduce(Summary.merge, summaries)
    check_rows(whole.rows)
    check_folds([summary.rows for summary in summaries])
    return whole, summaries


def check_rows(count: int) -> None:
    if not count:
        raise LinealError("There are no rows to fit: none has a target and a positive weight.")


def fit_exactly(source: Source) -> ExactFit:
    """Least squares to the accuracy promise."""
    summary = summarise_source(source)
    fit = None if _is_tiny(summary) else solve_summary(summary, source.design)
    if fit is None:
        fit = solve_summary(summarise_source(source, precise=True), source.design)
    assert fit is not None  # a precise summary always solves
    return with_residual_from_rows(fit, source) if fit.least_squares.rough_residual else fit


def with_residual_from_rows(fit: ExactFit, source: Source) -> ExactFit:
    if fit.summary.targets > 1:
        return fit
    mse = score(source, Predictor.of(fit.solution, fit.profile)).totals.summary()["mse"]
    return replace(fit, solution=replace(fit.solution, mse=mse))


def cross_validate(source: Source, folds: int, seed: int) -> ExactFit:
    """The fit on all rows, with the error of each fold under the fit on the others."""
    for precise in (False, True):
        whole, summaries = summarise_by_fold(source, folds, seed, precise)
        fit = None if _is_tiny(whole) else solve_summary(whole, source.design)
        if fit is None or fit.least_squares.rough_residual:
            continue
        errors = []
        for fold, rest in zip(summaries, leave_each_out(summaries), strict=True):
            trained = solve_summary(rest, source.design)
            if trained is None:
                break
            errors.append(Predictor.of(trained.solution, trained.profile).squared_error(fold))
        else:
            break
    assert fit is not None
    totals, weights = np.array([e for e, _ in errors]), np.array([s.weight for s in summaries])
    stats = {"cv": fold_scores(totals, weights, fit.profile)}
    notes = unseen_in_folds(sum(unseen for _, unseen in errors))
    return replace(fit, solution=replace(fit.solution, stats=stats, notes=notes))


def check_folds(rows: list[int]) -> None:
    if not all(rows):
        raise LinealError(
            f"{counted(sum(rows), 'usable row')} cannot fill {len(rows)} folds. "
            f"Choose a smaller {option('cv')}."
        )


def fold_scores(errors: Floats, weights: Floats, whole: Profile) -> dict[str, float]:
    """`stats["cv"]`, from each fold's weighted sum of squared errors and its weight."""
    mse = float(errors.sum() / weights.sum())
    scatter = float(np.average((errors / weights / (mse or 1) - 1) ** 2, weights=weights))
    return {
        "folds": len(errors),
        "mse": mse,
        "rmse": mse**0.5,
        "r2": 1 - mse / whole.y_variance if whole.y_variance else float("nan"),
        "mse_std_error": mse * (scatter / (len(errors) - 1)) ** 0.5,
    }


def unseen_in_folds(count: int) -> tuple[Note, ...]:
    if not count:
        return ()
    return (
        Note(
            f"In cross-validation, {counted(count, 'level')} occurred in one fold only; "
            "such rows were scored with their column's average effect."
        ),
    )


def solve_summary(summary: Summary, design: Design, effort: Effort = "usual") -> ExactFit | None:
    """The exact fit of a summary, or None where it must be precise and is not."""
    layout = design.layout(summary.labels)
    system = equations(summary, layout, absorb=True)
    check_magnitudes(system, layout, design)
    single = single_precision_terms(summary, layout, design)
    found = solve(system, design.intercept, single[system.terms], effort)
    if found is None:
        return None
    solution = _solution(found, system, len(layout.terms), design.intercept)
    return ExactFit(summary, layout, system, found, solution, profile(summary, layout))


def single_precision_terms(summary: Summary, layout: Layout, design: Design) -> Booleans:
    """For each term, whether its values were stored as float32."""
    single = np.zeros(len(layout.terms) + 1, bool)  # the last is for REFERENCE
    if any(design.single_precision):
        places: list[Any] = [*layout.numbers, *level_terms(summary, layout)]
        for terms, rounded in zip(places, design.single_precision, strict=True):
            single[terms] = rounded
    return single[:-1]


def _solution(found: LeastSquares, system: Equations, terms: int, intercept: bool) -> Solution:
    count, absorbed = 1 + len(system.terms), system.absorbed
    coef, centre = np.zeros((2, terms))
    coef[system.terms], centre[system.terms] = found.slopes[:, 0], found.shift[1:count]
    base, constant = found.shift[count] + found.coef.high[0, 0], float(found.intercepts()[0])
    if absorbed is not None:
        # A level's effect is its mean residual from the plane of the other terms.
        centres = absorbed.sums.high / absorbed.weights.high[:, None]
        effects = centres[:, count] - centres[:, :count] @ found.coef.high[:, 0]
        reference = absorbed.terms == REFERENCE
        origin = float(effects[reference][0]) if reference.any() else -constant
        coef[absorbed.terms[~reference]] = effects[~reference] - origin
        base, constant = base + origin, constant + origin
    mse = float(found.residual[0]) / system.summary.weight
    aliased = tuple(system.terms[found.aliased].tolist())
    return Solution(coef, constant if intercept else 0.0, centre, float(base), mse, aliased)


def _is_tiny(summary: Summary) -> bool:
    """Whether a file has turned out small enough to read again for the last digits."""
    return not summary.precise and summary.rows * len(summary.shift) <= _ALWAYS_PRECISE_CELLS


def check_magnitudes(system: Equations, layout: Layout, design: Design) -> None:
    """Refuse columns whose squares underflow, which would otherwise look constant."""
    summary = system.summary
    squares = summary.products.high.diagonal()
    if squares.min() > _SMALLEST**2:
        return
    # Where the squares have vanished, the shift or a product with another column shows the size.
    traces = np.where(summary.shift, abs(summary.shift), abs(summary.products.high).max(axis=0))
    size = np.where(squares > 0, np.sqrt(squares), traces)
    names = ["weights", *(layout.terms[term] for term in system.terms)]
    check_sizes(size, [*names, *[design.target] * summary.targets])


def check_sizes(sizes: Floats, names: list[str]) -> None:
    for column in np.flatnonzero((sizes > 0) & (sizes < _SMALLEST)):
        raise LinealError(
            f"{listed([names[column]])} is too small to square: lineal fits numbers down to "
            f"about {_SMALLEST:g}. Change its units."
        )
