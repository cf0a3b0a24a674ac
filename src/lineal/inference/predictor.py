"""A fitted plane applied to rows, or to a summary of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lineal import threads
from lineal.arrays import Booleans, Floats, Integers, Numbers
from lineal.errors import LinealError, listed, option
from lineal.solvers.solution import Solution
from lineal.summary.block import REFERENCE, Block, Factor, Label, Layout, NotFinite
from lineal.summary.block import UNSEEN as UNSEEN
from lineal.summary.equations import Profile
from lineal.summary.summary import Summary

_PIECE_CELLS = 65_536
_HARMLESS_OFFSET = 1e3  # costs three digits of sixteen


@dataclass(frozen=True)
class Predictor:
    layout: Layout
    coef: Floats
    centre: Floats
    base: float
    shares: Floats
    spread: Floats
    # For each pair of absorbed effects whose levels fall into sets that no row links, a row over
    # all the effects' levels. It holds the number of a level's set for one effect, minus that
    # number for the other, and else 0. The data decide a prediction if its levels' sum is 0.
    sets: Floats | None = None

    @staticmethod
    def of(solution: Solution, profile: Profile) -> Predictor:
        return Predictor(
            profile.layout,
            solution.coef,
            solution.centre,
            solution.base,
            profile.shares,
            profile.x_spread,
        )

    def terms_of(self, factor: int, labels: Sequence[Label]) -> Integers:
        return self.layout.terms_of(factor, labels)

    def effects(self, factor: int, terms: Integers) -> Floats:
        """The coefficient of each term. An unseen level gets the factor's mean effect."""
        effects = self._padded_coef[terms]
        if UNSEEN in terms:
            own = self.factor_terms(factor)
            effects[terms == UNSEEN] = self.shares[own] @ self.coef[own]
        return effects

    @cached_property
    def _padded_coef(self) -> Floats:
        """With two more entries, which the indices UNSEEN and REFERENCE reach."""
        return np.concatenate([self.coef, [np.nan, 0.0]])

    def factor_terms(self, factor: int) -> Integers:
        terms = np.fromiter(self.layout.levels[factor].values(), np.intp)
        return np.extract(terms != REFERENCE, terms)

    def predict(self, block: Block, unseen: str = "average") -> Floats:
        """A value for each of the block's rows. `unseen` is "error", "average" or "missing"."""
        result = self._numeric_part(block)
        if not block.factors:
            return result
        terms, any_unseen = self._level_terms(block)
        averaged = any_unseen and unseen == "average"
        for index, (factor, own) in enumerate(zip(block.factors, terms, strict=True)):
            effects = self.effects(index, own) if averaged else self._padded_coef[own]
            if any_unseen and unseen == "error":
                self._refuse_unseen(index, factor, own == UNSEEN)
            by_row = effects.take(factor.codes)
            result += by_row if factor.values is None else by_row * factor.values
        if self.sets is not None and unseen != "average":
            unlinked = self._unlinked_rows(block, terms)
            if unseen == "error" and unlinked.any():
                self._refuse_unlinked(block, int(unlinked.argmax()))
            result[unlinked] = np.nan
        return result

    def unseen_rows(self, block: Block) -> Booleans:
        terms, any_unseen = self._level_terms(block)
        rows = self._unlinked_rows(block, terms)
        if any_unseen:
            for factor, own in zip(block.factors, terms, strict=True):
                rows |= (own == UNSEEN)[factor.codes]
        return rows

    def _unlinked_rows(self, block: Block, terms: Sequence[Integers]) -> Booleans:
        """The rows that take their absorbed levels from different sets."""
        if self.sets is None:
            return np.zeros(len(block), bool)
        total, first = np.zeros((len(self.sets), len(block))), len(self.layout.shown_terms)
        for index in self.layout.effects:
            own = self.sets.take(terms[index] - first, axis=1, mode="clip")
            total += own[:, block.factors[index].codes]
        return np.asarray(total.any(axis=0))

    def _level_terms(self, block: Block) -> tuple[list[Integers], bool]:
        """The terms of each factor's labels, and whether any is unseen."""
        terms = [self.layout.terms_of(k, factor.labels) for k, factor in enumerate(block.factors)]
        return terms, bool(terms) and UNSEEN in np.concatenate(terms)

    def squared_distance(self, other: Predictor, summary: Summary) -> float:
        """The weighted sum of squared differences of two planes, on summarised rows."""
        ours, theirs = self._residual(summary), other._residual(summary)
        return summary.squared_norm(*map(np.subtract, ours, theirs))

    def _residual(self, summary: Summary) -> list[Floats]:
        """The residual as a combination of the summary's columns, then of its levels."""
        slopes, centre, base = self._numeric_plane
        offset = (summary.shift[-1] - base) - (summary.shift[1:-1] - centre) @ slopes
        effects = [
            self.effects(index, self.terms_of(index, labels))
            for index, labels in enumerate(summary.labels)
        ]
        return [np.concatenate([[offset], -slopes, [1.0]]), -np.concatenate([[], *effects])]

    @cached_property
    def _numeric_plane(self) -> tuple[Floats, Floats, float]:
        """Slopes, centre and base over the numeric columns, with every indicator at zero."""
        numbers, of_levels = np.asarray(self.layout.numbers, np.intp), np.ones(len(self.coef), bool)
        of_levels[numbers] = False
        base = self.base - float((self.centre * self.coef)[of_levels].sum())
        return self.coef[numbers], self.centre[numbers], base

    @cached_property
    def _plane_for_rows(self) -> tuple[Floats, Floats | None, float]:
        """The same, with no centre unless subtracting it, which costs a pass, saves digits."""
        slopes, centre, base = self._numeric_plane
        if np.abs(centre * slopes).sum() > _HARMLESS_OFFSET * (self.spread @ abs(self.coef)):
            return slopes, centre, base
        return slopes, None, base - float(centre @ slopes)

    def _numeric_part(self, block: Block) -> Floats:
        result, width = np.empty(len(block)), len(self._plane_for_rows[0])
        work = partial(self._fill, block.numbers, result)
        list(threads.ordered_map(work, threads.shares(len(result), 8 * width)))
        return result

    @np.errstate(all="ignore")
    def _fill(self, numbers: Numbers | tuple[Floats, ...], result: Floats, share: slice) -> None:
        """Work through a share of the rows, in pieces that stay in the cache."""
        slopes, centre, base = self._plane_for_rows
        rows = _PIECE_CELLS // (2 if isinstance(numbers, tuple) else len(slopes) + 1) + 1
        for start in range(share.start, share.stop, rows):
            part = slice(start, min(start + rows, share.stop))
            out = result[part]
            if isinstance(numbers, tuple):
                _sum_columns([column[part] for column in numbers], slopes, centre, out)
            else:
                matrix = numbers[part] if centre is None else numbers[part] - centre
                np.dot(matrix.astype(np.float64, copy=False), slopes, out=out)
            out += base
            if not math.isfinite(np.add.reduce(out)):
                raise NotFinite

    def _refuse_unseen(self, index: int, factor: Factor, unseen: Booleans) -> None:
        present = np.unique(factor.codes[unseen[factor.codes]])
        if len(present):
            labels = (factor.labels[code] for code in present.tolist())
            names = [label if isinstance(label, str) else ":".join(label) for label in labels]
            raise LinealError(
                f"{listed([self.layout.factor_names[index]])} has {listed(names)}, which the model "
                f"did not see in training. Use {option('unseen', 'average')} for the column's mean "
                f"effect, or {option('unseen', 'missing')} for no prediction."
            )

    def _refuse_unlinked(self, block: Block, row: int) -> None:
        factors = ((index, block.factors[index]) for index in self.layout.effects)
        terms = [self.terms_of(index, [own.labels[own.codes[row]]])[0] for index, own in factors]
        raise LinealError(
            f"No training rows link {listed(self.layout.terms[term] for term in terms)}, so the "
            f"data do not decide the sum of their effects. Use {option('unseen', 'average')} to "
            f"predict all the same, or {option('unseen', 'missing')} for no prediction."
        )


def _sum_columns(columns: list[Floats], slopes: Floats, centre: Floats | None, out: Floats) -> None:
    if not columns:
        out[:] = 0
    term = np.empty(len(out))
    for index, (values, slope) in enumerate(zip(columns, slopes.tolist(), strict=True)):
        if centre is not None:
            values = np.subtract(values, centre[index], out=term)
        if index:
            out += np.multiply(values, slope, out=term)
        else:
            np.multiply(values, slope, out=out)
