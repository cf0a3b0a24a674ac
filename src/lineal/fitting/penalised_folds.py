"""Scoring a penalised path on held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lineal import threads
from lineal.arrays import Floats
from lineal.inference.predictor import Predictor
from lineal.solvers.penalised.objective import Effort, Path, Penalty, dot
from lineal.solvers.penalised.path import solve, solve_closely
from lineal.solvers.penalised.problem import Centre, Problem
from lineal.solvers.solution import Solution
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import Profile


@dataclass(frozen=True, slots=True)
class Fold:
    train: Problem
    test: Problem  # centred, whether or not the model has an intercept
    # Of the training rows. Its layout has every term, but only the levels that those rows have.
    profile: Profile

    def errors(self, coefs: Floats, target: int = 0) -> Floats:
        """The held-out MSE of each row of `coefs`."""
        train, test = self.train, self.test
        bias = test.y_mean[target] - train.y_mean[target] - dot(coefs, test.x_mean - train.x_mean)
        return np.asarray(test.errors(coefs, target) + bias**2)

    def r2(self, paths: Sequence[Path]) -> Floats:
        """The held-out R² at each alpha, averaged over the targets."""
        errors = np.array([self.errors(path.coefs, index) for index, path in enumerate(paths)])
        spread = self.test.y_variances[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.where(spread > 0, 1 - errors / spread, errors == 0).mean(axis=0))

    def average_unseen(self, coefs: Floats, whole: Layout) -> None:
        """Give the levels that have no training rows their category's mean effect, in place."""
        for levels, trained in zip(whole.levels, self.profile.layout.levels, strict=True):
            if len(trained) == len(levels):
                continue
            terms = np.array([term for term in levels.values() if term != REFERENCE])
            shares = self.profile.shares[terms]
            average = (coefs[:, terms] @ shares)[:, None]
            coefs[:, terms[shares == 0]] = average
            # An unseen reference has an effect of 0, so the average moves into the intercept.
            lost_reference = len(terms) < len(levels) and REFERENCE not in trained.values()
            if lost_reference and np.allclose(self.train.x_mean[terms], shares):
                coefs[:, terms] -= average


# A fold can be large, so each is made when its turn comes.
FoldMaker: TypeAlias = Callable[[], Fold]


@dataclass(frozen=True, slots=True)
class FoldPath:
    """One fold's solutions at every alpha, and how they do on its held-out rows."""

    path: Path
    centre: Centre  # of the training rows
    profile: Profile  # likewise
    errors: Floats  # the held-out MSE at each alpha
    weight: float  # of the held-out rows

    def predictor(self, place: int) -> Predictor:
        """The fold's fit at one of the alphas."""
        coef, centre = self.path.coefs[place].copy(), self.centre
        solution = Solution.through(coef, centre.x_mean, float(centre.y_mean[0]), 0.0)
        return Predictor.of(solution, self.profile)


def cross_validate(
    folds: Iterable[FoldMaker],
    layout: Layout,
    penalty_of: Callable[[Profile], Penalty],
    alphas: Floats,
    effort: Effort,
) -> list[FoldPath]:
    """Solve and score a single target's path on each fold, with a penalty from its own rows."""

    def score(make: FoldMaker) -> FoldPath:
        fold = make()
        penalty = penalty_of(fold.profile)
        # A search compares many alphas roughly, but the score of a given one is a result.
        is_given = len(alphas) == 1 and penalty.tie_breaker is None
        (path,) = (solve_closely if is_given else solve)(fold.train, penalty, alphas, effort)
        fold.average_unseen(path.coefs, layout)
        centre = Centre(fold.train.weight, fold.train.x_mean, fold.train.y_mean)
        return FoldPath(path, centre, fold.profile, fold.errors(path.coefs), fold.test.weight)

    return list(threads.ordered_map(score, folds))
