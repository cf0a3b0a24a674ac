import bz2
import csv
import gzip
import io
import lzma
import pickle
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lineal import LinealError, LinealWarning
from lineal.data.readers import open_table, stream
from lineal.data.reading import Reading

CLEAN = "city,area,price\nOslo,1.5,10\nBern,2.5,20\nRiga,3.5,30\n"
ROWS = [("Oslo", "1.5", "10"), ("Bern", "2.5", "20"), ("Riga", "3.5", "30")]
FILLER = "Oslo,1.5,10\n" * 400


@pytest.fixture
def opened(tmp_path):
    def open_text(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, Reading(**options))

    return open_text


def rows(table, columns=None, numbers=()):
    return [
        row for frame in table.frames(columns or table.columns, numbers) for row in frame.rows()
    ]


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Prices, by city\n\n" + CLEAN,
    "padded title": "Prices,,\nYear,2024,\n,,\n" + CLEAN,
    "comments": "# a, b, c\n" * 300 + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\nBern", "\n\n,,\n  \nBern") + "\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after data only": CLEAN.replace("0\n", "0,\n"),
    "separator after header only": CLEAN.replace("price", "price,"),
    "units": CLEAN.replace("price\n", "price\n,m2,EUR\n"),
    "total": CLEAN + "Total,7.5,60\n\n",
    "total and average": CLEAN + "Gesamt,7.5,60\nAverage,2.5,20\n",
    "average": CLEAN + "Average,2.5,20\n",
    "total and source": CLEAN + "Total,,60\n,,\nSource: a survey,,\nSee page 2, top\n",
    "row count": CLEAN + "(3 rows affected)\n",
    "end-of-file mark": CLEAN + "\x1a",
    "code fence": f"```csv\n{CLEAN}```\n",
    "psql": CLEAN.replace(",", "|").replace("price\n", "price\n---+---+--\n") + "(3 rows)\n",
    "markdown": CLEAN.replace(",", "|").replace("price\n", "price\n--- | ---: | :---:\n"),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "one unit": CLEAN.replace("price\n", "price\n,-,$\n"),
    "groups": "place,house,\n" + CLEAN,
    "no last line end": CLEAN.strip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed": CLEAN.replace("10\n", "10\r").replace("20\n", "20\r\n"),
    "spaced quotes": CLEAN.replace(",2.5,", ', "2.5" ,'),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(opened, name):
    table = opened(SAVED[name])
    assert table.columns == ("city", "area", "price")
    assert rows(table) == table.head().rows() == ROWS
    assert rows(table, ["area"], ["area"]) == [(1.5,), (2.5,), (3.5,)]
    assert sum(frame.height for frame in table.frames(())) == 3


@pytest.mark.parametrize(
    ("text", "columns", "height"),
    [
        ("1,2\n3,4\n", ("column_1", "column_2"), 2),
        ("\ufeff1,2\n3,4\n", ("column_1", "column_2"), 2),
        ("a,NA,1\nb,2,3\n", ("column_1", "column_2", "column_3"), 2),
        ("1,,\n1,2,3\n4,5,6\n", ("column_1", "column_2", "column_3"), 3),
        ("1,5;2,5\n3,5;4,5\n", ("column_1", "column_2"), 2),
        ("land,1960,1961\nA,1.5,2\nB,3,4\n", ("land", "1960", "1961"), 2),
        ("0,1\n1.5,2\n3,4\n", ("0", "1"), 2),
        (",a\n0,1.5\n1,2.5\n", ("column_1", "a"), 2),
        (" a ,a,a_2,*\n1,2,3,4\n", ("a", "a_3", "a_2", "*"), 1),
        ("# x y\n1 2\n3 4\n", ("x", "y"), 2),
        ('"x" "y"\n"1" 2 3\n"2" 4 5\n', ("column_1", "x", "y"), 2),
        ('"x","y"\n"1",2,3\n"2",4,5\n', ("column_1", "x", "y"), 2),
        ("x\ty\nFiat\t2\t3\nKia\t4\t5\n", ("column_1", "x", "y"), 2),
        ('"1.5","2.5"\n3,4\n5,6\n', ("1.5", "2.5"), 2),
        ('"1.5","2.5"\n"3","4"\n', ("column_1", "column_2"), 2),
        ("#,a\n1,2\n", ("#", "a"), 1),
        ("a,b\n", ("a", "b"), 0),
        ("floor area\n1\n2\n", ("floor area",), 2),
        ("Site,Oslo\nYear,2024\n\nx,y\n1,2\n3,4\n", ("x", "y"), 2),
        ('a,"b\nc"\n1,2\n', ("a", "b\nc"), 1),
    ],
)
def test_headers(opened, text, columns, height):
    table = opened(text)
    assert (table.columns, len(rows(table))) == (columns, height)


