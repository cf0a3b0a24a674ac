"""A parsed formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lineal.errors import LinealError, option
from lineal.formula.numeric import Numeric
from lineal.formula.syntax import FormulaError, Node, read_sides
from lineal.formula.terms import Role, Term

MAX_LENGTH = 100_000
_CONTEXT = 35  # characters shown on each side of a fault


@dataclass(frozen=True, slots=True)
class Formula:
    """`target ~ right | effects | endogenous ~ instruments`. Its `str` parses back to it."""

    target: Numeric
    right: Node
    effects: Node | None = None
    endogenous: Node | None = None
    instruments: Node | None = None

    @property
    def intercept(self) -> bool:
        """Absorbed effects take its place."""
        return _has_intercept(self.right) and self.effects is None

    @property
    def has_bar(self) -> bool:
        return bool(self.effects or self.instruments)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names mentioned anywhere, those of removed terms too."""
        return tuple(dict.fromkeys([*self.target.columns, *self.right.names(), *self._after_bar]))

    @property
    def _after_bar(self) -> list[str]:
        trees = filter(None, (self.effects, self.endogenous, self.instruments))
        return [name for tree in trees for name in tree.names()]

    def rename(self, resolve: Callable[[str], str]) -> Formula:
        others = (
            tree and tree.rename(resolve)
            for tree in (self.effects, self.endogenous, self.instruments)
        )
        return Formula(
            Numeric(self.target.tree.rename(resolve)), self.right.rename(resolve), *others
        )

    def terms(self, dot: Sequence[str] = ()) -> tuple[Term, ...]:
        """Every term, with the effects last. `.` stands for those of `dot` that have no role."""
        from lineal.formula.expansion import expand, read_effects  # Most fits have no formula.

        used = {*self.target.columns, *self._after_bar}
        terms = expand(self.right, [name for name in dot if name not in used])
        if self.endogenous and self.instruments:
            terms += _in_role(expand(self.endogenous, ()), "endogenous", self.endogenous, terms)
            terms += _in_role(expand(self.instruments, ()), "instrument", self.instruments, terms)
        return terms + (read_effects(self.effects) if self.effects else ())

    def __str__(self) -> str:
        sections = filter(None, (self.right, self.effects, self.endogenous))
        instruments = f" ~ {self.instruments}" if self.instruments else ""
        return f"{self.target.tree} ~ {' | '.join(map(str, sections))}{instruments}"


def _has_intercept(tree: Node, before: bool = True, adding: bool = True) -> bool:
    """The last of `+ 1`, `- 1`, `+ 0` and `- 0` decides."""
    if tree.kind == "number":
        return (float(tree.value) == 1) == adding
    if tree.kind in ("sum", "minus"):
        for child in tree.children:
            before = _has_intercept(child, before, adding != (tree.kind == "minus"))
    return before


def _in_role(
    terms: Sequence[Term], role: Role, tree: Node, earlier: Sequence[Term]
) -> tuple[Term, ...]:
    terms = tuple(replace(term, role=role) for term in terms)
    if not terms:
        raise FormulaError("Expected at least one term here.", tree.at)
    taken = {frozenset(term.parts) for term in earlier}
    for term in terms:
        if frozenset(term.parts) in taken:
            raise FormulaError(
                f"{term.name!r} already stands earlier in the formula. Name each term once: the "
                "terms before the first bar serve as their own instruments.",
                tree.at,
            )
    return terms


def parse(text: str) -> Formula:
    """Read a formula, or refuse it with a pointer to the fault."""
    if not isinstance(text, str):
        raise LinealError(f'{option("formula")} must be text, such as "y ~ a + b".')
    if len(text) > MAX_LENGTH:
        raise LinealError(f"The formula has {len(text):,} characters. The limit is {MAX_LENGTH:,}.")
    try:
        left, (right, *others), instruments = read_sides(text)
        endogenous = others.pop() if instruments else None
        if len(others) > 1:
            raise FormulaError("Join the absorbed effects with +, after one bar.", others[1].at)
        formula = Formula(Numeric(left), right, next(iter(others), None), endogenous, instruments)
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
