"""`fit(..., penalty=...)`: choose alpha, solve, and say what was minimised."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, Floats
from lineal.data.names import matching, nearest
from lineal.data.source import Note, Source
from lineal.errors import LinealError, listed, option
from lineal.fitting import exact
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.fitted import Fitted
from lineal.fitting.penalised_folds import cross_validate
from lineal.fitting.penalised_sources import prepare
from lineal.fitting.settings import Settings
from lineal.solvers.penalised.alphas import search_alphas
from lineal.solvers.penalised.objective import Effort, Path, Penalty, shortfall
from lineal.solvers.penalised.path import solve
from lineal.solvers.penalised.precise import refine, training_error
from lineal.solvers.solution import Solution
from lineal.summary.block import Layout
from lineal.summary.equations import Profile

_FOLDS = 5
_EXACT = 1e-11  # a violation that only a direct method reaches unasked
_SCORING = Effort(tolerance=1e-4)  # held-out errors need fewer digits than the model does


def penalise(source: Source, settings: Settings) -> Fitted:
    """Ridge, lasso or elastic net; or, with `positive` alone, non-negative least squares."""
    search = settings.penalty is not None and settings.alpha is None
    if settings.alpha == 0 and not settings.positive:
        return _unpenalised(source, settings)
    prepared = prepare(source, settings.cv or (_FOLDS if search else None), settings.seed)
    problem, penalty = prepared.problem, _penalty(settings, prepared.profile)
    alphas = (
        search_alphas(problem, penalty, prepared.profile.rows)
        if search
        else np.array([float(settings.alpha or 0)])
    )

    chosen, stats, notes = 0, {}, []
    means, std_errors = np.full((2, len(alphas)), np.nan)
    if prepared.folds:
        scores = cross_validate(prepared.folds, penalty, alphas, _SCORING)
        totals = scores.errors.T * scores.weights
        figures = [exact.fold_scores(total, scores.weights, prepared.profile) for total in totals]
        means, std_errors = np.array([(f["mse"], f["mse_std_error"]) for f in figures]).T
        chosen = int(means.argmin())
        if settings.cv_rule == "1se":
            chosen = int((means <= means[chosen] + std_errors[chosen]).argmax())
        stats["cv"] = figures[chosen]
        notes += [
            *exact.unseen_in_folds(scores.unseen),
            *_shortfall_notes(scores.unconverged, "a fold"),
        ]
    if search:
        notes.insert(0, _choice(settings, len(prepared.folds), chosen == len(alphas) - 1))

    (path,) = solve(problem, penalty, alphas, _SCORING if search else Effort())
    final = path.take(np.array([chosen]))
    if search and not final.violations[0] < _EXACT:
        (final,) = solve(problem, penalty, alphas[chosen : chosen + 1], Effort())
    final = refine(problem, 0, penalty, alphas[chosen], final)
    coef = path.coefs[chosen] = final.coefs[0]
    mse = training_error(problem, coef)
    notes = [_objective(settings), *notes, *_shortfall_notes([final], "the fit")]
    solution = Solution.through(
        coef, problem.x_mean, float(problem.y_mean[0]), mse, stats=stats, notes=tuple(notes)
    )
    if settings.penalty is not None:
        columns = {"alpha": alphas, "nonzero": np.count_nonzero(path.coefs, axis=1)}
        columns |= {"cv_mse": means, "cv_std_error": std_errors, "coef": path.coefs}
        solution = replace(solution, alpha=float(alphas[chosen]), path=columns)
    return Fitted(solution, prepared.profile)


def _unpenalised(source: Source, settings: Settings) -> Fitted:
    """With an alpha of 0 only the exact solver keeps every digit, and it settles ties."""
    folds = settings.cv
    fit = exact.cross_validate(source, folds, settings.seed) if folds else exact.fit_exactly(source)
    _factors(settings.penalty_factors or {}, fit.layout)
    notes = (Note("With an alpha of 0, this is plain least squares."), *aliasing_notes(fit))
    return Fitted(replace(fit.solution, alpha=0.0, notes=notes + fit.solution.notes), fit.profile)


def _l1_ratio(settings: Settings) -> float:
    if settings.l1_ratio is not None:
        return settings.l1_ratio
    return {"lasso": 1.0, "elasticnet": 0.5}.get(settings.penalty or "", 0.0)


def _penalty(settings: Settings, profile: Profile) -> Penalty:
    factors = _factors(settings.penalty_factors or {}, profile.layout)
    spreads: Floats | float = 1.0
    if settings.standardize:
        # A spread that is mere rounding must not pass for a signal in tiny units.
        sizes = np.abs(profile.x_mean)
        spreads = np.where(profile.x_spread > DOUBLE_ROUNDING * sizes, profile.x_spread, sizes)
    return Penalty.mixed(_l1_ratio(settings), factors, bool(settings.positive), spreads)


def _factors(given: Mapping[str, float], layout: Layout) -> Floats:
    """Each term's factor. A term's own name goes before its column's."""
    name = option("penalty_factors")
    if not isinstance(given, Mapping):
        raise LinealError(f"{name} must map names to numbers, such as {{'age': 0}}.")
    known = dict.fromkeys((*layout.terms, *layout.owners)) if given else {}
    found: dict[str, float] = {}
    for key, factor in given.items():
        if not isinstance(factor, Real) or not 0 <= float(factor) < math.inf:
            raise LinealError(f"{name} must be numbers of at least 0, but {key!r} has {factor!r}.")
        typed = str(key).strip()
        alike = matching(typed, known)
        if len(alike) != 1:
            near = alike or nearest(typed, known) or known
            raise LinealError(f"{name} names {key!r}, which is no term. Try {listed(near)}.")
        found[alike[0]] = float(factor)
    names = zip(layout.terms, layout.owners, strict=True)
    return np.array([found.get(term, found.get(owner, 1.0)) for term, owner in names])


def _objective(settings: Settings) -> Note:
    ratio, formula = _l1_ratio(settings), "MSE/2"
    if settings.penalty is not None:
        mixed = f"({ratio:g}·Σ|b| + {1 - ratio:g}·Σb²/2)"
        formula += " + alpha·" + {0.0: "Σb²/2", 1.0: "Σ|b|"}.get(ratio, mixed)
        formula += ", where b is each coefficient"
        formula += " times its term's standard deviation" if settings.standardize else ""
        formula += ", and each summand has its penalty factor" if settings.penalty_factors else ""
    formula += ", with no coefficient below 0" if settings.positive else ""
    return Note(f"The fit minimises {formula}. Such estimates have no standard errors or p-values.")


def _choice(settings: Settings, folds: int, at_the_end: bool) -> Note:
    rule = "has the least error"
    if settings.cv_rule == "1se":
        rule = "is the largest within one standard error of the least error"
    end = " It is the smallest that was tried, so the penalty does little." if at_the_end else ""
    return Note(f"Alpha {rule} in {folds}-fold cross-validation.{end}")


def _shortfall_notes(paths: list[Path], what: str) -> list[Note]:
    if (gap := shortfall(paths)) is None:
        return []
    text = (
        f"The solver stopped {gap:.1e} short of the optimality conditions in {what}. "
        f"A larger {option('alpha')} is easier to solve."
    )
    return [Note(text, warn=True)]
