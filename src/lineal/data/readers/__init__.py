"""Whatever the user passes, opened as a `Table`.

`opening` is the way in. `finding` lists the files, `formats` picks a reader for each, and `several`
joins them. A text file then goes through these steps:

    stream, decoding     its bytes, unpacked and in UTF-8
    dialect              its separator
    heading              its header, with the help of `grid` and `doubts`
    footer               its totals and remarks, with the help of `totals`
    records              its rows, a chunk at a time

A workbook shares the steps `heading` and `footer`.
"""

from lineal.data.readers.memory import array_table, to_polars
from lineal.data.readers.opening import open_table

__all__ = ["array_table", "open_table", "to_polars"]
