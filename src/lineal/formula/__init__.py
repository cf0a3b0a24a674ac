"""Formula text to terms. The text is parsed here and never run as Python."""

from lineal.formula.formula import Formula, parse
from lineal.formula.numeric import Inputs, Numeric
from lineal.formula.parts import Basis, Bins, Category, Column, Function, Part
from lineal.formula.terms import Role, Term, full_coding

__all__ = [
    "Basis",
    "Bins",
    "Category",
    "Column",
    "Formula",
    "Function",
    "Inputs",
    "Numeric",
    "Part",
    "Role",
    "Term",
    "full_coding",
    "parse",
]
