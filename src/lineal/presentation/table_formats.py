"""A comparison of models as text, Markdown, HTML or LaTeX. Each format escapes every cell."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterable, Mapping

from lineal.presentation.side_by_side import Entry, ModelTable, Row
from lineal.presentation.text import padded, shown_width
from lineal.presentation.wording import printable

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]|~$^]")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After a row's end, a bracket or a star would be read as an argument of `\\`.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": r"\textsuperscript{2}",
    }
)
_MINUS = re.compile(r"^-(?=\d)")


def _rows(table: ModelTable) -> list[Row]:
    return [table.header, *(row for section in table.sections for row in section)]


def _aligner(table: ModelTable, show: Callable[[Entry], str]) -> Callable[[Row], list[str]]:
    """A function that shows a row's cells, each padded to the width of its column."""
    columns = zip(*_rows(table), strict=True)
    widths = [max(3, *(shown_width(show(entry)) for entry in column)) for column in columns]
    return lambda row: [padded(show(row[at]), own, left=not at) for at, own in enumerate(widths)]


def _lines(*groups: Iterable[str]) -> str:
    return "\n".join(line for group in groups for line in group)


def as_text(table: ModelTable) -> str:
    room = max(1, *(entry.stars for row in _rows(table) for entry in row))

    def shown(entry: Entry) -> str:  # stars and closing brackets hang past the last digits
        hanging = ("*" * entry.stars).ljust(room - entry.text.endswith(")"))
        return printable(entry.text) + hanging

    cells = _aligner(table, shown)
    rule = "-" * shown_width("  ".join(cells(table.header)))
    first, *others = table.sections
    sections = [[table.header, *first], *others]
    blocks = ([*("  ".join(cells(row)).rstrip() for row in own), rule] for own in sections)
    return _lines(*blocks, filter(None, [table.footnote]))


def as_markdown(table: ModelTable) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", html.escape(printable(text), quote=False))

    cells = _aligner(table, lambda entry: escaped(entry.text + "*" * entry.stars))
    header, *body = map(cells, _rows(table))
    dashes = ["-" * (shown_width(text) - 1) for text in header]
    rule = [f":{dashes[0]}", *(f"{own}:" for own in dashes[1:])]
    lines = (f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return _lines(lines, ["", escaped(table.footnote)] if table.footnote else [])


def as_html(table: ModelTable) -> str:
    def shown(entry: Entry) -> str:
        stars = f"<sup>{'*' * entry.stars}</sup>" if entry.stars else ""
        return html.escape(printable(entry.text)) + stars

    def line(row: Row, tag: str = "td") -> str:
        cells = "".join(f'<{tag} style="text-align: right">{shown(own)}</{tag}>' for own in row[1:])
        return f'<tr><th style="text-align: left">{shown(row[0])}</th>{cells}</tr>'

    note = f'<td colspan="{len(table.header)}">{html.escape(table.footnote)}</td>'
    return _lines(
        ["<table>", f"<thead>{line(table.header, 'th')}</thead>"],
        *(["<tbody>", *map(line, section), "</tbody>"] for section in table.sections),
        [f"<tfoot><tr>{note}</tr></tfoot>"] if table.footnote else [],
        ["</table>"],
    )


def as_latex(table: ModelTable) -> str:
    """It needs no package."""

    def shown(entry: Entry) -> str:
        text = printable(entry.text).translate(_LATEX_SIGNS).replace("--", "-{}-")
        return _MINUS.sub("$-$", text) + (f"$^{{{'*' * entry.stars}}}$" if entry.stars else "")

    cells, count = _aligner(table, shown), len(table.header)
    first, *others = table.sections
    sections = [[table.header, *first], *others]
    blocks = ([*(" & ".join(cells(row)) + r" \\" for row in own), r"\hline"] for own in sections)
    footnote = re.sub(r"\*+", r"$^{\g<0>}$", table.footnote).replace("<", "$<$")
    return _lines(
        [rf"\begin{{tabular}}{{l{'c' * (count - 1)}}}", r"\hline"],
        *blocks,
        [rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {footnote}}} \\"] if footnote else [],
        [r"\end{tabular}"],
    )


FORMATS: Mapping[str, Callable[[ModelTable], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "html": as_html,
    "latex": as_latex,
}
