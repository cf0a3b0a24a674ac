"""From a frame's cells to the usable rows: parsed, checked, and without those that lack a value."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from operator import ior, methodcaller

import numpy as np
import polars as pl

from lineal import threads
from lineal.arrays import Booleans, Floats
from lineal.data.columns.cells import Cells, cells_of
from lineal.data.columns.evidence import FORMS, Form, Kind
from lineal.data.columns.kinds import CONTENTS, FLAGGED
from lineal.data.columns.levels import crossed
from lineal.data.columns.missing import Absent
from lineal.data.columns.times import USUAL_CALENDAR, Calendar
from lineal.data.columns.values import Values
from lineal.data.columns.whole import PartOfWhole
from lineal.data.encoding.categories import as_trained, by_the_rules
from lineal.data.encoding.counts import count_rows
from lineal.data.encoding.usable import UsableRows
from lineal.data.series import is_text
from lineal.design.design import Design
from lineal.errors import LinealError, listed, option
from lineal.lazily import lazily
from lineal.summary.block import MISSING, Factor

_TRUTHS = ("false", "true", MISSING)
_LONGEST_SHOWN = 40
_WORTH_THREADS = 200_000  # rows
_SERIAL = re.compile(r"\d{5}([.,]\d+)?")
_SETTINGS = {"number": "decimal", "date": "day_first"}


@dataclass(frozen=True)
class RowReader:
    """Every decision about one table. Columns go by the design's names for them."""

    design: Design
    sources: Mapping[str, str]  # the table's name for each column
    kinds: Mapping[str, Kind]  # the design's, and those of the weights, keys and time
    forms: Mapping[str, Form]  # of the columns that are read as numbers
    calendars: Mapping[str, Calendar]  # of those that are dates
    absent: Absent
    with_target: bool
    decides_types: bool  # false for a trained model's new data
    weights: str | Floats | None
    keys: Mapping[str, tuple[str, ...]]
    time: str | None
    missing: str
    locate: Callable[[int], str]
    has_lines: bool  # whether the table is a file whose lines can be skipped
    whole: Mapping[str, Cells]  # by the table's names, the columns labelled once for all frames
    stacks: bool  # whether the numbers become one matrix, which spares later passes many calls

    def reads_like(self, other: RowReader) -> bool:
        ours = self.design, self.kinds, self.forms, self.calendars
        return ours == (other.design, other.kinds, other.forms, other.calendars)

    @lazily
    def targets(self) -> tuple[str, ...]:
        return self.design.response.columns if self.with_target else ()

    @lazily
    def labelled(self) -> frozenset[str]:
        """The columns whose levels are needed."""
        return frozenset(self.design.category_columns).union(*self.keys.values())

    @lazily
    def fillable(self) -> frozenset[str]:
        filled = self.design.numeric_columns if self.missing == "indicator" else self.design.fills
        weights = [self.weights] if isinstance(self.weights, str) else []
        return frozenset(filled) - {*self.targets, *weights}

    def calendar(self, name: str) -> Calendar:
        return self.calendars.get(name, USUAL_CALENDAR)

    def cells(
        self, frame: pl.DataFrame, start: int, left_out_too: bool = False
    ) -> dict[str, Cells]:
        series, cells = {column.name: column for column in frame.get_columns()}, {}
        for name in self.sources if left_out_too else self.kinds:
            source = self.sources[name]
            own = cells_of(series[source], self.absent, name in self.labelled, self.calendar(name))
            whole = self.whole.get(source)
            cells[name] = own if whole is None else PartOfWhole(own, whole, start)
        return cells

    def read(
        self, cells: Mapping[str, Cells], start: int, height: int, in_place: bool = False
    ) -> UsableRows:
        """With `in_place`, the rows of plain numbers that have gaps are marked, and not removed."""
        values = {name: self._values(name, cells[name], start) for name in self.forms}
        weights = self._weights(values, start, height)
        in_place = in_place and self.design.is_plain and weights is None and self.time is None
        if in_place:
            values = {name: own.in_place() for name, own in values.items()}
        # A row to predict needs no weight, so whatever it has is passed on.
        weighted = None
        if weights is not None and self.with_target and not (weights > 0).all():
            weighted = weights != 0
        gaps = self._gaps(values, weighted, start)
        categories = {
            name: self._category(name, cells, values) for name in self.design.category_columns
        }
        if not self.design.rules.missing_level:
            gaps |= _missing_categories(categories, weighted)
        if weights is not None and weighted is not None and np.isnan(weights).any():
            gaps[self.weights if isinstance(self.weights, str) else "weights"] = np.isnan(weights)
        if gaps and self.missing == "error":
            self._refuse_gap(gaps, start)
        keys = {
            key: crossed([self._factor(name, cells[name]) for name in names])
            for key, names in self.keys.items()
        }
        positions, keep = range(start, start + height), _kept(gaps, weighted)
        tally = count_rows(height, categories, gaps, weighted, keep, self.targets)
        times = None if self.time is None else values[self.time].numbers
        if keep is None or in_place:
            numbers = {name: own.numbers for name, own in values.items()}
            skipped = None if keep is None else ~keep
            return UsableRows(numbers, categories, keys, times, weights, positions, tally, skipped)
        rows = UsableRows({}, categories, keys, times, weights, positions, tally)
        each = threads.ordered_map if height > _WORTH_THREADS else map
        kept = each(methodcaller("where", pl.Series(keep)), values.values())
        numbers = dict(zip(values, kept, strict=True))
        return replace(rows.take(np.flatnonzero(keep)), numbers=numbers)

    def _values(self, name: str, cells: Cells, start: int) -> Values:
        values = cells.values(self.forms[name])
        if values.misfit is None:
            return values
        raise LinealError(self._misfit_message(name, cells, values.misfit, start))

    def _misfit_message(self, name: str, cells: Cells, row: int, start: int) -> str:
        cell, kind, source = str(cells.series[row]), self.kinds[name], self.sources[name]
        shown = repr(cell if len(cell) <= _LONGEST_SHOWN else cell[:_LONGEST_SHOWN] + "…")
        role = "The target" if name in self.targets else "Column"
        place = self.locate(start + row)
        text = f"{role} {source!r} must hold {CONTENTS[kind]}, but {place} has {shown}."
        if name in self.targets and (words := _two_words(cells)):
            return (
                f"{text} To fit the chance of one of {listed(words)}, write it as 1 or yes, and "
                "the other as 0 or no."
            )
        if kind == "number" and FLAGGED.fullmatch(cell.strip()):
            text += " If that is a figure with a flag or a unit, remove those from the column."
        text += f" If that means missing, add it to {option('na')}."
        misfits = {form: cells.values(form).misfit for form in FORMS[kind] if kind in _SETTINGS}
        if better := [form for form, first in misfits.items() if first is None or first > row]:
            of_years = "year_first" in (self.forms[name], better[0])
            setting = "year_first" if of_years else _SETTINGS[kind]
            return f"{text} It fits another setting of {option(setting)}."
        if cell.strip().lstrip("\ufeff") == source:
            text += " If it is a second file's header, pass the files one by one instead."
        elif kind == "date" and _SERIAL.fullmatch(cell):
            text += " If it is a spreadsheet's day number, format the column as dates there."
        elif name in self.design.features and self.decides_types:
            text += f" Otherwise, see {option('categorical')} and {option('exclude')}."
        if self.has_lines:
            text += f" If that row is not data, leave it out with {option('skip_lines')}."
        return text

    def _weights(self, values: Mapping[str, Values], start: int, height: int) -> Floats | None:
        if self.weights is None:
            return None
        if isinstance(self.weights, str):
            weights, owner = values[self.weights].numbers, f"column {self.weights!r}"
        else:
            weights, owner = self.weights[start : start + height], option("weights")
            if len(weights) < height:
                raise LinealError(f"There are more rows than the {len(self.weights):,} weights.")
        wrong = (weights < 0) | (weights == np.inf)
        if self.with_target and wrong.any():
            row = int(wrong.argmax())
            raise LinealError(
                f"Weights must be finite and not negative, but {owner} has {weights[row]:g} in "
                f"{self.locate(start + row)}."
            )
        return weights

    def _gaps(
        self, values: Mapping[str, Values], weighted: Booleans | None, start: int
    ) -> dict[str, Booleans]:
        """By column, the rows that have a weight and are dropped for a gap in it."""
        gaps, needed = {}, (*self.design.columns, self.time)
        for name, column in values.items():
            if column.finite or not (self.with_target or name in needed):
                continue
            gap = column.gaps if weighted is None else column.gaps & weighted
            if column.infinities and (infinite := gap & np.isinf(column.numbers)).any():
                raise LinealError(
                    f"Column {self.sources[name]!r} is infinite in "
                    f"{self.locate(start + int(infinite.argmax()))}. "
                    f"If that means missing, set {option('na', str(column.numbers[infinite][0]))}."
                )
            if name == self.time and gap.any():
                raise LinealError(
                    f"The {option('time')} column {name!r} has no value in "
                    f"{self.locate(start + int(gap.argmax()))}. Fill or drop such rows."
                )
            if gap.any() and not self._keeps_gaps(name):
                gaps[name] = gap
        return gaps

    def _keeps_gaps(self, name: str) -> bool:
        if name in self.fillable:
            return True
        # A boolean's gaps are a level of their own wherever a number's would be flagged.
        only_labelled = name in self.labelled and name not in self.design.numeric_columns
        trained = MISSING in self.design.levels.get(name, ())
        return only_labelled and (self.missing == "indicator" or trained)

    def _refuse_gap(self, gaps: Mapping[str, Booleans], start: int) -> None:
        row, name = min((int(gap.argmax()), name) for name, gap in gaps.items())
        raise LinealError(
            f"Column {name!r} has no value in {self.locate(start + row)}, which "
            f"{option('missing', 'error')} forbids."
        )

    def _category(
        self, name: str, cells: Mapping[str, Cells], values: Mapping[str, Values]
    ) -> Factor:
        if self.kinds[name] == "boolean":
            truths = values[name]
            codes = truths.numbers if truths.finite else np.nan_to_num(truths.numbers, nan=2)
            small = codes.astype(np.intp)
            used = np.bincount(small, minlength=3) > 0
            return Factor((used.cumsum() - 1).take(small), list(compress(_TRUTHS, used)))
        factor = self._factor(name, cells[name])
        trained = self.design.levels.get(name, ())
        return as_trained(factor, trained, cells[name].dtype, self.design.rules)

    def _factor(self, name: str, cells: Cells) -> Factor:
        factor, rules = cells.factor(self.kinds[name]), self.design.rules
        return by_the_rules(factor, name, rules) if is_text(cells.dtype) else factor


def _two_words(cells: Cells) -> list[str]:
    """The column's values, if they are two words."""
    labels = cells.factor("number").labels if cells.by_level else ()
    words = sorted(str(label) for label in labels if label != MISSING)
    return words if len(words) == 2 and not any(cells.evidence().fits.values()) else []


def _missing_categories(
    categories: Mapping[str, Factor], weighted: Booleans | None
) -> dict[str, Booleans]:
    gaps = {
        name: (factor.codes == factor.labels.index(MISSING))
        & (True if weighted is None else weighted)
        for name, factor in categories.items()
        if MISSING in factor.labels
    }
    return {name: gap for name, gap in gaps.items() if gap.any()}


def _kept(gaps: Mapping[str, Booleans], weighted: Booleans | None) -> Booleans | None:
    """The rows that have a weight and no gap, or None for all."""
    if not gaps:
        return weighted
    first, *others = gaps.values()
    whole: Booleans = ~reduce(ior, others, first.copy())
    return whole if weighted is None else whole & weighted
