"""Text files and workbooks with more in them than one header and its rows."""

import datetime as dt
import gzip
import pickle
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

import lineal
from lineal import LinealError
from lineal.data.readers import open_table, stream
from lineal.data.readers.batches import text_tables
from lineal.data.readers.stream import File
from lineal.data.reading import Reading

HEADER = ("shop", "x", "y")
DATA = [("a", 1, 12), ("b", 2, 14), ("c", 4, 18), ("d", 7, 24)]
TOTAL = ("Total", 14, 68)
OTHER = [("region", "staff", "rent"), ("north", 5, 900), ("south", 6, 700)]


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def save_sheet(path, rows, merged=(), epoch=CALENDAR_WINDOWS_1900):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def rows_of(table):
    frames = table.frames(table.columns)
    return [tuple(map(str, row)) for frame in frames for row in frame.rows()]


def written(rows):
    return [tuple(map(str, row)) for row in rows]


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


@pytest.mark.parametrize(
    "under",
    [
        [("Which shop?", "How big is it?", "What does it earn?"), ("{q: 1}", "{q: 2}", "{q: 3}")],
        [("text", "float", "float"), ("", "m2", "EUR"), ("", "", "Avg")],
        [("Units", "m", "m"), ("", "", ""), ("Source", "survey", "tax office")],
        [("", "(m2)")],
    ],
    ids=["survey", "logger", "labelled", "short"],
)
def test_rows_of_words_under_the_names_are_skipped(opened, under):
    table = opened([HEADER, *under, *DATA])
    assert (table.columns, rows_of(table)) == (HEADER, written(DATA))
    assert "under the header" in table.notes[0]


@pytest.mark.parametrize(
    ("under", "data"),
    [
        ([("Which shop?", "Do you like it?"), ("{q: 1}", "{q: 2}")], [("a", "yes"), ("b", "no")]),
        ([("Which shop?", "How big is it?")], [("a", 1), ("b", 2)]),
    ],
)
def test_surveys_with_few_figures(opened, under, data):
    assert rows_of(opened([("shop", "q"), *under, *data])) == written(data)


def test_figures_above_the_header(opened):
    table = opened([TOTAL, HEADER, *DATA])
    assert (table.columns, rows_of(table)) == (HEADER, written(DATA))


def test_a_short_row_of_data_is_not_taken_for_units(saved):
    with pytest.raises(LinealError, match=r"line 2 has 2 fields.*`skip_lines`.*`header_line`"):
        rows_of(open_table(saved(text_of([HEADER, ("e", 3), *DATA])), Reading()))


@pytest.mark.parametrize(
    ("under", "data", "lines"),
    [
        ([("min", 0, 0), ("max", 9, 99)], DATA, "2-3"),
        ([("Latitude", 51.2, 48.1)], [(2001, 1, 2), (2002, 3, 4), (2003, 5, 6)], 2),
        ([("Sensor", 7, 8), ("Gain", 2, 2)], [(1, 1, 2), (2, 3, 4), (3, 5, 6)], "2-3"),
    ],
)
def test_figures_that_may_describe_the_columns_are_a_question(opened, under, data, lines):
    rows = [HEADER, *under, *data]
    with pytest.raises(LinealError, match=f'skip_lines="?{lines}.*header_line=1'):
        opened(rows)
    assert rows_of(opened(rows, skip_lines=lines)) == written(data)
    assert len(rows_of(opened(rows, header_line=1))) == len(under + data)


@pytest.mark.parametrize("between", [[()], [(), ("Staff",), ()]])
@pytest.mark.parametrize(
    "second",
    [
        OTHER,
        [row[:2] for row in OTHER],
        [(*row, row[2]) for row in OTHER + OTHER[1:] * 4],
        [("code", "meaning", "source"), ("x", "size", "survey")],
        [("shop", 2023, 2024), ("a", 1, 2)],
        [("region", 2023, 2024), ("north", 1, 2)],
    ],
    ids=["as wide", "narrower", "wider and longer", "words", "years", "other years"],
)
def test_two_tables_are_a_question(opened, between, second):
    rows, line = [HEADER, *DATA, *between, *second], 6 + len(between)
    with pytest.raises(LinealError, match=f'skip_lines="6-".*header_line={line}'):
        opened(rows)
    assert rows_of(opened(rows, skip_lines="6-")) == written(DATA)
    assert rows_of(opened(rows, header_line=line)) == written(second[1:])


def test_files_joined_end_to_end(saved):
    once = text_of([HEADER, *DATA]).encode("utf-8-sig")
    assert rows_of(open_table(saved(once * 3), Reading())) == written(DATA * 3)


@pytest.mark.parametrize(
    "lines", [range(4, 6), "4-5", [4, 5], ("4", "5"), "5, 4", [range(4, 5), "4-5"], np.arange(4, 6)]
)
def test_lines_are_counted_from_the_top(opened, lines):
    rows = [(), ("1", "2", "3"), HEADER, *DATA]
    assert rows_of(opened(rows, header_line=3, skip_lines=lines)) == written(DATA[2:])


