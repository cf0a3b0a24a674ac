"""Scoring a penalised path on held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.solvers.penalised.objective import Effort, Path, Penalty, dot
from lineal.solvers.penalised.path import solve
from lineal.solvers.penalised.problem import Centre, Problem
from lineal.summary.block import REFERENCE, Layout


@dataclass(frozen=True, slots=True)
class Fold:
    train: Problem
    test: Problem  # centred, whether or not the model has an intercept
    # For each category, the term of each level; and each term's share of the training weight.
    categories: Sequence[Integers]
    shares: Floats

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

    def average_unseen(self, coefs: Floats) -> None:
        """Give the levels that have no training rows their category's mean effect, in place."""
        for levels in self.categories:
            terms = levels[levels != REFERENCE]
            shares = self.shares[terms]
            average = (coefs[:, terms] @ shares)[:, None]
            coefs[:, terms[shares == 0]] = average
            # An unseen reference has an effect of 0, so the average moves into the intercept.
            no_reference = len(terms) < len(levels) and shares.sum() > 1 - 1e-12
            if no_reference and np.allclose(self.train.x_mean[terms], shares):
                coefs[:, terms] -= average


def category_terms(layout: Layout) -> list[Integers]:
    return [np.fromiter(terms.values(), np.intp) for terms in layout.levels]


# Folds that hold rows are large, so each is made when its turn comes.
FoldMaker: TypeAlias = Callable[[], Fold]


@dataclass(frozen=True, slots=True)
class FoldPath:
    """One fold's solutions at every alpha, and how they do on its held-out rows."""

    path: Path
    centre: Centre  # of the training rows
    errors: Floats  # the held-out MSE at each alpha
    weight: float  # of the held-out rows


def cross_validate(
    folds: Sequence[FoldMaker], penalty: Penalty, alphas: Floats, effort: Effort
) -> list[FoldPath]:
    """Solve and score the path of a single target on each fold."""

    def score(make: FoldMaker) -> FoldPath:
        fold = make()
        (path,) = solve(fold.train, penalty, alphas, effort)
        fold.average_unseen(path.coefs)
        centre = Centre(fold.train.weight, fold.train.x_mean, fold.train.y_mean)
        return FoldPath(path, centre, fold.errors(path.coefs), fold.test.weight)

    return list(threads.ordered_map(score, folds))
