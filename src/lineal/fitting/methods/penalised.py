"""Ridge, lasso, elastic net and non-negative least squares: choose alpha, solve, and say how."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from numbers import Real
from typing import ClassVar

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, Floats
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.errors import LinealError, listed, option
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.methods.base import Fit, FoldFits, Method
from lineal.fitting.methods.least_squares import fit_with_folds
from lineal.fitting.penalised_folds import FoldPath, cross_validate
from lineal.fitting.problems import Prepared, level_mask, prepare
from lineal.fitting.relearning import has_learned, rows_for_fold
from lineal.fitting.scores import mean_and_std_error
from lineal.fitting.validation import Validation
from lineal.names import matching, nearest
from lineal.notes import Findings, Note
from lineal.solvers.penalised.alphas import search_alphas
from lineal.solvers.penalised.objective import Effort, Path, Penalty, shortfall
from lineal.solvers.penalised.path import solve, solve_closely
from lineal.solvers.penalised.precise import refine, training_error
from lineal.solvers.penalised.problem import Problem
from lineal.solvers.penalised.ties import breaking_ties, shortest_optimum
from lineal.solvers.solution import Solution
from lineal.summary.block import Layout
from lineal.summary.equations import Profile

_FOLDS = 5
_EXACT = 1e-11  # A violation under this shows that a rough path was solved exactly anyway.
_SCORING = Effort(tolerance=1e-4)  # held-out errors need fewer digits than the model does
_NO_ERRORS = "Such estimates have no standard errors or p-values."


@dataclass(frozen=True)
class RidgePenalty(Method):
    title = "Ridge"
    usual_l1_ratio: ClassVar[float] = 0.0

    alpha: float | None
    standardize: bool
    penalty_factors: Mapping[str, float] | None
    positive: bool
    cv_rule: str

    def __post_init__(self) -> None:
        if self.cv_rule != "best" and self.alpha is not None:
            raise LinealError(f"{option('cv_rule')} cannot be used with {option('alpha')}.")

    @property
    def ratio(self) -> float:
        """The lasso's share of the penalty."""
        return self.usual_l1_ratio

    @property
    def needs_rows(self) -> str:
        return "penalty"

    @property
    def needs(self) -> Needs:
        # A reference level would escape the penalty, so its spelling would change the fit.
        return Needs(all_levels=self.alpha != 0 or self.positive)

    @property
    def makes_folds(self) -> bool:
        return self.alpha is None

    def fit(self, source: Source, validation: Validation) -> Fit:
        if self.alpha == 0 and not self.positive:
            return self._unpenalised(source, validation)
        search = self.alpha is None
        folds = validation.folds(source, _FOLDS if search else None)
        prepared = prepare(source, folds)
        problem, profile = prepared.problem, prepared.profile()
        penalty = self._penalty(profile)
        alphas = (
            search_alphas(problem, penalty, profile.rows)
            if search
            else np.array([float(self.alpha or 0)])
        )

        effort = _SCORING if search else Effort()
        rows_for = None
        if folds and has_learned(source.design):
            rows_for = partial(rows_for_fold, source, validation, folds)
            fold_paths = [
                self._path_of_fold(prepare(rows_for(index), folds), index, alphas, effort)
                for index in range(folds.count)
            ]
        else:
            fold_paths = cross_validate(
                prepared.folds, profile.layout, self._penalty, alphas, effort
            )
        chosen, means, std_errors = self._choose(fold_paths, len(alphas))
        path, final = _final(problem, penalty, alphas, chosen)
        applied = penalty.times(alphas[chosen])
        coef = shortest_optimum(problem, applied, final.coefs[0], level_mask(profile.layout))
        path.coefs[chosen] = coef

        columns = {"alpha": alphas, "nonzero": np.count_nonzero(path.coefs, axis=1)}
        columns |= {"cv_mse": means, "cv_std_error": std_errors, "coef": path.coefs}
        solution = Solution.through(
            coef,
            problem.x_mean,
            float(problem.y_mean[0]),
            training_error(problem, coef),
            alpha=float(alphas[chosen]),
            path=columns,
        )
        notes = [self._objective()]
        if search:
            notes.append(self._choice(len(fold_paths), chosen == len(alphas) - 1))
        notes += _shortfall_notes((fold.path for fold in fold_paths), "a fold")
        notes += _shortfall_notes([final], "the fit")
        predictors = [fold.predictor(chosen) for fold in fold_paths]
        fold_fits = FoldFits(folds, predictors, rows_for) if folds else None
        return Fit(solution, profile, Findings(notes=notes), fold_fits=fold_fits)

    def _path_of_fold(self, own: Prepared, index: int, alphas: Floats, effort: Effort) -> FoldPath:
        fold = islice(own.folds, index, index + 1)
        return cross_validate(fold, own.layout, self._penalty, alphas, effort)[0]

    def _unpenalised(self, source: Source, validation: Validation) -> Fit:
        """With an alpha of 0 only the exact solver keeps every digit, and it settles ties."""
        exact, fold_fits = fit_with_folds(source, validation.folds(source))
        _factors(self.penalty_factors or {}, exact.layout)
        notes = [Note("With an alpha of 0, this is plain least squares."), *aliasing_notes(exact)]
        solution = replace(exact.solution, alpha=0.0)
        return Fit(solution, exact.profile, Findings(notes=notes), fold_fits=fold_fits)

    def _penalty(self, profile: Profile) -> Penalty:
        factors = _factors(self.penalty_factors or {}, profile.layout)
        spreads: Floats | float = 1.0
        if self.standardize:
            # A spread that is mere rounding must not pass for a signal in tiny units.
            sizes = np.abs(profile.x_mean)
            spreads = np.where(profile.x_spread > DOUBLE_ROUNDING * sizes, profile.x_spread, sizes)
        penalty = Penalty.mixed(self.ratio, factors, bool(self.positive), spreads)
        return breaking_ties(penalty, profile.x_spread**2, level_mask(profile.layout))

    def _choose(self, folds: list[FoldPath], count: int) -> tuple[int, Floats, Floats]:
        """The place of the alpha to use, and each alpha's held-out MSE with its standard error."""
        if not folds:
            return 0, np.full(count, np.nan), np.full(count, np.nan)
        errors, weights = np.array([f.errors for f in folds]), np.array([f.weight for f in folds])
        means, std_errors = mean_and_std_error(errors, weights)
        chosen = int(means.argmin())
        if self.cv_rule == "1se":
            chosen = int((means <= means[chosen] + std_errors[chosen]).argmax())
        return chosen, means, std_errors

    def _objective(self) -> Note:
        mixed = f"({self.ratio:g}·Σ|b| + {1 - self.ratio:g}·Σb²/2)"
        formula = "MSE/2 + alpha·" + {0.0: "Σb²/2", 1.0: "Σ|b|"}.get(self.ratio, mixed)
        formula += ", where b is each coefficient"
        formula += " times its term's standard deviation" if self.standardize else ""
        formula += ", and each summand has its penalty factor" if self.penalty_factors else ""
        formula += ", with no coefficient below 0" if self.positive else ""
        return Note(f"The fit minimises {formula}. {_NO_ERRORS}")

    def _choice(self, folds: int, at_the_end: bool) -> Note:
        rule = "has the least error"
        if self.cv_rule == "1se":
            rule = "is the largest within one standard error of the least error"
        end = " It is the smallest that was tried, so the penalty does little." * at_the_end
        return Note(f"Alpha {rule} in {folds}-fold cross-validation.{end}")


