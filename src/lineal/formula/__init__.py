"""Formula text to terms. The text is parsed here and never run as Python."""

from lineal.formula.formula import Formula, parse
from lineal.formula.numeric import Numeric
from lineal.formula.poly import PolyBasis
from lineal.formula.terms import Category, Column, Part, Poly, Term, full_coding

__all__ = [
    "Category",
    "Column",
    "Formula",
    "Numeric",
    "Part",
    "Poly",
    "PolyBasis",
    "Term",
    "full_coding",
    "parse",
]
