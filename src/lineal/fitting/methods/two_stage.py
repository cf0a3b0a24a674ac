"""Two-stage least squares: `y ~ x | educ ~ z1 + z2`.

The blocks hold the instruments as further terms. The model that is kept has none of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Booleans
from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.design.design import Design
from lineal.errors import LinealError, counted, listed
from lineal.fitting.advice import aliasing_notes
from lineal.fitting.exact import ExactFit, fit_exactly, with_coefficients
from lineal.fitting.methods.base import Fit, Method
from lineal.fitting.methods.least_squares import classical_uncertainty, spans_constant
from lineal.fitting.validation import Validation
from lineal.inference.covariances.base import Covariance
from lineal.inference.effects import disconnection_notes
from lineal.inference.hypotheses import NEGLIGIBLE
from lineal.inference.instrument_tests import instrument_findings
from lineal.inference.predictor import Predictor
from lineal.inference.rows import RowModel
from lineal.inference.statistics import wald_statistics
from lineal.inference.two_stage import TwoStages
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Findings, Note
from lineal.solvers.solution import Solution
from lineal.summary.block import REFERENCE, Layout
from lineal.summary.equations import Profile
from lineal.summary.twofold import Twofold


@dataclass(frozen=True)
class TwoStageLeastSquares(Method):
    title = "Two-stage least squares"

    covariance: Covariance

    @property
    def needs_rows(self) -> str:
        return "formula"

    @property
    def needs(self) -> Needs:
        return self.covariance.needs

    def predictor(self, source: Source, validation: Validation) -> Predictor:
        wide = fit_exactly(source)
        return _second_stage(wide, _stages(wide, source.design)).predictor

    def fit(self, source: Source, validation: Validation) -> Fit:
        wide = fit_exactly(source)
        design, frequency = source.design, source.origin.roles.frequency
        stages = _stages(wide, design)
        exact = _second_stage(wide, stages)
        scoring = _scoring_uncertainty(wide, exact, stages, source)
        kept = ~_in_role(design, wide.layout, "instrument")
        solution, profile = _without_instruments(exact, design, kept)
        whitener = wide.least_squares.whitener @ stages.estimator
        known = replace(scoring, whitener=whitener).only(kept, _kept_factors(design))
        found = Findings({"rank": known.rank, "covariance": self.covariance.name})
        found += Findings(notes=[*_aliasing_notes(wide, stages), *_endogeneity_notes(design)])
        found += Findings(notes=list(disconnection_notes(wide.equations, wide.layout)))
        if meat := self.covariance.meat(source, RowModel(exact.predictor, scoring, frequency)):
            known, robust = meat.applied_to(known, profile.layout)
            found += robust
        terms = wide.equations.terms[(stages.kept & stages.endogenous)[1:]]
        names = [wide.layout.terms[term] for term in terms]
        found += instrument_findings(stages, names, known, wide.solution.mse * profile.weight)
        stats = wald_statistics(solution, profile, known, design.intercept or spans_constant(wide))
        return Fit(solution, profile, found + Findings(stats), known, scorer=exact.predictor)


def _in_role(design: Design, layout: Layout, role: str) -> Booleans:
    """For each term, whether it has this role."""
    chosen = np.zeros(len(layout.terms) + 1, bool)  # the last is for REFERENCE
    numbers, factors = iter(layout.numbers), iter(layout.levels)
    for slot in design.slots:
        terms = next(factors).values() if slot.categories else [next(numbers)]
        if slot.role == role:
            chosen[list(terms)] = True
    return chosen[:REFERENCE]


def _kept_factors(design: Design) -> Booleans:
    return np.array([slot.role != "instrument" for slot in design.slots if slot.categories], bool)


def _stages(wide: ExactFit, design: Design) -> TwoStages:
    terms, profile, layout = wide.equations.terms, wide.profile, wide.layout
    roles = [_in_role(design, layout, role) for role in ("endogenous", "instrument")]
    if large := [term for own in roles for term in np.setdiff1d(np.flatnonzero(own), terms)[:1]]:
        raise LinealError(
            f"{layout.owners[large[0]]!r} has too many levels to be endogenous or an instrument."
        )
    spread = np.maximum(profile.x_spread, NEGLIGIBLE * np.abs(profile.x_mean))[terms]
    endogenous, instruments = (np.append(False, own[terms]) for own in roles)
    stages = TwoStages(wide.least_squares, endogenous, instruments, np.append(1.0, spread))
    needed, names = stages.endogenous_count, [layout.terms[t] for t in np.flatnonzero(roles[0])]
    if not needed:
        raise LinealError(
            f"The other terms already explain the endogenous {listed(names) or 'terms'}, so there "
            "is nothing for the instruments to do."
        )
    if stages.instrument_count < needed:
        raise LinealError(
            f"There are too few instruments: {counted(needed, 'endogenous term')} "
            f"({listed(names)}) and {counted(stages.instrument_count, 'instrument')}, not "
            "counting any that the other terms explain. Each endogenous term needs one."
        )
    if stages.weakest_correlation < NEGLIGIBLE:
        raise LinealError(f"The instruments are unrelated to {listed(names)}, or to a sum of them.")
    return stages


def _second_stage(wide: ExactFit, stages: TwoStages) -> ExactFit:
    """The wide fit with the two-stage coefficients, which are zero for the instruments."""
    found = wide.least_squares
    coef = found.coef - Twofold.of(found.whitener @ stages.residual[:, None])
    coef[stages.instruments] = Twofold.zeros(1, 1)
    residual = wide.solution.mse * wide.profile.weight + np.square(stages.residual).sum()
    return with_coefficients(wide, coef, residual)


def _scoring_uncertainty(
    wide: ExactFit, exact: ExactFit, stages: TwoStages, source: Source
) -> Uncertainty:
    """Over the blocks' columns, with the first stages' fitted values as its coordinates."""
    known = classical_uncertainty(wide, source.design.intercept, source.origin.roles.frequency)
    if known.residual_df <= 0:
        raise LinealError("There are too few rows: the terms and instruments fit them exactly.")
    whitener = known.whitener @ stages.fitted_basis
    df = known.residual_df + len(known.whitener.T) - len(whitener.T)
    variance = exact.solution.mse * exact.profile.weight / df
    aliases = wide.least_squares.null_vectors[:, _aliased_terms(stages)]
    return replace(
        known, whitener=whitener, variance=variance, residual_df=df, test_df=df, aliases=aliases
    )


def _aliased_terms(stages: TwoStages) -> Booleans:
    """Which of the aliased columns are the model's own terms."""
    return ~stages.instruments[1 + stages.wide.aliased]


