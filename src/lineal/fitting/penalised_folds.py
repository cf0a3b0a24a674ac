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
from lineal.solvers.penalised.problem import Problem
from lineal.summary.block import REFERENCE


@dataclass(frozen=True, slots=True)
class Fold:
    train: Problem
    test: Problem  # centred, whether or not the model has an intercept
    # For each category, the term of each level; and each term's share of the training weight.
    categories: Sequence[Integers] = ()
    shares: Floats | None = None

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

    def average_unseen(self, coefs: Floats) -> int:
        """Give levels with no training rows their category's mean effect, in place. Count them."""
        count = 0
        for levels in self.categories:
            assert self.shares is not None
            terms = levels[levels != REFERENCE]
            shares = self.shares[terms]
            average = (coefs[:, terms] @ shares)[:, None]
            coefs[:, terms[shares == 0]] = average
            count += int((shares == 0).sum())
            if len(terms) < len(levels) and shares.sum() > 1 - 1e-12:
                # The reference is unseen. Its effect is 0, so move the average into the intercept.
                count += 1
                if np.allclose(self.train.x_mean[terms], shares):
                    coefs[:, terms] -= average
        return count


# Folds that hold rows are large, so each is made when its turn comes.
FoldMaker: TypeAlias = Callable[[], Fold]


@dataclass(frozen=True, slots=True)
class Scores:
    errors: Floats  # held-out MSE, as folds × alphas
    weights: Floats  # of each fold's held-out rows
    unseen: int
    unconverged: list[Path]


def cross_validate(
    folds: Sequence[FoldMaker], penalty: Penalty, alphas: Floats, effort: Effort
) -> Scores:
    """Score the path of a single target on each fold."""

    def score(make: FoldMaker) -> tuple[Floats, float, int, Path]:
        fold = make()
        (path,) = solve(fold.train, penalty, alphas, effort)
        unseen = fold.average_unseen(path.coefs)
        return fold.errors(path.coefs), fold.test.weight, unseen, path.take(~path.converged)

    errors, weights, unseen, rest = zip(*threads.ordered_map(score, folds), strict=True)
    return Scores(
        np.array(errors), np.array(weights), sum(unseen), [p for p in rest if len(p.gaps)]
    )
