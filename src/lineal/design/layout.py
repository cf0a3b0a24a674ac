"""The names and the order of a model's terms, once its levels are known."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count
from operator import itemgetter, ne
from typing import Any

from lineal.design.levels import in_order
from lineal.design.named_levels import level_named
from lineal.design.slots import Piece, Slot, asked_reference
from lineal.errors import LinealError, listed
from lineal.summary.block import REFERENCE, Label, Layout
from lineal.summary.levels import MAX_LEVELS


def levels_by_column(
    slots: Sequence[Slot], levels: Sequence[Sequence[Label]]
) -> dict[str, set[str]]:
    """Each category's own levels, from those of the factors that it is part of."""
    found: dict[str, set[str]] = {}
    for slot, labels in zip([slot for slot in slots if slot.categories], levels, strict=True):
        if len(labels) > MAX_LEVELS:
            raise LinealError(
                f"{slot.owner!r} has {len(labels):,} levels. The limit is {MAX_LEVELS:,}."
            )
        for place, piece in enumerate(slot.categories):
            own: Any = labels if len(slot.categories) == 1 else map(itemgetter(place), labels)
            found.setdefault(piece.name, set()).update(own)
    return found


def lay_out(
    slots: Sequence[Slot],
    levels: Sequence[Sequence[Label]],
    declared: Mapping[str, Sequence[str]],
    renamed: Mapping[str, str],
) -> Layout:
    factors = [slot for slot in slots if slot.categories]
    effects = tuple(index for index, slot in enumerate(factors) if slot.role == "effect")
    # Absorbed effects keep their levels as they come, since sorting very many takes long.
    ordered = len(factors) - len(effects)
    orders = {
        name: in_order(own, declared.get(name, ()))
        for name, own in levels_by_column(factors[:ordered], levels[:ordered]).items()
    }
    terms: list[str] = []
    owners: list[str] = []
    places: list[dict[Label, int]] = []
    numbers = []
    for slot in slots:
        if not slot.categories:
            numbers.append(len(terms))
            terms.append(slot.name)
        else:
            labels = levels[len(places)]
            kept = labels if slot.role == "effect" else _levels_with_terms(slot, labels, orders)
            own = dict.fromkeys(labels, REFERENCE)
            own.update(zip(kept, count(len(terms))))
            places.append(own)
            terms += map((slot.template_with(renamed) if renamed else slot.template).__mod__, kept)
        owners += [slot.owner] * (len(terms) - len(owners))
    return Layout(
        tuple(terms),
        tuple(owners),
        numbers,
        tuple(places),
        tuple(slot.owner for slot in factors),
        _precedence(factors[:ordered], places[:ordered], orders, len(terms)) if ordered else (),
        effects,
    )


def _precedence(
    factors: Sequence[Slot],
    places: Sequence[Mapping[Label, int]],
    orders: Mapping[str, list[str]],
    term_count: int,
) -> list[int]:
    """Which terms to keep where some explain each other.

    A category goes before the numbers and the coarser categories that it may explain, so that they
    get no meaningless estimate. Within a term, a reference level is the first to give way.
    Instruments go last, so that they never displace a term of the model.
    """
    plain = [index for index, slot in enumerate(factors) if not slot.numbers]
    plain = [index for index in plain if factors[index].role != "instrument"]
    plain.sort(key=lambda index: (len(factors[index].pieces), -len(places[index])))
    ranks = {index: 2 * place for place, index in enumerate(plain)}
    precedence = [2 * len(plain)] * (term_count + 1)  # the last is for REFERENCE
    for index, (slot, terms) in enumerate(zip(factors, places, strict=True)):
        rank = ranks.get(index, 2 * len(plain))
        for term in terms.values():
            precedence[term] = rank
        for place, piece in enumerate(slot.categories):
            if piece.full:
                reference = _reference(piece, orders[piece.name])
                for label, term in terms.items():
                    if reference == (label if isinstance(label, str) else label[place]):
                        precedence[term] = rank + 1
    return precedence[:-1]


def _levels_with_terms(
    slot: Slot, labels: Sequence[Label], orders: Mapping[str, list[str]]
) -> Sequence[Label]:
    """In the order of their terms."""
    if len(slot.categories) == 1:
        piece = slot.categories[0]
        present = set(labels) - {_dropped_level(piece, orders[piece.name])}
        return [label for label in orders[piece.name] if label in present]
    own = [orders[piece.name] for piece in slot.categories]
    references = [_dropped_level(*pair) for pair in zip(slot.categories, own, strict=True)]
    ranks = [{label: rank for rank, label in enumerate(order)} for order in own]
    ordered = sorted(labels, key=lambda label: list(map(dict.get, ranks, label)))
    return [label for label in ordered if all(map(ne, label, references))]


def _reference(piece: Piece, ordered: Sequence[str]) -> str | None:
    if not ordered:
        return None
    asked = asked_reference(piece.part)
    return ordered[0] if asked is None else _named_level(piece.name, asked, ordered)


def _dropped_level(piece: Piece, ordered: Sequence[str]) -> str | None:
    reference = _reference(piece, ordered)  # which refuses a wrong one, even where it is kept
    return None if piece.full else reference


def _named_level(column: str, asked: str, levels: Collection[str]) -> str:
    if level := level_named(asked, levels):
        return level
    raise LinealError(
        f"The reference {asked!r} is no level of {column!r}. Its levels are {listed(levels)}."
    )


def slot_of_each_term(slots: Sequence[Slot], layout: Layout) -> list[tuple[Slot, tuple[str, ...]]]:
    """Each term as data: its slot, and the level of each of that slot's categories."""
    found: dict[int, tuple[Slot, tuple[str, ...]]] = {}
    numbers, factors = iter(layout.numbers), iter(layout.levels)
    for slot in slots:
        if not slot.categories:
            found[next(numbers)] = slot, ()
            continue
        for label, term in next(factors).items():
            found[term] = slot, (label,) if isinstance(label, str) else label
    return [found[term] for term in range(len(layout.terms))]
