"""What the residuals of least squares say, in plain words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import accumulate

from lineal.errors import option
from lineal.inference.residuals import Residuals
from lineal.inference.rows import full_leverage_notes
from lineal.notes import Note

_UNEVEN_P = 1e-3
_UNEVEN_SHARE = 0.01  # of the squared residuals' variance, so that many rows alone raise no note
_SERIAL = 0.4  # a correlation of neighbours that can make standard errors a third too small
_SERIAL_Z = 3.3  # and that chance gives once in a thousand tables
_DOMINANT_SHARE = 0.3  # of the squared error


def residual_notes(
    seen: Residuals, uneven_p: float, uneven_share: float, covariance: str
) -> list[Note]:
    outliers = list(_outliers(seen))
    serial = [] if covariance in ("cluster", "HAC") else list(_serial_correlation(seen))
    notes = [*outliers, *_influence(seen), *serial]
    uneven = uneven_p < _UNEVEN_P and uneven_share > _UNEVEN_SHARE
    # The errors that allow for serial correlation allow for uneven variance too.
    if uneven and covariance == "classical" and not serial:
        notes.append(
            Note(
                "The errors have uneven variance (Breusch-Pagan test), so the standard errors "
                f"may mislead. {option('covariance', 'HC3')} allows for that."
            )
        )
    return notes + full_leverage_notes(seen.full_leverage)


def _serial_correlation(seen: Residuals) -> Iterator[Note]:
    statistic = seen.durbin_watson()
    if 1 - statistic / 2 > max(_SERIAL, _SERIAL_Z / math.sqrt(seen.powers[0])):
        yield Note(
            f"Neighbouring rows have similar errors (serial correlation; Durbin-Watson "
            f"{statistic:.2f}), so the standard errors may be far too small. If the rows are in "
            f"time order, use {option('covariance', 'HAC')} with {option('time')}, and fit "
            f"differences of series that wander. If they come in groups, use {option('cluster')}."
        )


def _outliers(seen: Residuals) -> Iterator[Note]:
    """Judge the largest errors against the other rows alone, or they would hide each other."""
    count, total = float(seen.powers[0]), float(seen.powers[2])
    far = 2.5 + math.sqrt(2 * math.log(count))  # in standard deviations; beyond any normal error
    largest = seen.largest[: max(1, int(count) // 8)] if count >= 10 else []
    totals = list(accumulate(square for square, _ in largest))
    for number in range(len(largest), 0, -1):
        own = totals[number - 1]
        spread = max(total - own, 0) / (count - number)
        if own > _DOMINANT_SHARE * total and largest[number - 1][0] > far**2 * spread:
            rows = _rows(sorted(position for _, position in largest[:number]))
            yield Note(
                f"{rows} {'lies' if number == 1 else 'lie'} far from the fit (counting from 1), "
                f"with {own / total:.0%} of the squared error. Check for errors there. "
                f"{option('loss', 'huber')} and {option('loss', 'mae')} resist such rows."
            )
            return


def _influence(seen: Residuals) -> Iterator[Note]:
    if seen.influential:
        rows = _rows([position for _, position in seen.influential])
        yield Note(
            f"{rows} {'drives' if len(seen.influential) == 1 else 'drive'} the fit (counting from "
            f"1; Cook's distance up to {seen.influential[0][0]:.3g}). Check for errors there."
        )


def _rows(positions: list[int]) -> str:
    numbers = ", ".join(str(position + 1) for position in positions)
    return f"Row {numbers}" if len(positions) == 1 else f"Rows {numbers}"
