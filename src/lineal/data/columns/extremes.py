"""A value such as -200 or 9999 that is repeated far outside all the others: a code for missing."""

import re

import numpy as np

from lineal.arrays import Floats

SAMPLE = 1024
_REPEATS = 3  # Fewer equal values can be chance, unless they look like a code.
_LOOKS_LIKE_A_CODE = re.compile(r"-?(9+|9*[89]8|9+7|777+|888+|999\.25|9+\.9+|32767|32768|65535)")


def stands_out(mean: float, sample: Floats) -> bool:
    """Whether a column's mean is too far from its sample's to be chance."""
    with np.errstate(all="ignore"):
        offsets = sample - mean
        return bool(offsets.sum() ** 2 > 16 * (offsets @ offsets))


def with_outliers(sample: Floats, numbers: Floats) -> Floats:
    """The sample, and if some numbers lie far outside it, all that lie outside it."""
    low, high = (float(sample.min()), float(sample.max())) if len(sample) else (0.0, 0.0)
    reach = (high - low) / 2
    if np.fmin.reduce(numbers) >= low - reach and np.fmax.reduce(numbers) <= high + reach:
        return sample
    outside = numbers[(numbers < low) | (numbers > high)]
    return merged_samples(sample, outside[np.isfinite(outside)])


def merged_samples(one: Floats, other: Floats) -> Floats:
    """Keeps only what `find_codes` needs: the values at both ends, and a few repeats of each."""
    both = np.concatenate([one, other])
    if len(both) <= 8 * SAMPLE:
        return both
    both.sort()
    both = np.delete(both, np.flatnonzero(both[_REPEATS:] == both[:-_REPEATS]))
    return np.delete(both, slice(SAMPLE // 2, -SAMPLE // 2))


def find_codes(sample: Floats) -> list[float]:
    """The lowest value, the highest or both, if they are repeated far from the others."""
    sample = np.sort(sample)
    if len(sample) < 6 or (sample[0] != sample[1] and sample[-1] != sample[-2]):
        return []
    low, high = float(sample[0]), float(sample[-1])
    start, stop = int(sample.searchsorted(low, "right")), int(sample.searchsorted(high))
    if start >= stop:
        return []
    ends = {low: start, high: len(sample) - stop}
    inner = sample[start:stop]
    # With a code at each end, neither is among the other's ordinary values.
    if inner[0] != inner[-1] and all(_is_code(*end, inner) for end in ends.items()):
        return [low, high]
    others = {low: sample[start:], high: sample[:stop]}
    return [value for value, count in ends.items() if _is_code(value, count, others[value])]


def _is_code(value: float, count: int, others: Floats) -> bool:
    low, high = float(others[0]), float(others[-1])
    gap, spread = max(low - value, value - high), high - low
    # Zero is a true value in a great many columns.
    if value == 0 or count < 2 or gap < spread / 2:
        return False
    if _LOOKS_LIKE_A_CODE.fullmatch(f"{value:.7g}") and gap > 9:
        return gap >= spread or value < 0 <= low
    distinct = np.count_nonzero(others[1:] != others[:-1]) + 1
    if count < _REPEATS or distinct < 5:  # Doses of 0, 1, 10 and 100 hold no code.
        return False
    return bool(value < 0 <= low or gap > 10 * spread)
