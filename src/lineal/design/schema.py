"""A model's terms and the columns behind them, which follow from names and kinds alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from lineal.design.slots import Coding, Slot, slots_of
from lineal.formula import Basis, Bins, Category, Column, Formula, Function, Part, Term
from lineal.lazily import lazily


def column_uses(parts: Iterable[Part]) -> Iterator[tuple[str, bool | None]]:
    """Each mention of a column, and whether it is as a category. None leaves that to its type."""
    for part in parts:
        if isinstance(part, Column | Category):
            yield part.name, isinstance(part, Category) or None
        else:
            yield from (part.argument if isinstance(part, Function) else part).uses


@dataclass(frozen=True)
class Schema:
    """The fields are those of a `Design`, but for `categories`."""

    formula: Formula | None
    features: tuple[str, ...]
    categories: frozenset[str] = frozenset()  # the columns whose bare name means a category
    flagged: tuple[str, ...] = ()
    intercept: bool = True
    all_levels: bool = False
    with_instruments: bool = True
    format_1: bool = False

    @lazily
    def terms(self) -> tuple[Term, ...]:
        if self.formula is None:
            return tuple(Term((Column(name),)) for name in self.features)
        terms = self.formula.terms(self.features)
        return tuple(term for term in terms if self.with_instruments or term.role != "instrument")

    @lazily
    def parts(self) -> tuple[Part, ...]:
        return tuple(dict.fromkeys(part for term in self.terms for part in term.parts))

    @lazily
    def slots(self) -> tuple[Slot, ...]:
        coding = Coding(self._is_category, self.intercept, self.all_levels, self.format_1)
        return slots_of(self.terms, coding, self.flagged)

    def _is_category(self, part: Part) -> bool:
        if isinstance(part, Column):
            return part.name in self.categories
        return isinstance(part, Category | Bins)

    @lazily
    def uses(self) -> tuple[tuple[str, bool | None], ...]:
        return tuple(column_uses(self.parts))

    @lazily
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @lazily
    def category_columns(self) -> tuple[str, ...]:
        return self._columns_used(as_category=True)

    @lazily
    def numeric_columns(self) -> tuple[str, ...]:
        return self._columns_used(as_category=False)

    def _columns_used(self, as_category: bool) -> tuple[str, ...]:
        uses = ((name, name in self.categories if use is None else use) for name, use in self.uses)
        return tuple(dict.fromkeys(name for name, use in uses if use == as_category))

    @lazily
    def learning_parts(self) -> tuple[Basis, ...]:
        return tuple(part for part in self.parts if isinstance(part, Basis) and part.learns)

    @lazily
    def bins(self) -> dict[str, tuple[str, ...]]:
        """The labels of each category that is cut from a number."""
        return {part.name: part.labels for part in self.parts if isinstance(part, Bins)}


@lru_cache(maxsize=8)
def shared(schema: Schema) -> Schema:
    """The first of equal schemas, so that each is worked out once.

    A design is copied at every step of a fit, and folds, groups and resamples repeat it.
    """
    return schema
