"""A model's plots as matplotlib figures, which pyplot does not know of."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from lineal.data.atomic import PathLike, atomic_output
from lineal.data.source import Source
from lineal.errors import LinealError, listed
from lineal.presentation import canvas, fit_plots, loss_plots, row_plots
from lineal.presentation.digest import Digest, digest_rows
from lineal.presentation.lettering import with_installed_fonts
from lineal.presentation.wording import printable
from lineal.record.tables import frame_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lineal.record.record import Record

_PICTURE_KINDS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")


def model_figures(model: Record, source: Source) -> dict[str, Figure]:
    """The plots that apply to the model, by name. It reads the data once."""
    canvas.require_matplotlib()
    from lineal.presentation.notebook import Figures

    digest = digest_rows(model, source)
    with canvas.drawing():
        figures = draw_all(model, digest)
        return Figures({name: with_installed_fonts(figure) for name, figure in figures.items()})


def draw_all(model: Record, digest: Digest) -> dict[str, Figure]:
    """Call it inside `canvas.drawing`."""
    target = printable(model.design.target)
    figures = {"coefficients": fit_plots.coefficients(model)} if model.layout.shown_terms else {}
    figures["actual_predicted"] = row_plots.actual_predicted(digest, target)
    figures["residuals"] = row_plots.residuals(digest, target)
    figures["qq"] = row_plots.qq(digest)
    if "leverage" in digest.figures:
        figures["leverage"] = row_plots.leverage(digest)
    if model.solution.losses is not None:
        figures["losses"] = loss_plots.one_descent(model)
    path = None if model.solution.path is None else frame_of(model.solution.path)
    if path is not None and path.height > 1 and path["nonzero"].sum():
        figures["path"] = fit_plots.coefficient_path(model, path)
        figures["cv"] = fit_plots.cross_validation(model, path)
    return figures


def loss_figure(models: Mapping[str, Record]) -> Figure:
    """The loss curves of models fitted on the same rows, against the least-squares optimum."""
    with canvas.drawing():
        return with_installed_fonts(loss_plots.several_descents(models))


def picture_kind(path: PathLike) -> str:
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in _PICTURE_KINDS:
        endings = listed(f".{kind}" for kind in _PICTURE_KINDS)
        raise LinealError(f"Cannot write {os.fspath(path)!r}: a plot's name ends in {endings}.")
    return kind


def save_figure(figure: Figure, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write the figure whole or not at all, in the format that the name's ending gives."""
    kind = picture_kind(path)
    with canvas.drawing(), atomic_output(path, inputs) as file:
        file.write(canvas.figure_bytes(figure, kind))
