"""JSON as tables: one object a line, or an array of objects, which is read whole."""

import codecs
import json
import re
from collections.abc import Collection, Sequence
from functools import partial

import polars as pl

from lineal import threads
from lineal.data.readers.common import clean_names, reading_errors
from lineal.data.readers.decoding import as_text
from lineal.data.readers.memory import MemoryTable
from lineal.data.readers.stream import Chunk, File
from lineal.data.readers.text import ChunkedTable, Parser
from lineal.data.reading import Reading
from lineal.data.table import Table, pick


def array_table(file: File, reading: Reading) -> Table:
    file = as_text(file, reading)
    with file.open() as stream:
        text = stream.read().decode(file.encoding or "utf-8")
        data = _strict_json(text.removeprefix("\ufeff").encode())
        frame = pl.read_json(data, infer_schema_length=None)
    table = MemoryTable(frame.columns, frame.to_series, frame.height)
    table.name = file.name
    return table


class JsonLinesTable(ChunkedTable):
    """Opening it takes a pass, since a key or a type may first appear on any line."""

    def __init__(self, file: File, reading: Reading) -> None:
        file = as_text(file, reading)
        super().__init__(file, 3 * (file.start(3) == codecs.BOM_UTF8), quoting=False)
        found: dict[str, set[pl.DataType]] = {}
        for schema in threads.ordered_map(partial(_json_schema, file), self._chunks()):
            for key, dtype in schema.items():
                found.setdefault(key, set()).add(dtype)
        self.columns, self.unnamed = clean_names(found)
        self._fields = {
            name: (key, _common_type(found[key]))
            for name, key in zip(self.columns, found, strict=True)
        }

    def _parser(self, columns: Sequence[str], plain_numbers: Collection[str]) -> Parser:
        schema = dict(self._fields[name] for name in columns or self.columns[:1])
        return partial(_parse_json, self._file, schema, tuple(columns))


def _common_type(dtypes: set[pl.DataType]) -> pl.DataType:
    dtypes = dtypes - {pl.Null()}
    if dtypes in ({pl.Int64()}, {pl.Boolean()}):
        return dtypes.pop()
    return pl.Float64() if dtypes and dtypes <= {pl.Int64(), pl.Float64()} else pl.String()


def _json_schema(file: File, chunk: Chunk) -> pl.Schema:
    offset, data = chunk
    if data.isspace():
        return pl.Schema()
    with reading_errors(file.name):
        try:
            return pl.scan_ndjson(_strict_json(data), infer_schema_length=None).collect_schema()
        except pl.exceptions.PolarsError:
            for before, line in enumerate(data.split(b"\n")):
                if line.strip() and not _is_json_object(line):
                    fault = " is not one JSON object in UTF-8."
                    raise file.refusal(offset, before, fault) from None
            raise


def _strict_json(data: bytes) -> bytes:
    """Respell the NaN and Infinity that Python writes, and JSON does not have."""
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    spelled = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
    tokens = rb'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity'
    return re.sub(tokens, lambda token: spelled.get(token[0], token[0]), data)


def _is_json_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parse_json(
    file: File, schema: dict[str, pl.DataType], columns: Sequence[str], chunk: Chunk
) -> pl.DataFrame:
    with reading_errors(file.name):
        frame = pl.read_ndjson(_strict_json(chunk[1]), schema=schema)
    return frame.rename(dict(zip(schema, columns, strict=True))) if columns else pick(frame, ())
