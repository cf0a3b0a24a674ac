import csv
import datetime
import io
import itertools
import os
import signal
import subprocess
import sys

import openpyxl
import pandas as pd
import polars as pl
import pytest

from lineal import LinealError, LinealWarning
from lineal.data import writing
from lineal.data.atomic import atomic_output
from lineal.data.writing import write_frames

FRAME = pl.DataFrame({"code": ["007", "-5", 'a,"b"\nc'], "value": [0.1, -2.0, 1 / 4]})
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"code": str}),
    "tsv.gz": lambda path: pd.read_csv(path, sep="\t", dtype={"code": str}),
    "parquet": pd.read_parquet,
    "arrow": pd.read_feather,
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl", dtype={"code": str}),
}


@pytest.mark.parametrize("suffix", READERS)
def test_another_library_reads_back_what_was_written(tmp_path, suffix):
    write_frames([FRAME, FRAME.clear(), FRAME], path := tmp_path / f"out.{suffix}")
    assert list(READERS[suffix](path).itertuples(index=False, name=None)) == FRAME.rows() * 2


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("failure", [LinealError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_file(tmp_path, suffix, failure):
    def frames():
        yield FRAME
        raise failure("late")

    (path := tmp_path / f"out.{suffix}").write_text("earlier")
    with pytest.raises(failure, match="late"):
        write_frames(frames(), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_overwritten(tmp_path, link):
    (source := tmp_path / "in.csv").write_text("a\n1\n")
    link(source, tmp_path / "out.csv")
    with pytest.raises(LinealError, match="is an input"):
        write_frames([FRAME], tmp_path / "out.csv", [source])


def test_permissions_are_those_of_a_plain_write(tmp_path):
    (plain := tmp_path / "plain").touch()
    (private := tmp_path / "private").touch(0o600)
    for path in (tmp_path / "new", private):
        with atomic_output(path) as file:
            file.write(b"x")
    assert (tmp_path / "new").stat().st_mode == plain.stat().st_mode
    assert private.stat().st_mode & 0o777 == 0o600


def test_text_never_becomes_a_formula(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "-2+ABS(3)", "+A1+B1", "-A1*2", "+$b$2", "-1+2", " +x!A1", "-rate"]
    safe = ["-5", "+44 (20) 7946", "+1(555)0100", "@name", "=", "-", "-1.5e-3", "-$1,200", "-5 kg"]
    safe += ["-inf", "-3,5 %", "+1-555-0100", "-05:30", "--", "a+b"]
    frame = pl.DataFrame({"=A1": risky + safe})
    with pytest.warns(LinealWarning, match="10 cells"):
        write_frames([frame], tmp_path / "t.csv")
    written = [row[0] for row in csv.reader(io.StringIO((tmp_path / "t.csv").read_text()))]
    assert written == ["'=A1", *(f"'{cell}" for cell in risky), *safe]
    write_frames([frame], tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in cells] == [(v, "s") for v in ["=A1", *risky, *safe]]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_quick_look_misses_no_cell_that_the_search_finds(separator):
    pieces = ["", "-", "1", ".", "e", "e-5", "A", ",", "\t", " ", "\n", "/", "é"]
    cells = sorted({"".join(parts) for parts in itertools.product(pieces, repeat=4)})
    cells = pl.Series([*cells, *("-" + cell for cell in cells)])
    risky = cells.filter(cells != writing._without_formulas(cells)[0])
    assert len(risky) > 10_000
    for cell in risky:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, lineterminator="\n").writerow(["-1.5", cell, "-2e-7"])
        assert writing._may_hold_formula(separator, line.getvalue().encode()), cell
    assert not writing._may_hold_formula(",", b"-1.5,near bay,-2e-7\n,a_7,3\n")


@pytest.mark.parametrize("before", [2**18 - 2, 2**18 - 1, 2**18])
def test_one_formula_among_many_numbers_is_found(tmp_path, before):
    frame = pl.DataFrame({"a": ["10", *["1"] * (before - 1), "-A", "-2"]})
    with pytest.warns(LinealWarning, match="1 cell"):
        write_frames([frame], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().endswith("\n1\n'-A\n-2\n")


@pytest.mark.parametrize(("terminal", "shown"), [(True, b"\\x1b[2J"), (False, b"\x1b[2J")])
def test_escape_codes_are_shown_on_a_terminal_and_kept_in_a_pipe(monkeypatch, terminal, shown):
    class Output(io.BytesIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(output := Output()))
    write_frames([pl.DataFrame({"a": ["\x1b[2J"]})])
    assert output.getvalue() == b"a\n" + shown + b"\n"


def test_types_that_differ_between_frames_lose_nothing(tmp_path):
    whole = pl.DataFrame({"a": [1]})
    write_frames([whole, pl.DataFrame({"a": [2.0]})], path := tmp_path / "t.parquet")
    assert pl.read_parquet(path)["a"].to_list() == [1, 2]
    with pytest.raises(LinealError, match="one type a column"):
        write_frames([whole, pl.DataFrame({"a": [2.5]})], path)


def test_only_text_is_compressed(tmp_path):
    with pytest.raises(LinealError, match="only text"):
        write_frames([pl.DataFrame({"a": [1]})], tmp_path / "out.xlsx.gz")


@pytest.mark.parametrize("suffix", READERS)
def test_bytes_and_names_like_patterns(tmp_path, suffix):
    frame = pl.DataFrame({"^a$": [b"ab"], "*": [[b"c"]], "a": ["-1"], "^b$": ["x"]})
    write_frames([frame, frame], path := tmp_path / f"out.{suffix}")
    back = READERS[suffix](path)
    assert list(back) == frame.columns
    assert back["^a$"][1] == (b"ab" if suffix in ("parquet", "arrow") else "ab")


def test_a_workbook_keeps_markup_and_early_dates_as_text(tmp_path):
    markup = "<r><t>x</t></r>"
    frame = pl.DataFrame({"a": [markup], "b": [datetime.date(1899, 1, 2)], "c": [10**15 + 1]})
    write_frames([frame], tmp_path / "t.xlsx")
    row = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [cell.value for cell in row] == [markup, "1899-01-02", "1000000000000001"]


def test_categories_may_gain_levels_between_frames(tmp_path):
    def frame(levels, dtype):
        return pl.DataFrame({"a": pl.Series(levels[::-1], dtype=dtype)})

    declared = [frame(levels, pl.Enum(levels)) for levels in (["z", "b"], ["z", "b", "a"])]
    write_frames(declared, tmp_path / "t.parquet")
    back = pd.read_parquet(tmp_path / "t.parquet")["a"]
    assert (list(back), list(back.cat.categories)) == (list("bzabz"), list("zba"))
    for suffix in ("parquet", "arrow"):
        frames = [frame(levels, pl.Categorical) for levels in (["z"], ["b", "a"])]
        write_frames(frames, path := tmp_path / f"t.{suffix}")
        assert list(READERS[suffix](path)["a"]) == list("zab")


ENDLESS = """
import itertools, signal, sys, polars as pl
from lineal.data.writing import write_frames
signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
def frames():
    for number in itertools.count():
        if number == 3:
            print(flush=True)
        yield pl.DataFrame({"a": [1.0]})
write_frames(frames(), sys.argv[1])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_a_signal_stops_the_writing_and_leaves_nothing(tmp_path, suffix):
    command = [sys.executable, "-c", ENDLESS, tmp_path / f"out.{suffix}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.terminate()
            assert process.wait(30) == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


FULL_DISK = """
import resource, sys, polars as pl
from lineal import LinealError
from lineal.data.writing import write_frames
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for name in sys.argv[1:]:
    for rows in (1, 5000):
        try:
            write_frames([pl.DataFrame({"a": pl.int_range(rows, eager=True).sqrt()})], name)
        except LinealError as error:
            print(error)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_running_out_of_room_is_a_plain_refusal(tmp_path):
    names = [f"out.{suffix}" for suffix in READERS]
    command = [sys.executable, "-B", "-c", FULL_DISK, *(tmp_path / name for name in names)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stderr == ""
    assert all(f"{name}': File too large." in done.stdout for name in names)
    assert {path.name for path in tmp_path.iterdir()} == set(names) - {"out.xlsx"}
