"""The grammar: text to a tree and back. What the tree means is decided elsewhere."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from lineal.errors import LinealError

MAX_DEPTH = 50
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

_NAME = r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<word>{_NAME})
      | (?P<name>`(?:[^`\\]|\\.)+`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<symbol>\*\*|[<>=!]=|[-+*/:^~(),.<>=|\[\]])
      | (?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_BINDING = {**dict.fromkeys(COMPARISONS, 1), "sum": 2, "minus": 2, "*": 3, "/": 3, ":": 4, "**": 5}
_ATOM = 6


class FormulaError(LinealError):
    """A fault at one place in the text. `parse` adds the picture of that place."""

    def __init__(self, message: str, at: int = 0) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True, slots=True)
class Node:
    """An operator, or a name, number, text, dot, call, keyword, list, sum or minus.

    A whole chain of + and - is one sum, so that a long formula is still a shallow tree.
    """

    kind: str
    value: str = ""
    children: tuple[Node, ...] = ()
    at: int = field(default=0, compare=False)

    def names(self) -> Iterator[str]:
        """Every mention of a column, in order."""
        if self.kind == "name":
            yield self.value
        for child in self.children:
            yield from child.names()

    def rename(self, resolve: Callable[[str], str]) -> Node:
        if self.kind == "name":
            return replace(self, value=resolve(self.value))
        return replace(self, children=tuple(child.rename(resolve) for child in self.children))

    def __str__(self) -> str:
        """Text that parses to this tree."""
        match self.kind:
            case "name":
                return self.value if re.fullmatch(_NAME, self.value) else _quote(self.value, "`")
            case "text":
                return _quote(self.value, '"')
            case "number" | "dot":
                return self.value
            case "call":
                return f"{self.value}({', '.join(map(str, self.children))})"
            case "list":
                return f"[{', '.join(map(str, self.children))}]"
            case "keyword":
                return f"{self.value}={self.children[0]}"
            case "minus":
                return f"-{self.children[0]._within(3)}"
            case "sum":
                first, *rest = self.children
                head = str(first) if first.kind == "minus" else first._within(3)
                return head + "".join(child._as_addend() for child in rest)
        left, right = self.children
        binding, to_right = _BINDING[self.kind], self.kind == "**"
        sign = self.kind if self.kind in (":", "**") else f" {self.kind} "
        return left._within(binding + to_right) + sign + right._within(binding + (not to_right))

    def _within(self, binding: int) -> str:
        return str(self) if _BINDING.get(self.kind, _ATOM) >= binding else f"({self})"

    def _as_addend(self) -> str:
        if self.kind == "minus":
            return f" - {self.children[0]._within(3)}"
        return f" + {self._within(3)}"


def _quote(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def read_sides(text: str) -> tuple[Node, list[Node], Node | None]:
    """Of `target ~ a | b ~ instruments`: the target, the trees between bars, the instruments."""
    parser = _Parser(text)
    if not any(token.kind == "~" for token in parser.tokens) or parser.next.kind == "~":
        raise FormulaError("A formula has the form `target ~ terms`.")
    left = parser.expression()
    parser.expect("~")
    sections = [parser.expression()]
    while parser.accept("|"):
        sections.append(parser.expression())
    instruments = parser.expression() if len(sections) > 1 and parser.accept("~") else None
    parser.expect("end")
    return left, sections, instruments


def _stray(character: str) -> str:
    return (
        f"{character!r} has no meaning here. If it is part of a column's name, put the name in "
        "back-quotes."
    )


def _tokens(text: str) -> Iterator[Node]:
    for found in _TOKEN.finditer(text):
        kind, value, at = str(found.lastgroup), found.group(), found.start()
        if kind == "stray":
            if value in "`'\"":
                raise FormulaError("This quotation is empty or never closed.", at)
            raise FormulaError(_stray(value), at)
        if kind == "symbol":
            kind = "**" if value == "^" else value
        elif kind in ("name", "text"):
            value = re.sub(r"""\\([\\`'"])""", r"\1", value[1:-1])
        yield Node(kind, value, at=at)
    yield Node("end", at=len(text))


class _Parser:
    """Precedence climbing, with R's order of operators."""

    def __init__(self, text: str) -> None:
        self.tokens = list(_tokens(text))[::-1]
        self.depth = 0
        self.in_list = False

    @property
    def next(self) -> Node:
        return self.tokens[-1]

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        if found:
            self.tokens.pop()
        return found

    def expect(self, kind: str) -> None:
        token = self.next
        if self.accept(kind):
            return
        if token.kind in ("word", "name", "number"):
            raise FormulaError(
                "An operator is missing here. A column's name that has spaces or starts with a "
                "digit goes in back-quotes.",
                token.at,
            )
        if token.kind in ("[", "]", "|"):
            raise FormulaError(_stray(token.kind), token.at)
        wanted = "the end of the formula" if kind == "end" else repr(kind)
        raise FormulaError(f"Expected {wanted} here.", token.at)

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise FormulaError(f"The formula nests over {MAX_DEPTH} levels deep.", self.next.at)

    def expression(self, binding: int = 1) -> Node:
        outer = self.depth
        self.deepen()
        left = self.operand(binding)
        while True:
            token = self.next
            if token.kind in ("+", "-") and binding <= _BINDING["sum"]:
                left = self.sum(left)
            elif _BINDING.get(token.kind, 0) >= binding:
                self.tokens.pop()
                self.deepen()
                right = self.expression(_BINDING[token.kind] + (token.kind != "**"))
                left = Node(token.kind, "", (left, right), token.at)
            else:
                self.depth = outer
                return left

    def sum(self, first: Node) -> Node:
        addends = [first]
        while self.next.kind in ("+", "-"):
            sign, addend = self.tokens.pop(), self.expression(3)
            addends.append(addend if sign.kind == "+" else Node("minus", "", (addend,), sign.at))
        return Node("sum", "", tuple(addends), first.at)

    def operand(self, binding: int) -> Node:
        token = self.tokens.pop()
        match token.kind:
            case "number" | "name" | "text":
                return token
            case ".":
                return replace(token, kind="dot")
            case "word" if token.value in ("inf", "Inf", "np.inf") and self.in_list:
                return replace(token, kind="number", value="inf")
            case "word":
                return self.call(token) if self.accept("(") else replace(token, kind="name")
            case "+" | "-":
                inner = self.expression(max(binding, 3))
                return inner if token.kind == "+" else Node("minus", "", (inner,), token.at)
            case "(":
                inner = self.expression()
                self.expect(")")
                return inner
            case "[":
                self.in_list = True
                items = self.arguments("]")
                self.in_list = False
                return Node("list", "", items, token.at)
        raise FormulaError("Expected a column, a number or '(' here.", token.at)

    def call(self, word: Node) -> Node:
        arguments = self.arguments(")")
        function = re.sub(r"^(np|numpy|math)\.", "", word.value)
        if function != "Q":
            return Node("call", function, arguments, word.at)
        if [argument.kind for argument in arguments] != ["text"] or not arguments[0].value:
            raise FormulaError('Q takes one name in quotes, as in Q("floor area").', word.at)
        return Node("name", arguments[0].value, at=word.at)

    def arguments(self, closing: str) -> tuple[Node, ...]:
        found = [self.argument()]
        while self.accept(","):
            found.append(self.argument())
        self.expect(closing)
        return tuple(found)

    def argument(self) -> Node:
        if self.next.kind != "word" or self.tokens[-2].kind != "=":
            return self.expression()
        word, _, value = self.tokens.pop(), self.tokens.pop(), self.expression()
        if value.kind == "name":  # a setting such as TRUE, and no column
            value = replace(value, kind="text")
        return Node("keyword", word.value, (value,), word.at)
