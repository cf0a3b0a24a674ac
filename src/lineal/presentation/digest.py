"""What the plots need of any number of rows, in bounded memory.

A digest is the same however the rows were split, and in whatever order the pieces merged.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Booleans, Floats, Integers
from lineal.data.source import Source
from lineal.errors import LinealError
from lineal.record.evaluation import scan

if TYPE_CHECKING:
    from lineal.inference.rows import RowFigures
    from lineal.record.record import Record

SAMPLE_ROWS = 5000
EXTREME_ROWS = 25  # at each end of each figure
_QUANTILES = 300
_BANDS = 256  # along each side of the grid
# Each figure, and the ends of it that are worth keeping: 1 for the high and -1 for the low.
_INFLUENCE = {"leverage": (1,), "studentized": (1, -1), "cooks_distance": (1,)}
_ENDS: dict[str, tuple[int, ...]] = {
    "actual": (),
    "fitted": (1, -1),
    "residual": (1, -1),
    **_INFLUENCE,
}
_STEPS = 512  # a histogram's values keep 9 bits, so they are within 0.2%


@dataclass(frozen=True, slots=True)
class Histogram:
    """How many values round to each of `values`, which are ascending."""

    values: Floats
    counts: Integers

    @staticmethod
    def of(values: Floats) -> Histogram:
        fraction, exponent = np.frexp(values[np.isfinite(values)])
        rounded = np.ldexp(np.rint(fraction * _STEPS) / _STEPS, exponent)
        return Histogram(*np.unique(rounded, return_counts=True))

    def merge(self, other: Histogram) -> Histogram:
        values, place = np.unique(np.append(self.values, other.values), return_inverse=True)
        counts = np.bincount(place, np.append(self.counts, other.counts))
        return Histogram(values, counts.astype(np.int64))

    def against_normal(self) -> tuple[Floats, Floats]:
        """Normal scores and the order statistics that go with them, both ends included."""
        total, normal = int(self.counts.sum()), NormalDist()
        ranks = np.arange(min(total, _QUANTILES))
        if total > _QUANTILES:
            # Even steps along the normal axis reach every rank in the tails.
            lowest = normal.inv_cdf(0.5 / total)
            shares = [normal.cdf(score) for score in np.linspace(lowest, -lowest, _QUANTILES)]
            ranks = np.unique((np.array(shares) * total).astype(np.int64))
        scores = np.array([normal.inv_cdf((rank + 0.5) / total) for rank in ranks])
        return scores, self.values[np.searchsorted(np.cumsum(self.counts), ranks, side="right")]

    def standardised(self, values: Floats) -> Floats:
        """The values less this histogram's mean, over its standard deviation."""
        shares = self.counts / self.counts.sum()
        mean = shares @ self.values
        deviation = np.hypot.reduce((self.values - mean) * np.sqrt(shares))
        scores: Floats = (values - mean) / (deviation or 1)
        return scores


@dataclass(frozen=True, slots=True)
class Patches:
    """Cuts the scatter plots into patches, small near the middle and larger far out."""

    centre: float  # of the fitted values
    spread: float  # of the fitted values
    error: float  # of the residuals

    def patches(self, figures: dict[str, Floats]) -> Iterator[Integers]:
        """For each plot, the number of the patch that each row falls in."""
        up = _band(figures["residual"] / self.error) * _BANDS
        yield up + _band((figures["fitted"] - self.centre) / self.spread)
        if "leverage" in figures:
            with np.errstate(divide="ignore", invalid="ignore"):
                yield up + _clipped(np.log2(figures["leverage"]) * 8 + _BANDS)


