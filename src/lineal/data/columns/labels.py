"""From a cell's text to the level that it stands for.

Nothing here needs Polars, so that one row, or a SQL expression, follows the same rules as a table.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable
from typing import Literal, TypeAlias

from lineal.data.columns.spellings import find_spellings
from lineal.design.levels import as_number
from lineal.design.rules import ColumnRules
from lineal.summary.block import MISSING

Stored: TypeAlias = Literal["boolean", "number", "text"]

BLANKS = "\0\t\n\v\f\r\x1a \x85\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_WHOLE = re.compile(r"(-?[0-9]+)[.,]00?")
_NEVER_WORDS = (
    {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "null", "(null)", r"\n"}
    | {"#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
    | {"#spill!", "#calc!", "#error!"}
    # What Excel writes for #N/A and #VALUE! in other languages.
    | {"#nv", "#n/d", "#n/b", "#н/д", "#wert!", "#valeur!", "#valor!", "#¡valor!", "#valore!"}
)
# What is missing among words. Here the case counts, since Na is sodium and Nan is a name.
WORDS = frozenset({*_NEVER_WORDS, *map(str.upper, _NEVER_WORDS), "NaN", "N/a", "NaT", MISSING})
# What is missing among numbers, dates, times and booleans, in lower case.
SPELLINGS = frozenset(
    {*_NEVER_WORDS, MISSING, "", "-nan", "+nan", "nat", "none", "nil", "missing", "0000-00-00"}
    | {"?", ":", ".", "..", "...", "…", "-", "--", "---", "–", "—"}
)
# The pairs of words that plainly mean 1 and 0, in lower case.
YES_AND_NO = (
    {"yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0},
    {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0},
)


def tidied(text: str) -> str:
    text = unicodedata.normalize("NFC", text.strip(BLANKS))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text.replace("\xa0", " ").replace("\u202f", " ") or MISSING


def missing_words(name: str, rules: ColumnRules) -> frozenset[str]:
    if rules.format_1:
        return frozenset([MISSING])
    return WORDS - {"NA"} if name in rules.codes else WORDS


def trained_names(
    unseen: Collection[str], trained: Collection[str], stored: Stored, rules: ColumnRules
) -> dict[str, str]:
    """For each unseen label that can stand for exactly one trained level, that level."""
    names = {}
    if rules.missing_level:  # Some tools read None as null. No two such words are one level.
        words = _matches(unseen, trained, lambda label: label.lower() in SPELLINGS or None)
        names = {label: level for label, level in words.items() if MISSING in (label, level)}
    if stored == "boolean":
        names |= _matches(unseen, trained, str.lower)
    elif stored == "number":
        names |= _matches(unseen, trained, as_number)
    else:  # A spreadsheet saves 007 as 7.
        stripped = [label for label in unseen if label == _without_zeros(label)]
        names |= _matches(stripped, trained, _without_zeros)
        joined = find_spellings(dict.fromkeys(unseen, 1), rules.spellings, trained).joined
        names |= {label: level for label, level in joined.items() if level in trained}
    return names


def _without_zeros(label: str) -> str | None:
    return (label.lstrip("0") or "0") if label.isdecimal() else None


def _matches(
    unseen: Collection[str], trained: Collection[str], key: Callable[[str], Hashable]
) -> dict[str, str]:
    """Pair labels with the only trained level of the same key. A key of None pairs nothing."""
    keys = {label: found for label in unseen if (found := key(label)) is not None}
    if not keys:
        return {}
    levels: dict[Hashable, list[str]] = {}
    for level in trained:
        levels.setdefault(key(level), []).append(level)
    return {label: levels[own][0] for label, own in keys.items() if len(levels.get(own, ())) == 1}
