"""What a model remembers about its columns, so that new data is read as the training data was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lineal.arrays import Floats
from lineal.data.columns.evidence import Form, Kind
from lineal.data.encoding.layout import Slot, lay_out, levels_by_column, slots_of
from lineal.formula import Category, Column, Formula, Numeric, Part, Poly, PolyBasis, Term
from lineal.summary.block import Label, Layout

if TYPE_CHECKING:
    pass


def terms_of(formula: Formula | None, features: Sequence[str]) -> tuple[Term, ...]:
    if formula is None:
        return tuple(Term((Column(name),)) for name in features)
    return formula.terms(features)


@dataclass(frozen=True)
class TableDesign:
    """The `Design` of a table."""

    response: Numeric
    formula: Formula | None
    features: tuple[str, ...]  # with a formula, what its `.` stands for
    kinds: Mapping[str, Kind]  # of every column used, those of the target too
    categorical: frozenset[str]  # as the user asked
    intercept: bool
    na: tuple[str, ...] = ()
    # Learned for missing="indicator": each column's mean, and the columns that had gaps.
    fills: Mapping[str, float] = field(default_factory=dict)
    flagged: tuple[str, ...] = ()
    bases: Mapping[str, PolyBasis] = field(default_factory=dict)  # by the name of the poly
    # What follows does not change the blocks of the training data.
    habits: frozenset[Form] = field(default=frozenset(), compare=False)
    single: frozenset[str] = field(default=frozenset(), compare=False)  # stored as float32
    levels: Mapping[str, set[str]] = field(default_factory=dict, compare=False)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return terms_of(self.formula, self.features)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return tuple(dict.fromkeys(part for term in self.terms for part in term.parts))

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        flagged = {name: Column(name) for name in self.flagged}
        return slots_of(self.terms, self.is_category, self.intercept, flagged)

    def is_category(self, part: Part) -> bool:
        if isinstance(part, Column):
            return part.name in self.categorical or self.kinds[part.name] in ("text", "boolean")
        return isinstance(part, Category)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @cached_property
    def category_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.name for part in self.parts if self.is_category(part)))

    @cached_property
    def numeric_columns(self) -> tuple[str, ...]:
        numeric = [part for part in self.parts if not self.is_category(part)]
        return tuple(dict.fromkeys(name for part in numeric for name in part.columns))

    @property
    def orthogonal_polys(self) -> tuple[Poly, ...]:
        return tuple(part for part in self.parts if isinstance(part, Poly) and not part.raw)

    @property
    def target(self) -> str:
        return self.response.name

    @cached_property
    def transforms_target(self) -> bool:
        return not self.response.is_column and self.response.invertible

    @property
    def single_precision(self) -> Sequence[bool]:
        return [
            any(self.single & {*p.part.columns} for p in slot.pieces if not (p.flag or p.category))
            for slot in sorted(self.slots, key=lambda slot: bool(slot.categories))
        ]

    def to_original_scale(self, values: Floats) -> Floats:
        return self.response.invert(values)

    def layout(self, levels: Sequence[Sequence[Label]]) -> Layout:
        return lay_out(self.slots, levels)

    def trained(self, levels: Sequence[Sequence[Label]]) -> TableDesign:
        """A design that knows each factor's levels, and so other spellings of them."""
        return replace(self, levels=levels_by_column(self.slots, levels)) if levels else self

    def to_json(self) -> Mapping[str, Any]:
        return {
            "target": self.target,
            "formula": None if self.formula is None else str(self.formula),
            "features": list(self.features),
            "intercept": self.intercept,
            "types": dict(self.kinds),
            "categorical": sorted(self.categorical),
            "float32": sorted(self.single),
            "na": list(self.na),
            "spellings": sorted(self.habits),
            "fills": dict(self.fills),
            "missing_indicators": list(self.flagged),
            "polynomials": {name: basis.to_json() for name, basis in self.bases.items()},
        }
