"""adelie needs NumPy 1, so it runs, and times itself, in the interpreter ADELIE_PYTHON."""

import os

import numpy as np

from benchmarks.accuracy import path_alphas
from benchmarks.measures import self_timed

_PATH = """
import json, os, sys, time, adelie, numpy
data = dict(numpy.load(sys.argv[1]))
best = float("inf")
for threads in (1, os.cpu_count()) * 3:
    start = time.perf_counter()
    state = adelie.grpnet(
        data["X"], adelie.glm.gaussian(data["y"]), lmda_path=data["alphas"], intercept=False,
        early_exit=False, progress_bar=False, n_threads=threads,
    )
    best = min(best, time.perf_counter() - start)
print(json.dumps([state.betas.toarray().T.tolist(), best]))
"""


def path(problem):
    if not (interpreter := os.environ.get("ADELIE_PYTHON")):
        raise ModuleNotFoundError("ADELIE_PYTHON is not set")
    arrays = problem.folder / "path.npz"
    np.savez(arrays, X=problem.X, y=problem.y, alphas=path_alphas(problem))
    return self_timed(["-c", _PATH, arrays], interpreter)
