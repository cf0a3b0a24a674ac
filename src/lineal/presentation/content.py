"""What is said about a model, as tables of text. The terminal and the page only lay it out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lineal.errors import counted, on_command_line
from lineal.presentation.wording import cell, is_defined, number, p_value, printable, share
from lineal.record import tables
from lineal.solvers.descent.schedule import acceleration

if TYPE_CHECKING:
    from lineal.record.record import Record

_MOST_REFERENCES = 20
_BASELINES = {"mae": "median", "quantile": "quantile", "huber": "best constant"}
_OWN_LOSSES = {
    "quantile": {"mean_pinball_loss": "Pinball loss"},
    "huber": {"mean_huber_loss": "Huber loss"},
}
METRICS = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE", "r2": "R²"}


@dataclass(frozen=True, slots=True)
class TextTable:
    """Printable cells. Columns in `text_columns` are set to the left, figures to the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: frozenset[int] = frozenset({0})
    footnotes: Sequence[str] = ()


def title(model: Record) -> str:
    text = f"{model.training.method} fit of {model.design.target}"
    if model.stats.get("loss") == "quantile":
        text += f", at the quantile {model.stats['quantile']}"
    if faster := acceleration(model.stats):
        text += f", accelerated by {faster}"
    return printable(text)


def metrics(model: Record) -> dict[str, str]:
    """The key and the name of each metric. A loss other than the squared error comes first."""
    return _OWN_LOSSES.get(model.stats.get("loss", ""), {}) | METRICS


def subtitle(model: Record) -> str:
    stats = model.stats
    parts = [counted(stats["rows"], "row")]
    if "test" in stats:
        parts.append(f"{stats['test']['rows']:,.0f} more held out")
    if stats["dropped_rows"]:
        parts.append(f"{stats['dropped_rows']:,.0f} dropped")
    return f"{', '.join(parts)}; {counted(len(model.layout.shown_terms), 'term')}"


def columns_table(columns: Mapping[str, Sequence[Any]], footnotes: Sequence[str] = ()) -> TextTable:
    """A table of named columns, less those that hold nothing."""
    kept = {
        name: values
        for name, values in columns.items()
        if len(values) == 0 or any(map(is_defined, values))
    }
    is_text = [any(isinstance(value, str) for value in values) for values in kept.values()]
    cells = [
        ["" if text and value is None else cell(name, value) for value in values]
        for (name, values), text in zip(kept.items(), is_text, strict=True)
    ]
    return TextTable(
        [printable(name) for name in kept],
        list(zip(*cells, strict=True)),
        frozenset(index for index, text in enumerate(is_text) if text),
        footnotes,
    )


def coefficient_table(model: Record, most: int) -> TextTable:
    columns = tables.coefficient_columns(model)
    chosen, omission = _shown_terms(model, columns, most)
    shown = {name: [values[index] for index in chosen] for name, values in columns.items()}
    return columns_table(
        shown, [line for line in (omission, _references(model), _absorbed(model)) if line]
    )


def _shown_terms(model: Record, columns: Mapping[str, Any], most: int) -> tuple[list[int], str]:
    """The rows to show, and the line that owns up to the rest."""
    count = len(columns["term"])
    if count <= most:
        return list(range(count)), ""
    chosen, which = list(range(count)), ""
    if model.solution.alpha is not None:
        chosen = [index for index in chosen if columns["estimate"][index] != 0]
        which = f", of which {count - len(chosen):,} are zero" if len(chosen) < count else ""
    if len(chosen) > most:
        # The levels of one large category must not crowd out the other columns.
        first = count - len(model.layout.shown_terms)  # past the intercept
        numbers = {0, *(first + term for term in model.layout.numbers)}
        chosen = sorted(sorted(chosen, key=lambda index: index not in numbers)[:most])
    way = "--json" if on_command_line.get() else "model.coefficients()"
    return chosen, f"Not shown: {counted(count - len(chosen), 'term')}{which}. {way} gives all."


def _absorbed(model: Record) -> str:
    names, levels = model.layout.factor_names, model.layout.levels
    effects = [f"{names[k]} ({counted(len(levels[k]), 'level')})" for k in model.layout.effects]
    return printable(f"Absorbed: {'; '.join(effects)}") if effects else ""


def _references(model: Record) -> str:
    pairs = [f"{column} = {level}" for column, level in model.layout.references().items()]
    if not pairs:
        return ""
    if len(pairs) > _MOST_REFERENCES:
        pairs[_MOST_REFERENCES:] = [f"and {len(pairs) - _MOST_REFERENCES:,} more"]
    return printable(f"Reference level{'s' if len(pairs) > 1 else ''}: {'; '.join(pairs)}")