@dataclass(frozen=True)
class LassoPenalty(RidgePenalty):
    title = "Lasso"
    usual_l1_ratio = 1.0


@dataclass(frozen=True)
class ElasticNetPenalty(RidgePenalty):
    title = "Elastic net"
    usual_l1_ratio = 0.5

    l1_ratio: float | None

    @property
    def ratio(self) -> float:
        return self.usual_l1_ratio if self.l1_ratio is None else self.l1_ratio


@dataclass(frozen=True)
class NonNegative(Method):
    title = "Non-negative least squares"

    @property
    def needs_rows(self) -> str:
        return "positive"

    @property
    def needs(self) -> Needs:
        return Needs(all_levels=True)

    def fit(self, source: Source, validation: Validation) -> Fit:
        fit = RidgePenalty(0.0, True, None, positive=True, cv_rule="best").fit(source, validation)
        objective = Note(f"The fit minimises MSE/2, with no coefficient below 0. {_NO_ERRORS}")
        return replace(
            fit,
            solution=replace(fit.solution, alpha=None, path=None),
            findings=Findings(notes=[objective, *fit.findings.notes[1:]]),
        )


def _final(problem: Problem, penalty: Penalty, alphas: Floats, chosen: int) -> tuple[Path, Path]:
    """The path of all rows, and the solution at the chosen alpha with every digit."""
    exact, alpha = replace(penalty, tie_breaker=None), alphas[[chosen]]
    if len(alphas) == 1:
        (final,) = solve_closely(problem, exact, alpha, Effort())
        return final, final
    (path,) = solve(problem, penalty, alphas, _SCORING)
    final = path.take(np.array([chosen]))
    if penalty.tie_breaker is not None or not final.violations[0] < _EXACT:
        (final,) = solve(problem, exact, alpha, Effort())
    return path, refine(problem, 0, exact, alpha, final)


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


def _shortfall_notes(paths: Iterable[Path], what: str) -> list[Note]:
    if (gap := shortfall(paths)) is None:
        return []
    text = (
        f"The solver stopped {gap:.1e} short of the optimality conditions in {what}. "
        f"A larger {option('alpha')} is easier to solve."
    )
    return [Note(text, warn=True)]