@dataclass(frozen=True, slots=True)
class Digest:
    """A sample of the rows, an outline of the others, and a histogram of all the residuals.

    The outline is the most extreme rows, and one row of each patch that holds any.
    """

    grid: Patches
    rows: int
    positions: Integers  # ascending
    figures: dict[str, Floats]
    residuals: Histogram  # studentised where the model allows it

    @staticmethod
    def of(grid: Patches, influence: bool, rows: RowFigures) -> Digest:
        names = [name for name in _ENDS if influence or name not in _INFLUENCE]
        figures = {name: getattr(rows, name) for name in names}
        histogram = Histogram.of(figures.get("studentized", rows.residual))
        return _thinned(
            Digest(grid, len(rows.residual), np.asarray(rows.positions), figures, histogram)
        )

    def merge(self, other: Digest) -> Digest:
        figures = {name: np.append(own, other.figures[name]) for name, own in self.figures.items()}
        positions = np.append(self.positions, other.positions)
        histogram = self.residuals.merge(other.residuals)
        return _thinned(Digest(self.grid, self.rows + other.rows, positions, figures, histogram))

    def sampled(self) -> Booleans:
        """Which rows are here by chance, and so stand for all the rows."""
        lots = _lots(self.positions)
        return _smallest(lots, lots, SAMPLE_ROWS)

    def extreme(self) -> Booleans:
        """Which rows are among the farthest out by some figure."""
        lots, chosen = _lots(self.positions), np.zeros(len(self.positions), bool)
        for name, values in self.figures.items():
            for sign in _ENDS[name]:
                key = np.where(np.isnan(values), np.inf, -sign * values)
                chosen |= _smallest(key, lots, EXTREME_ROWS)
        return chosen

    def most_influential(self, count: int) -> Integers:
        """Places in the digest by falling Cook's distance."""
        distance = self.figures["cooks_distance"]
        order = np.argsort(-distance, kind="stable")[:count]
        return order[distance[order] > 0]


def digest_rows(model: Record, source: Source) -> Digest:
    """One pass over the data."""
    profile, mse = model.profile, model.solution.mse
    spread = math.sqrt(max(profile.y_variance - mse, 1e-4 * profile.y_variance)) or 1.0
    grid = Patches(profile.y_mean, spread, max(math.sqrt(mse), 1e-16 * spread))
    influence = _has_influence(model) and model.knows_leverage(
        source.origin.roles.weights is not None
    )
    digest = scan(model, source, partial(Digest.of, grid, influence), Digest.merge)
    if not digest.rows:
        raise LinealError("No row of the data has all the values that the model needs.")
    return digest


def _has_influence(record: Record) -> bool:
    if record.uncertainty is None or record.uncertainty.residual_df <= 1:
        return False
    return record.solution.leaves_noise(record.profile.y_variance)


def _thinned(digest: Digest) -> Digest:
    chosen, lots = digest.sampled() | digest.extreme(), _lots(digest.positions)
    for patch in digest.grid.patches(digest.figures):
        least = np.full(_BANDS**2, np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(least, patch, lots)
        chosen |= least[patch] == lots
    kept = np.flatnonzero(chosen)
    kept = kept[np.argsort(digest.positions[kept])]
    thinned = {name: values[kept] for name, values in digest.figures.items()}
    return Digest(digest.grid, digest.rows, digest.positions[kept], thinned, digest.residuals)


def _band(deviations: Floats) -> Integers:
    """Bands a quarter of a deviation wide at first, which reach out to 600 deviations."""
    return _clipped(np.arcsinh(deviations / 6) * 24 + _BANDS / 2)


def _clipped(bands: Floats) -> Integers:
    return np.fmin(np.fmax(bands, 0), _BANDS - 1).astype(np.intp)  # NaN becomes 0


def _lots(positions: Integers) -> Integers:
    """A distinct number for each row. The smallest are spread evenly, whatever the rows' period."""
    return positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / golden ratio


def _smallest(key: Floats | Integers, lots: Integers, count: int) -> Booleans:
    """Which keys are the smallest. Lots settle ties, so that the rows' order cannot."""
    if len(key) <= count:
        return np.ones(len(key), bool)
    limit = np.partition(key, count - 1)[count - 1]
    chosen: Booleans = key < limit
    tied, room = np.flatnonzero(key == limit), count - np.count_nonzero(chosen)
    chosen[tied[np.argpartition(lots[tied], room - 1)[:room]]] = True
    return chosen
