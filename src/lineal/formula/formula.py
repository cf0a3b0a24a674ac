"""A parsed formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lineal.errors import LinealError, option
from lineal.formula.expansion import expand, has_intercept
from lineal.formula.numeric import Numeric
from lineal.formula.syntax import FormulaError, Node, read_sides
from lineal.formula.terms import Term

MAX_LENGTH = 100_000
_CONTEXT = 35  # characters shown on each side of a fault


@dataclass(frozen=True, slots=True)
class Formula:
    """`target ~ right`. Its `str` parses back to an equal formula."""

    target: Numeric
    right: Node

    @property
    def intercept(self) -> bool:
        return has_intercept(self.right)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names mentioned on either side, those of removed terms too."""
        return tuple(dict.fromkeys([*self.target.columns, *self.right.names()]))

    def rename(self, resolve: Callable[[str], str]) -> Formula:
        return Formula(Numeric(self.target.tree.rename(resolve)), self.right.rename(resolve))

    def terms(self, dot: Sequence[str] = ()) -> tuple[Term, ...]:
        """The terms, where `.` stands for the columns in `dot` that the target does not use."""
        used = self.target.columns
        return expand(self.right, [name for name in dot if name not in used])

    def __str__(self) -> str:
        return f"{self.target.tree} ~ {self.right}"


def parse(text: str) -> Formula:
    """Read a formula, or refuse it with a pointer to the fault."""
    if not isinstance(text, str):
        raise LinealError(f'{option("formula")} must be text, such as "y ~ a + b".')
    if len(text) > MAX_LENGTH:
        raise LinealError(f"The formula has {len(text):,} characters. The limit is {MAX_LENGTH:,}.")
    try:
        left, right = read_sides(text)
        formula = Formula(Numeric(left), right)
        formula.terms()
    except FormulaError as fault:
        raise LinealError(_point_at(fault, text)) from None
    return formula


def _point_at(fault: FormulaError, text: str) -> str:
    start = max(fault.at - _CONTEXT, 0)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : fault.at + _CONTEXT])
    return (
        f"Cannot read the formula at character {fault.at + 1:,}. {fault}\n"
        f"  {excerpt}\n  {' ' * (fault.at - start)}^"
    )
