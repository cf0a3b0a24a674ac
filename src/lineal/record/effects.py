"""The table of a model's absorbed effects."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from lineal.design.levels import in_order
from lineal.errors import LinealError
from lineal.record.record import Record
from lineal.summary.block import Label


def effect_table(record: Record) -> pl.DataFrame:
    """A prediction is the terms times `coef`, plus one estimate of each effect.

    The first effect holds the constant, and each of the others has a weighted mean of zero.
    """
    layout, coef, shares = record.layout, record.solution.coef, record.profile.shares
    if not layout.effects:
        raise LinealError("The model has no absorbed effects. They follow a '|' in the formula.")
    offsets = [record.solution.intercept] + [0.0] * (len(layout.effects) - 1)
    slots = [slot for slot in record.design.slots if slot.role == "effect"]
    parts = []
    for factor, slot, offset in zip(layout.effects, slots, offsets, strict=True):
        declared = [record.design.orders.get(piece.name, ()) for piece in slot.categories]
        labels = _sorted(list(layout.levels[factor]), declared)
        own = layout.terms_of(factor, labels)
        columns = {
            "effect": layout.factor_names[factor],
            "level": [label if isinstance(label, str) else "^".join(label) for label in labels],
            "estimate": coef[own] + offset,
            "weight": shares[own] * record.profile.weight,
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)


def _sorted(labels: list[Label], declared: Sequence[Sequence[str]]) -> Sequence[Label]:
    """In the order of each column's levels."""
    if len(declared) == 1:
        return in_order(map(str, labels), declared[0])
    for place in reversed(range(len(declared))):
        order = in_order((label[place] for label in labels), declared[place])
        ranks = {level: rank for rank, level in enumerate(order)}
        labels.sort(key=lambda label: ranks[label[place]])
    return labels
