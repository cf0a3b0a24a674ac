"""Whether instruments are strong, agree with each other, and are needed. All assume even errors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lineal.inference.distributions import chi_squared_p_value, f_p_value
from lineal.inference.statistics import ratio
from lineal.inference.two_stage import TwoStages
from lineal.inference.uncertainty import Uncertainty
from lineal.notes import Findings, Note

_WEAK = 10  # Staiger and Stock's rule for the first-stage F


def instrument_findings(
    stages: TwoStages, names: Sequence[str], known: Uncertainty, unexplained: float
) -> Findings:
    """`names` are the endogenous terms, and `unexplained` the wide fit's residual squares."""
    rows, residual_df = known.residual_df + known.rank, known.residual_df
    count, surplus = stages.instrument_count, stages.instrument_count - stages.endogenous_count
    scale = (residual_df - surplus) / count
    each = [ratio(*map(float, pair)) * scale for pair in zip(*stages.first_stages(), strict=True)]
    residual = unexplained + float(np.square(stages.residual).sum())
    sargan = rows * ratio(stages.explained_residual(), residual) if surplus else math.nan
    df, gain, left = stages.control_function()
    wu_hausman = ratio(gain * (residual_df - df), (unexplained + left) * df)
    stats: dict[str, Any] = {
        "first_stage_f": min(each),
        "first_stage_f_by_term": dict(zip(names, each, strict=True)),
        "sargan": sargan,
        "sargan_p_value": chi_squared_p_value(sargan, surplus),
        "wu_hausman": wu_hausman,
        "wu_hausman_p_value": f_p_value(wu_hausman, df, residual_df - df),
    }
    return Findings(stats, list(_weakness(stages, scale)))


def _weakness(stages: TwoStages, scale: float) -> Iterator[Note]:
    """Cragg and Donald's statistic is the F of the combination of terms that is fitted worst."""
    share = stages.weakest_correlation**2
    if (f := ratio(share, max(1 - share, 0)) * scale) < _WEAK:
        name = "first-stage F" if stages.endogenous_count == 1 else "Cragg-Donald F"
        yield Note(
            f"The instruments are weak ({name} of {f:.3g}, under {_WEAK}), so the estimates may "
            "be biased and their intervals too narrow.",
            warn=True,
        )
