"""The upper tail of the F distribution, from which those of t and chi-squared follow.

SciPy has these too, but importing them takes a quarter of a small command's time.

The tail is the incomplete beta function I_x(a, b), where a is half the residual degrees of freedom,
b is half the tested ones, and x = a / (a + b f). The functions here take floats or arrays alike.
"""

import math
from itertools import count
from typing import Any

import numpy as np

# Stirling's series for the logarithm of the gamma function, in odd powers of 1 / a.
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_LEAST_FOR_SERIES = 12


def tail_start(b: float) -> float:
    """Above this f the tail is summed. Below it, the rest converges sooner and is under 0.98.

    With less than one residual degree of freedom, the tail starts sooner in proportion.
    """
    return 1 + 1.75 / b


def upper_tail(f: Any, a: Any, b: float, density: Any, is_in_tail: bool) -> Any:
    """Every f must be positive and finite, and on the given side of `tail_start`."""
    if is_in_tail:
        odds = a / b / f
        return density * (1 + odds) / a * _continued_fraction(a, b, odds)
    odds = f * b / a
    return 1 - density * (1 + odds) / b * _continued_fraction(b, a, odds)


def log_f_density(f: Any, a: Any, b: Any) -> Any:
    """The density of log(F) at log(f), which is x^a (1 - x)^b / B(a, b).

    The large terms of the gamma functions are cancelled by hand. That keeps all the digits however
    large a is, provided that b is not much larger.
    """
    share = b / (a + b)
    exponent = b * np.log(f) - (a + b) * np.log1p(share * (f - 1))
    exponent += _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    return np.exp(exponent) * (a * share / math.tau) ** 0.5


def _stirling_error(a: Any) -> Any:
    """The logarithm of the gamma function, less that of Stirling's approximation."""
    if not isinstance(a, np.ndarray) and a < _LEAST_FOR_SERIES:
        return math.log(math.gamma(a) * math.exp(a) / a**a * math.sqrt(a / math.tau))
    error: Any = 0.0
    inverse_square = 1 / (a * a)
    for coefficient in reversed(_STIRLING):
        error = error * inverse_square + coefficient
    error /= a
    if isinstance(a, np.ndarray):
        small = a < _LEAST_FOR_SERIES
        distinct, which = np.unique(a[small], return_inverse=True)
        error[small] = np.take(list(map(_stirling_error, distinct.tolist())), which)
    return error


def _continued_fraction(a: Any, b: Any, odds: Any) -> Any:
    """The hypergeometric function F(1 - b, 1; a + 1; -odds), by Gauss's continued fraction.

    Written in the odds x / (1 - x), it loses nothing where x is close to 1. Each round takes two
    levels of the fraction, and adds the change that they make, as in Steed's method.
    """
    total, weight, carried = 1.0, -1.0, 0.0
    for m in count():
        middle = a + (2 * m + 1)
        shared = odds / middle
        odd = shared * ((a + m) * (m + 1 - b) / (a + 2 * m))
        even = shared * ((m + 1) * (a + b + m) / (middle + 1))
        denominator = 1 + even + odd * (1 - carried)
        change, carried = weight * odd / denominator, even / denominator
        total, weight = total + change, change * carried
        moves = abs(change) > 3e-17 * abs(total)
        if not (moves.any() if isinstance(moves, np.ndarray) else moves):
            break
    return total
