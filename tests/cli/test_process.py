"""What only a real process shows: imports, signals, pipes and locales."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE

import polars as pl
import pytest

import lineal

LINEAL = [sys.executable, "-m", "lineal"]


def finished(*arguments, stdout=PIPE, **environment):
    command = [*LINEAL, *arguments]
    return subprocess.run(command, stdout=stdout, stderr=PIPE, env=os.environ | environment)


def imported(*arguments):
    done = finished(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    return {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}


def test_help_loads_no_numerical_library():
    modules = imported("fit", "--help")
    assert "click" in modules
    assert not modules & {"numpy", "polars", "scipy", "numba", "matplotlib"}


def test_a_small_fit_loads_no_heavy_library(shell, shops):
    modules = imported("fit", "shops.csv", "-y", "y")
    assert "polars" in modules
    libraries = "scipy numba matplotlib sklearn pandas pyarrow chardet xopen tqdm threadpoolctl"
    assert not modules & set(libraries.split())


def test_a_plain_fit_loads_no_other_feature(shell, shops):
    program = (
        "import sys, lineal.cli.process as process;"
        "assert process.run('fit shops.csv -y y --test-size 0.2 --save m.json'.split()) == 0;"
        "print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "lineal.cli.fit" in modules
    features = [
        "cli.compare",
        "formula.splines",
        "inference.covariances.clustered",
        "inference.covariances.serial",
        "inference.hypotheses",
        "presentation.page",
        "solvers.passes.rows",
        "solvers.penalised.problem",
    ]
    for name in features:
        assert find_spec(f"lineal.{name}") and f"lineal.{name}" not in modules, name


def test_version_and_statuses():
    assert finished("--version").stdout.decode().split() == ["lineal", lineal.__version__]
    assert finished("fit").returncode == 2


@pytest.mark.parametrize("line", ["predict model.json shops.csv", "show model.json", "--help"])
def test_a_closed_pipe_is_quiet(saved, line):
    reader, writer = os.pipe()
    os.close(reader)
    done = finished(*line.split(), stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_message(saved):
    with open("/dev/full", "wb") as full:
        done = finished("show", "model.json", stdout=full)
    assert done.returncode == 1
    assert done.stderr.startswith(b"Error: ")
    assert done.stderr.count(b"\n") == 1


def test_standard_output_is_not_appended_to_the_input(saved):
    before = Path("shops.csv").read_bytes()
    with open("shops.csv", "ab") as same:
        assert finished("predict", "model.json", "shops.csv", stdout=same).returncode == 1
    assert Path("shops.csv").read_bytes() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(shell, number):
    command = [*LINEAL, "fit", "-", "-y", "y", "--save", "model.json"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(b"x,y\n" + b"1,2\n" * 300_000)
        process.stdin.flush()
        process.send_signal(number)
        out, err = process.communicate()
    assert (process.returncode, out, err.strip()) == (128 + number, b"", b"")
    assert not os.listdir()


def test_an_ascii_locale(shell):
    pl.DataFrame({"größe": [1, 2, 3, 4], "y": [2, 4, 7, 8]}).write_csv("sizes.csv")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = finished("fit", "sizes.csv", "-y", "y", "--save", "model.json", **ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert lineal.load("model.json").terms == ("größe",)


def test_completion(shell):
    assert "_LINEAL_COMPLETE=zsh_complete" in shell("completion zsh").out
    words = {"COMP_WORDS": "lineal fit --penalty la", "COMP_CWORD": "3"}
    assert finished(_LINEAL_COMPLETE="bash_complete", **words).stdout.split() == [b"plain,lasso"]


@pytest.mark.parametrize("encoding", ["ascii", "cp932"])
def test_a_narrow_encoding_still_shows_the_model(shell, encoding):
    pl.DataFrame({"größe": [1, 2, 3, 4], "y": [2, 4, 7, 8]}).write_csv("sizes.csv")
    done = finished("fit", "sizes.csv", "-y", "y", PYTHONIOENCODING=encoding)
    assert (done.returncode, done.stderr) == (0, b"")
    assert r"gr\xf6\xdfe" in done.stdout.decode(encoding)
    assert "Adjusted R2" in done.stdout.decode(encoding)
