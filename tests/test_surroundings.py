"""lineal shares a process with other people's code, and with their settings."""

import io
import os
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest
from numba.core import event
from threadpoolctl import threadpool_info, threadpool_limits

import lineal
from lineal import threads

WITHOUT_THE_COMPILER = """
import numpy as np, lineal
X = np.random.default_rng(0).random((400_000, 3))
y = X @ [1, 2, 3]
assert np.allclose(lineal.fit(X, y).coef, [1, 2, 3])
assert np.allclose(lineal.fit(X, y, penalty="lasso", alpha=1e-9).coef, [1, 2, 3])
groups = {"x": X[:, 0], "y": y, "key": np.arange(len(X)) % 1000}
for call in (
    lambda: lineal.fit(X, y, solver="sgd"),
    lambda: lineal.gradient_descent(X, y),
    lambda: lineal.fit_groups(groups, "y", by="key"),
):
    try:
        call()
    except lineal.LinealError as error:
        assert "NUMBA_DISABLE_JIT" in str(error)
"""


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_other_peoples_compilation_is_untouched():
    lineal.gradient_descent([[1.0], [2.0]], [1, 2], batch_size=1)
    names = {}
    exec("def double(x): return 2 * x", names)  # Generated functions belong to no module.
    assert numba.njit(names["double"])(2) == 4
    assert numba.vectorize(lambda x: x + 1)(np.arange(2)).tolist() == [1, 2]
    with event.trigger_event("numba:compile"):  # A listener of ours would look for its data.
        pass


def test_without_the_compiler_a_fit_works_or_is_refused():
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_COMPILER],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_blas_has_its_threads_while_nested_maps_are_suspended(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    with threadpool_limits(2):
        items = threads.for_user(threads.ordered_map(abs, threads.ordered_map(abs, range(20))))
        assert [(item, blas_threads()) for item in items] == [(k, {2}) for k in range(20)]


def test_blas_has_its_threads_while_predict_frames_is_suspended(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    monkeypatch.setattr("lineal.data.readers.several.frame_rows", lambda _: 20)  # one for each file
    table = pl.DataFrame({"x": rng.random(20), "y": rng.random(20)})
    for index in range(8):
        table.write_parquet(tmp_path / f"{index}.parquet")
    model = lineal.fit(table, "y")
    with threadpool_limits(2):
        seen = [blas_threads() for _ in model.predict_frames(tmp_path)]
    assert len(seen) > 1
    assert seen == [{2}] * len(seen)


@pytest.mark.parametrize("encoding", ["ascii", "cp932", "cp1252", "utf-8"])
def test_models_print_in_any_encoding(rng, monkeypatch, encoding):
    table = pl.DataFrame(rng.random((30, 3)), ["größe", "面積", "Δ"])
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr("sys.stdout", stream)
    print(lineal.fit(table, "Δ"), lineal.compare(table, "Δ"), flush=True)
    text = stream.buffer.getvalue().decode(encoding)
    assert ("R2" if encoding in ("ascii", "cp932") else "R²") in text
    assert ("面積" if encoding in ("cp932", "utf-8") else r"\u9762\u7a4d") in text
