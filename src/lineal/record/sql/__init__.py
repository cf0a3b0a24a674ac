"""A model as one SQL expression. Importing this needs sqlglot."""

from lineal.record.sql.model import to_sql

__all__ = ["to_sql"]
