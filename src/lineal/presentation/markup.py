"""Tables and notes as HTML, shared by the notebook and the page. All text is escaped here."""

from collections.abc import Sequence
from html import escape

from lineal.presentation.content import TextTable
from lineal.presentation.wording import printable

_HEADINGS = {
    "ci_high": "95% high",
    "ci_low": "95% low",
    "cooks_distance": "Cook's D",
    "f": "F",
    "p_value": "p",
    "standardized": "standardised",
    "std_error": "std. error",
    "sum_sq": "sum of squares",
    "vif": "VIF",
}

# Colours are inherited or translucent, to suit light and dark themes alike.
STYLE = """
.lineal .scroll { overflow-x: auto; margin-bottom: 10px; }
.lineal table { margin: 0; border-collapse: collapse; table-layout: auto; color: inherit;
  font-variant-numeric: tabular-nums; }
.lineal th, .lineal td { padding: 5px 10px; border-bottom: 1px solid #8883; text-align: right;
  white-space: nowrap; }
.lineal thead th { border-bottom: 2px solid #8886; font-weight: 600; }
.lineal .text { min-width: 7em; max-width: 26em; text-align: left; white-space: pre-wrap;
  overflow-wrap: anywhere; }
.lineal .aside { margin: 4px 0 12px; font-size: 0.88em; opacity: 0.75; overflow-wrap: anywhere; }
.lineal .notes { margin: 8px 0; overflow-wrap: anywhere; }
.lineal .notes li { margin: 4px 0; }
"""


def element(tag: str, text: str, style: str = "") -> str:
    """An element that holds text and nothing else."""
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{escape(printable(text))}</{tag}>"


def table_html(table: TextTable) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        parts = (
            element(tag, text, "text" if index in table.text_columns else "")
            for index, text in enumerate(cells)
        )
        # A long term may then wrap where it reads best. No tag above holds these characters.
        breakable = "".join(parts).replace("[", "<wbr>[").replace(":", ":<wbr>")
        return f"<tr>{breakable}</tr>\n"

    header = [_HEADINGS.get(name, name) for name in table.header]
    head = f"<thead>{row(header, 'th')}</thead>" if header else ""
    body = "".join(row(cells, "td") for cells in table.rows)
    footnotes = "".join(element("p", footnote, "aside") for footnote in table.footnotes)
    return f'<div class="scroll"><table>{head}<tbody>{body}</tbody></table></div>{footnotes}'


def notes_html(notes: Sequence[str]) -> str:
    items = "".join(element("li", note) for note in notes)
    return f'<ul class="notes">{items}</ul>' if notes else ""
