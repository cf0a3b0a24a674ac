"""The F test of two nested models. One is nested in another if the other's terms span its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lineal.arrays import Floats
from lineal.design.layout import slot_of_each_term
from lineal.errors import LinealError, counted, listed
from lineal.inference.distributions import f_p_value
from lineal.inference.hypotheses import JointTest
from lineal.inference.statistics import ratio
from lineal.record.probes import Probes
from lineal.record.record import Record
from lineal.record.tables import INTERCEPT, estimates_of, is_least_squares

# What a term is the product of: each piece's name, with its level if it is a category.
_Identity = frozenset[tuple[str, str | None]]

_MOST_PROBED_TERMS = 2_500
_SPANNED = 1e-8  # the share of a term's spread that may be left over
_AGREES = 1e-6  # of the smaller model's residual sum of squares
_DIFFERENT_COLUMNS = (
    "The models are not nested: the smaller is not what the larger gives without its added terms. "
    "Their columns may differ in the data."
)


def nested_test(first: Record, second: Record) -> dict[str, float]:
    """The F test of what the larger of two models adds, with the larger's covariance."""
    small, large = sorted((first, second), key=lambda r: r.require_uncertainty("An F test").rank)
    known, few = large.require_uncertainty("An F test"), small.require_uncertainty("An F test")
    _require_same_rows(small, large)
    df = known.rank - few.rank
    added = _test_of_added_terms(small, large, df)
    if not df:
        raise LinealError("The larger model adds nothing to the smaller, so there is no test.")
    f = math.nan if added is None else added.f
    if is_least_squares(large):
        gain = (small.solution.mse - large.solution.mse) * large.profile.weight
        # The terms were compared by name and on made-up rows. The fits show if the data agree.
        slack = _AGREES * (small.solution.mse + 1e-9 * small.profile.y_variance)
        if added is not None and abs(added.sum_sq - gain) > slack * small.profile.weight:
            raise LinealError(_DIFFERENT_COLUMNS)
        if known.meat_root is None:
            f = ratio(max(gain, 0) / df, known.variance)
    if added is not None and added.df != df:
        raise LinealError(_DIFFERENT_COLUMNS)
    if added is None and math.isnan(f) and large.layout.effects:
        raise LinealError(
            "The larger model adds absorbed effects, which can be tested only in a least-squares "
            "fit with classical errors. Write them as terms instead, such as C(firm)."
        )
    p_value = f_p_value(f, df, known.test_df)
    return {"f": f, "df": df, "residual_df": known.test_df, "p_value": p_value}


def _require_same_rows(small: Record, large: Record) -> None:
    a, b = small.profile, large.profile
    if a.rows != b.rows:
        raise LinealError(
            f"One model used {counted(a.rows, 'row')} and the other {b.rows:,}. Fit both on the "
            "same rows: drop those where a column of either is missing."
        )
    described = [(p.weight, p.y_mean**2 + p.y_variance, p.y_variance) for p in (a, b)]
    if not np.allclose(described[0], described[1], rtol=1e-9, atol=0):
        raise LinealError("The two models differ in their target, weights or rows.")
    if len({(own.training.method, own.stats.get("quantile")) for own in (small, large)}) > 1:
        raise LinealError(
            "The two models were fitted by different methods, or to different quantiles."
        )


def _test_of_added_terms(small: Record, large: Record, df: int) -> JointTest | None:
    """Refuses models that are not nested. Gives None if the larger lacks the test's covariances."""
    estimates = estimates_of(large, "An F test")
    theirs = {identity: term for term, identity in _identities(large).items()}
    covered = {term for term in theirs.values() if estimates.covered[1 + term]}
    # An absorbed category spans all of its levels, whichever of them is the reference.
    absorbed = {_names(own) for own, term in theirs.items() if term not in covered}
    own = _identities(small)
    for term in small.solution.aliased:
        del own[term]
    others = [t for t in own if own[t] not in theirs and _names(own[t]) not in absorbed]
    lent = _combinations(small, others, large)[estimates.places]
    added = sorted(covered - {theirs.get(identity) for identity in own.values()})
    test = estimates.tests([estimates.unit_rows(added)], lent)[0]
    return None if absorbed and test.df < df else test


