"""`lineal.table`"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Literal

from lineal.api.model import Model
from lineal.errors import LinealError, check_choice, option
from lineal.names import names_of
from lineal.presentation.side_by_side import Style, comparison
from lineal.presentation.table_formats import FORMATS

_USUAL_STARS = (0.1, 0.05, 0.01)
_MOST_DIGITS = 15


def table(
    models: Model | Iterable[Model] | Mapping[str, Model],
    format: Literal["text", "markdown", "html", "latex"] = "text",
    *,
    stars: bool | Sequence[float] = False,
    digits: int = 4,
    terms: str | Sequence[str] = (),
) -> str:
    """Set models side by side, with each standard error beneath its estimate.

    The keys of a mapping head the columns. `stars=True` marks p-values under 0.1, 0.05 and 0.01,
    and a list gives other levels. `terms` chooses the rows, in order, by term or by column.
    """
    check_choice("format", format, FORMATS)
    if not (isinstance(digits, Integral) and 1 <= digits <= _MOST_DIGITS):
        raise LinealError(f"{option('digits')} must be a whole number from 1 to {_MOST_DIGITS}.")
    if not isinstance(models, Mapping):
        each = models if isinstance(models, Iterable) else [models]
        models = {f"({place})": model for place, model in enumerate(each, 1)}
    if not models or not all(isinstance(model, Model) for model in models.values()):
        raise LinealError("A table needs one or more models, from `lineal.fit` or `lineal.load`.")
    records = {str(name): model.record for name, model in models.items()}
    return FORMATS[format](comparison(records, Style(_thresholds(stars), digits, names_of(terms))))


def _thresholds(stars: bool | Sequence[float] | None) -> Sequence[float]:
    if stars is None or isinstance(stars, bool):
        return _USUAL_STARS if stars else ()
    levels = list(stars) if isinstance(stars, Iterable) else [stars]
    if not all(isinstance(level, Real) and 0 < level < 1 for level in levels):
        raise LinealError(f"{option('stars')} takes True, or levels such as [0.05, 0.01].")
    return sorted(set(levels))
