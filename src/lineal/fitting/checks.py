"""A pass that checks the residuals of least squares, and says what they show."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

from lineal.data.source import Source
from lineal.errors import option
from lineal.fitting.exact import ExactFit
from lineal.fitting.precision import usual_backend
from lineal.inference.residuals import Residuals, chi_squared_test
from lineal.inference.rows import RowModel, full_leverage_notes
from lineal.notes import Findings, Note
from lineal.solvers.exact import residual_and_rank
from lineal.summary.absorbed import compact_equations
from lineal.summary.equations import means_and_variances
from lineal.summary.summary import Backend, summarise

_UNEVEN_P = 1e-3
_UNEVEN_SHARE = 0.01  # of the squared residuals' variance, so that many rows alone raise no note


def residual_checks(source: Source, model: RowModel, fit: ExactFit, classical: bool) -> Findings:
    backend = Backend.PRECISE if fit.summary.precise else usual_backend(source)
    work = partial(Residuals.of, partial(summarise, backend=backend))
    seen = model.reduce(source, work, Residuals.merge)
    residual, rank = residual_and_rank(compact_equations(seen.squares, fit.layout), True)
    # Koenker's form of Breusch-Pagan: rows × the R² of the squared residuals on the terms.
    total = means_and_variances(seen.squares)[1][-1] * seen.squares.weight
    share, df = max(1 - float(residual / total), 0) if total > 1e-20 else math.nan, rank - 1
    uneven = chi_squared_test(seen.squares.weight * share if df else math.nan, df)
    stats = {
        "breusch_pagan": uneven,
        "durbin_watson": seen.durbin_watson(),
        "jarque_bera": seen.jarque_bera(),
    }
    notes = list(_influence(seen))
    if classical and uneven["p_value"] < _UNEVEN_P and share > _UNEVEN_SHARE:
        notes.append(
            Note(
                "The errors have uneven variance (Breusch-Pagan test), so the standard errors "
                f"may mislead. {option('covariance', 'HC3')} allows for that."
            )
        )
    return Findings(stats, notes + full_leverage_notes(seen.full_leverage))


def _influence(seen: Residuals) -> Iterator[Note]:
    if seen.influential:
        rows = [str(position + 1) for _, position in seen.influential]
        which = f"Row {rows[0]} drives" if len(rows) == 1 else f"Rows {', '.join(rows)} drive"
        yield Note(
            f"{which} the fit (counting from 1; Cook's distance up to "
            f"{seen.influential[0][0]:.3g}). Check for errors there."
        )
