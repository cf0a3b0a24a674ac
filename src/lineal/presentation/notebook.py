"""Figures that a notebook shows without any set-up.

Jupyter learns to draw matplotlib's own figures only once pyplot has started. lineal never starts
it, so these classes give Jupyter the picture themselves.
"""

import base64
from html import escape

from matplotlib.figure import Figure

from lineal.presentation.canvas import drawing, figure_bytes


class NotebookFigure(Figure):
    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _png(self), {"width": _shown_width(self)}


class Figures(dict[str, Figure]):
    """Figures by name. A notebook shows them all."""

    def _repr_html_(self) -> str:
        return "".join(
            f'<img alt="{escape(name)}" title="{escape(name)}" width="{_shown_width(figure)}" '
            f'src="data:image/png;base64,{base64.b64encode(_png(figure)).decode()}">'
            for name, figure in self.items()
        )


def _png(figure: Figure) -> bytes:
    with drawing():
        return figure_bytes(figure, "png")


def _shown_width(figure: Figure) -> int:
    """In pixels of the page. The picture has more, so that it is sharp on a dense screen."""
    return round(figure.get_figwidth() * figure.dpi)
