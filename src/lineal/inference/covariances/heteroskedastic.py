"""HC0 to HC3: errors that allow each row a variance of its own."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.arrays import Floats
from lineal.data.source import Source
from lineal.errors import option
from lineal.inference.covariances.base import Covariance, Meat
from lineal.inference.effects import EffectsUncertainty, require_leverage
from lineal.inference.rows import FULL_LEVERAGE, RowModel, full_leverage_notes
from lineal.keywords import Options
from lineal.notes import Findings
from lineal.summary.block import Block

_LEVERAGE_POWER = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


@dataclass(frozen=True)
class Heteroskedastic(Covariance):
    chosen_by = "covariance"

    name: str

    @staticmethod
    def of(options: Options) -> Covariance | None:
        asked = options.given.get("covariance") in _LEVERAGE_POWER
        return Heteroskedastic(options.take("covariance")) if asked else None

    def meat(self, source: Source, model: RowModel) -> Meat:
        known, power = model.known, _LEVERAGE_POWER[self.name]
        if power:
            require_leverage(known, option("covariance", self.name))
        elif isinstance(known, EffectsUncertainty):
            model = replace(model, uncertainty=replace(known, links=None))  # which saves much work
        matrix, alone = model.reduce(source, partial(_sums, power), _add_pairs)
        if self.name == "HC1":
            matrix *= 1 + known.rank / known.residual_df
        return Meat(matrix, known.residual_df, Findings(notes=full_leverage_notes(alone)))


def _sums(power: int, model: RowModel, block: Block) -> tuple[Floats, int]:
    """The meat of some rows, and how many have leverage 1. Their zero residuals add nothing."""
    leverage, coordinates = model.leverage(block)
    alone = leverage >= FULL_LEVERAGE
    size = model.residual(block)
    if block.weights is not None:
        size *= np.sqrt(block.weights) if model.frequency else block.weights
    if power:
        room = np.where(alone, math.inf, 1 - leverage)
        size /= room if power == 2 else np.sqrt(room)
    coordinates *= size[:, None]
    return coordinates.T @ coordinates, int(np.count_nonzero(alone))


def _add_pairs(first: tuple[Floats, int], second: tuple[Floats, int]) -> tuple[Floats, int]:
    return first[0] + second[0], first[1] + second[1]
