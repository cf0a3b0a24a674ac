"""A model's terms as the columns and factors of a block."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from lineal.formula import Basis, Bins, Category, Column, Numeric, Part, Role, Term, full_coding
from lineal.lazily import lazily
from lineal.summary.block import MISSING


@dataclass(frozen=True)
class Piece:
    """One factor of a product: a number, a column of a basis, a category or a missing flag."""

    part: Part
    category: bool = False
    full: bool = False  # a category that keeps its reference level
    index: int = 0  # among the columns of a basis
    flag: bool = False
    truth: bool | None = None  # which outcome of a comparison, where both have a term

    @lazily
    def name(self) -> str:
        if self.flag:
            return f"{self.part.name}[{MISSING}]"
        if self.truth is not None:
            return f"{self.part.name}[{str(self.truth).lower()}]"
        return self.part.column_name(self.index) if isinstance(self.part, Basis) else self.part.name


@dataclass(frozen=True)
class Slot:
    """A numeric column of a block or, if one of its pieces is a category, a factor."""

    owner: str
    pieces: tuple[Piece, ...]
    role: Role = "regressor"

    @lazily
    def categories(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.category]

    @lazily
    def numbers(self) -> list[Piece]:
        return [piece for piece in self.pieces if not piece.category]

    @lazily
    def name(self) -> str:
        return ":".join(piece.name for piece in self.pieces)

    @lazily
    def template(self) -> str:
        """The name of a factor's terms, with %s for each of their levels."""
        return self.template_with({})

    def template_with(self, renamed: Mapping[str, str]) -> str:
        names = (renamed.get(piece.name, piece.name).replace("%", "%%") for piece in self.pieces)
        pairs = zip(names, self.pieces, strict=True)
        return ":".join(name + "[%s]" * piece.category for name, piece in pairs)


@dataclass(frozen=True, slots=True)
class Coding:
    """How categories get their terms."""

    is_category: Callable[[Part], bool]
    intercept: bool
    all_levels: bool
    comparisons_as_numbers: bool

    def has_levels(self, part: Part) -> bool:
        compares = isinstance(part, Numeric) and part.is_comparison
        return not self.comparisons_as_numbers if compares else self.is_category(part)

    def pieces(self, part: Part, full: bool) -> list[Piece]:
        if isinstance(part, Basis):
            return [Piece(part, index=index) for index in range(part.width)]
        if self.is_category(part):
            return [Piece(part, True, full or (self.all_levels and not asked_reference(part)))]
        return [Piece(part, truth=False), Piece(part, truth=True)] if full else [Piece(part)]


def asked_reference(part: Part) -> str | None:
    return part.reference if isinstance(part, Category | Bins) else None


def slots_of(terms: Sequence[Term], coding: Coding, flagged: Sequence[str]) -> tuple[Slot, ...]:
    """In the model's order. A column's missing flag follows the first term that uses it."""
    slots = []
    waiting = {name: Column(name) for name in flagged}
    # Absorbed effects stand in for the intercept, and keep all their levels.
    constant = coding.intercept or any(term.role == "effect" for term in terms)
    for term, fulls in zip(terms, full_coding(terms, coding.has_levels, constant), strict=True):
        choices = [
            coding.pieces(part, full or term.role == "effect")
            for part, full in zip(term.parts, fulls, strict=True)
        ]
        slots += [Slot(term.name, pieces, term.role) for pieces in product(*choices)]
        for name in [name for part in term.parts for name in part.columns]:
            if name in waiting and term.role != "effect":
                slots.append(Slot(name, (Piece(waiting.pop(name), flag=True),), term.role))
    return tuple(slots)
