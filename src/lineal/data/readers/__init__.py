"""Whatever the user passes, opened as a `Table`."""

from lineal.data.readers.memory import array_table, to_polars
from lineal.data.readers.opening import open_table

__all__ = ["array_table", "open_table", "to_polars"]