def _combinations(small: Record, terms: Sequence[int], large: Record) -> Floats:
    """Some of the smaller model's terms, as columns of weights over the larger's `[1, terms]`."""
    weights = np.zeros((1 + len(large.layout.terms), len(terms)))
    if not terms:
        return weights
    ours, theirs = _columns_of_terms(small), _columns_of_terms(large)
    needed = set().union(*(ours[term] for term in terms))
    if not _has_constant(large):  # the constant may then be the sum of a category's levels
        needed |= set(large.design.category_columns)
    for columns in [*dict.fromkeys(theirs.values())] * 2:
        needed |= columns if columns & needed else set()
    useful = [term for term, columns in theirs.items() if columns <= needed]
    if len(useful) + len(terms) > _MOST_PROBED_TERMS:
        raise LinealError(
            f"These models write over {_MOST_PROBED_TERMS:,} terms in different ways, which is too "
            "many to compare. Write their shared terms alike."
        )
    probes = Probes([small, large], needed, len(useful) + len(terms))
    values = np.hstack([probes.values_of(large, useful), probes.values_of(small, terms)])
    found, left_over = _regress(values[np.isfinite(values).all(axis=1)], useful)
    if foreign := [term for term, own in zip(terms, left_over, strict=True) if not own < _SPANNED]:
        names = [INTERCEPT if term < 0 else small.layout.terms[term] for term in foreign]
        raise LinealError(
            f"The models are not nested: the larger lacks {listed(names)}. If its columns imply "
            "those in the data, as a state implies its region, add them to the larger model."
        )
    weights[1 + np.array(useful, np.intp)] = found
    return weights


def _regress(values: Floats, terms: Sequence[int]) -> tuple[Floats, Floats]:
    """Fit the other columns on those of these terms. Also gives the share of each that is left."""
    count = len(terms)
    if len(values) <= count:
        return np.zeros(0), np.ones(len(values.T) - count)
    mean = np.zeros(len(values.T))
    if -1 in terms:  # the intercept is the first
        mean[1:] = values[:, 1:].mean(axis=0)
    scale = np.linalg.norm(values - mean, axis=0)
    scale[scale == 0] = 1
    left, right = np.hsplit((values - mean) / scale, [count])
    weights = np.linalg.lstsq(left, right, rcond=1e-12)[0]
    left_over = np.linalg.norm(right - left @ weights, axis=0)
    weights *= scale[count:] / scale[:count, None]
    weights[:1] += mean[count:] - mean[:count] @ weights
    return weights, left_over


def _has_constant(record: Record) -> bool:
    return record.design.intercept or bool(record.layout.effects)


def _columns_of_terms(record: Record) -> dict[int, frozenset[str]]:
    found: dict[int, frozenset[str]] = {-1: frozenset()} if _has_constant(record) else {}
    for term, (slot, _) in enumerate(slot_of_each_term(record.design.slots, record.layout)):
        found[term] = frozenset(name for piece in slot.pieces for name in piece.part.columns)
    return found


def _identities(record: Record) -> dict[int, _Identity]:
    """The intercept is term -1."""
    found: dict[int, _Identity] = {-1: frozenset()} if _has_constant(record) else {}
    for term, (slot, levels) in enumerate(slot_of_each_term(record.design.slots, record.layout)):
        labels = iter(levels)
        found[term] = frozenset((p.name, next(labels) if p.category else None) for p in slot.pieces)
    return found


def _names(identity: _Identity) -> frozenset[tuple[str, bool]]:
    return frozenset((name, level is None) for name, level in identity)
