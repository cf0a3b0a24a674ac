"""From a table's named columns to blocks."""

from lineal.data.encoding.source import TableSource, read_new, table_source

__all__ = ["TableSource", "read_new", "table_source"]
