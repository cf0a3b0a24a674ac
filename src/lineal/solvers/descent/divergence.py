"""The error for a learning rate that is too large, and the epoch that it names."""

from collections.abc import Sequence

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError, option

# A loss this many times the starting one is divergence, and not the noise of small batches.
BLOW_UP = 10.0


class DivergenceError(LinealError):
    """Gradient descent moved away from the optimum."""

    epoch: int  # in which it began, counted from 1
    losses: Floats  # one for each epoch that ran, with infinity for a loss that overflowed


def diverged(rate: float, better: float, epoch: int, losses: Sequence[float]) -> DivergenceError:
    suggestion = float(f"{min(better, rate / 2):.2g}")
    error = DivergenceError(
        f"Gradient descent diverged in epoch {epoch:,}: {option('learning_rate', rate)} is too "
        f"large for these rows. Try {option('learning_rate', suggestion)}, or leave it out to "
        "have it chosen."
    )
    error.epoch, error.losses = epoch, np.where(np.isnan(losses), np.inf, losses)
    return error


def first_bad_epoch(history: Sequence[float]) -> int:
    """The epoch that began the final climb. `history` is the starting loss, then each epoch's.

    Small batches make the loss noisy, so a dip ends the climb only if it comes near the best loss.
    """
    best = np.minimum.accumulate(history)
    for epoch in range(len(history) - 2, 0, -1):
        if history[epoch] <= min(history[epoch - 1] * (1 + 1e-12), 2 * best[epoch]):
            return epoch + 1
    return 1
