"""R times itself, on a matrix that it has already read. RSCRIPT names its Rscript."""

import os
from functools import partial

import numpy as np

from benchmarks.fitted_values import plane
from benchmarks.measures import self_timed
from benchmarks.panels import formula

_PROGRAM = """
data <- matrix(readBin(commandArgs(TRUE)[1], "double", {cells}), ncol = {columns}, byrow = TRUE)
{prepare}
set.seed(0)
best <- Inf
for (turn in 1:3) best <- min(best, system.time(answer <- {call})[["elapsed"]])
cat(sprintf("[[%s], %g]", paste(sprintf("%.17g", answer), collapse = ", "), best))
"""

_PANEL = """
table <- setNames(as.data.frame(data), c({names}))
table[1:3] <- lapply(table[1:3], as.integer)
fixest::setFixest_nthreads({cores})
"""


def _timed(data, prepare, call, folder, *finish):
    if not (interpreter := os.environ.get("RSCRIPT")):
        raise ModuleNotFoundError("RSCRIPT is not set")
    data.tofile(numbers := folder / "matrix.bin")
    program = folder / f"{call.partition(':')[0]}.R"
    shape = {"cells": data.size, "columns": data.shape[1]}
    program.write_text(_PROGRAM.format(**shape, prepare=prepare, call=call))
    return self_timed([program, numbers], interpreter, *finish)


def _robust(call, problem, loss):
    data = np.column_stack([problem.y, np.ones(len(problem.y)), problem.X])
    prepare = "X <- data[, -1]\ny <- data[, 1]"
    return _timed(data, prepare, f"{call}$coefficients", problem.folder, partial(plane, problem))


pfn = partial(_robust, 'quantreg::rq.fit(X, y, tau = 0.5, method = "pfn")')
rlm = partial(_robust, "MASS::rlm(X, y)")


def fixest(problem, effects, clusters, instruments):
    table = problem.table
    prepare = _PANEL.format(names=", ".join(map(repr, table.columns)), cores=os.cpu_count())
    options = f"cluster = ~{' + '.join(clusters)}, lean = TRUE, notes = FALSE"
    chosen = f"c('x0', 'x1', '{'fit_' * instruments}x2')"
    call = (
        f"fixest::feols({formula(effects, instruments)}, table, {options})$coefficients[{chosen}]"
    )
    return _timed(table.to_numpy(), prepare, call, problem.folder)
