"""From a table's named columns to blocks, and the design that does the same to new data."""

from lineal.data.encoding.design import TableDesign
from lineal.data.encoding.source import TableSource, read_new, table_source

__all__ = ["TableDesign", "TableSource", "read_new", "table_source"]
