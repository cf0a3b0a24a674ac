"""Numbers as people write them, under either decimal mark."""

import re
from functools import cache

import numpy as np
import polars as pl

from lineal.arrays import Booleans, Floats

_SIGNS = "$€£¥₹₩₽₺₪₫₱฿¢"
# Letters name a currency only across a space, since EUR100 may as well be a product.
CURRENCY_WORDS = (
    "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|Rs|kr|zł|Kč"
)
SYMBOL = f"[{_SIGNS}%]|{CURRENCY_WORDS}"

# Characters that only look different: minus signs, narrow spaces, apostrophes, wide digits.
_LOOK_ALIKES = {
    **dict.fromkeys("−–‒－", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f", " "),
    "’": "'",
    **dict(zip("０１２３４５６７８９．，％", "0123456789.,%", strict=True)),
}
FEW_TEXTS = 100  # for which a Python loop beats the overhead of a Polars call
_GROUPED_BY_POINT = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"


def read_numbers(texts: pl.Series) -> tuple[Floats, Floats]:
    """Trimmed texts as numbers with a decimal point and with a decimal comma; NaN where none."""
    point = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    comma = np.where(matches(texts, r"\."), np.nan, point)
    grouped = matches(texts, _GROUPED_BY_POINT)
    comma[grouped] = np.rint(1000 * point[grouped])
    rest = np.flatnonzero(np.isnan(point))
    if len(rest):
        written = texts[rest]
        if matches(written, r"[^\x00-\x7f]").any():
            written = written.str.replace_many(_LOOK_ALIKES)
        point[rest], comma[rest] = _formatted(written, "."), _formatted(written, ",")
    return point, comma


def matches(texts: pl.Series, pattern: str) -> Booleans:
    if len(texts) > FEW_TEXTS:
        return texts.str.contains(pattern).to_numpy()
    found = map(re.compile(pattern).search, texts.to_list())
    return np.fromiter(map(bool, found), bool, len(texts))


def _formatted(texts: pl.Series, decimal: str) -> Floats:
    values = np.full(len(texts), np.nan)
    fitting = np.flatnonzero(matches(texts, _grammar(decimal)))
    if len(fitting):
        texts = texts[fitting]
        ornaments = rf"[A-Z]{{1,2}}\$|(?:{CURRENCY_WORDS})\.?|[^0-9eE+{decimal}-]"
        digits = texts.str.replace_all(ornaments, "").str.strip_chars("+-")
        digits = digits.str.replace(",", ".", literal=True).replace("", "0")
        size = digits.cast(pl.Float64).to_numpy()
        values[fitting] = np.where(matches(texts, r"^[^0-9]*[-(]|-$"), 0.0 - size, size)
    return values


@cache
def _grammar(decimal: str) -> str:
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = [rf"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+" for gap in (other, " ", "'")]
    if decimal == ".":
        grouped.append(r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    size = (
        rf"(?:(?:{'|'.join(grouped)})(?:{mark}[0-9]*)?"
        rf"|(?:[0-9]+(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    )
    currency = rf"(?:(?:[A-Z]{{1,2}}\$|[{_SIGNS}]|Rs\.|(?:{CURRENCY_WORDS})\.? ) *)"
    unit = rf"(?: *[{_SIGNS}%]| +(?:{CURRENCY_WORDS})\.?)"
    amount = rf"(?:{currency}{size}|{size}{unit}?)"
    zero = rf"{currency}-|- *[{_SIGNS}]"  # A spreadsheet's accounting format shows 0 as $ -.
    return (
        rf"^(?:[-+]? *{amount}|{currency}[-+] *{size}|{amount} *-|{zero}"
        rf"|{currency}?\( *{amount} *\){unit}?)$"
    )