def test_options_overrule_the_guess(opened):
    assert opened("1,2\n3,4\n", header=True).columns == ("1", "2")
    assert rows(opened("a,b\n3,4\n", header=False)) == [("a", "b"), ("3", "4")]
    assert rows(opened("x\n1,5\n2,5\n", separator=";")) == [("1,5",), ("2,5",)]
    assert opened("цена,x\n1,2\n".encode("cp1251"), encoding="cp1251").columns == ("цена", "x")


def test_an_empty_line_in_one_column_is_a_missing_value(opened):
    assert rows(opened("x\n1\n\n3\n\n"), numbers=["x"]) == [(1.0,), (None,), (3.0,)]


def test_a_row_is_kept_when_only_the_chosen_columns_are_empty(opened):
    assert rows(opened(CLEAN + "Rome,,\n,,\n"), ["area"], ["area"])[3:] == [(None,)]


@pytest.mark.parametrize("late", ["007", "NA", '"1,5"'])
def test_a_column_is_text_unless_every_cell_is_a_plain_number(opened, late):
    table = opened(f"{CLEAN}{FILLER}Rome,1,{late}\n")
    assert rows(table, numbers=["area", "price"])[-1] == ("Rome", 1.0, late.strip('"'))


def test_windows_letters_may_first_appear_late(opened):
    table = opened(f"{CLEAN}{FILLER * 20}Zürich €,1,2\n".encode("cp1252"))
    with pytest.warns(LinealWarning, match="Windows-1252, which gives 'Zürich'"):
        assert rows(table)[-1][0] == "Zürich €"


@pytest.mark.parametrize(
    ("word", "encoding", "shown"),
    [
        ("Plzeň", "cp1250", "Plzeò"),
        ("Wrocław", "cp1250", "Wroc³aw"),
        ("Zürich", "mac_roman", "ZŸrich"),
    ],
)
def test_the_note_on_an_encoding_shows_what_came_of_it(opened, word, encoding, shown):
    assert repr(shown) in opened(f"{CLEAN}{word},1,2\n".encode(encoding)).notes[0]


@pytest.mark.parametrize(("fillers", "message"), [(1, "ZÃ¼rich"), (20, "line 8,006 is not utf-8")])
def test_one_stray_byte_does_not_garble_the_rest(opened, fillers, message):
    text = f"{CLEAN}Zürich,1,2\n{FILLER * fillers}".encode() + "Zürich,1,2\n".encode("cp1252")
    with pytest.raises(LinealError, match=message):
        rows(opened(text))


def test_spaced_thousands_in_one_column(opened):
    with pytest.raises(LinealError, match="'1 250' may separate columns or thousands"):
        opened("price usd\n1 250\n2 300\n")
    assert rows(opened("price usd\n1 250\n950\n2 300\n")) == [("1 250",), ("950",), ("2 300",)]
    assert opened("x y\n1 250\n2 300\n", separator="space").columns == ("x", "y")
    assert opened("x y\n1 250\n2 30\n").columns == ("x", "y")


