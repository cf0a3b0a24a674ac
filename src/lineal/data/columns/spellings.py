"""Labels that differ only in letter case, width or a final full stop, and whether they are one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

_WIDE = re.compile("[\u3000\uff00-\uffef]+")
_FINAL_STOP = re.compile(r"(?<=[^.\0])[.。](?=\0|$)")


@dataclass(frozen=True, slots=True)
class Spellings:
    joined: Mapping[str, str]  # each other spelling, and the level that it stands for
    apart: list[list[str]]  # the sets of levels whose case looks meant


def find_spellings(
    counts: Mapping[str, int], choice: str | None, trained: Collection[str] = ()
) -> Spellings:
    """`counts` has the rows of each label, and `choice` is the option `spellings`.

    A trained level keeps its name, and is never joined to another.
    """
    labels = list({*counts, *trained})
    joined: dict[str, str] = {}
    apart: list[list[str]] = []
    if choice == "keep" or not (groups := _alike(labels, folded)):
        return Spellings(joined, apart)
    all_meant = len(groups[0]) == len(labels) or _are_identifiers(labels)
    for group in groups:
        sets = [group]
        if choice is None and (all_meant or _case_looks_meant(group)):
            sets = _alike(group, _plain)
            if len(set(map(_plain, group))) > 1:
                apart.append(group)
        for spellings in sets:
            known = [label for label in spellings if label in trained]
            if len(known) < 2:
                level = known[0] if known else _commonest(spellings, counts)
                joined |= {label: level for label in spellings if label != level}
    return Spellings(joined, apart)


def _plain(text: str) -> str:
    if not text.isascii():
        text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return _FINAL_STOP.sub("", text) if "." in text or "。" in text else text


def folded(text: str) -> str:
    return _plain(text).casefold()


def _alike(labels: list[str], fold: Callable[[str], str]) -> list[list[str]]:
    """The sets of two or more labels that fold to the same text, sorted."""
    keys = fold("\0".join(labels)).split("\0")  # One call is much faster than one a label.
    if len(keys) != len(labels):
        keys = list(map(fold, labels))
    if len(set(keys)) == len(keys):
        return []
    sizes = Counter(keys)
    groups: dict[str, list[str]] = {}
    for key, label in zip(keys, labels, strict=True):
        if sizes[key] > 1:
            groups.setdefault(key, []).append(label)
    return sorted(map(sorted, groups.values()))


def _commonest(spellings: Iterable[str], counts: Mapping[str, int]) -> str:
    """Of equally common spellings, the tidiest: York before york, YORK and York."""

    def merit(label: str) -> tuple[int, bool, bool, str]:
        return counts[label], label == _plain(label), label.istitle(), label

    return max(spellings, key=merit)


def _has_mixed_case(label: str) -> bool:
    """Whether this is one word in a case that no habit of typing would give, such as xKqT."""
    return " " not in label and label not in (label.lower(), label.upper(), label.capitalize())


def _case_looks_meant(group: list[str]) -> bool:
    spellings = set(map(_plain, group))
    mixed = [label for label in spellings if _has_mixed_case(label)]
    is_code = any(len(label) == 2 or re.search("[0-9]", label) for label in mixed)
    return len(min(spellings)) == 1 or len(mixed) > 1 or is_code


def _are_identifiers(labels: list[str]) -> bool:
    mostly_mixed = sum(map(_has_mixed_case, labels)) > len(labels) / 2
    return mostly_mixed and len(set(map(len, labels))) == 1
