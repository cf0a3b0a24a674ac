"""One least-squares fit for each group of rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from lineal.data.encoding import TableSource
from lineal.data.source import check_rows
from lineal.design.design import Design
from lineal.errors import LinealError, counted, listed
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.exact import ExactFit, solve_summary
from lineal.fitting.methods.least_squares import classical_uncertainty, count_rows
from lineal.fitting.precision import COMPILED_CELLS, with_enough_digits
from lineal.inference.distributions import inference_columns, t_critical
from lineal.record.tables import INTERCEPT, frame_of
from lineal.solvers.stacked import solve_stack
from lineal.summary.block import Block, Label, Layout
from lineal.summary.grouped import GROUP, Stack, merge_by_group, summarise_each
from lineal.summary.summary import Backend, summarise

_STACKED_TERMS = 64  # wider problems are faster one by one, through BLAS
_FEW_GROUPS = 200  # in a small table, cheaper one by one than loading Numba
_NO_ERRORS = "As many rows as coefficients, so there are no standard errors."


def fit_each_group(source: TableSource) -> pl.DataFrame:
    """The groups' columns, then each group's coefficients, then a note."""
    parts: list[_Part] = []
    left: set[Label] | None = None  # the groups that still need more digits; at first, all

    def attempt(backend: Backend) -> list[_Part] | None:
        nonlocal left
        if left is None and (stack := _stack(source)) is not None:
            solved, left = _solve_together(stack, source)
        else:
            solved, left = _solve_each(source, left, backend)
        parts.extend(solved)
        return None if left else parts

    return _table(with_enough_digits(source, attempt), source)


@dataclass(frozen=True, slots=True)
class _Part:
    """Groups that share their terms. Arrays are groups × terms, or have one entry a group."""

    labels: Sequence[Label]
    terms: Sequence[str]
    estimate: Any
    std_error: Any
    standardized: Any
    df: Any
    notes: Mapping[int, str]


def _stack(source: TableSource) -> Stack | None:
    """The stacked summaries, where the design and the number of groups suit them."""
    cells = source.origin.cells
    if cells is not None and cells < COMPILED_CELLS:
        labels: set[Label] = source.reduce(_labels, or_)
        if len(labels) <= _FEW_GROUPS:
            return None
    if source.design.category_columns:
        return None
    stack = source.reduce(_stack_of, _merge_stacks)
    return stack if stack and stack.rows.any() else None


def _labels(block: Block) -> set[Label]:
    return set(block.keys[GROUP].labels)


def _stack_of(block: Block) -> Stack | None:
    return None if block.factors or block.width > _STACKED_TERMS else Stack.of(block)


def _merge_stacks(first: Stack | None, second: Stack | None) -> Stack | None:
    return first.merge(second) if first and second else None


def _solve_together(stack: Stack, source: TableSource) -> tuple[list[_Part], set[Label]]:
    """The groups that float64 settles, and the labels of the rest."""
    design, frequency = source.design, source.origin.roles.frequency
    terms = [INTERCEPT] * design.intercept + list(design.layout(()).terms)
    fit = solve_stack(stack, design.intercept, np.array(design.single_precision, bool))
    counts = count_rows(stack.rows, stack.products[:, 0, 0], stack.whole_weights, frequency)
    df = counts - len(terms)
    small = stack.rows < len(terms)
    done = np.flatnonzero(fit.accurate & (df > 0) | small)
    estimate = np.where(small[:, None], np.nan, fit.estimates)
    with np.errstate(all="ignore"):
        std_error = np.sqrt(fit.unit_variances * (fit.residual / df)[:, None])
        std_error[small] = np.nan
        fit.spreads[:, 0] = np.nan
        standardized = estimate * fit.spreads[:, 1 - design.intercept : -1] / fit.spreads[:, -1:]
    rows = stack.rows[done]
    notes = {int(k): _too_small(rows[k], len(terms)) for k in np.flatnonzero(small[done])}
    labels = [stack.labels[k] for k in done.tolist()]
    figures = (estimate[done], std_error[done], standardized[done], df[done])
    return [_Part(labels, terms, *figures, notes)], set(stack.labels).difference(labels)


def _solve_each(
    source: TableSource, only: Collection[Label] | None, backend: Backend
) -> tuple[list[_Part], set[Label]]:
    origin = source.origin
    if origin.cells is not None and origin.cells < COMPILED_CELLS:
        backend = Backend.PRECISE
    work = partial(summarise_each, partial(summarise, backend=backend), only)
    summaries, design = source.reduce(work, merge_by_group), source.design
    labels = [summary.labels for summary in summaries.values() if summary.rows]
    check_rows(len(labels))
    overall = design.layout([list(dict.fromkeys(chain(*own))) for own in zip(*labels, strict=True)])
    terms = [INTERCEPT] * design.intercept + list(overall.terms)
    parts, left = [], set()
    for label, summary in summaries.items():
        if not summary.rows:
            parts.append(_unfitted(label, terms, _too_small(0, len(terms))))
            continue
        try:
            fit = solve_summary(summary, design)
        except LinealError as refusal:  # such as a chosen reference level that the group lacks
            parts.append(_unfitted(label, terms, str(refusal)))
            continue
        if fit is None or fit.least_squares.rough_residual:
            left.add(label)
        else:
            parts.append(_one_group(label, fit, overall, design, origin.roles.frequency))
    return parts, left


def _one_group(
    label: Label, fit: ExactFit, overall: Layout, design: Design, frequency: bool
) -> _Part:
    intercept = design.intercept
    known, first = classical_uncertainty(fit, intercept, frequency), 1 - intercept
    terms = [INTERCEPT, *fit.layout.terms][first:]
    if fit.profile.rows < len(terms):
        return _unfitted(label, terms, _too_small(fit.profile.rows, len(terms)))
    estimate = fit.solution.estimates()
    std_error = known.std_errors(len(fit.solution.coef), intercept)
    notes = [note.text for note in aliasing_notes(fit)] + [_NO_ERRORS] * (known.residual_df == 0)
    # Against another reference, a term would mean something else, so it gets another name.
    usual, renamed = overall.references(), {}
    for name, level in fit.layout.references().items():
        if level != usual.get(name):
            notes.append(f"No row has the reference level of {name!r}, so it is {level!r} here.")
            renamed[name] = f"{name}(vs {level})"
    if renamed:
        terms = [INTERCEPT, *design.layout(fit.summary.labels, renamed).terms][first:]
    figures = (estimate, std_error, estimate * fit.profile.standardisers())
    estimate, std_error, standardized = (values[None, first:] for values in figures)
    df, note = np.array([known.residual_df]), {0: " ".join(notes)} if notes else {}
    return _Part([label], terms, estimate, std_error, standardized, df, note)


def _unfitted(label: Label, terms: Sequence[str], note: str) -> _Part:
    nulls = np.full((1, len(terms)), np.nan)
    return _Part([label], terms, nulls, nulls, nulls, np.zeros(1, np.int64), {0: note})


def _too_small(rows: int, coefficients: int) -> str:
    return f"Too small to fit: {counted(rows, 'row')} for {counted(coefficients, 'coefficient')}."


def _table(parts: list[_Part], source: TableSource) -> pl.DataFrame:
    keys = source.group_frame(GROUP, [label for part in parts for label in part.labels])
    numbered = keys.rename(lambda name: f"by {name}").with_row_index("place")
    order = numbered.sort(numbered.columns[1:], nulls_last=True)["place"].to_numpy()
    sizes = np.concatenate([np.full(len(part.labels), len(part.terms)) for part in parts])
    # For each row of the result: its group, its place in the group, and its place in the parts.
    group = np.repeat(order, sizes[order])
    within = np.arange(len(group)) - np.repeat(np.cumsum(sizes[order]) - sizes[order], sizes[order])
    places = (np.cumsum(sizes) - sizes)[group] + within

    def flat(name: str) -> Any:
        return np.concatenate([getattr(part, name).ravel() for part in parts])[places]

    distinct_df, which = np.unique(np.concatenate([part.df for part in parts]), return_inverse=True)
    df, critical = distinct_df[which][group], t_critical(0.95, distinct_df)[which][group]
    terms = pl.Series([term for part in parts for term in part.terms], dtype=pl.String)
    first_terms = np.cumsum([0, *(len(part.terms) for part in parts[:-1])])
    first_term = np.repeat(first_terms, [len(part.labels) for part in parts])
    notes = [part.notes.get(k) for part in parts for k in range(len(part.labels))]
    columns = {
        "term": terms[first_term[group] + within],
        **inference_columns(flat("estimate"), flat("std_error"), df, critical),
        "standardized": flat("standardized"),
        "note": pl.Series(notes, dtype=pl.String)[group],
    }
    if clashes := columns.keys() & set(keys.columns):
        raise LinealError(f"The result has a column {listed(clashes)} of its own. Rename yours.")
    return keys[group].hstack(frame_of(columns))
