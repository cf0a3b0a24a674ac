"""A descent fit: from the summary of a source's rows to a solution."""

from contextlib import nullcontext

import numpy as np

from lineal.arrays import Floats
from lineal.data.arrays import ArraySource, is_sparse
from lineal.data.source import Note, Source
from lineal.errors import counted, option
from lineal.fitting.exact import ExactFit
from lineal.fitting.settings import SOLVERS, Settings
from lineal.solvers.descent.method import run
from lineal.solvers.descent.problem import LossSurface as Problem
from lineal.solvers.descent.rows import stored_rows
from lineal.solvers.descent.schedule import Schedule
from lineal.solvers.solution import Solution
from lineal.summary.equations import equations

MINIBATCH_SIZE = 32
_KEPT_CELLS = 1 << 26  # encoded copies of rows in memory are kept there up to this size


def descend(source: Source, exact: ExactFit, settings: Settings) -> Solution:
    """Fit by the kind of descent that `settings.solver` names."""
    sizes = {"batch": None, "minibatch": settings.batch_size or MINIBATCH_SIZE, "sgd": 1}
    schedule = Schedule(
        sizes[settings.solver],
        settings.epochs,
        settings.learning_rate,
        settings.shuffle,
        settings.seed,
    )
    return descend_from(None, source, exact, schedule)


def descend_from(
    start: Floats | None, source: Source, exact: ExactFit, schedule: Schedule
) -> Solution:
    """Walk over the rows of `source`, towards the fit of the rows that `exact` summarises."""
    problem = _standardise(exact, source.design.intercept)
    with (
        stored_rows(source.blocks(), exact.layout, problem, _stays_in_memory(source))
        if schedule.batch_size
        else nullcontext()
    ) as rows:
        found = run(problem, rows, schedule, start)
    epochs = len(found.losses)
    return Solution.through(
        found.coef,
        problem.center,
        problem.target_center,
        float(found.losses[-1]),
        aliased=exact.solution.aliased,
        losses=found.losses,
        stats={"epochs": epochs, "gap": found.gap, "converged": found.converged},
        notes=() if found.converged else (_shortfall(epochs, found.gap, schedule),),
    )


def _standardise(exact: ExactFit, intercept: bool) -> Problem:
    system = exact.equations
    if system.absorbed is not None:
        system = equations(exact.summary, exact.layout)
    moments = system.moments(intercept)
    squares = moments.xx.diagonal() / moments.weight
    moving = squares > 0
    moving[list(exact.solution.aliased)] = False
    factor = np.power(squares, -0.5, out=np.zeros(len(squares)), where=moving)
    return Problem(
        center=np.array(moments.x_mean),
        factor=factor,
        target_center=float(moments.y_mean[0]),
        gram=moments.xx / moments.weight * factor * factor[:, None],
        cross=moments.xy[:, 0] / moments.weight * factor,
        variance=float(moments.yy[0] / moments.weight),
        rows=exact.summary.rows,
        mean_weight=moments.weight / exact.summary.rows,
        best_coef=exact.solution.coef,
        best_loss=exact.solution.mse,
    )


def _stays_in_memory(source: Source) -> bool:
    viewed = isinstance(source, ArraySource) and not is_sparse(source.matrix)
    return viewed or (source.cells is not None and source.cells <= _KEPT_CELLS)


def _shortfall(epochs: int, gap: float, schedule: Schedule) -> Note:
    if schedule.learning_rate is not None:
        advice = f"Change {option('learning_rate')} or {option('epochs')}, or leave both out."
    elif schedule.epochs is not None:
        advice = f"Raise {option('epochs')}, or leave it out."
    else:
        advice = f"Columns may be nearly dependent: raise {option('epochs')}, or solve exactly."
    kind = {None: "batch", 1: "sgd"}.get(schedule.batch_size, "minibatch")
    return Note(
        f"{SOLVERS[kind]} has not converged after {counted(epochs, 'epoch')}: its MSE is above the "
        f"optimum by a relative gap of {gap:.2g}. {advice}",
        warn=True,
    )
