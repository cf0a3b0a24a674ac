"""The exact least-squares solution of a source, or of a summary."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lineal.arrays import Booleans, Floats
from lineal.data.source import Source
from lineal.design.design import Design
from lineal.errors import LinealError, listed
from lineal.fitting.precision import TINY_CELLS, summarise_source, with_enough_digits
from lineal.inference.combinations import combination_norms
from lineal.inference.predictor import Predictor
from lineal.inference.scoring import score
from lineal.solvers.by_level import solve_by_level, taken_out
from lineal.solvers.exact import Aliasing, Effort, Solved, solve
from lineal.solvers.solution import Solution
from lineal.summary.absorbed import compact_equations
from lineal.summary.block import Layout
from lineal.summary.equations import Equations, Profile, level_terms, profile
from lineal.summary.summary import Backend, Summary
from lineal.summary.twofold import Twofold

_SMALLEST = 1e-130


@dataclass(frozen=True)
class ExactFit:
    summary: Summary
    layout: Layout
    equations: Equations
    least_squares: Solved  # every target
    solution: Solution  # the first target, over all of the layout's terms
    known_profile: Profile | None = None  # where several targets share most of theirs

    @cached_property
    def profile(self) -> Profile:
        return self.known_profile or profile(self.summary, self.layout)

    @property
    def rank(self) -> int:
        return self.least_squares.rank(self.equations)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.of(self.solution, self.profile)


def fit_exactly(source: Source) -> ExactFit:
    """Least squares to the accuracy promise."""

    def attempt(backend: Backend) -> ExactFit | None:
        summary = summarise_source(source, backend)
        # A file may turn out small enough to read again for the last digits.
        columns = len(summary.shift) + len(summary.labels)
        if not summary.precise and summary.rows * columns <= TINY_CELLS:
            return None
        return solve_summary(summary, source.design, rows=source)

    return with_residual_from_rows(with_enough_digits(source, attempt), source)


def with_residual_from_rows(fit: ExactFit, source: Source) -> ExactFit:
    """A very close fit's residual cancels in the summary, so it is summed from the rows."""
    if not fit.least_squares.rough_residual or fit.summary.targets > 1:
        return fit
    mse = score(source, fit.predictor).totals.summary()["mse"]
    return replace(fit, solution=replace(fit.solution, mse=mse))


def solve_summary(
    summary: Summary,
    design: Design,
    effort: Effort = "usual",
    rows: Source | None = None,
    absorbed: int | None = None,
) -> ExactFit | None:
    """The exact fit of a summary, or None where it must be precise and is not.

    Tables with categories are often aliased. A look at their `rows` is far cheaper than 30 digits.
    `absorbed` is as in `compact_equations`.
    """
    layout = design.layout(summary.labels)
    system = compact_equations(summary, layout, design.intercept, absorbed)
    check_magnitudes(system, layout, design)
    single = single_precision_terms(summary, layout, design)
    precedence = np.asarray(layout.precedence)[system.terms] if len(layout.precedence) else None
    measure = None
    if rows is not None and layout.levels and not system.eliminated:
        measure = partial(combination_norms, rows, layout)
    aliasing = Aliasing(single[system.terms], precedence, measure)
    if design.intercept and not system.eliminated and (within := taken_out(summary, layout)):
        found = solve_by_level(system, within, aliasing, effort)
    else:
        found = solve(system, design.intercept, aliasing, effort)
    if found is None:
        return None
    solution = solution_of(found, system, len(layout.terms))
    return ExactFit(summary, layout, system, found, solution)


def with_coefficients(fit: ExactFit, coef: Twofold, residual: float) -> ExactFit:
    """Another plane over the same columns, with its residual sum of squares."""
    found = replace(fit.least_squares, coef=coef, residual=np.array([residual]))
    solution = solution_of(found, fit.equations, len(fit.layout.terms))
    return replace(fit, least_squares=found, solution=solution)


def single_precision_terms(summary: Summary, layout: Layout, design: Design) -> Booleans:
    """For each term, whether its values were stored as float32."""
    single = np.zeros(len(layout.terms) + 1, bool)  # the last is for REFERENCE
    if design.single and any(design.single_precision):
        numbers, rounded = np.asarray(layout.numbers, np.intp), design.single_precision
        single[numbers] = rounded[: len(numbers)]
        counts = [len(labels) for labels in summary.labels]
        if counts:
            single[level_terms(summary, layout)] = np.repeat(rounded[len(numbers) :], counts)
    return single[:-1]


def solution_of(found: Solved, system: Equations, terms: int) -> Solution:
    count = 1 + len(system.terms)
    coef, centre = np.zeros((2, terms))
    coef[system.terms], centre[system.terms] = found.slopes[:, 0], found.shift[1:count]
    base, constant = found.shift[count] + found.coef.high[0, 0], float(found.intercepts()[0])
    origin = system.recover(coef, found.coef.high[:, 0], constant)
    base, constant = base + origin, constant + origin
    mse = float(found.residual[0]) / system.summary.weight
    aliased = tuple(system.terms[found.aliased].tolist())
    return Solution(coef, constant + 0.0, centre, float(base), mse, aliased)


def check_magnitudes(system: Equations, layout: Layout, design: Design) -> None:
    """Refuse columns whose squares underflow, which would otherwise look constant."""
    summary = system.summary
    squares = summary.products.high.diagonal()
    if squares.min() > _SMALLEST**2:
        return
    # Where the squares have vanished, the shift or a product with another column shows the size.
    traces = np.where(summary.shift, abs(summary.shift), abs(summary.products.high).max(axis=0))
    size = np.where(squares > 0, np.sqrt(squares), traces)
    names = ["weights", *(layout.terms[term] for term in system.terms)]
    check_sizes(size, [*names, *[design.target] * summary.targets])


def check_sizes(sizes: Floats, names: list[str]) -> None:
    for column in np.flatnonzero((sizes > 0) & (sizes < _SMALLEST)):
        raise LinealError(
            f"{listed([names[column]])} is too small to square: lineal fits numbers down to "
            f"about {_SMALLEST:g}. Change its units."
        )
