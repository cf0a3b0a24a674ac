"""A value such as -200 or 9999 that is repeated far outside all the others: a code for missing.

Every sample here is in ascending order.
"""

import re
from operator import sub

import numpy as np

from lineal.arrays import Floats

SAMPLE = 1024
_REPEATS = 3  # Fewer equal values can be chance, unless they look like a code.
_FEWEST_OTHERS = 5  # distinct values, beside a code that does not look like one
_LEAST_GAP = 9  # between the other values and one that does
_USUAL_CODES = re.compile(r"-?(9+|9*[89]8|9+7|777+|888+|999\.25|9+\.9+|32767|32768|65535)")


def _inner(sample: Floats) -> Floats:
    """Without its ends, where a rare code that was sampled once would hide its repeats."""
    return sample[1:-1]


def stands_out(mean: float, sample: Floats, power: int) -> bool:
    """Whether the mean of a power of a column is too far from its sample's to be chance."""
    with np.errstate(all="ignore"):
        offsets = _inner(sample) ** power - mean
        return bool(offsets.sum() ** 2 > 16 * (offsets @ offsets))


def with_outliers(sample: Floats, numbers: Floats) -> Floats:
    """The sample, and if some numbers lie far outside most of it, all that lie outside that."""
    inner = _inner(sample)
    low, high = (inner.item(0), inner.item(-1)) if len(inner) else (0.0, 0.0)
    reach = (high - low) / 2
    if np.fmin.reduce(numbers) >= low - reach and np.fmax.reduce(numbers) <= high + reach:
        return sample
    outside = numbers[(numbers < low) | (numbers > high)]
    return merged_samples(inner, outside[np.isfinite(outside)])


def merged_samples(one: Floats, other: Floats) -> Floats:
    """Keeps only what `find_codes` needs: the values at both ends, and a few repeats of each."""
    both = np.sort(np.concatenate([one, other]))
    if len(both) <= 8 * SAMPLE:
        return both
    both = np.delete(both, np.flatnonzero(both[_REPEATS:] == both[:-_REPEATS]))
    return np.delete(both, slice(SAMPLE // 2, -SAMPLE // 2))


def find_codes(sample: Floats) -> list[float]:
    """The values at either end that are repeated far from the others."""
    item = sample.item
    if len(sample) < 6 or not (item(0) == item(1) != 0 or item(-1) == item(-2) != 0):
        return []
    # A code leaves a gap of a good part of the whole range, which few columns have.
    halves = sample / 2  # Their differences cannot overflow.
    steps, reach = halves[1:] - halves[:-1], item(-1) / 2 - item(0) / 2
    if not reach / 4 <= steps.item(steps.argmax()) < reach:
        return []
    starts = [0, *(steps.nonzero()[0] + 1).tolist()]
    if len(starts) <= _FEWEST_OTHERS and 2 * reach <= _LEAST_GAP:  # such as a rating
        return []
    values, counts = sample[starts].tolist(), list(map(sub, [*starts[1:], len(sample)], starts))
    # Codes can come together, as 98 beside 99 or one at each end, and would hide each other.
    for low, high in ((2, 2), (1, 2), (2, 1), (0, 2), (2, 0), (1, 1), (1, 0), (0, 1)):
        others = values[low : max(len(values) - high, 0)]
        places = [*range(low), *range(-high, 0)]
        if len(others) > 1 and all(_is_code(values[at], counts[at], others) for at in places):
            found = [values[at] for at in places]
            if max(low, high) == 1 or all(map(_looks_like_a_code, found)):
                return found
    return []


def _looks_like_a_code(value: float) -> bool:
    return _USUAL_CODES.fullmatch(f"{value:.7g}") is not None


def _is_code(value: float, count: int, others: list[float]) -> bool:
    """`others` are the distinct ordinary values, in order."""
    low, high = others[0], others[-1]
    gap, spread = max(low - value, value - high), high - low
    # Zero is a true value in a great many columns.
    if value == 0 or count < 2 or gap < spread / 2:
        return False
    if _looks_like_a_code(value) and gap > _LEAST_GAP:
        return gap >= spread or value < 0 <= low
    # Doses of 0, 1, 10 and 100 hold no code. Nor is one a figure such as 39.51, which a panel
    # repeats for its largest member.
    if count < _REPEATS or len(others) < _FEWEST_OTHERS or value % 1:
        return False
    return bool(value < 0 <= low or gap > 10 * spread)
