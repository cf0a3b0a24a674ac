"""One epoch's walk over rows, in batches that may span several arrays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers, read_only

# Compiled code cannot be interrupted, so each call gets only a few milliseconds of work.
_CELLS_PER_CALL = 1 << 23
_CACHE_LINE = 8  # numbers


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
        self._state = _aligned_vectors(len(start))
        self._state[0][:] = start
        if slope is not None:
            self._state[2][:] = -rate * slope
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
        step, stride = 2 * self._rate / self._batch, _CELLS_PER_CALL // (rows.shape[1] + 8) + 1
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


@dataclass(frozen=True, slots=True)
class SparseRows:
    """Standardised rows with one entry for each category, however many levels it has.

    Centring would fill in the other levels, so it is left implicit. A row stands for its entries
    less its scale times one offset, which all rows share.
    """

    terms: Integers  # rows × entries
    values: Floats  # likewise
    scales: Floats
    lengths: Floats  # squared, of the rows that they stand for


class SparseWalk:
    """The steps of `Walk`, in time that grows with a row's entries and not with the terms."""

    def __init__(
        self, offset: Floats, start: Floats, rate: float, batch: int, slope: Floats | None = None
    ) -> None:
        from lineal.kernels.compiler import require_compiler
        from lineal.kernels.sparse_descent import SCALARS, TERM

        require_compiler()
        self._step, self._batch, self._reduced = 2 * rate / batch, int(batch), slope is not None
        self._terms, self._scalars = np.zeros(len(start), TERM), np.zeros(1, SCALARS)
        drift = np.zeros(len(start)) if slope is None else -rate * slope
        self._terms["weight"], self._terms["offset"], self._terms["drift"] = start, offset, drift
        self._scalars["offset_weight"] = offset @ start
        self._scalars["offset_drift"] = offset @ drift
        self._scalars["offset_square"] = offset @ offset

    @property
    def weights(self) -> Floats:
        """Where the last whole batch led."""
        return self._weights(unfinished_share=0)

    def over(self, rows: SparseRows, targets: Floats, order: Integers) -> None:
        from lineal.kernels.sparse_descent import walk

        targets = np.zeros(len(targets)) if self._reduced else targets
        arrays = rows.terms, rows.values, rows.scales, targets
        stride = _CELLS_PER_CALL // (8 * rows.terms.shape[1] + 32) + 1
        for first in range(0, len(order), stride):
            part = order[first : first + stride]
            walk(*arrays, part, self._batch, self._step, self._terms, self._scalars)

    def end(self) -> Floats:
        """Finish the epoch's last batch, which may be short, and return the weights."""
        return self._weights(unfinished_share=self._batch / max(self._scalars["pending"][0], 1))

    def average(self) -> Floats:
        terms, scalars = self._terms, self._scalars[0]
        steps = scalars["steps"]
        missed = terms["missed"] + terms["change"] * terms["changed_at"]
        own = (terms["weight"] + terms["change"]) * steps - missed
        total = own + scalars["along_total"] * terms["offset"]
        result: Floats = (total + steps * (steps + 1) / 2 * terms["drift"]) / max(steps, 1)
        return result

    def _weights(self, unfinished_share: float) -> Floats:
        terms, scalars = self._terms, self._scalars[0]
        shares = np.where(terms["changed_at"] < scalars["steps"], 1.0, unfinished_share)
        along = scalars["along"] + unfinished_share * scalars["along_change"]
        own = terms["weight"] + shares * terms["change"]
        result: Floats = own + along * terms["offset"] + scalars["steps"] * terms["drift"]
        return result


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


def squared_lengths(rows: Floats | SparseRows) -> Floats:
    return rows.lengths if isinstance(rows, SparseRows) else np.einsum("ij,ij->i", rows, rows)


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


def _aligned_vectors(width: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Zeros that start on cache lines: a store that straddles two stalls the next row's load."""
    padded = width + -width % _CACHE_LINE
    space = np.zeros(4 * padded + _CACHE_LINE)
    skip = -(space.ctypes.data // 8) % _CACHE_LINE
    a, b, c, d = space[skip : skip + 4 * padded].reshape(4, padded)[:, :width]
    return a, b, c, d
