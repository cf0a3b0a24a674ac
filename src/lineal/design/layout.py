"""The columns of a block, and the names and order of the terms that they become."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from lineal.design.levels import as_number, in_order
from lineal.errors import LinealError, listed
from lineal.formula import Category, Part, Poly, Term, full_coding
from lineal.summary.block import MISSING, REFERENCE, Label, Layout
from lineal.summary.levels import MAX_LEVELS


@dataclass(frozen=True, slots=True)
class Piece:
    """One factor of a product: a number, one power of a `poly`, a category or a missing flag."""

    part: Part
    category: bool = False
    full: bool = False  # a category that keeps its reference level
    power: int = 0
    flag: bool = False

    @property
    def name(self) -> str:
        if self.flag:
            return f"{self.part.name}[{MISSING}]"
        return f"{self.part.name}[{self.power}]" if self.power else self.part.name


@dataclass(frozen=True, slots=True)
class Slot:
    """A numeric column of a block or, if one of its pieces is a category, a factor."""

    owner: str
    pieces: tuple[Piece, ...]

    @property
    def categories(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.category]


def slots_of(
    terms: Sequence[Term],
    is_category: Callable[[Part], bool],
    intercept: bool,
    flagged: Mapping[str, Part],
    all_levels: bool,
) -> tuple[Slot, ...]:
    """In the model's order. A column's missing flag follows the first term that uses it."""
    slots, waiting = [], dict(flagged)
    for term, coding in zip(terms, full_coding(terms, is_category, intercept), strict=True):
        choices = [
            [Piece(part, power=power + 1) for power in range(part.degree)]
            if isinstance(part, Poly)
            else [
                Piece(part, is_category(part), full or (all_levels and not _asked_reference(part)))
            ]
            for part, full in zip(term.parts, coding, strict=True)
        ]
        slots += [Slot(term.name, pieces) for pieces in product(*choices)]
        for name in [name for part in term.parts for name in part.columns]:
            if name in waiting:
                slots.append(Slot(name, (Piece(waiting.pop(name), flag=True),)))
    return tuple(slots)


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
            own = (label if isinstance(label, str) else label[place] for label in labels)
            found.setdefault(piece.name, set()).update(own)
    return found


def lay_out(
    slots: Sequence[Slot],
    levels: Sequence[Sequence[Label]],
    declared: Mapping[str, Sequence[str]],
    renamed: Mapping[str, str],
) -> Layout:
    orders = {
        name: in_order(own, declared.get(name, ()))
        for name, own in levels_by_column(slots, levels).items()
    }
    terms: list[str] = []
    owners: list[str] = []
    places: list[dict[Label, int]] = []
    numbers, factor_names = [], []
    for slot in slots:
        if not slot.categories:
            numbers.append(len(terms))
            terms.append(":".join(piece.name for piece in slot.pieces))
        else:
            labels = levels[len(places)]
            named = dict(_level_terms(slot, labels, orders, renamed))
            indices = dict(zip(named, range(len(terms), len(terms) + len(named)), strict=True))
            places.append(dict.fromkeys(labels, REFERENCE) | indices)
            factor_names.append(slot.owner)
            terms += named.values()
        owners += [slot.owner] * (len(terms) - len(owners))
    return Layout(tuple(terms), tuple(owners), numbers, tuple(places), tuple(factor_names))


def _level_terms(
    slot: Slot, labels: Sequence[Label], orders: Mapping[str, list[str]], renamed: Mapping[str, str]
) -> Iterator[tuple[Label, str]]:
    """The levels that have a term, in order, with its name."""
    escaped = [renamed.get(piece.name, piece.name).replace("%", "%%") for piece in slot.pieces]
    template = ":".join(
        name + "[%s]" * piece.category for name, piece in zip(escaped, slot.pieces, strict=True)
    )
    own = [orders[piece.name] for piece in slot.categories]
    references = [_reference(*pair) for pair in zip(slot.categories, own, strict=True)]
    if len(own) == 1:
        present = set(labels) - {references[0]}
        yield from ((label, template % label) for label in own[0] if label in present)
        return
    ranks = [{label: rank for rank, label in enumerate(order)} for order in own]
    for label in sorted(labels, key=lambda label: list(map(dict.get, ranks, label))):
        if all(level != other for level, other in zip(label, references, strict=True)):
            yield label, template % label


def _asked_reference(part: Part) -> str | None:
    return part.reference if isinstance(part, Category) else None


def _reference(piece: Piece, ordered: Sequence[str]) -> str | None:
    if not ordered:
        return None
    asked = _asked_reference(piece.part)
    level = ordered[0] if asked is None else _named_level(piece.name, asked, ordered)
    return None if piece.full else level


def _named_level(column: str, asked: str, levels: Collection[str]) -> str:
    if asked in levels:
        return asked
    number = as_number(asked)
    for level in levels:
        if level == asked.lower() in ("true", "false") or as_number(level) == number is not None:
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
