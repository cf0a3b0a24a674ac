"""What a model file holds for standard errors and intervals."""

from __future__ import annotations

from typing import Any

import numpy as np

from lineal.checking import typed
from lineal.inference.absorbed import AbsorbedUncertainty, WithinUncertainty
from lineal.inference.effects import EffectsUncertainty
from lineal.inference.uncertainty import Uncertainty
from lineal.record.saved_values import Document, read_floats, read_indices, read_number
from lineal.summary.block import REFERENCE, Layout


def write_uncertainty(known: Uncertainty, updatable: bool) -> dict[str, Any]:
    saved: dict[str, Any] = {
        "variance": known.variance,
        "residual_df": known.residual_df,
        "test_df": known.test_df,
        "shift": known.shift,
        "whitener": known.whitener,
        "meat_root": known.meat_root,
        "aliases": known.aliases,
        "absorbed": None,
    }
    if isinstance(known, WithinUncertainty):
        saved["absorbed"] = {
            "weights": known.weights,
            "centres": known.centres if updatable else None,
        }
    if isinstance(known, AbsorbedUncertainty):
        saved["absorbed"] |= {"factor": known.factors[0], "f": known.f, "df": known.f_df}
    elif isinstance(known, EffectsUncertainty):
        saved["absorbed"] |= {"within": known.within, "sets": known.sets}
    return saved


def read_uncertainty(saved: Document, layout: Layout) -> Uncertainty:
    factors, absorbed = layout.effects, saved["absorbed"]
    if absorbed is not None and not factors:
        factors = (int(read_indices([absorbed["factor"]], len(layout.levels))[0]),)
    own = [term for k in factors for term in layout.levels[k].values() if term != REFERENCE]
    terms, rank = np.delete(np.arange(len(layout.terms)), own), len(saved["whitener"][0])
    aliases = saved["aliases"]
    known = Uncertainty(
        terms,
        read_floats(saved["shift"], len(terms) + 1),
        read_floats(saved["whitener"], len(terms) + 1, rank),
        float(read_floats(saved["variance"], gaps=True)),
        typed(saved["residual_df"], int),
        typed(saved["test_df"], int),
        None if saved["meat_root"] is None else read_floats(saved["meat_root"], rank, rank),
        None
        if aliases is None
        else read_floats(aliases, len(terms), len(aliases[0]) if aliases else 0),
    )
    if not factors:
        return known
    centres = absorbed["centres"]
    fields: dict[str, Any] = vars(known) | {
        "factors": factors,
        "first_term": min(own),
        "weights": read_floats(absorbed["weights"], len(own) + 2, gaps=True),
        "centres": None if centres is None else read_floats(centres, len(own) + 2, len(terms) + 1),
    }
    if not layout.effects:
        f = float(read_floats(absorbed["f"], gaps=True))
        return AbsorbedUncertainty(**fields, f=f, f_df=typed(absorbed["df"], int))
    sizes = tuple(len(layout.levels[factor]) for factor in factors)
    sets = absorbed["sets"]
    sets = None if sets is None else read_floats(sets, len(sets), len(own))
    return EffectsUncertainty(
        **fields, sizes=sizes, within=read_number(absorbed["within"]), sets=sets
    )
