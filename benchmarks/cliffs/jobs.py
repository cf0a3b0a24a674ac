"""One job of the search, as the worker process runs it."""

import tempfile
import time
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

import lineal
from benchmarks.cliffs.plan import METHODS, USES
from benchmarks.measures import with_extra_memory


def serve(connection, folder):
    """Say when each job is ready to start, so that making its data is outside the time limit."""
    warnings.simplefilter("ignore")
    while True:
        job = connection.recv()
        try:
            call, slope = _prepare(*job, folder)
            connection.send({})
            connection.send(_measure(call, slope))
        except Exception as error:
            reason = str(error).strip().partition("\n")[0][:160]
            kind = "refused" if isinstance(error, lineal.LinealError) else "failed"
            connection.send({"failure": f"{kind}: {reason}"})


def _measure(call, slope):
    figures = {}

    def timed():
        start = time.perf_counter()
        figures["answer"] = call()
        figures["seconds"] = time.perf_counter() - start

    figures["megabytes"] = with_extra_memory(timed)
    return {"slope": float(slope(figures.pop("answer"))), **figures}


def _prepare(shape, method, source, folder):
    """The call to time, and a function that finds in its answer a slope whose true value is 1."""
    table, options = _table(shape), dict(METHODS[method])
    features = table.columns[: shape.inputs]
    data, target = _source(shape, source, folder), "y"
    if shape.folds:
        options["cv"] = shape.folds
    if source == "array":
        target = table["y"].to_numpy()
        if "cluster" in options:
            options["cluster"] = table["cluster"].to_numpy()
    else:
        options |= {"features": features, "categorical": features[shape.columns :]}
    if method in USES:
        return _use(lineal.fit(data, target, **options), method, data, table["y"], folder)
    if method == "fit_groups":
        return (
            lambda: lineal.fit_groups(data, target, **options),
            lambda groups: groups.filter(term="x0")["estimate"].fill_null(np.nan).median(),
        )
    return lambda: lineal.fit(data, target, **options), lambda model: model.coef[0]


def _use(model, method, data, y, folder):
    """As `_prepare`, for what is done with a fitted model."""
    if method == "predict":
        return lambda: np.asarray(model.predict(data)), lambda p: np.polyfit(p, y, 1)[0]
    if method == "intervals":
        return lambda: model.intervals(data), lambda p: np.polyfit(p["prediction"], y, 1)[0]
    if method == "update":
        return lambda: model.update(data), lambda updated: updated.coef[0]

    def save_and_load():
        model.save(path := Path(folder, "model.json"))
        return lineal.load(path)

    return save_and_load, lambda loaded: loaded.coef[0]


@lru_cache(maxsize=2)
def _table(shape):
    rng = np.random.default_rng(6)
    X = rng.standard_normal((shape.rows, shape.columns))
    y, labels = X[:, :3].sum(axis=1) + rng.standard_normal(shape.rows), {}
    for column in range(shape.categories):
        codes = rng.permutation(shape.rows) % shape.levels
        labels[f"c{column}"] = "kind " + pl.Series(codes).cast(str)
        y += rng.standard_normal(shape.levels)[codes]
    for name, count in (("cluster", shape.clusters), ("group", shape.groups)):
        labels[name] = rng.permutation(shape.rows) % count
    if shape.extras:
        labels |= {"time": np.arange(shape.rows), "weight": rng.integers(1, 4, shape.rows)}
    names = [f"x{column}" for column in range(shape.columns)]
    return pl.DataFrame(X, names, orient="row").with_columns(**labels, y=y)


@lru_cache(maxsize=2)
def _source(shape, source, folder):
    table = _table(shape)
    if source == "array":
        return table[:, : shape.columns].to_numpy(order="c")
    if source == "pandas":
        return table.to_pandas()
    if source == "Dask":
        import dask.dataframe

        # Without a cluster, Dask runs on this process's threads, where its memory is counted.
        return dask.dataframe.from_pandas(table.to_pandas(), npartitions=max(shape.files, 2))
    parts = Path(tempfile.mkdtemp(dir=folder))
    paths = [parts / f"{part:04}.{source.lower()}" for part in range(shape.files)]
    for path, part in zip(paths, table.iter_slices(-(-shape.rows // shape.files)), strict=True):
        (part.write_csv if source == "CSV" else part.write_parquet)(path)
    return paths if shape.files > 1 else paths[0]
