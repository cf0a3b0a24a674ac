"""Fixtures that save rows or bytes as a file."""

import pytest

from lineal.data.readers import open_table
from lineal.data.reading import Reading
from tests.readers.support import save_sheet, text_of


@pytest.fixture(params=["text", "workbook"])
def opened(request, tmp_path):
    def open_rows(rows, **options):
        if request.param == "text":
            (tmp_path / "t").write_text(text_of(rows))
        else:
            save_sheet(tmp_path / "t", rows)
        return open_table(tmp_path / "t", Reading(**options))

    return open_rows


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
