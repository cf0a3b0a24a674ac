"""Numbers and users' names as they are shown, whatever the medium."""

import math
import sys
import unicodedata
from numbers import Integral, Real

UNDEFINED = "-"
_DIGITS = {"std_error": 4, "leverage": 3, "cooks_distance": 3, "gap": 2, "seconds": 3}

# Controls, formatting characters (the bidirectional ones among them), surrogates, line breaks.
_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian, Indic scripts and emoji
_NOT_XML = "\ufffe\uffff"


def printable(text: str) -> str:
    """Spell out the characters that could move, recolour or reorder what a reader sees."""
    if text.isprintable():
        return text
    return "".join(escaped(character) if _hides(character) else character for character in text)


def encodable(text: str) -> str:
    """Spell out the characters that standard output's encoding lacks, so that printing works."""
    if text.isascii():
        return text
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not "²".encode(encoding, "ignore"):
        text = text.replace("R²", "R2")
    return text.encode(encoding, "backslashreplace").decode(encoding)


def escaped(character: str) -> str:
    return ascii(character)[1:-1]


def _hides(character: str) -> bool:
    invisible = unicodedata.category(character) in _INVISIBLE and character not in _JOINERS
    return invisible or character in _NOT_XML


def shortened(name: str, most: int) -> str:
    """A printable name of at most `most` characters. Both ends stay: levels differ at the end."""
    name = printable(name)
    if len(name) <= most:
        return name
    head = (most - 3) // 2
    return f"{name[:head]}...{name[head + 3 - most :]}"


def is_defined(value: object) -> bool:
    return value is not None and value == value


def number(value: float | None, digits: int = 6) -> str:
    """At least `digits` significant digits, with an exponent only for the very large or small."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:z,.{digits}g}"


def share(value: float | None) -> str:
    """A figure such as R², with the decimals needed to tell it from a perfect 1."""
    if value is None or not abs(value) < 1e4:
        return number(value, 4)
    decimals = 4 if value >= 1 else max(4, 1 - math.floor(math.log10(1 - value)))
    return f"{value:z.{decimals if decimals <= 14 else 4}f}"


def p_value(value: float | None) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    return "<0.0001" if value < 0.0001 else f"{value:.4f}"


def cell(name: str, value: object) -> str:
    """Any value, in the form that suits the column or key of that name."""
    if not is_defined(value):
        return UNDEFINED
    if isinstance(value, Integral) or not isinstance(value, Real):
        return printable(str(value))  # whole numbers may be years or codes: no separators
    figure = float(value)
    if name.endswith("p_value"):
        return p_value(figure)
    if name.endswith(("r2", "explained_variance")):
        return share(figure)
    if name == "standardized" and abs(figure) < 1e4:
        return f"{figure:z.3f}"
    if name in ("t", "f", "vif"):
        return f"{figure:z,.2f}" if abs(figure) < 1e5 else f"{figure:.2e}"
    return number(figure, _DIGITS.get(name, 6))
