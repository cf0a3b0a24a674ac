"""Write frames to Parquet and Arrow files, which have one type a column.

The frames are made on the caller's thread, where a signal can stop them. Meanwhile another thread
encodes the frame before.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import polars as pl

from lineal.data.series import as_text, is_category
from lineal.errors import LinealError


def write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    # A small limit ends the search for repeated values early in a column that has few.
    writer = partial(pq.ParquetWriter, compression="zstd", dictionary_pagesize_limit=2**16)
    _write(writer, frames, file, fixed_levels=False)


def write_arrow(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow as pa

    _write(pa.ipc.new_file, frames, file, fixed_levels=True)


def _write(
    open_writer: Callable[..., Any],
    frames: Iterator[pl.DataFrame],
    file: BinaryIO,
    fixed_levels: bool,
) -> None:
    """With `fixed_levels`, the format has one list of levels for all of a column's rows."""
    import pyarrow as pa

    frames = (pl.DataFrame([_storable(c, fixed_levels) for c in frame]) for frame in frames)
    first = next(frames)
    try:
        schema = first.clear().to_arrow().schema
        if not fixed_levels:
            schema = pa.schema(map(_open_to_more_levels, schema))
        with open_writer(file, schema) as writer, ThreadPoolExecutor(1) as background:
            written = background.submit(int)  # Nothing is being written yet.
            for frame in chain([first], frames):
                pairs = zip(frame, first.dtypes, strict=True)
                alike = pl.DataFrame([_conformed(*pair, fixed_levels) for pair in pairs])
                table = alike.to_arrow()
                table = table if table.schema == schema else table.cast(schema)
                written.result()
                written = background.submit(writer.write_table, table)
            written.result()
    except pa.ArrowException as error:
        raise OSError(str(error).partition("\n")[0].rstrip(".")) from error


def _storable(cells: pl.Series, fixed_levels: bool) -> pl.Series:
    if cells.dtype in (pl.Int128, pl.UInt128):
        return cells.cast(pl.Decimal(38, 0))
    if fixed_levels and cells.dtype == pl.Categorical:  # Its levels are not known in advance.
        return cells.cast(pl.String)
    return as_text(cells) if cells.dtype == pl.Object else cells


def _open_to_more_levels(field: Any) -> Any:
    import pyarrow as pa

    if not pa.types.is_dictionary(field.type):
        return field
    return pa.field(field.name, pa.dictionary(pa.int32(), pa.large_string(), field.type.ordered))


def _conformed(cells: pl.Series, dtype: pl.DataType, fixed_levels: bool) -> pl.Series:
    """The column in the type that it had in the first frame, if that changes no value."""
    if cells.dtype == dtype:
        return cells
    if is_category(dtype) and not fixed_levels:
        return cells if is_category(cells.dtype) else cells.cast(pl.String).cast(pl.Categorical)
    changed = cells.cast(dtype, strict=False)
    if not changed.cast(cells.dtype, strict=False).equals(cells):
        raise LinealError(
            f"The column {cells.name!r} is {dtype} in one input and {cells.dtype} in "
            "another, and this format has one type a column. Write .csv or .jsonl."
        )
    return changed
