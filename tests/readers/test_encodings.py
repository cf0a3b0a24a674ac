"""Text files in Unicode and in code pages."""

import pytest

from lineal import LinealError
from lineal.data.readers import open_table
from lineal.data.reading import Reading
from tests.readers.support import rows_of


@pytest.mark.parametrize("name", ["CO₂", "Δt", "é", "°C", "价格", "Ã©"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_as_written(saved, name, encoding):
    table = open_table(saved(f"{name},y\n1,2\n".encode(encoding)), Reading())
    assert (table.columns, table.notes) == ((name, "y"), ())


@pytest.mark.parametrize("filler", range(2**16 - 13, 2**16 - 7))
def test_utf8_that_starts_where_the_first_look_ends(saved, filler):
    table = open_table(saved(f"x,name\n1,{'a' * filler}₂\n2,é\n"), Reading())
    assert [name[-1] for _, name in rows_of(table)] == ["₂", "é"]


@pytest.mark.parametrize(
    "word",
    [
        *["Größe", "°C", "W/m²K", "µg/m³", "Conceição", "Côte d’Ivoire", "«là»", "€€€€", "‰"],
        *["PRODUÇÃO", "GRÖßE", "PÄÄ", "£££", "——", "Þú", "þá", "Öö", "Šiauliai", "McDÉ"],
    ],
)
def test_windows_1252_is_read_as_written(saved, word):
    table = open_table(saved(f"{word},y\n1,2\n".encode("cp1252")), Reading())
    assert table.columns == (word, "y")


@pytest.mark.parametrize("rows_before", [0, 9000])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp949", "서울"),
        ("cp932", "東京"),
        ("cp932", "なごや"),
        ("gbk", "男"),
        ("big5", "台北"),
        ("cp1251", "Москва"),
        ("cp1251", "да"),
        ("koi8-r", "цена"),
        ("cp1253", "Αθήνα"),
        ("cp1256", "مدينة"),
        ("cp1255", "חיפה"),
        ("cp874", "ภูเก็ต"),
        ("euc_jp", "価格"),
    ],
)
def test_other_encodings_must_be_named(saved, encoding, word, rows_before):
    path = saved(("town,y\n" + "Oslo,1.5\n" * rows_before + f"{word},2\n").encode(encoding))
    with pytest.raises(LinealError, match="`encoding`"):
        rows_of(open_table(path, Reading()))
    assert rows_of(open_table(path, Reading(encoding=encoding)))[-1] == (word, "2")
