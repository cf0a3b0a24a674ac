"""What a model remembers about its columns, so that new data is read as the training data was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from lineal.arrays import Floats
from lineal.design.layout import lay_out, levels_by_column
from lineal.design.rules import ColumnRules
from lineal.design.schema import Schema, shared
from lineal.design.slots import Slot
from lineal.formula import Basis, Formula, Numeric, Part, Term
from lineal.formula.syntax import Node
from lineal.lazily import lazily
from lineal.summary.block import Label, Layout

# Only a design says "percent", to remember the sign. Such a column is read as a "number".
Kind: TypeAlias = Literal["number", "percent", "date", "hours", "boolean", "text"]
# A way to read a cell as a number.
Form: TypeAlias = Literal["point", "comma", "day_first", "month_first", "hours", "boolean"]


@dataclass(frozen=True)
class Design:
    """How a table's columns, or an array's, become the terms of a model."""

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
    bases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # what each has learned
    format_1: bool = False  # fitted by that release, whose rules for terms and intervals it keeps
    with_instruments: bool = True  # only training needs them
    all_levels: bool = False  # under a penalty, where a reference level would not be shrunk
    rules: ColumnRules = field(default_factory=ColumnRules)
    # What follows does not change the blocks of the training data.
    habits: frozenset[Form] = field(default=frozenset(), compare=False)
    single: frozenset[str] = field(default=frozenset(), compare=False)  # stored as float32
    means: Mapping[str, float] = field(default_factory=dict, compare=False)  # of raw columns
    levels: Mapping[str, set[str]] = field(default_factory=dict, compare=False)

    @lazily
    def _schema(self) -> Schema:
        worded = [name for name, kind in self.kinds.items() if kind in ("text", "boolean")]
        return shared(
            Schema(
                self.formula,
                self.features,
                self.categorical.union(worded),
                self.flagged,
                self.intercept,
                self.all_levels,
                self.with_instruments,
                self.format_1,
            )
        )

    @property
    def terms(self) -> tuple[Term, ...]:
        return self._schema.terms

    @property
    def parts(self) -> tuple[Part, ...]:
        return self._schema.parts

    @property
    def slots(self) -> tuple[Slot, ...]:
        return self._schema.slots

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return self._schema.columns

    @property
    def category_columns(self) -> tuple[str, ...]:
        return self._schema.category_columns

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return self._schema.numeric_columns

    @property
    def learning_parts(self) -> tuple[Basis, ...]:
        return self._schema.learning_parts

    @property
    def orders(self) -> Mapping[str, Sequence[str]]:
        """The order of the levels, for the categories that have one of their own."""
        return {**self.rules.orders, **self._schema.bins}

    @property
    def target(self) -> str:
        """The target as it is fitted, such as `log(price)`."""
        return self.response.name

    @lazily
    def transforms_target(self) -> bool:
        """Whether the target is a transform of one column that can be undone."""
        return not self.response.is_column and self.response.invertible

    @lazily
    def single_precision(self) -> Sequence[bool]:
        """For each numeric column of a block and then each factor, whether it was float32."""
        return [
            any(self.single & {*p.part.columns} for p in slot.pieces if not (p.flag or p.category))
            for slot in sorted(self.slots, key=lambda slot: bool(slot.categories))
        ]

    def to_original_scale(self, values: Floats) -> Floats:
        return self.response.invert(values)

    @lazily
    def is_plain(self) -> bool:
        """Whether the terms are just the features, as they are stored: what a matrix is."""
        if self.formula or self.categorical or self.fills or self.na:
            return False
        return all(self.kinds[name] == "number" for name in self.features)

    def layout(
        self, levels: Sequence[Sequence[Label]] = (), renamed: Mapping[str, str] | None = None
    ) -> Layout:
        """Name and order the terms, given each factor's trained levels in any order.

        `renamed` gives some categories another name within the terms' names.
        """
        if self.is_plain:  # a sparse matrix may have a million columns
            return Layout(self.features, self.features, range(len(self.features)))
        return lay_out(self.slots, levels, self.orders, renamed or {})

    def trained(self, levels: Sequence[Sequence[Label]]) -> Design:
        """A design that knows each factor's levels, and so other spellings of them."""
        design = self.for_prediction
        return replace(design, levels=levels_by_column(design.slots, levels)) if levels else design

    @property
    def for_prediction(self) -> Design:
        if self.formula is None or self.formula.instruments is None:
            return self
        design = replace(self, with_instruments=False)
        fills = {name: self.fills[name] for name in design.numeric_columns if name in self.fills}
        return replace(design, fills=fills, flagged=tuple(n for n in self.flagged if n in fills))


def bare(column: str) -> Numeric:
    return Numeric(Node("name", column))


@lru_cache(maxsize=8)
def array_design(width: int, intercept: bool, float32: bool) -> Design:
    """An array's columns are x0, x1 and so on."""
    names = tuple(f"x{place}" for place in range(width))
    kinds: dict[str, Kind] = dict.fromkeys((*names, "y"), "number")
    single = frozenset(names if float32 else ())
    return Design(bare("y"), None, names, kinds, frozenset(), intercept, single=single)
