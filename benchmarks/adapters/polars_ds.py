"""polars-ds gives no standard errors here. Arrays are made into its frame before the timing."""

import numpy as np
import polars as pl
import polars_ds as pds

from benchmarks.measures import script

# polars-ds 0.13 calls this on weights, and Polars 2 has removed it. Ours are in one chunk already.
pl.Expr.rechunk = lambda expression: expression


def _slopes(table, **options):
    features = [name for name in table.columns if name != "y"]
    # By default it gives null for correlated columns.
    slopes = pds.lin_reg(*features, target="y", add_bias=True, singular_x_tol=0.0, **options)
    return table.select(slopes).item()


def fit(problem):
    table = problem.polars
    options = {} if problem.weights is None else {"weights": pl.lit(pl.Series(problem.weights))}
    return lambda: _slopes(table, **options)


def frame(problem, kind):
    given, gaps = getattr(problem, kind), np.isnan(problem.X).any()

    def call():
        table = pl.from_pandas(given) if kind == "pandas" else given
        if problem.levels is not None:
            table = table.to_dummies("level", drop_first=True)
        return _slopes(table.drop_nulls() if gaps else table)

    return call


def groups(problem, keys):
    table = problem.keyed(keys)
    slopes = pds.lin_reg(*problem.features, target="y", add_bias=True).alias("slopes")
    return lambda: table.group_by("level").agg(slopes).sort("level")["slopes"].list.first()


def program(problem):
    code = """
import sys, polars as pl, polars_ds as pds
path, target = sys.argv[1:]
read = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel}
table = read[path.rpartition(".")[2]](path).drop_nulls()
if "level" in table.columns:
    table = table.to_dummies("level", drop_first=True)
features = [name for name in table.columns if name != target]
print(table.select(pds.lin_reg(*features, target=target, add_bias=True)).item().to_list())
"""
    return script(code, problem.path, problem.target)


def first_example(problem):
    code = """
import sys, polars as pl, polars_ds as pds
table = pl.read_csv(sys.argv[1], columns=["MedInc", "HouseAge", "MedHouseVal"])
table = table.sample(fraction=1, shuffle=True, seed=0)
test, train = table[: len(table) // 5], table[len(table) // 5 :]
fit = pds.lin_reg("MedInc", "HouseAge", target="MedHouseVal", add_bias=True)
income, age, intercept = train.select(fit).item()
error = pl.col("MedHouseVal") - intercept - income * pl.col("MedInc") - age * pl.col("HouseAge")
print(test.select(mae=error.abs().mean(), mse=(error**2).mean()), file=sys.stderr)
print([income, age])
"""
    return script(code, problem.path)


def _with_predictions(problem):
    """polars-ds saves no model, so these programs are plain Polars, given the coefficients."""
    slopes = zip(problem.features, problem.exact.slopes.tolist(), strict=True)
    plane = " + ".join(f"pl.col({name!r}) * {slope!r}" for name, slope in slopes)
    return f"""
import sys, polars as pl
table = pl.scan_csv(sys.argv[1]).with_columns(prediction={problem.exact.intercept!r} + {plane})
"""


def predict_program(problem):
    code = _with_predictions(problem) + "table.sink_csv(sys.argv[2])"
    return script(code, problem.path, problem.predictions_file, read=problem.take_predictions)


def evaluate_program(problem):
    code = """
error = pl.col("y") - pl.col("prediction")
scores = table.select(mse=(error**2).mean(), mae=error.abs().mean(), variance=pl.var("y"))
print(scores.collect().item(0, "mse"))
"""
    return script(_with_predictions(problem) + code, problem.path)


def coefficients(problem):
    options = {"target": "y", "add_bias": problem.intercept, "singular_x_tol": 0}
    table, fit = problem.polars, pds.lin_reg(*problem.features, **options)
    return lambda: np.roll(table.select(fit).item().to_numpy(), int(problem.intercept))


def rolling(problem, window):
    table = problem.polars
    fits = pds.rolling_lin_reg(*problem.features, target="y", window_size=window, add_bias=True)

    def call():
        found = table.select(fits).to_series()
        return lambda row: found[row]["coeffs"][:-1]

    return call
