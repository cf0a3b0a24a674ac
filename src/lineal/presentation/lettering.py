"""Users' names on a figure: in fonts that have their characters, and short enough to fit."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from lineal.presentation.wording import escaped, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.text import Text

_FONT = "DejaVu Sans"  # comes with matplotlib
_LONGEST = 60


def with_installed_fonts(figure: Figure) -> Figure:
    """Make the figure ready to draw on this machine, spelling out what none of its fonts has."""
    texts = [text for text, _ in _names(figure)]
    families, lacking = _fonts_for({letter for text in texts for letter in text.get_text()})
    for text in texts:
        text.set_fontfamily(families)
    return fit_names(figure, lacking)


def fit_names(figure: Figure, lacking: Collection[str] = ()) -> Figure:
    """Shorten each name until it leaves room for the plot."""
    from matplotlib.textpath import text_to_path

    for text, room in _names(figure):
        name, font = text.get_text(), text.get_fontproperties()
        for length in range(_LONGEST, 4, -1):
            shown = "".join(escaped(c) if c in lacking else c for c in shortened(name, length))
            if text_to_path.get_text_width_height_descent(shown, font, False)[0] <= room:
                break
        text.set_text(shown)
    return figure


def _names(figure: Figure) -> Iterator[tuple[Text, float]]:
    """The texts that may hold a name, each with the length in points that it may take."""
    width, height = figure.get_size_inches() * 72
    for axes in figure.axes:
        yield axes.xaxis.label, 0.75 * width
        yield axes.yaxis.label, 0.7 * height
        yield from ((text, 0.45 * width) for text in axes.texts)
    for legend in filter(None, (*figure.legends, *(axes.get_legend() for axes in figure.axes))):
        yield from ((text, 0.39 * width) for text in legend.get_texts())


def _fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """The families that between them draw the characters, and the characters left over."""
    from matplotlib import font_manager

    regular = {
        font.name
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400)
        and "LastResort" not in font.name.replace(" ", "")  # it has every character, as a box
    }
    families: list[str] = []
    for family in [_FONT, *sorted(regular)]:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = font_manager.get_font(path)
        found = {letter for letter in characters if font.get_char_index(ord(letter))}
        if found or not families:
            families.append(family)
        characters = characters - found
        if not characters:
            break
    return families, characters
