"""What a model remembers about reading its columns, beyond their types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lineal.checking import typed


@dataclass(frozen=True)
class ColumnRules:
    # For each category whose source declared one, the order of its levels.
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"orders": {name: list(levels) for name, levels in self.orders.items()}}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> ColumnRules:
        orders = {
            name: tuple(typed(level, str) for level in typed(levels, list))
            for name, levels in saved["orders"].items()
        }
        return ColumnRules(orders)


# The rules by which models of format 1 were fitted, and still read new data.
FORMAT_1_RULES = ColumnRules()
