"""Batch, mini-batch and stochastic gradient descent."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.errors import counted, option
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.exact import ExactFit, fit_exactly
from lineal.fitting.methods.base import Fit, Method
from lineal.fitting.sparse_levels import with_sparse_levels
from lineal.fitting.validation import Validation
from lineal.notes import Findings, Note
from lineal.solvers.descent.method import Descent, run
from lineal.solvers.descent.problem import LossSurface
from lineal.solvers.descent.rows import StoredRows
from lineal.solvers.descent.schedule import PLAIN, Schedule, how_to_get_plain
from lineal.solvers.every_level import EveryLevel
from lineal.solvers.penalised.problem import Covariances, SparseCovariances
from lineal.solvers.solution import Solution
from lineal.summary.equations import numeric_equations

MINIBATCH_SIZE = 32
# What the textbook experiment uses for the settings that are left out.
_TEXTBOOK_BATCH_EPOCHS, _TEXTBOOK_STOCHASTIC_EPOCHS, _TEXTBOOK_MINIBATCH_SIZE = 100, 15, 64
_KEPT_CELLS = 1 << 26  # encoded copies of rows in memory are kept there up to this size


@dataclass(frozen=True)
class BatchDescent(Method):
    title = "Batch gradient descent"

    epochs: int | None
    learning_rate: float | None
    textbook: bool

    @property
    def needs_rows(self) -> str:
        return "solver"

    def schedule(self, seed: int) -> Schedule:
        epochs = self.epochs or (_TEXTBOOK_BATCH_EPOCHS if self.textbook else None)
        return Schedule(None, epochs, self.learning_rate, False, seed, self.textbook)

    def fit(self, source: Source, validation: Validation) -> Fit:
        exact = fit_exactly(source)
        solution, found = descend(None, source, exact, self.schedule(validation.seed))
        aliasing = Findings({"rank": exact.rank}, [*aliasing_notes(exact)])
        return Fit(solution, exact.profile, aliasing + found)


@dataclass(frozen=True)
class StochasticDescent(BatchDescent):
    title = "Stochastic gradient descent"

    shuffle: bool

    def schedule(self, seed: int) -> Schedule:
        epochs = self.epochs or (_TEXTBOOK_STOCHASTIC_EPOCHS if self.textbook else None)
        return Schedule(1, epochs, self.learning_rate, self.shuffle, seed, self.textbook)


@dataclass(frozen=True)
class MinibatchDescent(StochasticDescent):
    title = "Mini-batch gradient descent"

    batch_size: int | None

    def schedule(self, seed: int) -> Schedule:
        size = self.batch_size or (_TEXTBOOK_MINIBATCH_SIZE if self.textbook else MINIBATCH_SIZE)
        return replace(super().schedule(seed), batch_size=size)


def descend(
    start: Floats | None, source: Source, exact: ExactFit, schedule: Schedule
) -> tuple[Solution, Findings]:
    """Walk over the rows of `source`, towards the fit of the rows that `exact` summarises."""
    every = EveryLevel.of(exact.equations, exact.profile, source.design.intercept)
    problem = _standardise(exact, source.design.intercept, every)
    rows = None
    if schedule.batch_size:
        in_memory = _stays_in_memory(source)
        rows = StoredRows(source.blocks(), exact.layout, problem, in_memory, schedule.shuffle)
    found = run(problem, rows, schedule, start)
    solution = Solution.through(
        found.coef,
        problem.center,
        problem.target_center,
        float(found.losses[-1]),
        aliased=exact.solution.aliased,
        losses=found.losses,
    )
    solution = every.without_intercept(solution) if every else solution
    notes = [] if found.converged else [_shortfall(len(found.losses), found.gap, schedule)]
    if schedule.algorithm != PLAIN:
        notes.append(Note(f"Descent was accelerated by {schedule.algorithm}. {how_to_get_plain()}"))
    return solution, Findings(_statistics(found, schedule, problem.rows), notes)


def _statistics(found: Descent, schedule: Schedule, rows: int) -> dict[str, Any]:
    stats: dict[str, Any] = {
        "epochs": len(found.losses),
        "gap": found.gap,
        "converged": found.converged,
        "algorithm": schedule.algorithm,
        "batch_size": int(schedule.batch_of(rows)),
    }
    if found.learning_rate is not None:
        stats["learning_rate"] = found.learning_rate
    if schedule.textbook:
        stats["textbook"] = True
    if within := found.losses_within_epochs:
        stats["losses_within_epochs"] = [
            {"epoch": check * len(found.losses) / len(within), "mse": loss}
            for check, loss in enumerate(within, start=1)
        ]
    return stats


def _standardise(exact: ExactFit, intercept: bool, every: EveryLevel | None) -> LossSurface:
    covariances = _covariances(exact, intercept)
    moving = covariances.variances > 0
    moving[list(exact.solution.aliased)] = False
    best = exact.solution.coef
    if every:
        moving[every.held], best = False, every.against_held(best)
    factor = np.power(covariances.variances, -0.5, out=np.zeros(len(moving)), where=moving)
    return LossSurface(covariances, factor, exact.summary.rows, best, exact.solution.mse)


def _covariances(exact: ExactFit, intercept: bool) -> Covariances | SparseCovariances:
    """They are sparse where the exact fit solved a category level by level."""
    system, summary, layout = exact.equations, exact.summary, exact.layout
    if is_sparse := bool(system.eliminated):
        system = numeric_equations(summary, layout)
    sums = system.moments(intercept)
    xx, xy, yy = (products / sums.weight for products in (sums.xx, sums.xy, sums.yy))
    dense = Covariances(sums.weight, np.array(sums.x_mean), sums.y_mean, xx, xy, yy)
    return with_sparse_levels(dense, summary, layout, intercept) if is_sparse else dense


def _stays_in_memory(source: Source) -> bool:
    origin = source.origin
    viewed = origin.array_width is not None and not origin.sparse
    return origin.cells is not None and (viewed or origin.cells <= _KEPT_CELLS)


def _shortfall(epochs: int, gap: float, schedule: Schedule) -> Note:
    if schedule.textbook:
        advice = f"To reach the optimum, leave out {option('textbook')} and its settings."
    elif schedule.learning_rate is not None:
        advice = f"Change {option('learning_rate')} or {option('epochs')}, or leave both out."
    elif schedule.epochs is not None:
        advice = f"Raise {option('epochs')}, or leave it out."
    else:
        advice = f"Columns may be nearly dependent: raise {option('epochs')}, or solve exactly."
    kinds: dict[int | None, type[Method]] = {None: BatchDescent, 1: StochasticDescent}
    kind = kinds.get(schedule.batch_size, MinibatchDescent)
    return Note(
        f"{kind.title} has not converged after {counted(epochs, 'epoch')}: its MSE is above the "
        f"optimum by a relative gap of {gap:.2g}. {advice}",
        warn=not schedule.textbook,  # The experiment is meant to stop short.
    )
