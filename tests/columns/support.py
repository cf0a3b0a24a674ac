"""A table cut where a test wants, and blocks as the dense matrix that they stand for."""

from dataclasses import dataclass, fields
from operator import add

import numpy as np
import polars as pl

from lineal.data.encoding import read_new, table_source
from lineal.data.reading import Reading
from lineal.data.source import Roles
from lineal.data.table import Table


class CutTable(Table):
    """Its first rows are few, so that most evidence comes late."""

    name = "the table"

    def __init__(self, data, size=7, separator=None):
        self.frame = pl.DataFrame(data)
        self.columns = tuple(self.frame.columns)
        self.size, self.separator, self.passes = size, separator, 0

    def head(self):
        return self.frame.head(3)

    def frames(self, columns, plain_numbers=()):
        self.passes += 1
        for start in range(0, max(self.frame.height, 1), self.size):
            frame = self.frame.slice(start, self.size).select(columns)
            yield frame.with_columns(_as_plain(frame[name]) for name in plain_numbers)


def _as_plain(series):
    if series.dtype == pl.String and series.str.contains(r"^-?(0|[1-9]\d*)(\.\d+)?$").all():
        return series.cast(pl.Float64)
    return series


@dataclass
class Dense:
    columns: dict
    y: np.ndarray
    positions: list
    levels: list
    source: object

    @property
    def notes(self):
        return " ".join(note.text for note in self.source.census.notes)

    @property
    def design(self):
        return self.source.design.trained(self.levels)


def listed_block(block):
    return [block]


def densify(source, levels=None):
    blocks = source.reduce(listed_block, add)
    if levels is None:
        levels = [
            list({factor.labels[code] for factor in factors for code in np.unique(factor.codes)})
            for factors in zip(*(block.factors for block in blocks), strict=True)
        ]
    layout = source.design.layout(levels)
    matrices = []
    for block in blocks:
        matrix = np.zeros((len(block), len(layout.terms) + 1))  # the last is for references
        matrix[:, list(layout.numbers)] = block.matrix()
        for factor, places in zip(block.factors, layout.levels, strict=True):
            terms = np.array([places[factor.labels[code]] for code in factor.codes], dtype=int)
            matrix[np.arange(len(block)), terms] = 1 if factor.values is None else factor.values
        matrices.append(matrix[:, :-1])
    return Dense(
        dict(zip(layout.terms, np.vstack(matrices).T.tolist(), strict=True)),
        np.concatenate([block.targets.ravel() for block in blocks]),
        np.concatenate([block.position_array() for block in blocks]).tolist(),
        levels,
        source,
    )


def encoded(data, size=7, separator=None, like=None, **options):
    """Encode columns, with the row number as the target `y` unless they have one."""
    table = data
    if not isinstance(data, Table):
        frame = pl.DataFrame(data)
        if "y" not in frame.columns:
            frame = frame.with_columns(y=pl.int_range(pl.len()))
        table = CutTable(frame, size, separator)
    reading = {f.name: options.pop(f.name) for f in fields(Reading) if f.name in options}
    if "groups" in options:
        options["keys"] = {"by": options.pop("groups")}
    if "formula" not in options:
        options.setdefault("target", "y")
    return densify(table_source(table, Roles(**options), Reading(**reading), like))


def reread(fitted, data, separator=None, **reading):
    table = CutTable(data, separator=separator)
    return densify(read_new(fitted.design, table, Reading(**reading), target=False), fitted.levels)
