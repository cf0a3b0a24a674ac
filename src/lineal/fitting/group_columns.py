"""Which terms the groups of a stack have, and where the stack holds them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from lineal.arrays import Booleans, Integers
from lineal.design.design import Design
from lineal.design.slots import asked_reference
from lineal.fitting.group_table import Naming
from lineal.summary.block import REFERENCE, Label, Layout
from lineal.summary.cells import distinct_pairs
from lineal.summary.levels import starts_of
from lineal.summary.stack import GroupLevels


def group_levels(design: Design, overall: Layout) -> GroupLevels:
    """Absorb the largest category whose levels are just a constant each, in place of the intercept.

    One that is also crossed with something would change other terms with its reference level.
    """
    labels = [sorted(own, key=own.__getitem__) for own in overall.levels]
    factors = [slot for slot in design.slots if slot.categories]
    uses = [piece.name for slot in factors for piece in slot.categories]
    suitable = [
        index
        for index, (piece, *crossed) in enumerate(slot.pieces for slot in factors)
        if not crossed and uses.count(piece.name) == 1 and len(labels[index]) > 1
        if piece.full != design.intercept and not (piece.full and asked_reference(piece.part))
    ]
    return GroupLevels(labels, max(suitable, key=lambda index: len(labels[index]), default=None))


def with_same_references(has_level: Booleans, levels: GroupLevels) -> Iterator[Integers]:
    """The groups, in sets whose indicators are measured against the same levels."""
    kinds: Integers = np.zeros(len(has_level), np.intp)
    for own, start in zip(levels.indicated, starts_of(levels.indicated), strict=False):
        has = has_level[:, start : start + len(own)]
        if own and isinstance(own[0], str):
            kinds = distinct_pairs(kinds, has.argmax(axis=1))[2]
        elif own:  # any cell of crossed categories may bring a reference with it
            kinds = distinct_pairs(kinds, np.unique(has, axis=0, return_inverse=True)[1].ravel())[2]
    yield from np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])


@dataclass(frozen=True, slots=True)
class Absorbed:
    """The category that has no indicators."""

    name: str
    labels: Sequence[Label]
    position: int  # the count of other terms that come before its own
    has_chosen_reference: bool


@dataclass(frozen=True, slots=True)
class Columns:
    """Of groups that share their references, but for that of the absorbed category."""

    naming: Naming
    names: list[str]  # of the intercept, if there is one, and of the terms that have a column
    references: Mapping[str, str]
    places: Integers  # in the stack, of `[1, terms, target]`
    first_indicator: int
    single_precision: Booleans  # of each term
    absorbed: Absorbed | None

    @staticmethod
    def of(naming: Naming, levels: GroupLevels, has_level: Booleans) -> Columns:
        """`has_level` is these groups' part of `Stack.has_level`."""
        design, indicated, has = naming.design, levels.indicated, map(np.any, has_level.T)
        # Two levels of the absorbed category are enough to show where its terms go.
        layout = design.layout(
            [
                [label for label in own if next(has)] or all_levels[:2]
                for own, all_levels in zip(indicated, levels.labels, strict=True)
            ]
        )
        starts, numbers = starts_of(indicated), len(layout.numbers)
        places = np.full(len(layout.terms), -1)
        places[np.asarray(layout.numbers, np.intp)] = np.arange(numbers)
        for index, own in enumerate(indicated):
            terms = layout.terms_of(index, own)
            used = np.flatnonzero(terms > REFERENCE)
            places[terms[used]] = numbers + starts[index] + used
        absorbed, has_column = None, places >= 0
        if (factor := levels.absorbed) is not None:
            (piece,) = [slot for slot in design.slots if slot.categories][factor].pieces
            chosen = asked_reference(piece.part) is not None
            absorbed = Absorbed(piece.name, levels.labels[factor], int(has_column.argmin()), chosen)
        names = compress(naming.coefficients(layout), [True] * design.intercept + [*has_column])
        single = np.repeat(design.single_precision, [1] * numbers + [*map(len, indicated)])
        return Columns(
            naming,
            list(names),
            layout.references(),
            np.concatenate([[0], 1 + places[has_column], [1 + numbers + starts[-1]]]),
            1 + numbers,
            single.astype(bool)[places[has_column]],
            absorbed,
        )

    def level_names(self, references: Integers, levels: Integers) -> tuple[list[str], Integers]:
        """Names for these levels of the absorbed category, and each one's place among them."""
        assert self.absorbed is not None
        name, labels, naming = self.absorbed.name, self.absorbed.labels, self.naming
        references, levels, places = distinct_pairs(references, levels)
        shown = {
            k: naming.category(name, str(labels[k])) if naming.design.intercept else name
            for k in np.unique(references).tolist()
        }
        pairs = zip(references.tolist(), levels.tolist(), strict=True)
        return [f"{shown[reference]}[{labels[level]}]" for reference, level in pairs], places

    def notes(self, first_level: int) -> list[str]:
        """For a group whose first level of the absorbed category is this one."""
        references = dict(self.references)
        if self.absorbed and self.naming.design.intercept:
            references[self.absorbed.name] = str(self.absorbed.labels[first_level])
        return self.naming.notes(references)
