import numpy as np
import pandas as pd
import statsmodels.api as sm

from benchmarks.adapters.scikit_learn import READ_WITH_PANDAS
from benchmarks.measures import script


def robust(problem):
    X = sm.add_constant(problem.X)
    return lambda: sm.OLS(problem.y, X).fit(cov_type="HC3").bse[1:]


def clustered(problem):
    table, formula = problem.pandas, f"y ~ {' + '.join(problem.features)} + C(level)"
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": table["cluster"]}}
    return lambda: sm.OLS.from_formula(formula, table).fit(**errors).bse[problem.features]


def _design(features):
    """An array, because statsmodels is slower on a frame."""
    dummies = pd.get_dummies(features, drop_first=True).to_numpy(float)
    return np.column_stack([np.ones(len(dummies)), dummies])


def table_fit(table, loss="mse"):
    kind = {"mse": sm.OLS, "mae": sm.QuantReg, "huber": sm.RLM}[loss]
    features = table.features
    return lambda: kind(table.y, _design(features)).fit().predict


def table_predict(table):
    """The rows are those of training, so it is spared lining up their levels with the model's."""
    features = table.features
    fitted = sm.OLS(table.y, _design(features)).fit()
    return lambda: fitted.predict(_design(features))


def table_evaluate(table):
    predicted = table_predict(table)

    def call():
        errors = table.y - predicted()
        scores = {"mse": np.mean(errors**2), "mae": np.abs(errors).mean(), "total": table.y.var()}
        return scores["mse"]

    return call


def report(problem):
    """The summary and the four usual plots, as a picture."""
    from matplotlib.figure import Figure

    X, picture = sm.add_constant(problem.X), problem.folder / "report.png"

    def call():
        fitted = sm.OLS(problem.y, X).fit()
        fitted.summary().as_html()
        influence = fitted.get_influence()
        figure = Figure(figsize=(10, 8))
        axes = np.ravel(figure.subplots(2, 2))
        axes[0].plot(fitted.fittedvalues, problem.y, ".")
        axes[1].plot(fitted.fittedvalues, fitted.resid, ".")
        axes[2].plot(influence.hat_matrix_diag, influence.resid_studentized_internal, ".")
        sm.qqplot(fitted.resid, line="s", ax=axes[3])
        figure.savefig(picture)
        return picture

    return call


def program(problem):
    code = """
import statsmodels.api as sm
fitted = sm.OLS(y, sm.add_constant(X)).fit()
print(fitted.summary(), file=sys.stderr)
print(fitted.params.tolist()[1:])
"""
    return script(READ_WITH_PANDAS + code, problem.path, problem.target)


def coefficients(problem):
    X = sm.add_constant(problem.X) if problem.intercept else problem.X
    return lambda: sm.OLS(problem.y, X).fit().params
