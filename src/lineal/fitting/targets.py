"""The exact fits of several targets, from one summary and one factorisation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineal.data.encoding.sharing import OneTarget, SharedRows
from lineal.fitting.exact import ExactFit, solution_of, solve_summary, with_residual_from_rows
from lineal.fitting.precision import TINY_CELLS, summarise_source, with_enough_digits
from lineal.summary.equations import means_and_variances
from lineal.summary.summary import Backend, Summary

_CLOSE_FIT = 1e-3  # of a target's variance; a residual above it has kept its digits


def fit_together(shared: SharedRows) -> list[tuple[OneTarget, ExactFit]]:
    """Each target's source and fit, or none if the pass shows that their rows differ."""

    def attempt(backend: Backend) -> list[tuple[OneTarget, ExactFit]] | None:
        summary = summarise_source(shared.source, backend)
        if len(shared.teams()) > 1:
            return []
        features, targets = shared.features, list(shared.columns.values())
        columns = len(features) + 2 + len(summary.labels)  # of each target's own fit
        if not summary.precise and summary.rows * columns <= TINY_CELLS:
            return None
        sources = list(shared.sources())
        summary = _chosen(summary, [0, *np.add(features + targets, 1)], len(targets))
        whole = solve_summary(summary, sources[0].design, rows=sources[0])
        fits = None if whole is None else _each_target(whole, sources)
        return None if fits is None else list(zip(sources, fits, strict=True))

    fits = with_enough_digits(shared.source, attempt)
    return [(source, with_residual_from_rows(fit, source)) for source, fit in fits]


def _each_target(whole: ExactFit, sources: Sequence[OneTarget]) -> list[ExactFit] | None:
    count, system, found = len(sources), whole.equations, whole.least_squares
    means, variances = (values[-count:] for values in means_and_variances(whole.summary))
    fits = []
    for index, source in enumerate(sources):
        summary = _one_target(whole.summary, index)
        if system.eliminated:  # each level's effect comes from that target's own sums
            if (fit := solve_summary(summary, source.design)) is None:
                return None
            fits.append(fit)
            continue
        expanded = (
            summary if system.summary is whole.summary else _one_target(system.summary, index)
        )
        own, equations = slice(index, index + 1), replace(system, summary=expanded)
        is_close = found.residual[index] < _CLOSE_FIT * variances[index] * summary.weight
        solved = replace(
            found,
            shift=np.append(found.shift[:-count], found.shift[index - count]),
            coef=found.coef[:, own],
            residual=found.residual[own],
            rough_residual=found.rough_residual and bool(is_close),
        )
        solution = solution_of(solved, equations, len(whole.layout.terms))
        profile = replace(
            whole.profile, y_mean=float(means[index]), y_variance=float(variances[index])
        )
        fits.append(ExactFit(summary, whole.layout, equations, solved, solution, profile))
    return fits


def _one_target(summary: Summary, index: int) -> Summary:
    others = len(summary.shift) - summary.targets
    return _chosen(summary, [*range(others), others + index], 1)


def _chosen(summary: Summary, places: Sequence[int], targets: int) -> Summary:
    """The summary of some columns, of which the last are the targets."""
    columns = np.array(places, np.intp)
    return replace(
        summary,
        targets=targets,
        shift=summary.shift[columns],
        products=summary.products[columns[:, None], columns],
        noise=summary.noise[columns],
        level_parts=tuple(
            replace(part, shift=part.shift[columns], sums=part.sums[:, columns])
            for part in summary.level_parts
        ),
    )
