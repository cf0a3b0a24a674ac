"""A table as a `Source`: passes repeat until all the rows confirm the decisions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

import polars as pl

from lineal import threads
from lineal.data.columns.conventions import Conventions
from lineal.data.encoding import learning, means
from lineal.data.encoding.blocks import Terms, encode
from lineal.data.encoding.counts import RowCounts
from lineal.data.encoding.decisions import Decider, check_weight_count
from lineal.data.encoding.groups import group_column
from lineal.data.encoding.passes import Merge, Outcome, Pass, Work
from lineal.data.encoding.rows import RowReader
from lineal.data.encoding.usable import UsableRows
from lineal.data.readers.records import plain_or_text
from lineal.data.reading import Reading
from lineal.data.source import Census, Origin, Roles, Selection, Source, WorkInPlace, merge_each
from lineal.data.table import Table
from lineal.design.design import Design
from lineal.errors import LinealError
from lineal.notes import Note
from lineal.summary.block import Block, Label

Result = TypeVar("Result")

_FEW_CELLS = 1_000_000  # up to which threads cost more than they save


def table_source(
    table: Table, roles: Roles, reading: Reading, like: Design | None = None
) -> TableSource:
    """Training rows. With `like`, that design's columns, types and learned state are kept."""
    return TableSource(table, Decider(table, roles, reading, like, training=True))


def read_new(
    design: Design,
    table: Table,
    reading: Reading,
    target: bool = False,
    roles: Roles | None = None,
) -> TableSource:
    """New data for a trained design. Rows that lack a needed value are absent from its blocks."""
    return TableSource(table, Decider(table, roles or Roles(), reading, design, target))


