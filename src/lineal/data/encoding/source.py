"""A table as a `Source`: passes repeat until all the rows confirm the decisions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import polars as pl

from lineal.arrays import Floats
from lineal.data.columns.conventions import Conventions
from lineal.data.encoding import learning
from lineal.data.encoding.blocks import Terms, encode
from lineal.data.encoding.design import TableDesign
from lineal.data.encoding.groups import group_column
from lineal.data.encoding.judge import Judge, check_weight_count
from lineal.data.encoding.passes import Outcome, Pass
from lineal.data.encoding.rows import RowReader, Rows
from lineal.data.encoding.tally import Tally
from lineal.data.readers.records import plain_or_text
from lineal.data.reading import Reading
from lineal.data.source import Census, Note, Roles
from lineal.data.table import Table
from lineal.errors import LinealError
from lineal.summary.block import Block, Label

Result = TypeVar("Result")


def table_source(
    table: Table, roles: Roles, reading: Reading, like: TableDesign | None = None
) -> TableSource:
    """Training rows. With `like`, that design's columns, types and learned state are kept."""
    return TableSource(table, Judge(table, roles, reading, like), training=True)


def read_new(
    design: TableDesign,
    table: Table,
    reading: Reading,
    target: bool = False,
    weights: str | Floats | None = None,
) -> TableSource:
    """New data for a trained design. Rows that lack a needed value are absent from its blocks."""
    return TableSource(table, Judge(table, Roles(weights=weights), reading, design, target), False)


class TableSource:
    def __init__(self, table: Table, judge: Judge, training: bool) -> None:
        self._table, self._judge, self._training = table, judge, training
        self._verdict = judge.first_verdict()
        self._reader = self._verdict.reader
        self._tally: Tally | None = None
        self._learned = not judge.learns
        # A trained design leaves nothing to decide about typed columns in memory.
        self._settled = not training and table.rows is not None and not self._parses_text()

    @property
    def design(self) -> TableDesign:
        return self._reader.design

    @property
    def census(self) -> Census:
        tally = self._tally or self._run(_nothing, _nothing)[1]
        dropped = tally.notes(self._judge.learns and self._reader.missing == "drop")
        notes = (*map(Note, self._table.notes), *self._verdict.notes, *dropped)
        return Census(tally.rows, tally.dropped, notes)

    @property
    def cells(self) -> int | None:
        rows = self._table.rows
        return None if rows is None else rows * len(self._reader.kinds)

    @property
    def stored_bytes(self) -> int:
        return self._table.stored_bytes

    @property
    def paths(self) -> tuple[str, ...]:
        return self._table.paths

    def reduce(
        self, work: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        self._learn()
        return self._run(partial(_on_block, work), merge)[0]

    def blocks(self) -> Iterator[Block]:
        self._learn()
        if not self._settled:
            self._run(_nothing, _nothing)
        start = 0
        for frame in self._table.frames(*self._request()):
            yield encode(self._reader, self._reader.cells(frame), start, frame.height)
            start += frame.height

    def encoder(self) -> Callable[[pl.DataFrame, int], Block]:
        """Encodes frames that the caller holds. The table is read first only to settle a doubt.

        A later cell that contradicts the first rows is refused, so it cannot be misread.
        """
        findings = self._verdict.findings
        if not self._settled and not self._judge.is_proven(self._verdict):
            self._run(_nothing, _nothing)
        reader, conventions = self._reader, self._verdict.conventions
        guessed = [
            name
            for name in reader.forms
            if not (self._settled or conventions.settled(findings[name], reader.kinds[name]))
        ]
        plain = self._request()[1] - {reader.sources[name] for name in guessed}
        return partial(_encode_unless_in_doubt, reader, conventions, guessed, plain)

    def group_frame(self, labels: Sequence[Label]) -> pl.DataFrame:
        """The group columns in their own types, one row for each label of `Block.groups`."""
        reader, findings = self._reader, self._verdict.findings
        rows = [(label,) if isinstance(label, str) else label for label in labels]
        return pl.DataFrame(
            group_column(name, [row[place] for row in rows], findings[name], reader.kinds[name])
            for place, name in enumerate(reader.groups)
        )

    def _parses_text(self) -> bool:
        findings = self._verdict.findings
        return any(pl.String in findings[name].dtypes for name in self._reader.forms)

    def _request(self) -> tuple[list[str], set[str]]:
        """The table's columns to read, and those of them that may come as plain numbers."""
        sources = self._reader.sources
        names = self._reader.kinds if self._settled else sources
        # Without any column, a frame could not tell its height.
        columns = list(dict.fromkeys(sources[name] for name in names)) or [self._table.columns[0]]
        return columns, {sources[name] for name in names if name in self._verdict.plain}

    def _learn(self) -> None:
        if self._learned:
            return
        if self._reader.missing == "indicator":
            sums = self._run(learning.column_sums, learning.merge_sums)[0]
            self._reader = replace(self._reader, design=learning.with_fills(self.design, sums))
        if self.design.orthogonal_polys:
            bases = self._run(learning.poly_bases, learning.merge_bases)[0]
            self._reader = replace(self._reader, design=replace(self.design, bases=bases))
        self._learned = True

    def _run(
        self,
        work: Callable[[RowReader, Rows], Result],
        merge: Callable[[Result, Result], Result],
    ) -> tuple[Result, Tally]:
        while True:
            earlier = self._verdict
            one = Pass(
                self._reader, work, merge, not self._settled, earlier.counted, earlier.capped
            )
            outcome = self._table.reduce(*self._request(), one, one.merge)
            if self._settled or self._confirm(outcome):
                break
        if outcome.done is None:
            raise outcome.failure or LinealError(f"{self._table.name} changed while it was read.")
        tally = outcome.done[1]
        check_weight_count(self._reader.weights, tally.rows)
        if self._training:
            tally.refuse_if_depleted(self._table.name, self.design.target)
        self._tally = tally
        return outcome.done

    def _confirm(self, outcome: Outcome[Result]) -> bool:
        """Decide again from all the rows, and tell whether the pass stands."""
        earlier = self._verdict
        self._verdict = verdict = self._judge.verdict(outcome.findings, earlier)
        self._reader = verdict.reader
        if (verdict.counted, verdict.plain) != (earlier.counted, earlier.plain):
            return False
        if verdict.refusal:
            raise LinealError(verdict.refusal)
        self._settled = True
        return verdict.reader.reads_like(earlier.reader)


def _on_block(work: Callable[[Block], Result], reader: RowReader, rows: Rows) -> Result:
    return work(Terms(reader, rows).block())


def _encode_unless_in_doubt(
    reader: RowReader,
    conventions: Conventions,
    guessed: Sequence[str],
    plain: set[str],
    frame: pl.DataFrame,
    start: int,
) -> Block:
    # As the reader would for a pass, which spares plain numbers the slower parsers.
    frame = frame.with_columns(plain_or_text(frame.get_column(name)) for name in plain)
    cells = reader.cells(frame)
    for name in guessed:
        if doubt := conventions.doubt(name, cells[name].evidence(False), reader.kinds[name]):
            raise LinealError(doubt)
    return encode(reader, cells, start, frame.height)


def _nothing(first: object, second: object) -> None:
    pass
