"""Several targets read in one pass, and each one's own source made from what that pass found.

The shared source has the first of them as its target, and the others among its features.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from lineal.data.cached import Cached
from lineal.data.encoding.decisions import Decider
from lineal.data.encoding.remarks import notes_of_codes
from lineal.data.encoding.source import TableSource
from lineal.data.reading import Reading
from lineal.data.source import Census, Origin, Roles, Source
from lineal.design.design import Design, bare
from lineal.summary.block import Block

Result = TypeVar("Result")


class SharedRows:
    """`everyone` are all the targets of the call, of which `names` may share these rows."""

    def __init__(
        self,
        table: TableSource,
        names: Sequence[str],
        everyone: Sequence[str],
        roles: Roles,
        reading: Reading,
    ) -> None:
        self.table, self.names, self._everyone = table, names, everyone
        self._roles, self._reading = roles, reading
        self.is_kept = table.origin.is_small
        # A table can be too wide to count as small, and yet be small for each target's checks.
        in_memory = table.origin.cells is not None
        self.source: Source = Cached(table) if self.is_kept or in_memory else table

    def teams(self) -> list[list[str]]:
        """After a pass: the targets, split among those that may have the same rows."""
        design, findings = self.table.design, self.table._decisions.findings
        teams: dict[int | str, list[str]] = {}
        for name in self.names:
            plain = design.kinds.get(name) == "number" and name not in design.categorical
            read = name == self.names[0] or name in design.features
            teams.setdefault(findings[name].missing if plain and read else name, []).append(name)
        # As many gaps each are the same gaps only if no other row was dropped, filled or skipped.
        gaps, weighted = next(iter(teams)), self.table.origin.roles.weights is not None
        alike = gaps == self.table.census.dropped_rows and not (design.flagged or weighted)
        if len(teams) == 1 and gaps and not alike:
            return [[name] for name in self.names]
        return list(teams.values())

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each target's place in `Block.columns`."""
        slots = [slot for slot in self.table.design.slots if not slot.categories]
        places = {slot.owner: place for place, slot in enumerate(slots) if not slot.pieces[0].flag}
        return {name: places.get(name, len(slots)) for name in self.names}

    @cached_property
    def features(self) -> list[int]:
        """The places of the other columns."""
        return sorted(set(range(self.columns[self.names[0]])).difference(self.columns.values()))

    def sources(self) -> Iterator[OneTarget]:
        """Deciding how to read a target costs more than its fit, so alike ones share that too."""
        decisions, in_memory = self.table._decisions, self.table.origin.cells is not None
        models: dict[Any, OneTarget] = {}
        for name in self.names:
            evidence = decisions.findings[name]
            codes = notes_of_codes({name: decisions.reader.forms[name]}, decisions.findings)
            alike = in_memory and not (evidence.is_written or evidence.missing or codes)
            if alike and (like := models.get(evidence.dtypes)):
                design = _renamed(like.design, name)
                origin = replace(like.origin, roles=self._roles_of(name))
                yield OneTarget(self, name, design, origin, like.census)
                continue
            own = self.follower(name)
            source = OneTarget(self, name, own.design, own.origin, own.census)
            models[evidence.dtypes if alike else name] = source
            yield source

    def follower(self, name: str) -> TableSource:
        return _Follower(self.table, self._roles_of(name), self._reading)

    def _roles_of(self, name: str) -> Roles:
        others = [other for other in self._everyone if other != name]
        exclude = (*self._roles.exclude, *others)
        return replace(
            self.table.origin.roles, target=name, features=self._roles.features, exclude=exclude
        )


class _Follower(TableSource):
    """A source of some of the leader's columns and all of its rows, which needs no first pass."""

    def __init__(self, leader: TableSource, roles: Roles, reading: Reading) -> None:
        super().__init__(leader._table, Decider(leader._table, roles, reading, None, training=True))
        self.weights_column, tally, learned = leader.weights_column, leader._tally, leader.design
        assert tally is not None
        findings = _only(leader._decisions.findings, self._reader.sources)
        self._decisions = self._decider.decide(findings, self._decisions)
        self._settle()
        design = self._decisions.reader.design
        design = replace(
            design,
            fills=_only(learned.fills, design.features),
            flagged=learned.flagged,
            means=_only(learned.means, design.features),
        )
        self._reader = replace(self._decisions.reader, design=design)
        gaps = _only(tally.gaps, findings)
        if missing := findings[design.target].missing:
            gaps[design.target] = missing
        self._tally = replace(tally, gaps=gaps)
        self._learned, self._needs_means = True, False


@dataclass(frozen=True)
class OneTarget(Source):
    """Later passes take the shared blocks if those were kept, or else read only its columns."""

    shared: SharedRows
    name: str
    _design: Design
    _origin: Origin
    _census: Census

    @property
    def design(self) -> Design:
        return self._design

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def census(self) -> Census:
        return self._census

    @cached_property
    def _alone(self) -> Source:
        own = self.shared.follower(self.name)
        return Cached(own) if self.origin.is_small else own

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if not self.shared.is_kept:
            return self._alone.reduce(work, merge)
        places = self.shared.features, self.shared.columns[self.name]
        return self.shared.source.reduce(partial(_on_own_columns, work, *places), merge)

    def blocks(self) -> Iterator[Block]:
        return self._alone.blocks()


def _on_own_columns(
    work: Callable[[Block], Result], features: Sequence[int], target: int, block: Block
) -> Result:
    columns = block.columns()
    numbers = tuple(columns[place] for place in features)
    return work(replace(block, numbers=numbers, targets=columns[target][:, None]))


def _renamed(design: Design, target: str) -> Design:
    def rename(name: str) -> str:
        return target if name == design.target else name

    kinds = {rename(name): kind for name, kind in design.kinds.items()}
    single = frozenset(map(rename, design.single))
    return replace(design, response=bare(target), kinds=kinds, single=single)


def _only(values: Mapping[str, Result], names: Any) -> dict[str, Result]:
    return {name: value for name, value in values.items() if name in names}
