"""Text such as `2 * a - type[prof] = 1` as weights on a model's coefficients.

A term's name may hold any character, so the names are found first, longest first. Python's parser
then reads the arithmetic that is left. Nothing is run.
"""

from __future__ import annotations

import ast
import re

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError, listed
from lineal.names import nearest
from lineal.record.record import Record
from lineal.record.tables import INTERCEPT

_ARITHMETIC = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.])|==?|[-+*/()]|\s+")
_WORD = re.compile(r"[^\s=+*/-]+")
_RUNS_ON = re.compile(r"[\w.\[:]")


class LinearReader:
    """A form is one weight for the intercept, one for each term, and then a constant."""

    def __init__(self, record: Record) -> None:
        layout = record.layout
        self._size = len(layout.terms) + 2
        # A reference level's coefficient is zero, so it takes no weight.
        self._places: dict[str, int | None] = {
            f"{name}[{level}]": None for name, level in layout.references().items()
        }
        if record.design.intercept:
            self._places |= {INTERCEPT: 0, "(Intercept)": 0}  # the second is R's spelling
        self._places |= {name: place for place, name in enumerate(layout.terms, 1)}
        self._lengths = sorted({len(name) for name in self._places}, reverse=True)

    def read(self, text: str) -> Floats:
        """For an equation, the left side less the right."""
        source, names = self._without_names(text)
        try:
            sides = [ast.parse(side.strip(), mode="eval").body for side in re.split("==?", source)]
            with np.errstate(all="ignore"):
                forms = [self._form(side, names) for side in sides]
        except (SyntaxError, RecursionError, MemoryError):
            forms = []
        if len(forms) not in (1, 2) or not np.isfinite(forms).all():
            raise LinealError(
                f"Cannot read {listed([text])}. Write terms and numbers with + and -, multiply "
                'only by numbers, and use = at most once, as in "2 * a - b = 1".'
            )
        return forms[0] - sum(forms[1:], np.zeros(self._size))

    def _without_names(self, text: str) -> tuple[str, list[str]]:
        """The text with `_0`, `_1` and so on for the names, and those names."""
        names: list[str] = []
        pieces, at = [], 0
        while at < len(text):
            name, end = self._name_at(text, at)
            arithmetic = _ARITHMETIC.match(text, at)
            if arithmetic and arithmetic.end() > end:
                token = arithmetic.group()
                pieces.append(repr(float(token)) if arithmetic.group(1) else token.strip())
                at = arithmetic.end()
            elif end > at:
                if arithmetic and arithmetic.group() == name != text.strip():
                    raise LinealError(
                        f"In {listed([text])}, {name} could be a number or the term of that name. "
                        f"Write `{name}` for the term, or 0{name} for the number."
                    )
                pieces.append(f"_{len(names)}")
                names.append(name)
                at = end
            else:
                word = _WORD.match(text, at)
                raise self._unknown(word.group() if word else text[at:])
        return " ".join(pieces), names

    def _name_at(self, text: str, at: int) -> tuple[str, int]:
        """The longest name that starts here, bare or in back-quotes, and where it ends."""
        for length in self._lengths:
            name, quoted = text[at : at + length], text[at + 1 : at + 1 + length]
            if name in self._places and not _RUNS_ON.match(text, at + len(name)):
                return name, at + len(name)
            if quoted in self._places and text.startswith(f"`{quoted}`", at):
                return quoted, at + len(quoted) + 2
        return "", at

    def _unknown(self, word: str) -> LinealError:
        names = list(self._places)
        near = nearest(word, names)
        hint = f"The nearest: {listed(near)}." if near else f"Its terms are {listed(names)}."
        return LinealError(f"The model has no term {listed([word])}. {hint}")

    def _form(self, node: ast.expr, names: list[str]) -> Floats:
        form = np.zeros(self._size)
        match node:
            case ast.Constant(value=float(number)):
                form[-1] = number
            case ast.Name(id=name):
                if (place := self._places[names[int(name[1:])]]) is not None:
                    form[place] = 1
            case ast.UnaryOp(op=sign, operand=operand):
                form = self._form(operand, names) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left=left, op=operator, right=right):
                form = _combined(self._form(left, names), operator, self._form(right, names))
            case _:
                raise SyntaxError
        return form


def _combined(left: Floats, operator: ast.operator, right: Floats) -> Floats:
    match operator:
        case ast.Add():
            return left + right
        case ast.Sub():
            return left - right
        case ast.Mult() if not left[:-1].any():
            return right * float(left[-1])
        case ast.Mult() if not right[:-1].any():
            return left * float(right[-1])
        case ast.Div() if not right[:-1].any():
            return left / float(right[-1])
    raise SyntaxError
