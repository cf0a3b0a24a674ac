"""One epoch's walk over rows that have few entries among very many terms."""

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.descent.walk import CELLS_PER_CALL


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
        stride = CELLS_PER_CALL // (8 * rows.terms.shape[1] + 32) + 1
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
