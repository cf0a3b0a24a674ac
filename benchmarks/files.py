"""Problems that are stored in files, which are written once and kept in the workspace."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.problems import Problem, dense, wide


def stored(rows, columns, suffix, *, copies=1, decimals=6, **options):
    """A file. Copies of the same rows leave the solution, and so the reference, as it was."""

    def build(workspace):
        problem = dense(rows, columns, **options)(workspace)
        name = "-".join(map(str, (len(problem.y), columns, copies, decimals, *options.values())))
        X, y = problem.X.round(decimals), problem.y.round(decimals)
        problem = replace(problem, X=X, y=y, path=workspace.folder / f"{name}.{suffix}")
        if not problem.path.exists():
            draft = problem.path.with_stem("draft")
            _write(problem, draft, copies)
            draft.rename(problem.path)
        return problem

    return build


def stored_wide(rows, columns):
    """A CSV file with more columns than rows."""

    def build(workspace):
        problem = wide(rows, columns)(workspace)
        problem.path = workspace.folder / "wide.csv"
        problem.polars.write_csv(problem.path)
        return problem

    return build


def divided(whole, count):
    """The rows of a stored problem, dealt into this many files as well."""

    def write(problem, paths):
        for path, rows in zip(paths, np.array_split(np.arange(len(problem.y)), count), strict=True):
            _write_frame(problem.polars[rows].lazy(), path)

    return lambda workspace: _with_parts(whole(workspace), "parts", count, write)


def copied(whole, count):
    """This many copies of a stored problem's file, which have the solution of one."""

    def write(problem, paths):
        for path in paths:
            shutil.copyfile(problem.path, path)

    return lambda workspace: _with_parts(whole(workspace), "copies", count, write)


def _with_parts(problem, label, count, write):
    folder, suffix = problem.folder / f"{problem.path.name}-{count}-{label}", problem.path.suffix
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=problem.folder))
        write(problem, [draft / f"{part:04}{suffix}" for part in range(count)])
        draft.rename(folder)
    problem.pattern = folder / f"*{suffix}"
    return problem


def _write(problem, path, copies):
    if path.suffix == ".npy":
        np.save(path, np.column_stack([problem.X, problem.y]))
    elif path.suffix == ".xlsx":
        problem.polars.write_excel(path)
    else:
        _write_frame(pl.concat([problem.polars.lazy()] * copies), path)


def _write_frame(frame, path):
    sinks = {".csv": frame.sink_csv, ".parquet": frame.sink_parquet, ".arrow": frame.sink_ipc}
    sinks[path.suffix](path)


def houses(workspace):
    """The file, and the two features, of the README's first example."""
    from lineal.datasets import california_housing

    frame, path = california_housing(), workspace.folder / "houses.csv"
    frame.write_csv(path)
    X, y = frame["MedInc", "HouseAge"].to_numpy(), frame["MedHouseVal"].to_numpy()
    return Problem(X, y, workspace.folder, path=path, target="MedHouseVal")


def housing(workspace):
    """Géron's housing.csv where LINEAL_REFERENCE_DATA has it, and else a file of its shape."""
    folder = os.environ.get("LINEAL_REFERENCE_DATA")
    if not folder:
        return stored(20_640, 8, "csv", decimals=3, levels=5, missing=0.00125)(workspace)
    path = Path(folder, "california", "housing.csv")
    frame = pl.read_csv(path)
    levels = frame.drop_in_place("ocean_proximity").rank("dense").to_numpy().astype(int) - 1
    y = frame.drop_in_place("median_house_value").to_numpy()
    X = frame.to_numpy()
    return Problem(X, y, workspace.folder, levels=levels, path=path, target="median_house_value")
