"""R times itself, on a matrix that it has already read. RSCRIPT names its Rscript."""

import os
from functools import partial

import numpy as np

from benchmarks.fitted_values import plane
from benchmarks.measures import self_timed

_PROGRAM = """
data <- matrix(readBin(commandArgs(TRUE)[1], "double", {cells}), ncol = {columns}, byrow = TRUE)
X <- data[, -1]
y <- data[, 1]
set.seed(0)
best <- Inf
for (turn in 1:3) best <- min(best, system.time(fit <- {call})[["elapsed"]])
cat(sprintf("[[%s], %g]", paste(sprintf("%.17g", fit$coefficients), collapse = ", "), best))
"""


def _timed(call, problem, loss):
    if not (interpreter := os.environ.get("RSCRIPT")):
        raise ModuleNotFoundError("RSCRIPT is not set")
    data = np.column_stack([problem.y, np.ones(len(problem.y)), problem.X])
    numbers, program = problem.folder / "matrix.bin", problem.folder / f"{loss}.R"
    data.tofile(numbers)
    program.write_text(_PROGRAM.format(cells=data.size, columns=data.shape[1], call=call))
    return self_timed([program, numbers], interpreter, partial(plane, problem))


pfn = partial(_timed, 'quantreg::rq.fit(X, y, tau = 0.5, method = "pfn")')
rlm = partial(_timed, "MASS::rlm(X, y)")