@pytest.mark.parametrize("columns", [["area"], ["city", "area", "price"]])
@pytest.mark.parametrize(
    "bad", ["a,1", "#7,1", "a,1,2,3", "a,1\na,1,2,3", '"a,b",1', "a,1,2,3\na,1"]
)
def test_a_row_of_the_wrong_length_is_named(opened, monkeypatch, bad, columns):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1000)
    with pytest.raises(
        LinealError, match=r"line 405 has \d fields where the table has 3.*separator"
    ):
        rows(opened(f"{CLEAN}{FILLER}{bad}\n{FILLER}"), columns, ["area"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n1,2,3\n4,5,6\n", {}, "line 1 has 2 fields"),
        ("a,b,c\n1,2\n4,5\n", {}, "line 1 has 3 fields"),
        ("x\n1,5\n2,5\n", {}, "separator"),
        (CLEAN + '"Rome,1,2\n' + FILLER, {}, "line 5: a quote opens"),
        (gzip.compress((CLEAN + FILLER).encode(), mtime=0)[:-12], {}, "cut short"),
        (bytes(range(256)) * 9, {}, "not text"),
        (b"PAR1\x15\x00 damaged", {}, "Cannot read"),
        (b"PK\x03\x04 damaged", {}, "Cannot read .* zip archive"),
        ('```json\n{"a": 1}\n```', {}, "line 1 is not JSON"),
        ('{"a": 1}\n{"a": \n', {}, "line 2 is not one JSON object"),
        (CLEAN, {"sheet": "a"}, "sheet.* does not apply"),
        (CLEAN, {"separator": "::"}, "one ASCII character"),
        (CLEAN, {"encoding": "rot13"}, "not a known encoding"),
        (CLEAN.encode() + b"\xe9,1,2", {"encoding": "utf-8"}, "not utf-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(opened, content, options, message):
    with pytest.raises(LinealError, match=message):
        rows(opened(content, **options))


def test_an_endless_line_is_refused(opened):
    with pytest.raises(LinealError, match="limit of 16 MiB"):
        opened(gzip.compress(b"a" * (2**24 + 1), 1))


def test_total_is_data_where_other_rows_have_it_too(opened):
    assert len(rows(opened(CLEAN + "Total,1,2\nRome,1,2\nTotal,3,4\n"))) == 6


def test_total_is_data_unless_it_adds_up(opened):
    table = opened(CLEAN + "Total,4.5,35\n")
    assert rows(table) == [*ROWS, ("Total", "4.5", "35")]
    assert "Kept the row 'Total, 4.5, 35'" in table.notes[0]


@pytest.mark.parametrize(("last", "height"), [(",607.5,4060", 403), (",607.5,9000", 404)])
def test_totals_without_a_label_must_all_add_up(opened, monkeypatch, last, height):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1000)
    assert len(rows(opened(CLEAN + FILLER + last))) == height


@pytest.mark.parametrize("last", ["New York,,", '"Rome\n\nsee: below",,', "\nNew York,1,2"])
def test_rows_are_not_taken_for_remarks(opened, last):
    assert len(rows(opened(CLEAN + last))) == 4


def test_totals_at_the_end_of_a_long_recoded_file(opened):
    table = opened(f"{CLEAN}{FILLER * 250}Total,150007.5,1000060\n".encode("utf-16"))
    assert rows(table)[-1] == ROWS[0]


def test_inch_marks_are_not_quotes(opened):
    table = opened(CLEAN + '5" pipe,1,2\n6" pipe,3,4\n7" pipe,5,6\n')
    assert [row[0] for row in rows(table)[3:]] == ['5" pipe', '6" pipe', '7" pipe']


def test_zstd_whole_and_cut_short(opened, tmp_path):
    pl.read_csv(CLEAN.encode()).write_csv(tmp_path / "z.csv.zst", compression="zstd")
    packed = (tmp_path / "z.csv.zst").read_bytes()
    assert rows(opened(packed)) == ROWS
    with pytest.raises(LinealError, match="cut short"):
        rows(opened(packed[:-4]))


def test_json_lines_with_late_keys_and_types(opened, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 100)
    table = opened('{"a": 1, "b": 1}\n' * 50 + '\n{"b": "x", "a": 0.5, "c": true}\n')
    assert rows(table)[-2:] == [(1.0, "1", None), (0.5, "x", True)]
    assert rows(opened('{"a": NaN, "b": "NaN"}\n{"a": 2}')) == [(None, "NaN"), (2, None)]
    assert rows(opened('[{"a": 1},\n {"a": 2}]')) == [(1,), (2,)]


@settings(max_examples=100)
@given(
    cells=st.lists(st.tuples(*[st.text('ab,;"\né#', max_size=4)] * 3), max_size=20),
    size=st.integers(1, 200),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    chosen=st.sets(st.integers(0, 2), min_size=1).map(sorted),
)
def test_any_cut_gives_what_was_written(tmp_path_factory, cells, size, quoting, ending, chosen):
    cells = ROWS * 60 + [row for row in cells if "".join(row).strip()]
    text = io.StringIO()
    csv.writer(text, quoting=quoting, lineterminator=ending).writerows([list("abc"), *cells])
    path = tmp_path_factory.mktemp("cut") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    table, columns = open_table(path, Reading()), ["abc"[place] for place in chosen]
    expected = [tuple(row[place] or None for place in chosen) for row in cells]
    with mock.patch.object(stream, "CHUNK_BYTES", size + 400):
        assert rows(table, columns) == expected
        parts = pickle.loads(pickle.dumps(table.parts(columns)))
    assert [row for part in parts for row in part().rows()] == expected


@pytest.mark.parametrize(
    ("name", "shape", "column"),
    [
        ("auto-mpg/auto-mpg.data", (398, 9), "column_9"),
        ("nist/Longley.dat", (16, 7), "x6"),
        ("wild/AirQualityUCI.csv", (9357, 15), "AH"),
        ("wild/Concrete_Data.xls", (1030, 9), "Age (day)"),
        ("wild/SeoulBikeData.csv", (8760, 14), "Temperature(°C)"),
        ("wild/co2_mm_mlo.csv", (798, 8), "decimal date"),
        ("wild/world_bank_life_expectancy.csv", (264, 61), "1960"),
    ],
)
def test_public_files(reference_data, name, shape, column):
    table = open_table(reference_data / name, Reading())
    assert pl.concat(table.frames(table.columns)).shape == shape
    assert column in table.columns
