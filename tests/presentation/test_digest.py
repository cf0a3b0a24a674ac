from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lineal.inference.rows import RowFigures
from lineal.presentation.digest import SAMPLE_ROWS, Digest, Histogram, Patches

ROWS = 60_000
_rng = np.random.default_rng(0)
FITTED = _rng.integers(-3, 4, ROWS).astype(float)  # full of ties
RESIDUAL = _rng.standard_t(4, ROWS)
LEVERAGE = np.where(np.arange(ROWS) == 5, np.nan, _rng.exponential(1e-4, ROWS))
COLUMNS = (FITTED + RESIDUAL, FITTED, RESIDUAL)
INFLUENCE = (LEVERAGE, RESIDUAL, LEVERAGE * RESIDUAL**2)


def digest_of(rows):
    figures = RowFigures(rows, *(c[rows] for c in COLUMNS), None, *(c[rows] for c in INFLUENCE))
    return Digest.of(Patches(0.0, 2.0, 1.4), True, figures)


WHOLE = digest_of(np.arange(ROWS))


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.integers(0, ROWS), max_size=6), st.randoms())
def test_merged_equals_whole(cuts, random):
    pieces = np.split(np.arange(ROWS), sorted(cuts))
    random.shuffle(pieces)
    merged = reduce(Digest.merge, map(digest_of, pieces))
    assert merged.rows == ROWS
    np.testing.assert_array_equal(merged.positions, WHOLE.positions)
    np.testing.assert_array_equal(merged.figures["residual"], RESIDUAL[WHOLE.positions])
    np.testing.assert_array_equal(merged.residuals.values, WHOLE.residuals.values)
    np.testing.assert_array_equal(merged.residuals.counts, WHOLE.residuals.counts)


def test_it_is_small_but_keeps_the_extremes():
    assert len(WHOLE.positions) < 2 * SAMPLE_ROWS
    assert {RESIDUAL.argmin(), RESIDUAL.argmax(), np.nanargmax(LEVERAGE)} <= set(WHOLE.positions)
    influential = WHOLE.positions[WHOLE.most_influential(8)]
    np.testing.assert_array_equal(influential, np.argsort(-INFLUENCE[2])[:8])


def test_every_row_lies_near_one_that_is_kept():
    for level in np.unique(FITTED):
        kept = np.sort(WHOLE.figures["residual"][WHOLE.figures["fitted"] == level])
        rows = RESIDUAL[level == FITTED]
        nearest = np.abs(rows[:, None] - kept).min(axis=1)
        assert (nearest < 0.4 + 0.05 * np.abs(rows)).all()


@pytest.mark.parametrize("period", [2, 7, 12, 24])
def test_the_sample_is_even_over_periodic_rows(period):
    counts = np.bincount(WHOLE.positions[WHOLE.sampled()] % period)
    assert counts.sum() == SAMPLE_ROWS
    assert counts == pytest.approx(SAMPLE_ROWS / period, rel=0.1)


@pytest.mark.parametrize("rows", [1, 17, 301, ROWS])
@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_quantiles_are_order_statistics_of_all_rows(rows, unit):
    values = RESIDUAL[:rows] * unit
    scores, found = Histogram.of(np.append(values, [np.nan, np.inf])).against_normal()
    ranks = np.rint(stats.norm.cdf(scores) * rows - 0.5).astype(int)
    assert (ranks[0], ranks[-1]) == (0, rows - 1)
    np.testing.assert_allclose(found, np.sort(values)[ranks], rtol=0.002)
