"""A spreadsheet stores 58% as 0.58 and writes it to text as 58%, which is read as 58."""

from collections.abc import Mapping

import numpy as np

from lineal.arrays import Floats
from lineal.data.columns.cells import Cells
from lineal.data.columns.evidence import AllEvidence, Evidence, Form
from lineal.design.design import Design
from lineal.errors import LinealError, warn

_LARGEST_SHARE = 2


def share_columns(forms: Mapping[str, Form], findings: AllEvidence) -> tuple[str, ...]:
    """The training columns whose numbers are small enough to be shares of 1."""
    samples = ((name, findings[name].samples.get(form)) for name, form in forms.items())
    return tuple(name for name, sample in samples if sample is not None and _are_small(sample))


def _are_small(ordered: Floats) -> bool:
    return not len(ordered) or max(-ordered.item(0), ordered.item(-1)) <= _LARGEST_SHARE


def check_scale(name: str, cells: Cells, evidence: Evidence, design: Design) -> None:
    """Keep new data from being a hundred times off the training data."""
    trained, signed = design.kinds.get(name), "%" in evidence.symbols
    if trained == "number" and signed:
        text = f"Column {name!r} has percent signs, and the training data had none."
        if name in design.rules.shares:
            raise LinealError(
                f"{text} It had numbers such as 0.58, which may mean 58% or 0.58%. Write the new "
                "ones in the same way."
            )
        warn(f"{text} 58% is read as 58.")
    elif trained == "percent" and not signed:
        sizes = np.abs(cells.values(evidence.leaning("number") or "point").numbers)
        if 0 < np.nanmax(sizes, initial=0) <= 1:
            raise LinealError(
                f"The model was fitted on percentages in {name!r}, with 58% as 58, but "
                "here the column seems to hold shares of 1. Write them as text with a percent sign."
            )
