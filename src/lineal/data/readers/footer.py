"""Rows of a table that are not data: totals at either end, and remarks such as its source."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.columns.cells import cells_of
from lineal.data.columns.evidence import FORMS
from lineal.data.columns.missing import Absent
from lineal.data.readers.looks import Row, is_comment, is_figure, is_word, shown
from lineal.errors import counted, option

TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|average|mean)|totals? .+|all|overall|totale|totaal|totalt"
    r"|gesamt(summe|ergebnis)?|insgesamt|summe|summa|suma|somme|razem|итого|всего|[合总總][计計]|합계",
    re.I,
)
_SUBTOTAL = re.compile(r"(.+ )?(sub-?|sous-)?total:?|zwischensumme:?|小[计計]", re.I)
_AVERAGE = re.compile(r"average|mean", re.I)
_PROSE = re.compile(r"\S \S|:")
_CLOSING = re.compile(r"```|\x1a|\(\d+ rows?( affected)?\)|[-+]{3,}\+")
_ROUNDING = 0.005  # A sheet shows fewer digits than it adds up.


@dataclass(frozen=True, slots=True)
class Footer:
    """Places among a table's last rows. Totals come before remarks, and either may be absent."""

    start: int
    remarks_start: int
    totals: Sequence[Row]  # rows that look like totals, which `adds_up` then checks
    remarks: Sequence[Row]

    def adds_up(self, frames: Iterable[pl.DataFrame]) -> bool:
        return bool(self.totals) and adds_up(self.totals[0], frames)

    def notes(self, summed: bool) -> tuple[str, ...]:
        notes = []
        if self.totals and summed:
            rows = counted(len(self.totals), "row")
            notes.append(f"Skipped {rows} of totals at the end: {shown(self.totals[0])}.")
        elif self.totals and any(map(is_word, self.totals[0])):
            notes.append(
                f"Kept the row {shown(self.totals[0])} as data, since its figures are not the "
                "sums of the rows above. If it is a summary, leave it out with "
                f"{option('skip_lines')}."
            )
        if self.remarks:
            rows = counted(len(self.remarks), "row")
            notes.append(f"Skipped {rows} under the table: {shown(self.remarks[0])}.")
        return tuple(notes)


def find_footer(rows: Sequence[Row], width: int) -> Footer:
    remarks_start = _remarks_start(rows, width)
    filled = [at for at in range(remarks_start) if any(rows[at]) and not is_comment(rows[at])]
    totals: list[int] = []
    while len(filled) > 2 and (label := total_label(rows[filled[-1]])):
        first = 0 if _AVERAGE.search(label) else 1  # The first row may be the same total.
        if any(label in rows[at] for at in filled[first:-1]):
            break  # Other rows have the label too, so it is a level of a category.
        totals.insert(0, filled.pop())
    data = [rows[at] for at in filled]
    if not totals and len(data) > 3 and _stands_out(data[-1], data[:-1]):
        totals = filled[-1:]
    return Footer(
        totals[0] if totals else remarks_start,
        remarks_start,
        [rows[at] for at in totals],
        [row for row in rows[remarks_start:] if any(row) and not is_comment(row)],
    )


def _remarks_start(rows: Sequence[Row], width: int) -> int:
    """Prose counts as a remark only where something sets it apart from the data."""
    start = len(rows)
    for at in range(len(rows) - 1, 0, -1):
        row, above = rows[at], rows[at - 1]
        if not any(row):
            continue
        alone = not any(row[1:])
        if alone and _CLOSING.fullmatch(row[0]):
            start = at
        elif width == 1 or not _is_prose(row) or (len(row) == width and not alone):
            break
        elif not any(above) or total_label(above):
            start = at
    return start


def _is_prose(row: Row) -> bool:
    figures = sum(map(is_figure, row))
    return (
        is_word(row[0]) and 2 * figures < len(row) + (figures < 2) and bool(_PROSE.search(row[0]))
    )


def total_label(row: Row) -> str | None:
    """A word such as Total, if it is the first word in a row of figures."""
    word = next(filter(is_word, row), "")
    return word if TOTAL.fullmatch(word.rstrip(":")) and any(map(is_figure, row)) else None


def starts_with_total(rows: Sequence[Row]) -> bool:
    """Whether the first of the data's rows looks like a total, which `adds_up` then checks."""
    if len(rows) < 3 or not (label := total_label(rows[0])):
        return False
    return label not in map(total_label, list(filter(any, rows))[1:-1])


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


def top_total_note(row: Row) -> str:
    return f"Skipped 1 row of totals at the top: {shown(row)}."


def _stands_out(row: Row, above: Sequence[Row]) -> bool:
    """Whether a row has no label, and only figures that are longer than those above them."""
    places = [place for place, cell in enumerate(row) if cell]
    if not 1 < len(places) < len(row) or any(map(is_word, row)):
        return False
    lengths = [
        (_whole_length(row[place]), _whole_length(other[place]))
        for other in above[1:]
        for place in places
        if place < len(other)
    ]
    return 2 * sum(own > other for own, other in lengths) > len(lengths)


def _whole_length(figure: str) -> int:
    return len(re.sub(r"[.,]\d*$", "", figure))


def adds_up(total: Row, frames: Iterable[pl.DataFrame]) -> bool:
    """Whether the row sums up these frames: in one column if it has a label, otherwise in all."""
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
    if not any(map(is_word, total)):
        return bool(summed.all())
    averaged = np.isclose(stated * counts, sums, 2 * _ROUNDING, 0) & (terms > 1)
    may_be_sum = not _AVERAGE.search(total_label(total) or "")
    return bool((may_be_sum and summed.any()) or averaged.any(axis=1).all())


def _numbers(series: pl.Series) -> Floats:
    """One row for each decimal mark, as the file's own is not known yet."""
    cells = cells_of(series, Absent())
    numbers = np.array([cells.values(form).numbers for form in FORMS["number"]])
    return np.where(np.isinf(numbers), np.nan, numbers)
