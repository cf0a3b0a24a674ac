"""How much each column, or each term of a formula, moves each prediction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.inference.predictor import Predictor
from lineal.record.record import Record
from lineal.summary.block import Block

BASELINE = "baseline"


@dataclass(frozen=True, slots=True)
class Explainer:
    """An owner moves a prediction by what its terms add to it, less their training average."""

    predictor: Predictor
    owners: tuple[str, ...]
    baseline: float  # the training rows' average prediction
    means: Floats  # of the terms
    number_owners: Integers  # for each numeric column of a block, its place among the owners
    factor_owners: Integers
    factor_means: Floats  # what each factor adds on average

    @staticmethod
    def of(record: Record) -> Explainer:
        predictor, layout, means = record.predictor, record.layout, record.profile.x_mean
        design = record.design
        # A sparse matrix may have a million columns, which are spared their slots.
        names = layout.owners if design.is_plain else [slot.owner for slot in design.slots]
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        factors = map(predictor.factor_terms, range(len(layout.levels)))
        return Explainer(
            predictor,
            tuple(places),
            float(predictor.base + (means - predictor.centre) @ predictor.coef),
            means,
            np.array([places[layout.owners[term]] for term in layout.numbers], np.intp),
            np.array([places[name] for name in layout.factor_names], np.intp),
            np.array([means[terms] @ predictor.coef[terms] for terms in factors]),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The baseline, and then the owners. One that has the baseline's name is quoted."""
        quoted = BASELINE
        while quoted in self.owners:
            quoted = f"`{quoted}`"
        return BASELINE, *(quoted if name == BASELINE else name for name in self.owners)

    def of_block(self, block: Block) -> Floats:
        """One row for each of `names`. An unseen level has its column's mean effect."""
        predictor, result = self.predictor, np.zeros((1 + len(self.owners), len(block)))
        result[0], moves = self.baseline, result[1:]
        numbers = zip(predictor.layout.numbers, self.number_owners, block.columns(), strict=False)
        for term, owner, column in numbers:
            moves[owner] += predictor.coef[term] * (column - self.means[term])
        for index, factor in enumerate(block.factors):
            effects = predictor.effects(index, predictor.terms_of(index, factor.labels))
            added = effects.take(factor.codes) * (1 if factor.values is None else factor.values)
            moves[self.factor_owners[index]] += added - self.factor_means[index]
        return result
