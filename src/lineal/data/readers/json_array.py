"""A JSON array of objects as a table. It is read whole."""

import polars as pl

from lineal.data.readers.decoding import as_text
from lineal.data.readers.memory import MemoryTable
from lineal.data.readers.stream import File
from lineal.data.readers.text import strict_json as strict_json
from lineal.data.reading import Reading
from lineal.data.table import Table


def json_table(file: File, reading: Reading) -> Table:
    file = as_text(file, reading)
    with file.open() as stream:
        text = stream.read().decode(file.encoding or "utf-8")
        data = strict_json(text.removeprefix("\ufeff").encode())
        frame = pl.read_json(data, infer_schema_length=None)
    table = MemoryTable(frame.columns, frame.to_series, frame.height)
    table.name = file.name
    return table
