"""Recognising a row that sums up other rows, by its label or its size, and checking its sums."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.columns.cells import cells_of
from lineal.data.columns.evidence import FORMS
from lineal.data.columns.missing import Absent
from lineal.data.readers.looks import Row, is_figure, is_word

_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|average|mean)|totals? .+|all|overall|totale|totaal|totalt"
    r"|gesamt(summe|ergebnis)?|insgesamt|summe|summa|suma|somme|razem|итого|всего|[合总總][计計]|합계",
    re.I,
)
AVERAGE = re.compile(r"average|mean", re.I)
_SUBTOTAL = re.compile(r"(.+ )?(sub-?|sous-)?total:?|zwischensumme:?|小[计計]", re.I)
_DECIMALS_AND_MARKS = re.compile(r"(\.\d*|,\d{1,2})\D*$|\D")
_ROUNDING = 0.005  # A sheet shows fewer digits than it adds up.


def total_label(row: Row) -> str | None:
    """A word that calls this row of figures a total or a subtotal, if it is the first word."""
    word = next(filter(is_word, row), "")
    is_label = _TOTAL.fullmatch(word.rstrip(":")) or _SUBTOTAL.fullmatch(word)
    return word if is_label and any(map(is_figure, row)) else None


def stands_out(row: Row, others: Sequence[Row]) -> bool:
    """Whether half of a row's figures are over twice any in their column, as those of a sum are."""
    sizes = {place: _size(cell) for place, cell in enumerate(row) if is_figure(cell)}
    large = sum(
        all(size > 2 * _size(other[place]) for other in others if place < len(other))
        for place, size in sizes.items()
    )
    return len(others) > 2 and 2 * large >= len(sizes) > 0


def _size(cell: str) -> float:
    """Roughly the whole part of a figure. The file's decimal mark is not known yet."""
    return float(_DECIMALS_AND_MARKS.sub("", cell[:40]) or 0)


def find_subtotals(rows: Sequence[Row]) -> list[int]:
    """The places of rows among the data that add up the group of rows above them."""
    figures = [at for at, row in enumerate(rows) if any(map(is_figure, row))]
    places = [at for at in figures if any(map(_SUBTOTAL.fullmatch, rows[at]))]
    if not places or all(at < places[0] or at in places or total_label(rows[at]) for at in figures):
        return []
    for start, end in list(pairwise([-1, *places]))[:2]:
        group = [row for row in rows[start + 1 : end] if len(row) == len(rows[end])]
        if not group or not adds_up(rows[end], [pl.DataFrame(group, orient="row")]):
            return []
    return places


def adds_up(total: Row, frames: Iterable[pl.DataFrame]) -> bool:
    """Whether the row sums up these frames.

    One column is enough if the row is called a total, since the others may hold rates. Any other
    row must add up in most of its columns, and in two at least.
    """
    places = [place for place, cell in enumerate(total) if is_figure(cell)]
    sums, counts, terms = np.zeros((3, len(places), len(FORMS["number"])))
    for frame in frames:
        if places[-1] >= frame.width:
            return False
        for at, place in enumerate(places):
            numbers = _numbers(frame.to_series(place))
            sums[at] += np.nansum(numbers, axis=1)
            counts[at] += np.count_nonzero(~np.isnan(numbers), axis=1)
            terms[at] += np.count_nonzero(np.abs(numbers) > 0, axis=1)
    stated = _numbers(pl.Series([total[place] for place in places])).T
    summed = (np.isclose(stated, sums, _ROUNDING, 0) & (terms > 1)).any(axis=1)
    if not (label := total_label(total)):
        return bool(summed.sum() > max(1, len(places) / 2))
    averaged = np.isclose(stated * counts, sums, 2 * _ROUNDING, 0) & (terms > 1)
    may_be_sum = not AVERAGE.search(label)
    return bool((may_be_sum and summed.any()) or averaged.any(axis=1).all())


def _numbers(series: pl.Series) -> Floats:
    """One row for each decimal mark, as the file's own is not known yet."""
    cells = cells_of(series, Absent())
    numbers = np.array([cells.values(form).numbers for form in FORMS["number"]])
    return np.where(np.isinf(numbers), np.nan, numbers)
