"""Plain text for terminals."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from lineal.presentation import content
from lineal.presentation.content import TextTable
from lineal.presentation.wording import cell, encodable, printable, shortened

if TYPE_CHECKING:
    import polars as pl

    from lineal.record.record import Record

_WIDTH = 100
_MOST_TERMS = 100
_LONGEST_TERM = 80


def model_text(model: Record) -> str:
    """The coefficients, the errors, the other statistics and the notes."""
    coefficients = content.coefficient_table(model, _MOST_TERMS)
    rows = [(shortened(term, _LONGEST_TERM), *figures) for term, *figures in coefficients.rows]
    sections = [
        f"{content.title(model)}\n{content.subtitle(model)}",
        _table_text(TextTable(coefficients.header, rows, footnotes=coefficients.footnotes)),
        _table_text(content.metric_table(model)),
        _side_by_side(content.statistics(model)),
    ]
    if model.notes:
        sections.append("\n".join(["Notes", *(_wrapped(note, "- ") for note in model.notes)]))
    return encodable("\n\n".join(filter(None, sections)))


def mapping_text(mapping: Mapping[str, Any]) -> str:
    """One name and figure a line. A nested mapping is indented under its name."""
    return _table_text(TextTable((), list(_mapping_rows(mapping, ""))))


def frame_text(frame: pl.DataFrame) -> str:
    """Every row of a frame, less the columns that are all null."""
    return _table_text(content.columns_table(frame.to_dict(as_series=False)))


def _mapping_rows(mapping: Mapping[str, Any], indent: str) -> Iterator[tuple[str, str]]:
    for name, value in mapping.items():
        label = indent + printable(name)
        if isinstance(value, Mapping):
            yield label, ""
            yield from _mapping_rows(value, indent + "  ")
        else:
            yield label, f"{value:,}" if type(value) is int else cell(name, value)


def _side_by_side(pairs: list[tuple[str, str]]) -> str:
    half = (len(pairs) + 1) // 2 if len(pairs) > 4 else len(pairs)
    rows = [
        (*left, "  ", *right)
        for left, right in zip_longest(pairs[:half], pairs[half:], fillvalue=("", ""))
    ]
    return _table_text(TextTable((), rows, frozenset({0, 3})))


def _table_text(table: TextTable) -> str:
    given = [table.header, *table.rows] if table.header else table.rows
    rows = [[encodable(text) for text in row] for row in given]
    widths = [max(map(shown_width, column)) for column in zip(*rows, strict=True)]
    gap = " " if sum(widths) + 2 * (len(widths) - 1) > _WIDTH else "  "
    lines = [
        gap.join(
            padded(text, width, index in table.text_columns)
            for index, (text, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    if table.header:
        lines.insert(1, gap.join("-" * width for width in widths))
    return "\n".join(lines + [_wrapped(footnote, "") for footnote in table.footnotes])


def padded(text: str, cells: int, left: bool) -> str:
    padding = " " * (cells - shown_width(text))
    return text + padding if left else padding + text


def shown_width(text: str) -> int:
    """The terminal cells that printable text takes."""
    if max(text, default="") < "\u0300":  # each Latin letter or sign takes one
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))


def _wrapped(text: str, bullet: str) -> str:
    return textwrap.fill(
        encodable(printable(text)),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,  # options such as --test-size stay whole
    )
