"""What a model remembers about reading its columns, beyond their types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from lineal.checking import require, typed

DEFAULT_CENTURY = 1969  # as in POSIX: 68 is 2068 and 69 is 1969


@dataclass(frozen=True)
class ColumnRules:
    """The mappings and tuples go by the names of columns."""

    # A model of format 1 reads `NA` among words as a word and 48:10 as hours. It takes no year to
    # come first, and has no doubt about € 1.100.
    format_1: bool = False
    # Whether a missing category is the level `(missing)`. Otherwise it is a gap, as in a number.
    missing_level: bool = True
    spellings: str | None = None  # the option of that name
    # Each other spelling that training saw, and the level that it stands for.
    joined: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    codes: tuple[str, ...] = ()  # categories of two-letter codes, among which `NA` is one
    # What follows does not change the blocks of the training data.
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    year_first: Mapping[str, bool] = field(default_factory=dict, compare=False)
    # The earliest year that two digits can mean.
    centuries: Mapping[str, int] = field(default_factory=dict, compare=False)
    # Whether 48:10 is 48 "hours" or 48 "minutes".
    clocks: Mapping[str, str] = field(default_factory=dict, compare=False)
    shares: tuple[str, ...] = field(default=(), compare=False)  # numbers that may be 58% as 0.58

    def to_json(self) -> dict[str, Any]:
        orders = {name: list(levels) for name, levels in self.orders.items()}
        lists = {"codes": list(self.codes), "shares": list(self.shares)}
        return asdict(self) | lists | {"orders": orders}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> ColumnRules:
        centuries = _mapping(saved["centuries"], int)
        require(all(100 <= year <= 9900 for year in centuries.values()), "its centuries")
        require(saved["spellings"] in (None, "join", "keep"), "its spellings")
        return ColumnRules(
            format_1=typed(saved["format_1"], bool),
            missing_level=typed(saved["missing_level"], bool),
            spellings=saved["spellings"],
            joined={name: _mapping(names, str) for name, names in saved["joined"].items()},
            codes=_texts(saved["codes"]),
            orders={name: _texts(levels) for name, levels in saved["orders"].items()},
            year_first=_mapping(saved["year_first"], bool),
            centuries=centuries,
            clocks=_mapping(saved["clocks"], str),
            shares=_texts(saved["shares"]),
        )


def _texts(saved: Any) -> tuple[str, ...]:
    return tuple(typed(text, str) for text in typed(saved, list))


def _mapping(saved: Any, kind: type) -> dict[str, Any]:
    return {key: typed(value, kind) for key, value in saved.items()}


# The rules by which models of format 1 were fitted, and still read new data.
FORMAT_1_RULES = ColumnRules(format_1=True, spellings="keep")
