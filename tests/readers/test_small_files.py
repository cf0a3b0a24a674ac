"""Many small text files, parsed together."""

import gzip
import pickle

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineal import LinealError
from lineal.data.readers import open_table, stream
from lineal.data.readers.batches import text_tables
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from tests.readers.support import DATA, HEADER, TOTAL, rows_of, text_of, written

SMALL_FILES = [
    text_of([HEADER, *DATA]).encode(),
    text_of([HEADER, *DATA]).strip().encode(),
    text_of([HEADER, *DATA, TOTAL]).encode(),
    text_of([HEADER, TOTAL, *DATA]).encode(),
    text_of([HEADER, ("", "m2", "EUR"), *DATA]).encode(),
    text_of([HEADER, *DATA, (), ("Source: us",)]).encode(),
    text_of([HEADER, ("Zürich", 1, 2)]).encode(),
    text_of([HEADER, ("Zürich", 1, 2)]).encode("cp1252"),
    text_of([HEADER, ('5" pipe', 1, 2), ('"a,b"', "", "007")]).encode(),
    text_of([HEADER, *DATA]).replace(",", ";").encode("utf-16"),
    text_of([HEADER]).encode(),
    gzip.compress(text_of([HEADER, *DATA]).encode()),
]


@given(contents=st.lists(st.sampled_from(SMALL_FILES), min_size=2, max_size=12))
def test_small_files_together_give_the_rows_of_each_alone(tmp_path_factory, contents):
    folder = tmp_path_factory.mktemp("small")
    files = [File(str(folder / str(at)), str(at)) for at in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        (folder / file.name).write_bytes(content)
    alone = [open_table(file.path, Reading()) for file in files]
    together = text_tables(files, Reading())
    expected = [row for table in alone for row in rows_of(table)]
    assert [row for table in together for row in rows_of(table)] == expected
    parts = pickle.loads(pickle.dumps([p for table in together for p in table.parts(HEADER)]))
    assert written(pl.concat(part() for part in parts).rows()) == expected
    assert {n for t in together for n in t.notes} == {n for t in alone for n in t.notes}
    assert [path for table in together for path in table.paths] == [file.path for file in files]


def test_small_files_are_parsed_together_and_named_apart(saved, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 140)
    bodies = [DATA] * 5 + [[*DATA, ("e", 1), *DATA]]
    paths = [saved(text_of([HEADER, *body]), f"f{at}") for at, body in enumerate(bodies)]
    first, second = text_tables([File(str(path), path.name) for path in paths], Reading())
    assert first.locate(9) == "row 2 of f2"
    with pytest.raises(LinealError, match="f5, line 6 has 2 fields"):
        rows_of(second)
