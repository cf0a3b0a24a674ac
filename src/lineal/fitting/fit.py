"""`lineal.fit`: choose the solver, run its passes, and describe the result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from lineal.data.inputs import reading_from
from lineal.data.source import Roles, Source
from lineal.fitting import review
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.assemble import assemble, infer, wants_metrics, with_inference
from lineal.fitting.exact import ExactFit, cross_validate, fit_exactly
from lineal.fitting.fitted import Fitted
from lineal.fitting.review import Findings
from lineal.fitting.settings import Settings
from lineal.fitting.sources import Request
from lineal.fitting.splits import Split
from lineal.inference.predictor import Predictor
from lineal.model.model import Model
from lineal.model.record import Record, Training


def fit(
    data: Any,
    target: Any = None,
    *,
    features: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    formula: str | None = None,
    intercept: bool = True,
    weights: Any = None,
    weight_type: Literal["precision", "frequency"] = "precision",
    missing: Literal["drop", "indicator", "error"] = "drop",
    test_size: float | None = None,
    cv: int | None = None,
    solver: Literal["exact", "batch", "minibatch", "sgd"] = "exact",
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    shuffle: bool = True,
    seed: int = 0,
    penalty: Literal["ridge", "lasso", "elasticnet"] | None = None,
    alpha: float | None = None,
    l1_ratio: float | None = None,
    standardize: bool = True,
    penalty_factors: Mapping[str, float] | None = None,
    positive: bool = False,
    cv_rule: Literal["best", "1se"] = "best",
    covariance: Literal["classical", "HC0", "HC1", "HC2", "HC3"] = "classical",
    cluster: Any = None,
    diagnose: bool | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Model:
    """Fit a linear model to a table and a column's name, to `X` and `y`, or to a formula.

    `data` is a path, a glob, a list of paths, a Polars, pandas, Arrow or Dask table, or a NumPy,
    SciPy sparse or Dask array. `reading` takes what a file cannot tell: `na`, `separator`,
    `decimal`, `day_first`, `encoding`, `sheet` and `header`. docs/python.md describes each option.
    """
    settings = Settings(
        solver=solver,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        penalty=penalty,
        alpha=alpha,
        l1_ratio=l1_ratio,
        standardize=standardize,
        penalty_factors=penalty_factors,
        positive=positive,
        cv=cv,
        cv_rule=cv_rule,
        test_size=test_size,
        covariance=covariance,
        clustered=cluster is not None,
        weight_type=weight_type,
        diagnose=diagnose,
    )
    column, labels = (cluster, None) if isinstance(cluster, str) else (None, cluster)
    roles = Roles.of(
        features,
        exclude,
        categorical,
        formula=formula,
        intercept=intercept,
        missing=missing,
        groups=column,
    )
    request = Request(
        data,
        target,
        weights,
        roles,
        reading_from(reading),
        scheduler,
        cluster_labels=labels,
        needs_positions=settings.needs_positions,
    )
    request.check_weight_type(weight_type)
    (record, found), inputs = request.run(
        partial(_fit_source, settings, _training_of(request, settings))
    )
    found.warn()
    return Model(replace(record, inputs=inputs))


def _training_of(request: Request, settings: Settings) -> Training:
    weights = request.weights
    return Training(
        method=settings.method,
        weighted=weights is not None,
        weights_column=weights if isinstance(weights, str) else None,
        weight_type=settings.weight_type,
        missing=request.roles.missing,
        array_width=request.array_width,
        needs_rows=settings.needs_rows,
        test_size=None if settings.test_size is None else float(settings.test_size),
        seed=int(settings.seed),
    )


def _fit_source(settings: Settings, training: Training, whole: Source) -> tuple[Record, Findings]:
    split = settings.test_size
    source = whole if split is None else Split(whole, split, settings.seed, held_out=False)
    result = _solve(source, settings)
    design, census = source.design, source.census
    found = Findings(notes=[*census.notes])
    predictor = Predictor.of(result.solution, result.profile)
    training = replace(training, data_notes=tuple(note.text for note in census.notes))
    if wants_metrics(source, settings):
        figures, _ = review.metrics(source, predictor, result.profile)
        found.stats |= {
            key: figures[key] for key in ("mae", "baseline", "original") if key in figures
        }
    if isinstance(source, Split):
        found.add(review.held_out(replace(source, held_out=True), predictor, result.profile))
    if not (settings.least_squares and isinstance(result, ExactFit)):
        return assemble(result, design, training, found, census.dropped_rows), found
    known, inferred = infer(result, design, source, settings)
    found.add(inferred)
    record = assemble(result, design, training, found, census.dropped_rows)
    return with_inference(record, result, known), found


def _solve(source: Source, settings: Settings) -> Fitted | ExactFit:
    if settings.penalised:
        from lineal.fitting.penalised import penalise

        return penalise(source, settings)
    if settings.cv is not None:
        return cross_validate(source, settings.cv, settings.seed)
    exact = fit_exactly(source)
    if settings.solver == "exact":
        return exact
    from lineal.fitting.descent import descend

    solution = descend(source, exact, settings)
    return replace(
        exact, solution=replace(solution, notes=(*aliasing_notes(exact), *solution.notes))
    )
