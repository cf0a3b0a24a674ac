"""Text files and workbooks with more in them than one header and its rows."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineal
from lineal import LinealError
from lineal.data.readers import open_table
from lineal.data.reading import Reading
from tests.readers.support import DATA, HEADER, OTHER, TOTAL, rows_of, text_of, written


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


@pytest.mark.parametrize("name", ["^a$", "^.*$", "*"])
@pytest.mark.parametrize(
    "cells", [("1", "2", "4", "7"), ("u", "v", "u", "v"), ("$1", "$2", "$4", "$7")]
)
def test_a_name_is_never_a_pattern(saved, name, cells):
    body = list(zip(cells, (3, 1, 4, 1), (5, 9, 2, 6), strict=True))
    odd, plain = saved(text_of([(name, "a", "y"), *body])), saved(text_of([HEADER, *body]), "plain")
    expected = lineal.fit(plain, "y").predict(plain)
    assert lineal.fit(odd, "y").predict(odd) == pytest.approx(expected)