def samples(model: Record) -> dict[str, Mapping[str, Any]]:
    """The metrics of each set of rows. The last is the fairest guide to new data."""
    stats = model.stats
    found = {"training rows": stats}
    if "cv" in stats:
        kind = "leave-one-out" if "leave_one_out" in stats["cv"] else f"{stats['cv']['folds']}-fold"
        found[f"{kind} cross-validation"] = stats["cv"]
    if "test" in stats:
        found["held-out rows"] = stats["test"]
    return found


def metric_table(model: Record) -> TextTable:
    """Errors on the training, cross-validated and held-out rows, each beside its baseline."""
    lines: list[tuple[str, Mapping[str, Any]]] = []
    constant, names = _BASELINES.get(model.stats.get("loss", ""), "mean"), metrics(model)
    companions = {"original": "  in original units", "baseline": f"  predicting the {constant}"}
    for label, figures in samples(model).items():
        lines.append((label, figures))
        lines += [(name, figures[key]) for key, name in companions.items() if key in figures]
    keys = [key for key in names if any(key in figures for _, figures in lines)]
    footnotes = []
    if model.design.transforms_target:
        scale = (
            f"Errors are on the scale of {model.design.target}, unless marked as in original units."
        )
        footnotes.append(printable(scale))
    return TextTable(
        ["measured on", *(names[key] for key in keys)],
        [[label, *(cell(key, figures.get(key)) for key in keys)] for label, figures in lines],
        footnotes=footnotes,
    )


def statistics(model: Record) -> list[tuple[str, str]]:
    """The fit's other figures, as labels and values. Those that are undefined are left out."""
    stats = tables.statistics(model)
    lines = [] if model.solution.alpha is None else [("Alpha", number(model.solution.alpha, 4))]
    if model.solution.alpha is not None:
        lines.append(
            (
                "Non-zero terms",
                f"{(model.solution.coef != 0).sum():,} of {len(model.layout.shown_terms):,}",
            )
        )
    if model.solution.losses is not None and len(model.solution.losses):
        lines.append(("Epochs", f"{len(model.solution.losses):,}"))
    for key, label, show in (
        ("learning_rate", "Learning rate", number),
        ("adjusted_r2", "Adjusted R²", share),
        ("within_r2", "Within R²", share),
        ("uncentered_r2", "Uncentred R²", share),
        ("residual_std_error", "Residual std. error", number),
        ("scale", "Scale", number),
        ("downweighted_rows", "Downweighted rows", number),
        ("residual_df", "Residual df", number),
        ("log_likelihood", "Log-likelihood", number),
        ("aic", "AIC", number),
        ("bic", "BIC", number),
    ):
        if math.isfinite(stats.get(key, math.nan)):
            lines.append((label, show(stats[key])))
    if is_defined(stats.get("f_statistic")):
        lines.append(("F test", _test(stats["f_statistic"], stats.get("f_p_value"))))
    if stats.get("covariance"):
        lines.append(("Standard errors", kind_of_errors(stats, counts=True)))
    return lines + _instrument_tests(stats) + _residual_tests(stats)


def kind_of_errors(stats: Mapping[str, Any], counts: bool = False) -> str:
    """With `counts`, clusters are counted rather than named."""
    ways = stats.get("cluster_by", {})
    if "clusters" in stats and (counts or not ways):
        return " by ".join(f"{n:,}" for n in ways.values() or [stats["clusters"]]) + " clusters"
    if ways:
        return printable(f"clustered by {', '.join(ways)}")
    lags = f", {counted(stats['lags'], 'lag')}" if "lags" in stats else ""
    return printable(stats.get("covariance", "")) + lags


def _instrument_tests(stats: Mapping[str, Any]) -> list[tuple[str, str]]:
    first = stats.get("first_stage_f_by_term", {})
    lines = [(printable(f"First-stage F, {term}"), number(f, 4)) for term, f in first.items()]
    return lines + [
        (label, _test(stats[key], stats[f"{key}_p_value"]))
        for key, label in (("sargan", "Sargan"), ("wu_hausman", "Wu-Hausman"))
        if is_defined(stats.get(key))
    ]


def _residual_tests(stats: Mapping[str, Any]) -> list[tuple[str, str]]:
    lines = [
        (label, _test(stats[key]["statistic"], stats[key]["p_value"]))
        for key, label in (("breusch_pagan", "Breusch-Pagan"), ("jarque_bera", "Jarque-Bera"))
        if key in stats and is_defined(stats[key]["statistic"])
    ]
    if is_defined(stats.get("durbin_watson")):
        lines.append(("Durbin-Watson", number(stats["durbin_watson"], 3)))
    return lines


def _test(statistic: float, probability: float | None) -> str:
    relation = f"= {p_value(probability)}".replace("= <", "< ")
    return f"{number(statistic, 4)} (p {relation})"
