"""The inner loops of descent on rows that have few entries among very many terms.

A step moves every weight, since centring fills the rows and SVRG adds a drift. Those two moves
always point the same ways, so the weights are held as `weight + along * offset + steps * drift`.
A step then changes only `along`, `steps` and the `weight` of its own rows' terms.
"""

from typing import Any

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.kernels.compiler import kernel

TERM = np.dtype(
    [
        ("weight", float),
        ("offset", float),
        ("drift", float),
        ("change", float),  # by the last batch that had the term; the next one adds it to `weight`
        ("changed_at", float),  # the count of steps before that batch
        ("missed", float),  # Σ change × changed_at, which turns the last weight into their sum
    ]
)
SCALARS = np.dtype(
    [
        ("steps", float),
        ("pending", float),  # rows of the unfinished batch
        ("along", float),
        ("along_change", float),  # by the unfinished batch
        ("along_total", float),  # over the steps
        ("offset_weight", float),  # offset · the weights
        ("offset_weight_change", float),  # by the entries of the unfinished batch
        ("offset_drift", float),  # offset · drift
        ("offset_square", float),  # offset · offset
    ]
)


@kernel(frozenset({"contract"}), allocates=False)
def walk(
    terms: Integers,
    values: Floats,
    scales: Floats,
    targets: Floats,
    order: Integers,
    batch: int,
    step: float,
    state: Any,
    scalars: Any,
) -> None:
    """Visit the rows in `order`. After each batch, w += step * Σ x (y - x·w) + drift.

    A row x is its `values` at its `terms`, less its scale times the offset. `state` has a TERM for
    each term, and `scalars` is an array of one SCALARS.
    """
    now = scalars[0]
    for row in order:
        steps, with_weight, with_offset, with_drift = now.steps, 0.0, 0.0, 0.0
        for entry in range(terms.shape[1]):
            term, value = state[np.uint64(terms[row, entry])], values[row, entry]
            finished = term.change if term.changed_at < steps else 0.0
            term.weight += finished
            term.missed += finished * term.changed_at
            term.change -= finished
            term.changed_at = steps
            with_weight += value * term.weight
            with_offset += value * term.offset
            with_drift += value * term.drift
        fitted = with_weight + now.along * with_offset + steps * with_drift
        move = step * (targets[row] - fitted + scales[row] * now.offset_weight)
        for entry in range(terms.shape[1]):
            state[np.uint64(terms[row, entry])].change += move * values[row, entry]
        now.along_change -= move * scales[row]
        now.offset_weight_change += move * with_offset
        now.pending += 1
        if now.pending == batch:
            now.offset_weight += (
                now.offset_weight_change + now.along_change * now.offset_square + now.offset_drift
            )
            now.along += now.along_change
            now.along_total += now.along
            now.steps += 1
            now.pending = now.along_change = now.offset_weight_change = 0.0


@kernel()
def standardise(
    terms: Integers,
    values: Floats,
    factor: Floats,
    offset: Floats,
    scales: Floats,
    limit: float,
    visits: Integers,
) -> Floats:
    """Scale the rows in place, as the dense `standardise` does, and give their squared lengths.

    `scales` come as the roots of the rows' weights.
    """
    lengths, offset_square = np.empty(len(values)), (offset * offset).sum()
    for row in range(len(values)):
        length = offset_square
        for entry, term in enumerate(terms[row]):
            values[row, entry] *= factor[term]
            length += values[row, entry] * (values[row, entry] - 2 * offset[term])
        length *= scales[row] ** 2
        visits[row] = int(length / limit) + 1
        scales[row] /= np.sqrt(visits[row])
        lengths[row] = length / visits[row]
        for entry in range(values.shape[1]):
            values[row, entry] *= scales[row]
    return lengths