@given(skipped=st.sets(st.integers(2, 40)), encoding=st.sampled_from(["utf-8", "utf-16"]))
def test_any_lines_can_be_skipped(tmp_path_factory, skipped, encoding):
    rows = [("é", line) for line in range(2, 31)]
    path = tmp_path_factory.mktemp("skip") / "t.csv"
    path.write_bytes(text_of([("name", "line"), *rows]).encode(encoding))
    kept = [row for row in rows if row[1] not in skipped]
    assert rows_of(open_table(path, Reading(skip_lines=skipped))) == written(kept)


def test_messages_count_skipped_lines(saved):
    path = saved(text_of([("junk",), HEADER, ("junk",), *DATA, ("e", 1), *DATA]))
    with pytest.raises(LinealError, match="line 8 has 2 fields"):
        rows_of(open_table(path, Reading(header_line=2, skip_lines=3)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"skip_lines": bad}, "counted from 1") for bad in (0, "3-2", "x", 1.5, True, range(3))],
        *[({"header_line": bad}, "counted from 1") for bad in (0, "2", True)],
        ({"header_line": 2, "skip_lines": "1-"}, "includes the header's line"),
        ({"header_line": 2, "header": False}, "contradicts"),
        ({"header_line": 1}, "no header on line 1"),
        ({"header_line": 99}, "empty but for skipped lines"),
    ],
)
def test_lines_that_make_no_sense(opened, options, message):
    with pytest.raises(LinealError, match=message):
        opened([(), HEADER, *DATA], **options)


@pytest.mark.parametrize("below", [[], [TOTAL]])
@pytest.mark.parametrize("label", ["Total", "Total (all shops)", "All"])
def test_a_total_at_the_top(opened, label, below):
    table = opened([HEADER, (label, *TOTAL[1:]), *DATA, *below])
    assert rows_of(table) == written(DATA)
    assert "totals at the top" in table.notes[0]
    assert table.totals[0].height == 1 + len(below)


LONG = [(f"shop {at}", at % 7 + 1, at % 5 + 10) for at in range(200)]
SUMS = (sum(row[1] for row in LONG), sum(row[2] for row in LONG))


def placed(row, at_top):
    return [HEADER, row, *LONG] if at_top else [HEADER, *LONG, row]


@pytest.mark.parametrize("at_top", [True, False])
@pytest.mark.parametrize("label", ["World", "Yhteensä", ""])
def test_a_row_that_adds_up_is_a_total_whatever_its_label(opened, label, at_top):
    assert rows_of(opened(placed((label, *SUMS), at_top))) == written(LONG)
    assert len(rows_of(opened(placed((label, SUMS[0], 5000), at_top)))) == len(LONG) + 1


@pytest.mark.parametrize("gap", [(), ("", "", "")])
@pytest.mark.parametrize("header", [("region", 2023, 2024), OTHER[0]])
def test_a_second_table_far_down(opened, gap, header):
    with pytest.raises(LinealError, match="line 203 starts another table"):
        rows_of(opened([HEADER, *LONG, gap, header, *LONG]))
    assert rows_of(opened([HEADER, *LONG, gap, *LONG])) == written(LONG * 2)


def test_sizes_that_double_are_data(opened):
    rows = [(f"run {at}", 2**at, 3 * 2**at) for at in range(12)]
    assert rows_of(opened([HEADER, *rows])) == written(rows)


@pytest.mark.parametrize(("at_top", "line"), [(True, 2), (False, 202)])
@pytest.mark.parametrize("label", ["Total", "Subtotal"])
def test_a_large_total_that_does_not_add_up_is_a_question(opened, label, at_top, line):
    rows = placed((label, 900, 3000), at_top)
    with pytest.raises(LinealError, match=f"like a total.*skip_lines={line} .*header_line=1 "):
        opened(rows)
    assert rows_of(opened(rows, skip_lines=line)) == written(LONG)
    assert rows_of(opened(rows, header_line=1)) == written(rows[1:])


def test_each_small_file_loses_its_total(saved):
    paths = [saved(text_of(placed(("World", *SUMS), False)), name) for name in "abc"]
    assert rows_of(open_table(paths, Reading())) == written(LONG * 3)


def test_figures_below_a_detection_limit_are_not_units(opened):
    rows = [("e", "<0.1", "<5"), *DATA]
    assert rows_of(opened([HEADER, *rows])) == written(rows)


def test_a_total_beside_other_words(opened):
    rows = [("Average" if x % 2 else "Good", shop, x) for shop, x, _ in DATA]
    table = opened([("kind", "shop", "x"), (), ("Total", "all shops", 14), *rows])
    assert rows_of(table) == written(rows)
    assert rows_of(opened([("kind", "shop", "x"), *rows, ("Total", "all shops", 14)])) == written(
        rows
    )


