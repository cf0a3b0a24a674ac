"""One epoch's walk over rows, in batches that may span several arrays."""

from collections.abc import Callable

import numpy as np

from lineal.arrays import Floats, Integers, read_only
from lineal.summary.aligned import CACHE_LINE, aligned_zeros

# Compiled code cannot be interrupted, so each call gets only a few milliseconds of work.
CELLS_PER_CALL = 1 << 23


class Walk:
    """Steps of `rate` times the gradient of each batch's mean squared error.

    With `slope`, the full gradient where the epoch began, the steps are variance-reduced: the
    weights are then the distance from that point, and `average` is their mean over the steps.
    """

    def __init__(self, start: Floats, rate: float, batch: int, slope: Floats | None = None) -> None:
        from lineal.kernels.compiler import require_compiler
        from lineal.kernels.descent import walk

        require_compiler()
        self._kernel = walk
        self._rate, self._batch, self._reduced = float(rate), int(batch), slope is not None
        padded = aligned_zeros(4, len(start) + -len(start) % CACHE_LINE)
        weights, gradient, drift, total = padded[:, : len(start)]
        self._state: tuple[Floats, Floats, Floats, Floats] = weights, gradient, drift, total
        weights[:] = start
        if slope is not None:
            drift[:] = -rate * slope
        self._visited = 0

    @property
    def weights(self) -> Floats:
        """Where the last whole batch led. Later steps change this array."""
        return self._state[0]

    def over(self, rows: Floats, targets: Floats, order: Integers) -> float:
        """Visit the rows, and give the sum of their squared errors."""
        if self._reduced:  # the targets cancel between the two gradients of each row
            targets = np.zeros(len(targets))
        # Numba would compile once for writable arrays and once more for the others.
        rows, targets = read_only(rows), read_only(targets)
        step, stride = 2 * self._rate / self._batch, CELLS_PER_CALL // (rows.shape[1] + 8) + 1
        squared_errors = 0.0
        for first in range(0, len(order), stride):
            part, pending = order[first : first + stride], self._visited % self._batch
            squared_errors += self._kernel(
                rows, targets, part, self._batch, pending, step, self._state, self._reduced
            )
            self._visited += len(part)
        return squared_errors

    def end(self) -> Floats:
        """Finish the epoch's last batch and return the weights. Later steps change that array."""
        weights, gradient, _, _ = self._state
        if pending := self._visited % self._batch:
            weights -= (2 * self._rate / pending) * gradient
            gradient.fill(0)
        self._visited = 0
        return weights

    def average(self) -> Floats:
        return self._state[3] / max(self._visited // self._batch, 1)


def shuffle(order: Integers, rng: np.random.Generator) -> None:
    from lineal.kernels import descent

    descent.shuffle(order, int(rng.integers(1 << 62)))


def load_kernels() -> None:
    """Compile or load every kernel now, so that a timing need not include it."""
    from lineal.kernels.descent import standardise

    rows, ones, order = np.ones((1, 1)), np.ones(1), np.arange(1)
    standardise(rows, ones, ones, ones, np.inf, order.copy())
    shuffle(order, np.random.default_rng(0))
    Walk(ones, 1, 1).over(rows, ones, order)


def largest_eigenvalue(times: Callable[[Floats], Floats], size: int) -> float:
    """Of the symmetric matrix that `times` multiplies by."""
    if size <= 300:
        return float(np.linalg.eigvalsh(times(np.eye(size))).max(initial=0))
    vector = np.random.default_rng(0).normal(size=size)
    for _ in range(40):
        vector = times(vector / (np.linalg.norm(vector) or 1))
    return float(np.linalg.norm(vector))


def steady_rate(
    curvature: float, mean_length: float, longest: float, rows: int, batch: int
) -> float:
    """A constant rate that is stable and leaves little noise.

    `curvature` is the largest eigenvalue of XᵀX/n, and the lengths are the rows' squared norms.
    """
    bound = 2 * curvature
    if batch < rows:
        last = rows % batch or batch
        bound += max(longest / batch, 20 * mean_length / batch, 4 * mean_length / last)
    return 1 / bound if bound else 1.0