def _aliasing_notes(wide: ExactFit, stages: TwoStages) -> Iterator[Note]:
    found, own = wide.least_squares, _aliased_terms(stages)
    terms = replace(found, aliased=found.aliased[own], null_vectors=found.null_vectors[:, own])
    yield from aliasing_notes(replace(wide, least_squares=terms))
    spare = wide.equations.terms[found.aliased[~own]]
    if len(spare) > stages.endogenous_count - len(stages.errors.T):
        names = listed(wide.layout.terms[term] for term in spare)
        yield Note(f"Among the instruments, the other terms and instruments explain {names}.")


def _endogeneity_notes(design: Design) -> Iterator[Note]:
    """Name the other terms and instruments that are computed from an endogenous column."""
    endogenous = {term.name for term in design.terms if term.role == "endogenous"}
    for term in design.terms:
        used = [name for part in term.parts for name in part.columns if name in endogenous]
        if used and term.role != "endogenous":
            text = (
                f"{term.name!r} is made from the endogenous {used[0]!r}, yet counts as exogenous, "
                "which biases the estimates. Make it endogenous too, with an instrument of its own."
            )
            yield Note(text, warn=True)


def _without_instruments(
    exact: ExactFit, design: Design, kept: Booleans
) -> tuple[Solution, Profile]:
    solution, profile, place = exact.solution, exact.profile, np.cumsum(kept) - 1
    labels = zip(exact.summary.labels, _kept_factors(design), strict=True)
    layout = design.for_prediction.layout([own for own, stays in labels if stays])
    aliased = tuple(int(place[term]) for term in solution.aliased if kept[term])
    return (
        replace(solution, coef=solution.coef[kept], centre=solution.centre[kept], aliased=aliased),
        replace(
            profile,
            layout=layout,
            x_mean=profile.x_mean[kept],
            x_spread=profile.x_spread[kept],
            shares=profile.shares[kept],
        ),
    )