def test_a_first_row_named_total_is_data_unless_it_adds_up(opened):
    rows = [("Total", 3, 16), *DATA]
    assert rows_of(opened([HEADER, *rows, ("Sum", 17, 84)])) == written(rows)


@pytest.mark.parametrize("label", ["Subtotal", "North Total", "Total"])
def test_subtotals_are_a_question(opened, label):
    rows = [HEADER, *DATA[:2], (label, 3, 26), *DATA[2:], (label, 11, 42), ("Grand Total", 14, 68)]
    with pytest.raises(LinealError, match=r'line 4 adds up.*skip_lines="4,7,8".*header_line=1'):
        opened(rows)
    assert rows_of(opened(rows, skip_lines="4,7,8")) == written(DATA)


def test_a_total_at_the_end_of_a_large_compressed_file(saved):
    text = text_of([HEADER]) + text_of(DATA) * 80_000 + "Total,1120000,5440000\n"
    model = lineal.fit(saved(gzip.compress(text.encode(), 1)), "y", features=["x"])
    assert (model.stats["rows"], model.intercept) == (320_000, pytest.approx(10))
    assert any("totals at the end" in note for note in model.notes)


def test_merged_cells_all_have_the_value(tmp_path):
    rows = [(), ("", "Sales in May"), ("", "shop", "size", "", "y")]
    rows += [("", "" if at % 4 else f"s{at}", at, at + 1, at + 2) for at in range(8)]
    path = save_sheet(tmp_path / "t.xlsx", rows, ["B2:E2", "C3:D3", "B4:B7", "B8:B11"])
    table = open_table(path, Reading())
    assert table.columns == ("shop", "size", "size_2", "y")
    assert table.head()["shop"].to_list() == ["s0"] * 4 + ["s4"] * 4


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("gap", [[], [("-", 5)]])
@pytest.mark.parametrize("make", [dt.time, lambda hours: dt.timedelta(hours=hours)])
def test_times_in_a_sheet_are_hours(tmp_path, epoch, gap, make):
    rows = [("x", "y"), *[(make(hour), 2 * hour + 1) for hour in range(9)], *gap]
    model = lineal.fit(save_sheet(tmp_path / "t.xlsx", rows, epoch=epoch), "y")
    assert model.coef == pytest.approx([2])
    assert model.intercept == pytest.approx(1)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_in_a_sheet_may_pass_midnight(tmp_path, epoch):
    rows = [("x", "y"), *[(hour / 24, 2 * hour) for hour in (6, 18, 24, 30)]]
    book = openpyxl.load_workbook(save_sheet(tmp_path / "t.xlsx", rows, epoch=epoch))
    for cell in book.active["A"]:
        cell.number_format = "h:mm"
    book.save(tmp_path / "t.xlsx")
    assert lineal.fit(tmp_path / "t.xlsx", "y").coef == pytest.approx([2])


def test_an_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = "".join(f"<table:table-row>{cell(x)}{cell(y)}</table:table-row>" for _, x, y in DATA)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert rows_of(open_table(tmp_path / "t.ods", Reading())) == written(row[1:] for row in DATA)


@pytest.mark.parametrize("error", ["#SPILL!", "#NAME?", "#CALC!", "#DIV/0!"])
def test_an_error_in_a_sheet_is_a_missing_value(tmp_path, error):
    path = save_sheet(tmp_path / "t.xlsx", [HEADER, *DATA])
    book = openpyxl.load_workbook(path)
    for cell in (book.active["A3"], book.active["B3"]):
        cell.value, cell.data_type = error, "e"
    book.save(path)
    assert open_table(path, Reading()).head().row(1) == (None, None, 14)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("gap", ["NA", "-"])
def test_numbers_beside_a_word_in_a_sheet_keep_their_value(tmp_path, gap):
    rows = [("x", "y"), *[(x, 2 * x) for x in (1.125, 2.375, 4.625)], (gap, 1)]
    assert lineal.fit(save_sheet(tmp_path / "t.xlsx", rows), "y").coef == pytest.approx([2])


@pytest.mark.parametrize("name", ["^a$", "^.*$", "*"])
@pytest.mark.parametrize(
    "cells", [("1", "2", "4", "7"), ("u", "v", "u", "v"), ("$1", "$2", "$4", "$7")]
)
def test_a_name_is_never_a_pattern(saved, name, cells):
    body = list(zip(cells, (3, 1, 4, 1), (5, 9, 2, 6), strict=True))
    odd, plain = saved(text_of([(name, "a", "y"), *body])), saved(text_of([HEADER, *body]), "plain")
    expected = lineal.fit(plain, "y").predict(plain)
    assert lineal.fit(odd, "y").predict(odd) == pytest.approx(expected)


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
