"""The ANOVA table: one F test for each column or formula term."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from lineal.arrays import Floats
from lineal.errors import LinealError, option
from lineal.inference.distributions import f_p_value
from lineal.inference.hypotheses import JointTest
from lineal.record.record import Record
from lineal.record.tables import estimates_of, frame_of, is_least_squares
from lineal.record.term_grid import Family, TermGrid

if TYPE_CHECKING:
    import polars as pl


def joint_tests(record: Record, kind: int = 2) -> pl.DataFrame:
    if isinstance(kind, bool) or kind not in (1, 2, 3):
        raise LinealError(f"{option('type')} must be 1, 2 or 3, not {kind!r}.")
    table = _Table(record)
    if kind == 1:
        tests = table.sequential()
    else:
        test = table.given_all_that_lack_it if kind == 2 else table.averaged_over_levels
        tests = [test(owner) for owner in table.members]
    sum_sq = [test.sum_sq if test.df and is_least_squares(record) else math.nan for test in tests]
    return frame_of(
        {
            "term": np.array(list(table.members), str),
            "df": np.array([test.df for test in tests], np.int64),
            "sum_sq": np.array(sum_sq, np.float64),
            "f": np.array([test.f for test in tests], np.float64),
            "p_value": np.array([test.p_value for test in tests], np.float64),
        }
    )


class _Table:
    """An owner is a column or formula term, and its members are the terms that it expands to."""

    def __init__(self, record: Record) -> None:
        self.estimates, self.grid = estimates_of(record, "A joint test"), TermGrid(record)
        self.members: dict[str, list[int]] = defaultdict(list)
        self.families: dict[str, list[Family]] = defaultdict(list)
        for family in self.grid.families:
            if family.terms:
                self.members[family.owner] += family.terms.values()
                self.families[family.owner].append(family)

    def sequential(self) -> list[JointTest]:
        """Type I: each owner given those before it."""
        owners = list(self.members)
        # A very large category has no columns, so only the owners after it can be taken out.
        start = max((at + 1 for at, own in enumerate(owners) if not self._covers([own])), default=0)
        groups = [self._rows([owner]) for owner in reversed(owners[start:])]
        later = self.estimates.tests(groups)[::-1] if groups else []
        earlier = [self._without_columns(owner, owner == owners[-1]) for owner in owners[:start]]
        return earlier + later

    def given_all_that_lack_it(self, owner: str) -> JointTest:
        """Type II: the owner given all others but those that contain it."""
        containers = self._containers(owner)
        if not self._covers([owner, *containers]):
            return self._without_columns(owner, not containers)
        groups = [self._rows(containers), self._rows([owner])]
        return self.estimates.tests(groups, self._lent_directions({owner, *containers}))[1]

    def averaged_over_levels(self, owner: str) -> JointTest:
        """Type III: the owner given all others, with effects that sum to zero over the levels."""
        containers = self._containers(owner)
        if not self._covers([owner, *containers]):
            return self._without_columns(owner, not containers)
        for family in self.families[owner]:
            if self.grid.has_empty_cells(family, {}):
                raise LinealError(
                    f"Some combinations of levels in {owner!r} have no rows, so the averages "
                    f"that {option('type', 3)} compares are not estimable. Use {option('type', 2)}."
                )
        rows = np.array([row for own in self.families[owner] for row in self._effects(own)])
        return self.estimates.tests([rows])[0]

    def _effects(self, family: Family) -> Iterator[Floats]:
        """Differences among the family's levels, averaged over the levels of other categories."""
        choices = []
        for name in family.names:
            first, *others = self.grid.levels[name]
            if name in family.compared:
                choices.append([{level: 1.0, first: -1.0} for level in others])
            else:
                choices.append([{level: 1.0} for level in (first, *others)])
        sharing = [own for own in self.grid.alike(family) if family.compared <= set(own.names)]
        for chosen in product(*choices):
            weights = dict(zip(family.names, chosen, strict=True))
            yield self.grid.row(dict.fromkeys(sharing, 1.0), weights)[self.estimates.places]

    def _lent_directions(self, dropped: Collection[str]) -> Floats | None:
        """What the owners that stay would span for themselves if the dropped ones were absent.

        In `a:x + b:x`, the second term lacks b's reference level because the first spans x. A
        model without the first must keep x, or the test would depend on that reference.
        """
        lent = []
        for family in (family for owner in dropped for family in self.families[owner]):
            staying = [own for own in self.grid.alike(family) if own.owner not in dropped]
            for shared in {frozenset(own.names) & {*family.names} for own in staying}:
                if family.compared <= shared:
                    cells = family.terms_by_levels(shared)
                    lent += [self.estimates.unit_rows(terms).sum(axis=0) for terms in cells]
        return np.array(lent).T if lent else None

    def _containers(self, owner: str) -> list[str]:
        parts = self._parts
        return [own for own in self._products if parts[owner] < parts[own]]

    @cached_property
    def _parts(self) -> dict[str, set[str]]:
        return {
            owner: {piece.part.name for piece in (*family.numbers, *family.categories)}
            for owner, (family, *_) in self.families.items()
        }

    @cached_property
    def _products(self) -> list[str]:
        return [owner for owner, parts in self._parts.items() if len(parts) > 1]

    def _rows(self, owners: Sequence[str]) -> Floats:
        return self.estimates.unit_rows([term for owner in owners for term in self.members[owner]])

    def _covers(self, owners: Sequence[str]) -> bool:
        return all(self.estimates.covered[1:][self.members[owner]].all() for owner in owners)

    def _without_columns(self, owner: str, given_all: bool) -> JointTest:
        """For a very large category, a model holds only the test given all the other terms."""
        known = self.estimates.known
        df, f = known.wald_f(np.array(self.members[owner]), self.estimates.solution.coef)
        f = f if given_all else math.nan
        return JointTest(df, f * df * known.variance, f, f_p_value(f, df, known.test_df))
