"""Layouts that could be read in two ways. Each stops with the option for either reading."""

import re
from collections.abc import Sequence
from itertools import chain, takewhile

from lineal.data.readers.footer import find_footer
from lineal.data.readers.grid import MOST_HEADER_ROWS, YEAR
from lineal.data.readers.looks import (
    Row,
    Sample,
    filled_length,
    is_comment,
    is_figure,
    is_word,
    skip_or_keep,
)
from lineal.data.readers.totals import find_subtotals
from lineal.errors import LinealError, option

PROPERTY = re.compile(
    r"(units?|min(imum)?|max(imum)?|type|label|description|format|scale|precision|resolution"
    r"|lat(itude)?|lon(g|gitude)?|elevation|altitude|einheit|unité|unidad)\W*",
    re.I,
)


def ask_about_properties(sample: Sample, top: int, first_data: int) -> None:
    """Stop at rows of figures that may describe the columns, such as `Latitude, 51.2, 48.1`."""
    labels = [row[0] if row else "" for row in sample.rows[first_data:]]
    words = list(takewhile(is_word, labels[:MOST_HEADER_ROWS]))
    below = list(filter(None, labels[len(words) :]))
    known = list(takewhile(PROPERTY.fullmatch, words))
    if len(below) > len(words) and not any(map(is_word, below)):
        doubtful = words if known or len(words) > 1 else []
    else:
        doubtful = known if len(known) > 1 else []
    if doubtful and all(labels.count(label) == 1 for label in doubtful):
        first, last = sample.lines[first_data], sample.lines[first_data + len(doubtful)] - 1
        lines = f"{first}-{last}" if last > first else first
        ways = skip_or_keep(sample.rows[first_data], lines, sample.lines[top])
        raise LinealError(
            f"{sample.name}, line {first:,} may describe the columns or be data: {ways}"
        )


def ask_about_subtotals(sample: Sample, top: int, first_data: int) -> None:
    if places := [first_data + at for at in find_subtotals(sample.rows[first_data:])]:
        lines = ",".join(str(sample.lines[at]) for at in places[:10]) + ",…" * (len(places) > 10)
        line = sample.lines[places[0]]
        ways = skip_or_keep(sample.rows[places[0]], lines, sample.lines[top])
        raise LinealError(f"{sample.name}, line {line:,} adds up the rows above it: {ways}")


def ask_about_other_tables(sample: Sample, top: int, first_data: int) -> None:
    """Stop if another table stands above this one, or under it."""
    rows = sample.rows
    # Over one column of figures, a few rows above the table are rather a list of settings.
    above = (
        at
        for at in range(top)
        if _heads_table(rows[at:top], 2, 2) or _heads_table(rows[at:top], 5, 1)
    )
    end = find_footer(rows, sample.width)[0]
    after_gaps = (at for at in range(first_data + 1, end) if filled_length(rows[at - 1]) < 2)
    below = (
        at
        for at in after_gaps
        if _heads_table(rows[at:], 2, 1) or is_new_header(rows[top], rows[first_data], rows[at])
    )
    if (other := next(chain(above, below), None)) is None:
        return
    first, second = sorted([top, other])
    gap = next((at for at in range(second, first, -1) if filled_length(rows[at - 1]) > 1), second)
    raise LinealError(
        f"{sample.name} holds more than one table: one starts on line {sample.lines[first]:,} and "
        f"another on line {sample.lines[second]:,}. Read the first with "
        f"{option('skip_lines', f'{sample.lines[gap]}-')}, or the second with "
        f"{option('header_line', sample.lines[second])}."
    )


def starts_another_table() -> str:
    """The end of a refusal that names the line, for a table far below the first."""
    return (
        f" starts another table. Leave out the lines from there on with {option('skip_lines')}, "
        f"or read that table with {option('header_line')}."
    )


def is_new_header(header: Row, data: Row, row: Row) -> bool:
    """Whether a row starts as the header does, or has names wherever the data has figures."""
    if len(row) != len(data) or filled_length(row) < 2 or not is_word(row[0]):
        return False
    over_figures = [(own, cell) for own, cell in zip(row, data, strict=True) if is_figure(cell)]
    names = [is_word(own) or (YEAR.fullmatch(own) and len(cell) != 4) for own, cell in over_figures]
    return bool(names) and (row[0] == header[0] != data[0] or all(names))


def _heads_table(rows: Sequence[Row], height: int, columns: int) -> bool:
    """Whether the first row is all names, with a block of figures this large under them."""
    names, body = rows[0][: filled_length(rows[0])], rows[1 : 1 + height]
    if (
        len(names) < 2
        or len(body) < height
        or is_comment(names)
        or not all(map(is_word, names[1:]))
    ):
        return False
    if any(len(row) != len(rows[0]) or filled_length(row) > len(names) for row in body):
        return False
    over_figures = sum(all(is_figure(row[place]) for row in body) for place in range(len(names)))
    return not is_figure(names[0]) and over_figures >= columns
