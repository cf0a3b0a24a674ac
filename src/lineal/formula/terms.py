"""Terms, and how their categories are coded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from lineal.formula.parts import Part

Role: TypeAlias = Literal["regressor", "endogenous", "instrument", "effect"]


@dataclass(frozen=True, slots=True)
class Term:
    """The product of one or more parts."""

    parts: tuple[Part, ...]
    role: Role = "regressor"

    @property
    def name(self) -> str:
        return ("^" if self.role == "effect" else ":").join(part.name for part in self.parts)


def full_coding(
    terms: Sequence[Term], is_category: Callable[[Part], bool], intercept: bool
) -> tuple[tuple[bool, ...], ...]:
    """For each part of each term, whether it is a category that keeps its reference level.

    A reference level is dropped where earlier terms already stand in for it: in `x + x:a`, the
    slope of `x` is that of the reference. Only a term with the same numeric parts can do that.
    R also counts other terms, and then loses a column.
    """
    earlier: dict[frozenset[Part], list[frozenset[str]]] = {}
    if intercept:
        earlier[frozenset()] = [frozenset()]
    coding = []
    for term in terms:
        categories = frozenset(part.name for part in term.parts if is_category(part))
        numbers = frozenset(part for part in term.parts if not is_category(part))
        spans = earlier.setdefault(numbers, [])
        coding.append(
            tuple(
                is_category(part) and not any(categories - {part.name} <= span for span in spans)
                for part in term.parts
            )
        )
        spans.append(categories)
    return tuple(coding)
