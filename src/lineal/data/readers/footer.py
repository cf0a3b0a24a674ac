"""What stands under a table: rows of totals, and remarks such as its source."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lineal.arrays import Floats
from lineal.data.columns.cells import cells_of
from lineal.data.columns.evidence import FORMS
from lineal.data.columns.missing import Absent
from lineal.data.readers.heading import Row, is_comment, is_figure, is_word, shown
from lineal.errors import counted

_LABEL = re.compile(
    r"(grand |overall )?(totals?|sum|average|mean)|total (général|general|geral)|totale|totaal"
    r"|totalt|gesamt(summe|ergebnis)?|insgesamt|summe|summa|suma|somme|razem|итого|всего|合[计計]",
    re.I,
)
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
        return bool(self.totals) and _adds_up(self.totals[0], frames)

    def notes(self, adds_up: bool) -> tuple[str, ...]:
        notes = []
        if self.totals and adds_up:
            rows = counted(len(self.totals), "row")
            notes.append(f"Skipped {rows} of totals at the end: {shown(self.totals[0])}.")
        elif self.totals and any(map(is_word, self.totals[0])):
            notes.append(
                f"Kept the row {shown(self.totals[0])} as data, since its figures are not the "
                "sums of the rows above. If it is a summary, remove it."
            )
        if self.remarks:
            rows = counted(len(self.remarks), "row")
            notes.append(f"Skipped {rows} under the table: {shown(self.remarks[0])}.")
        return tuple(notes)


def find_footer(rows: Sequence[Row], width: int) -> Footer:
    remarks_start = _remarks_start(rows, width)
    filled = [at for at in range(remarks_start) if any(rows[at]) and not is_comment(rows[at])]
    totals: list[int] = []
    while len(filled) > 2 and _is_labelled(rows[filled[-1]]):
        totals.insert(0, filled.pop())
    data = [rows[at] for at in filled]
    if not totals and len(data) > 3 and _stands_out(data[-1], data[:-1]):
        totals = filled[-1:]
    elif totals and any(map(_is_labelled, data[1:])):
        totals = []  # Other rows have the label too, so it is a level of a category.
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
        elif not any(above) or _is_labelled(above):
            start = at
    return start


def _is_prose(row: Row) -> bool:
    figures = sum(map(is_figure, row))
    return (
        is_word(row[0]) and 2 * figures < len(row) + (figures < 2) and bool(_PROSE.search(row[0]))
    )


def _is_labelled(row: Row) -> bool:
    words = [cell for cell in row if is_word(cell)]
    labelled = len(words) == 1 and _LABEL.fullmatch(words[0].rstrip(":"))
    return bool(labelled) and any(map(is_figure, row))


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


def _adds_up(total: Row, frames: Iterable[pl.DataFrame]) -> bool:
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
    return bool(summed.any() or averaged.any(axis=1).all())


def _numbers(series: pl.Series) -> Floats:
    """One row for each decimal mark, as the file's own is not known yet."""
    cells = cells_of(series, Absent())
    numbers = np.array([cells.values(form).numbers for form in FORMS["number"]])
    return np.where(np.isinf(numbers), np.nan, numbers)
