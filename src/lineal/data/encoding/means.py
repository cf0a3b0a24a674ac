"""The mean of each numeric column, at which adjusted means hold it."""

import math
from dataclasses import replace

import numpy as np

from lineal.data.encoding.learning import Sums, merge_sums
from lineal.data.encoding.passes import Merge, Result, Work
from lineal.data.encoding.rows import RowReader
from lineal.data.encoding.usable import UsableRows
from lineal.design.design import Design


@np.errstate(all="ignore")
def sums(frequency: bool, reader: RowReader, rows: UsableRows) -> Sums:
    """By column, its sum and its count. Only frequency weights count, and gaps are skipped."""
    found = {}
    for name in reader.design.numeric_columns:
        numbers, counts = rows.numbers[name], rows.weights if frequency else None
        if name in reader.fillable:
            present = ~np.isnan(numbers)
            numbers, counts = numbers[present], None if counts is None else counts[present]
        pair = (numbers.sum(), len(numbers)) if counts is None else (numbers @ counts, counts.sum())
        found[name] = np.array(pair)
    return found


def beside(
    work: Work[Result], add_up: Work[Sums], reader: RowReader, rows: UsableRows
) -> tuple[Result, Sums]:
    """The sums ride on a pass that is made anyway."""
    return work(reader, rows), add_up(reader, rows)


def merge_beside(
    merge: Merge[Result], left: tuple[Result, Sums], right: tuple[Result, Sums]
) -> tuple[Result, Sums]:
    return merge(left[0], right[0]), merge_sums(left[1], right[1])


def with_means(design: Design, totals: Sums) -> Design:
    means = {name: float(total / count) for name, (total, count) in totals.items() if count}
    return replace(
        design, means={name: mean for name, mean in means.items() if math.isfinite(mean)}
    )