class TableSource(Source):
    # What the table cannot tell about the arguments that it was made from.
    array_width: int | None = None
    weights_column: str | None = None

    def __init__(self, table: Table, decider: Decider) -> None:
        self._table, self._decider = table, decider
        self._decisions = decider.first_decisions()
        self._reader = self._decisions.reader
        self._tally: RowCounts | None = None
        self._learned = not decider.learns
        self._learns_from: Selection | None = None
        self._needs_means = decider.learns and (
            self.design.formula is not None or decider.roles.weights is not None
        )
        # A trained design leaves nothing to decide about typed columns in memory.
        self._settled = table.rows is not None and not (decider.training or self._needs_evidence())
        if decider.sees_all_rows:
            self._settle()

    @property
    def design(self) -> Design:
        return self._reader.design

    @property
    def census(self) -> Census:
        tally = self._tally or self._run(_nothing, _nothing)[1]
        dropped = tally.notes(self._decider.learns and self._reader.missing == "drop")
        notes = (*map(Note, self._table.notes), *self._decisions.notes, *dropped)
        return Census(tally.rows, tally.dropped, notes)

    @property
    def origin(self) -> Origin:
        table = self._table
        cells = None if table.rows is None else table.rows * len(self._reader.kinds)
        return Origin(
            self._decider.roles,
            cells,
            table.stored_bytes,
            table.paths,
            self.array_width,
            weights_column=self.weights_column,
        )

    def learn_from(self, keep: Selection) -> None:
        self._learns_from = keep

    def reduce_keys(self, work: Callable[[Block], Result], merge: Merge[Result]) -> Result:
        return self._run(partial(_on_bare_block, work), merge)[0]

    def reduce(self, work: Callable[[Block], Result], merge: Merge[Result]) -> Result:
        self._learn()
        if not self._needs_means:
            return self._run(partial(_on_block, work), merge)[0]
        sums = self._on_rows_to_learn_from(partial(means.sums, self._decider.roles.frequency))
        both = partial(means.beside, partial(_on_block, work), sums)
        result: Result
        (result, totals), _ = self._run(both, partial(means.merge_beside, merge))
        self._reader = replace(self._reader, design=means.with_means(self.design, totals))
        self._needs_means = False
        return result

    def reduce_in_place(self, work: WorkInPlace[Result], merge: Merge[Result]) -> Result:
        self._learn()
        if self._needs_means:
            return super().reduce_in_place(work, merge)
        return self._run(partial(_on_block_in_place, work), merge, in_place=True)[0]

    def blocks(self) -> Iterator[Block]:
        self._learn()
        if self._needs_means or not self._settled:
            self.reduce(len, max)
        for rows in self._whole_in_pieces() if self._decider.sees_all_rows else self._read_frames():
            yield Terms(self._reader, rows).block()

    def _read_frames(self) -> Iterator[UsableRows]:
        reader, start = self._reader, 0
        for frame in self._table.frames(*self._request()):
            rows = reader.read(reader.cells(frame, start), start, frame.height)
            yield from rows.pieces(reader.design)
            start += frame.height

    def encoder(self) -> Callable[[pl.DataFrame, int], Block]:
        """Encodes frames that the caller holds. The table is read first only to settle a doubt.

        A later cell that contradicts the first rows is refused, so it cannot be misread.
        """
        findings = self._decisions.findings
        if not self._settled and not self._decider.is_proven(self._decisions):
            self._run(_nothing, _nothing)
        reader, conventions = self._reader, self._decisions.conventions
        guessed = [
            name
            for name in reader.forms
            if not (self._settled or conventions.settled(name, findings[name], reader.kinds[name]))
        ]
        plain = self._request()[1] - {reader.sources[name] for name in guessed}
        return partial(_encode_unless_in_doubt, reader, conventions, guessed, plain)

    def group_frame(self, key: str, labels: Sequence[Label]) -> pl.DataFrame:
        """A key's columns in their own types, with one row for each of its labels."""
        reader, findings = self._reader, self._decisions.findings
        rows = [(label,) if isinstance(label, str) else label for label in labels]
        return pl.DataFrame(
            group_column(name, [row[place] for row in rows], findings[name], reader.kinds[name])
            for place, name in enumerate(reader.keys[key])
        )

    def _needs_evidence(self) -> bool:
        findings, counted = self._decisions.findings, self._decisions.counted
        return bool(counted) or any(pl.String in findings[n].dtypes for n in self._reader.forms)

    def _request(self) -> tuple[list[str], set[str]]:
        """The table's columns to read, and those of them that may come as plain numbers."""
        sources = self._reader.sources
        names = self._reader.kinds if self._settled else sources
        # Without any column, a frame could not tell its height.
        columns = list(dict.fromkeys(sources[name] for name in names)) or [self._table.columns[0]]
        return columns, {sources[name] for name in names if name in self._decisions.plain}

    def _learn(self) -> None:
        if self._learned:
            return
        if self._reader.missing == "indicator":
            sums = self._gather(learning.column_sums, learning.merge_sums)
            self._reader = replace(self._reader, design=learning.with_fills(self.design, sums))
        if self.design.learning_parts:
            work = partial(learning.gather_for_bases, self._decider.roles.frequency)
            gathered = self._gather(work, merge_each)
            self._reader = replace(self._reader, design=learning.with_bases(self.design, gathered))
        self._learned = True

    def _gather(self, work: Work[Result], merge: Merge[Result]) -> Result:
        return self._run(self._on_rows_to_learn_from(work), merge)[0]

    def _on_rows_to_learn_from(self, work: Work[Result]) -> Work[Result]:
        keep = self._learns_from
        return work if keep is None else partial(_on_kept_rows, keep, work)

    def _run(
        self, work: Work[Result], merge: Merge[Result], in_place: bool = False
    ) -> tuple[Result, RowCounts]:
        if self._decider.sees_all_rows:
            pieces = self._whole_in_pieces(in_place)
            result = reduce(merge, threads.ordered_map(partial(work, self._reader), pieces))
            tally = pieces[0].tally
        else:
            result, tally = self._confirmed_pass(work, merge, in_place)
        check_weight_count(self._reader.weights, tally.rows)
        if self._decider.training:
            tally.refuse_if_depleted(self._table.name, self.design.target)
        self._tally = tally
        return result, tally

    def _whole_in_pieces(self, in_place: bool = False) -> list[UsableRows]:
        """A table that was seen whole. The work on plain numbers shares itself among threads."""
        reader = self._reader
        rows = reader.read(self._decider.all_cells(reader), 0, self._table.rows or 0, in_place)
        is_long = len(rows.positions) * len(reader.kinds) > _FEW_CELLS
        return rows.pieces(reader.design, multiple=2 if is_long else 1)

    def _confirmed_pass(
        self, work: Work[Result], merge: Merge[Result], in_place: bool
    ) -> tuple[Result, RowCounts]:
        while True:
            counted, capped = self._decisions.counted, self._decisions.capped
            sampled, provisional = self._decider.training, not self._settled
            one = Pass(self._reader, work, merge, provisional, counted, capped, sampled, in_place)
            outcome = self._table.reduce(*self._request(), one, one.merge)
            if self._settled or self._confirm(outcome):
                break
        if outcome.done is None:
            raise outcome.failure or LinealError(f"{self._table.name} changed while it was read.")
        return outcome.done

    def _confirm(self, outcome: Outcome[Result]) -> bool:
        """Decide again from all the rows, and tell whether the pass stands."""
        earlier = self._decisions
        self._decisions = decisions = self._decider.decide(outcome.findings, earlier)
        self._reader = decisions.reader
        if (decisions.counted, decisions.plain) != (earlier.counted, earlier.plain):
            return False
        self._settle()
        return decisions.reader.reads_like(earlier.reader)

    def _settle(self) -> None:
        if self._decisions.refusal:
            raise LinealError(self._decisions.refusal)
        self._settled = True


def _on_block(work: Callable[[Block], Result], reader: RowReader, rows: UsableRows) -> Result:
    return work(Terms(reader, rows).block())


def _on_block_in_place(work: WorkInPlace[Result], reader: RowReader, rows: UsableRows) -> Result:
    return work(Terms(reader, rows).block(), rows.skipped)


def _on_bare_block(work: Callable[[Block], Result], reader: RowReader, rows: UsableRows) -> Result:
    return work(rows.bare_block())


def _on_kept_rows(
    keep: Selection, work: Work[Result], reader: RowReader, rows: UsableRows
) -> Result:
    return work(reader, rows.take(keep(rows.bare_block()).nonzero()[0]))


def _encode_unless_in_doubt(
    reader: RowReader,
    conventions: Conventions,
    guessed: Sequence[str],
    plain: set[str],
    frame: pl.DataFrame,
    start: int,
) -> Block:
    # A pass gets these columns as numbers from the reader, which spares them the slower parsers.
    if plain:
        frame = pl.DataFrame(
            {s.name: plain_or_text(s.alias("")) if s.name in plain else s for s in frame}
        )
    cells = reader.cells(frame, start)
    for name in guessed:
        if doubt := conventions.doubt(name, cells[name].evidence(), reader.kinds[name]):
            raise LinealError(doubt)
    return encode(reader, cells, start, frame.height)


def _nothing(first: object, second: object) -> None:
    pass
